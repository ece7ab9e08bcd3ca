// Everything that tries again paces itself here.
import { sleep, unref } from "./async.js";

const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 10_000;
/** A connection that lasted this long was healthy, so its end is not one more failure in a row. */
const HEALTHY_MS = 10_000;

/** The pauses between attempts. They double from 100 ms, with jitter so that peers drift apart. */
export class Backoff {
  /** How many pauses have been taken since the last reset. */
  failures = 0;

  constructor(private readonly longestMs = Infinity) {}

  /** Counts a failure, and gives the length of the pause that follows it. */
  nextMs(): number {
    const ms = Math.min(FIRST_PAUSE_MS * 2 ** this.failures++, LONGEST_PAUSE_MS);
    return Math.min(ms * (0.75 + Math.random() / 2), this.longestMs);
  }

  /** Counts a failure, and waits. It rejects if the signal aborts first. */
  wait(signal?: AbortSignal): Promise<void> {
    return sleep(this.nextMs(), signal);
  }

  reset(): void {
    this.failures = 0;
  }

  /** Starts afresh if a connection that opened at this `performance.now()` has lasted a while. */
  resetIfHealthy(openedAt: number): void {
    if (performance.now() - openedAt > HEALTHY_MS) this.reset();
  }
}

/** When and for how long `retry` tries again. */
export interface RetryOptions {
  /** Says whether an error is worth another attempt. By default every error is. */
  when?(error: unknown, failures: number): boolean;
  /** A failure after this much time is final. */
  patienceMs?: number;
  longestPauseMs?: number;
  signal?: AbortSignal;
  /** Lets the process exit during a pause. Such a pause does not watch the signal. */
  inBackground?: boolean;
}

/** Makes an attempt until it succeeds, and otherwise throws the last error. */
export async function retry<T>(attempt: () => Promise<T>, options: RetryOptions): Promise<T> {
  const { when = () => true, patienceMs = Infinity, signal } = options;
  const deadline = performance.now() + patienceMs;
  const backoff = new Backoff(options.longestPauseMs);
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (performance.now() > deadline || !when(error, backoff.failures)) throw error;
    }
    if (!options.inBackground) await backoff.wait(signal);
    else await new Promise((resolve) => unref(setTimeout(resolve, backoff.nextMs())));
  }
}
