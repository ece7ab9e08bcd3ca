import { unref } from "../../../util/async.js";
import type { HttpExchange } from "../../../util/http/exchange.js";
import type { ResponseStream } from "../../../util/http/response-stream.js";
import { formatSse, type SseEvent } from "../../sse.js";

/** What the streams of one endpoint share. */
export interface StreamSettings {
  keepAliveMs: number;
}

/** One connection that carries server-sent events. It is kept alive until either side ends it. */
export class EventStream {
  /** Told when the connection ends, whichever side ends it. */
  onEnd: (() => void) | undefined;
  /** Let go at the end: an idle session may keep this stream, and must not keep its socket. */
  #outlet: ResponseStream | undefined;
  #keepAlive: ReturnType<typeof setInterval> | undefined;
  #deadline: ReturnType<typeof setTimeout> | undefined;

  constructor(exchange: HttpExchange, settings: StreamSettings) {
    const outlet = (this.#outlet = exchange.stream());
    const beat = (): void => void (outlet.unsent === 0 && outlet.write(":\n\n"));
    this.#keepAlive = unref(setInterval(beat, settings.keepAliveMs));
    exchange.onGone(() => queueMicrotask(() => this.#finish()));
  }

  get open(): boolean {
    return this.#outlet !== undefined;
  }

  /** Whether the reader has fallen as far behind as it may. */
  get stalled(): boolean {
    return this.#outlet?.behind ?? false;
  }

  /** Calls back once the reader has taken all that was written. The latest call counts. */
  whenDrained(listener: () => void): void {
    if (this.#outlet?.unsent) this.#outlet.onDrained = listener;
    else listener();
  }

  write(event: SseEvent): void {
    this.#outlet?.write(formatSse(event));
  }

  /** Does something at a moment, if the connection lasts that long. The latest call counts. */
  at(moment: number | undefined, action: () => void): void {
    clearTimeout(this.#deadline);
    const wait = (moment ?? Infinity) - Date.now();
    if (this.open && wait < 2 ** 31) this.#deadline = unref(setTimeout(action, wait));
  }

  end(): void {
    this.#outlet?.end();
    this.#finish();
  }

  abort(): void {
    this.#outlet?.abort();
    this.#finish();
  }

  #finish(): void {
    if (!this.open) return;
    clearInterval(this.#keepAlive);
    clearTimeout(this.#deadline);
    this.#outlet = this.#keepAlive = this.#deadline = undefined;
    this.onEnd?.();
  }
}
