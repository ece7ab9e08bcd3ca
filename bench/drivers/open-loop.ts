import { setTimeout as sleep } from "node:timers/promises";

/**
 * Makes calls at a fixed rate, and returns the milliseconds that each took.
 *
 * No call waits for an earlier one's answer, so a server that stalls delays every call that falls in
 * the stall, and none is omitted. A call is timed from its sending, and not from when it was due,
 * because the lateness of the driver's timer is larger than a fast server's whole answer.
 */
export async function openLoop(
  perSecond: number,
  count: number,
  call: () => Promise<void>,
): Promise<number[]> {
  const began = performance.now();
  const calls: Promise<number>[] = [];
  for (let index = 0; index < count; index++) {
    const early = began + (1000 * index) / perSecond - performance.now();
    if (early > 0) await sleep(early);
    const sent = performance.now();
    const timed = call().then(() => performance.now() - sent);
    // A failure is reported at the end, and must not count as unhandled until then.
    timed.catch(() => {});
    calls.push(timed);
  }
  return Promise.all(calls);
}
