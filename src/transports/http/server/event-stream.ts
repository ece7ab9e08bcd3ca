import { LONGEST_TIMER_MS, unref } from "../../../util/async.js";
import type { HttpExchange } from "../../../util/http/exchange.js";
import type { ResponseStream } from "../../../util/http/response-stream.js";
import { formatSse, type SseEvent } from "../../sse.js";

/** One connection that carries server-sent events. It is kept alive until either side ends it. */
export class EventStream {
  /** Is called when the connection ends, whichever side ends it. */
  onEnd: (() => void) | undefined;
  /** This is dropped at the end, since an idle session may keep the stream but not its socket. */
  #response: ResponseStream | undefined;
  #keepAlive: ReturnType<typeof setInterval> | undefined;
  #deadline: ReturnType<typeof setTimeout> | undefined;

  constructor(exchange: HttpExchange, keepAliveMs: number) {
    const response = (this.#response = exchange.stream());
    const beat = (): void => void (response.unsent === 0 && response.write(":\n\n"));
    this.#keepAlive = unref(setInterval(beat, keepAliveMs));
    exchange.onGone(() => queueMicrotask(() => this.#finish()));
  }

  get open(): boolean {
    return this.#response !== undefined;
  }

  /** Whether the reader has fallen as far behind as it may. */
  get stalled(): boolean {
    return this.#response?.behind ?? false;
  }

  /** Gives a promise if the reader is behind. It resolves once it has caught up, or at the end. */
  caughtUp(): Promise<void> | undefined {
    return this.#response?.caughtUp();
  }

  /** Calls back once the reader has taken all that was written. The latest call counts. */
  whenDrained(listener: () => void): void {
    if (this.#response?.unsent) this.#response.onDrained = listener;
    else listener();
  }

  write(event: SseEvent): void {
    this.#response?.write(formatSse(event));
  }

  /** Does something at a moment, if the connection lasts that long. The latest call counts. */
  at(moment: number | undefined, action: () => void): void {
    clearTimeout(this.#deadline);
    const wait = (moment ?? Infinity) - Date.now();
    if (this.open && wait <= LONGEST_TIMER_MS) this.#deadline = unref(setTimeout(action, wait));
  }

  end(): void {
    this.#response?.end();
    this.#finish();
  }

  abort(): void {
    this.#response?.abort();
    this.#finish();
  }

  #finish(): void {
    if (!this.open) return;
    clearInterval(this.#keepAlive);
    clearTimeout(this.#deadline);
    this.#response = this.#keepAlive = this.#deadline = undefined;
    this.onEnd?.();
  }
}
