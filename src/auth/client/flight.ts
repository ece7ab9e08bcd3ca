import { abortable } from "../../util/async.js";

/** Work that several requests wait for. It is given up when the last of them is. */
export class Flight<T> {
  readonly #wanted = new AbortController();
  readonly #result: Promise<T>;
  #waiting = 0;
  /** Whether it has ended, or has been given up. */
  over = false;

  constructor(work: (signal: AbortSignal) => Promise<T>) {
    this.#result = work(this.#wanted.signal).finally(() => (this.over = true));
  }

  async join(signal: AbortSignal): Promise<T> {
    this.#waiting++;
    try {
      return await abortable(this.#result, signal);
    } finally {
      if (--this.#waiting === 0 && !this.over) {
        this.over = true;
        this.#wanted.abort(signal.reason);
      }
    }
  }
}
