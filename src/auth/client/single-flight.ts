import { abortable } from "../../util/async.js";

/** Work that several requests wait for. It is given up when the last of them is. */
export class SingleFlight<T> {
  readonly #controller = new AbortController();
  readonly #result: Promise<T>;
  #waiting = 0;
  /** Whether it has ended, or has been given up. */
  isFinished = false;

  constructor(work: (signal: AbortSignal) => Promise<T>) {
    this.#result = work(this.#controller.signal).finally(() => (this.isFinished = true));
  }

  async join(signal: AbortSignal): Promise<T> {
    this.#waiting++;
    try {
      return await abortable(this.#result, signal);
    } finally {
      if (--this.#waiting === 0 && !this.isFinished) {
        this.isFinished = true;
        this.#controller.abort(signal.reason);
      }
    }
  }
}
