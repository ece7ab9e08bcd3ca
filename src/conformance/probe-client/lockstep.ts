import { deferred, pause, type Deferred } from "./time.js";

/**
 * Keeps several connections at the same step. Over HTTP they all reach one process, so if that
 * process dies, only one probe can be the cause. A connection that is behind goes first.
 */
export class Lockstep {
  #current: number | undefined;
  #running = 0;
  readonly #waiting = new Map<number, Deferred>();

  /** Runs `work` once no work of another step is running. */
  async run<Value>(step: number, work: () => Promise<Value>): Promise<Value> {
    while (this.#current !== undefined && this.#current !== step) {
      const turn = this.#waiting.get(step) ?? deferred();
      this.#waiting.set(step, turn);
      await turn.promise;
    }
    this.#current = step;
    this.#running++;
    try {
      return await work();
    } finally {
      // The pause lets the connection that has just finished ask for its next step.
      if (--this.#running === 0) void pause(0).then(() => this.#admitNext());
    }
  }

  #admitNext(): void {
    if (this.#running > 0) return;
    const [next] = [...this.#waiting].sort(([a], [b]) => a - b);
    this.#current = next?.[0];
    if (!next) return;
    this.#waiting.delete(next[0]);
    next[1].resolve();
  }
}
