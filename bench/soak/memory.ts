// The one margin by which a process may exceed a limit on memory, and the check that holds it to that.
import assert from "node:assert/strict";
import type { Child } from "../drivers/child.js";
import { formatMiB, MiB } from "../format.js";
import type { Scenario } from "./harness.js";

/** A scenario fills a limit on memory in this many equal parts. */
export const PARTS = 64;

const allowedFor = (limit: number): number => 1.25 * limit + 8 * MiB;
/** A finer step makes the reported peak more exact, at the price of more garbage collections. */
const STEPS = 16;

/** Runs a load, and fails if the child's memory ever grows by more than `limit` and the margin. */
export async function expectBoundedMemory(
  child: Child,
  limit: number,
  load: () => Promise<unknown>,
): Promise<string> {
  const allowed = allowedFor(limit);
  await child.ask("watch", { allowed, step: allowed / STEPS });
  await load();
  const peak = await child.ask("peak");
  assert(peak <= allowed, `It held ${formatMiB(peak)} more, and may hold ${formatMiB(allowed)}.`);
  return `peak ${formatMiB(peak)}`;
}

/** Shows that the check above fails for the shortest of peaks, just over the margin. */
export const meter: Scenario = {
  name: "meter",
  async run(harness) {
    const server = harness.server("http");
    await server.url();
    const limit = harness.limits.unsentBytes;
    const spike = (bytes: number): Promise<string> =>
      expectBoundedMemory(server, limit, () => server.ask("spike", { bytes }));
    await spike(allowedFor(limit) - MiB);
    await assert.rejects(spike(allowedFor(limit) + MiB), /may hold/);
    return "a peak that lasts for one callback passes 1 MiB under the margin, and fails 1 MiB over";
  },
};
