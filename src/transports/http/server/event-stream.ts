import { background } from "../../../primitives/async.js";
import { formatSse, type SseEvent } from "../../sse.js";
import type { Exchange, Outlet } from "./exchange.js";

/** What the streams of one endpoint share. */
export interface StreamSettings {
  keepAliveMs: number;
  unsentBytes: number;
}

/** One connection that carries server-sent events. It is kept alive until either side ends it. */
export class EventStream {
  open = true;
  /** Told when the connection ends, whichever side ends it. */
  onEnd: (() => void) | undefined;
  readonly #outlet: Outlet;
  readonly #keepAlive: ReturnType<typeof setInterval>;
  #deadline: ReturnType<typeof setTimeout> | undefined;

  constructor(
    exchange: Exchange,
    private readonly settings: StreamSettings,
  ) {
    const outlet = (this.#outlet = exchange.stream());
    const beat = (): void => void (outlet.unsent === 0 && outlet.write(":\n\n"));
    this.#keepAlive = background(setInterval(beat, settings.keepAliveMs));
    exchange.onGone(() => queueMicrotask(() => this.#finish()));
  }

  /** Whether the reader has fallen as far behind as it may. */
  get stalled(): boolean {
    return this.#outlet.unsent > this.settings.unsentBytes;
  }

  write(event: SseEvent): void {
    if (this.open) this.#outlet.write(formatSse(event));
  }

  /** Does something at a moment, if the connection lasts that long. The latest call counts. */
  at(moment: number | undefined, action: () => void): void {
    clearTimeout(this.#deadline);
    const wait = (moment ?? Infinity) - Date.now();
    if (this.open && wait < 2 ** 31) this.#deadline = background(setTimeout(action, wait));
  }

  end(): void {
    if (this.open) this.#outlet.end();
    this.#finish();
  }

  abort(): void {
    if (this.open) this.#outlet.abort();
    this.#finish();
  }

  #finish(): void {
    if (!this.open) return;
    this.open = false;
    clearInterval(this.#keepAlive);
    clearTimeout(this.#deadline);
    this.onEnd?.();
  }
}
