// A new session knows nothing of what its client wants to hear, so the client asks again. A server
// that has just restarted may be too busy for that, and the rest is then asked for in the
// background.
import { Lanes, unref } from "../../util/async.js";
import { Backoff } from "../../util/retry.js";
import { messageOf, printableLine } from "../../util/text.js";
import type { ClientConnection } from "./connection.js";
import { failedBy, isRetryable } from "./errors.js";

/** Over HTTP each request that is under way takes a socket, so only this many subscribe at once. */
export const SUBSCRIBING_LANES = 6;

/** One thing that a client wants to hear of. */
export interface Restorable {
  /** Asks for it. That is safe to repeat. */
  request(): Promise<unknown>;
  /** Is called if it was restored late, as changes may have been missed until then. */
  missed?(): void;
}

/** Resolves after the first try. The later ones go on for as long as the session `isCurrent`. */
export async function restore(
  connection: ClientConnection,
  wanted: Restorable[],
  isCurrent: () => boolean,
): Promise<void> {
  const backoff = new Backoff();
  const warn = (outlook: string, error: unknown): void =>
    connection.warning(`Some notifications ${outlook}: ${printableLine(messageOf(error))}`);
  const tryAll = async (left: Restorable[], isLate: boolean): Promise<void> => {
    // The lanes are not those of new subscriptions, since the requests in those wait for this.
    const lanes = new Lanes(SUBSCRIBING_LANES);
    const untried: Restorable[] = [];
    const failed: Restorable[] = [];
    const tryOne = async (one: Restorable): Promise<void> => {
      if (failed.length > 0 || !isCurrent()) return void untried.push(one);
      try {
        await one.request();
        backoff.reset();
        if (isLate) one.missed?.();
      } catch (error) {
        if (!isCurrent()) return;
        if (!isRetryable(error) && !failedBy(error, "timeout")) return warn("will not come", error);
        if (failed.push(one) === 1 && !isLate) warn("are delayed, and asked for again", error);
      }
    };
    await Promise.all(left.map((one) => lanes.run(() => tryOne(one))));
    // Those that failed go last, so that one which always fails does not hold up the others.
    if (failed.length > 0)
      unref(setTimeout(() => void tryAll([...untried, ...failed], true), backoff.nextMs()));
  };
  await tryAll(wanted, false);
}
