// Tries each time limit at nine tenths of its value and at ten times its value.
import assert from "node:assert/strict";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { call, expectText } from "../drivers/messages.js";
import { RawHttp } from "../drivers/raw-http.js";
import { formatCount } from "../format.js";
import type { Harness, Scenario } from "./harness.js";
import { RawStdioClient } from "./raw-clients.js";
import { openCallableSession } from "./size-limits.js";

/** This replaces a default that is too long to wait for. */
const SHORT_MS = 2000;
const TRIES = 4;

type Check = (harness: Harness, limit: number, under: number, over: number) => Promise<void>;

const sessionIdleMs: Check = async (harness, limit, under, over) => {
  const url = await harness.server("http", { sessionIdleMs: limit }).url();
  const connection = new RawHttp(url);
  const status = await openCallableSession(connection);
  for (const idle of [under, under, harness.quick ? 2 * limit : over]) {
    connection.close();
    await sleep(idle);
    assert.equal(await status(), idle === under ? 200 : 404);
  }
};

const requestMs: Check = async (harness, limit, under, over) => {
  const slow = async (args: object): Promise<string> =>
    (await harness.client("http", {}, { requestMs: limit })).call("slow", args);
  const [early, renewed, late] = await Promise.all(
    [{ ms: under }, { ms: 2 * under, everyMs: under }, { ms: over }].map(slow),
  );
  assert.deepEqual([early, renewed], ["At last.", "At last."]);
  assert.match(late!, /limits\.requestMs/);
};

const requestTotalMs: Check = async (harness, limit, under, over) => {
  const { call } = await harness.client("http", {}, { requestTotalMs: limit });
  assert.equal(await call("slow", { ms: under, everyMs: under / 4 }), "At last.");
  assert.match(await call("slow", { ms: over, everyMs: under / 4 }), /limits\.requestTotalMs/);
};

const probeMs: Check = async (harness, limit, under, over) => {
  const revisionWith = async (settings: object): Promise<string> =>
    (await harness.client("stdio", settings, { probeMs: limit })).revision;
  assert.equal(await revisionWith({ discoverMs: under }), "2026-07-28");
  assert.equal(await revisionWith({ discoverMs: over }), "2025-11-25");
  assert.equal(await revisionWith({ discoverMs: 1.5 * limit, statelessOnly: true }), "2026-07-28");
};

const shutdownMs: Check = async (harness, limit, under, over) => {
  const peer = new RawStdioClient(harness.server("stdio", { shutdownMs: limit })).listen();
  await peer.expectAlive();
  for (const ms of [under, over])
    peer.send(call("stateless", ms, "steps", JSON.stringify({ n: 1, steps: 1, ms })));
  peer.child.process.stdin.end();
  const [code] = await once(peer.child.process, "close", { signal: AbortSignal.timeout(over / 2) });
  assert.equal(code, 0);
  expectText(peer.answers.get(under), "1");
  assert.match(peer.answers.get(over)?.error?.message ?? "", /limits\.shutdownMs/);
};

const CHECKS = { sessionIdleMs, requestMs, requestTotalMs, probeMs, shutdownMs };

/**
 * A busy machine can turn nine tenths into more than the whole, so a check that fails is repeated
 * with the limit doubled. A limit that is enforced wrongly fails at every size.
 */
async function tryLimit(harness: Harness, name: keyof typeof CHECKS): Promise<string> {
  const usual = harness.limits[name];
  let limit = usual > (harness.quick ? SHORT_MS : 60_000) ? SHORT_MS : usual;
  for (let tries = 1; ; tries++, limit *= 2) {
    try {
      await CHECKS[name](harness, limit, Math.round(0.9 * limit), 10 * limit);
      return `${name} at ${formatCount(limit)}`;
    } catch (error) {
      if (tries === TRIES) throw error;
    }
  }
}

export const timeLimits: Scenario = {
  name: "limit-times",
  async run(harness) {
    const names = Object.keys(CHECKS) as (keyof typeof CHECKS)[];
    // The checks mostly wait, so they run together. All must settle before the scenario ends, or
    // one could still be starting processes.
    const checks = names.map((name) => tryLimit(harness, name));
    await Promise.allSettled(checks);
    return (await Promise.all(checks)).join(", ");
  },
};
