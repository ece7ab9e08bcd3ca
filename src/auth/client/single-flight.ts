import { abortable } from "../../util/async.js";

/** One run of a task that several callers wait for. It is aborted once all of them have aborted. */
export class SingleFlight<T> {
  readonly #controller = new AbortController();
  readonly #result: Promise<T>;
  #waiting = 0;
  /** Whether the task has ended or has been aborted. */
  isFinished = false;

  constructor(work: (signal: AbortSignal) => Promise<T>) {
    this.#result = work(this.#controller.signal).finally(() => (this.isFinished = true));
  }

  /** Waits for the task's result. The signal ends only this caller's wait. */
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
