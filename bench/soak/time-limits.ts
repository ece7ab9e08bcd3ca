// The limits that are times. Each is set to two seconds, and tried at one and at twenty.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { call, expectText } from "../drive/messages.js";
import { RawHttp } from "../drive/socket.js";
import type { Lab, Scene } from "./lab.js";
import { PipePeer } from "./peers.js";
import { visitor } from "./size-limits.js";

const LIMIT_MS = 2000;
const UNDER_MS = LIMIT_MS / 2;
const OVER_MS = 10 * LIMIT_MS;

async function sessionIdle(lab: Lab): Promise<void> {
  const url = await lab.server("http", { sessionIdleMs: LIMIT_MS }).url();
  const status = await visitor(new RawHttp(url));
  for (let renewals = 0; renewals < 3; renewals++) {
    await sleep(UNDER_MS);
    assert.equal(await status(), 200);
  }
  await sleep(lab.quick ? 2 * LIMIT_MS : OVER_MS);
  assert.equal(await status(), 404);
}

async function requestSilence(lab: Lab): Promise<void> {
  const client = await lab.client("http", {}, { requestMs: LIMIT_MS });
  assert.equal(await client.call("slow", { ms: UNDER_MS }), "At last.");
  assert.equal(await client.call("slow", { ms: 2 * LIMIT_MS, everyMs: UNDER_MS }), "At last.");
  assert.match(await client.call("slow", { ms: OVER_MS }), /limits\.requestMs/);
}

async function requestTotal(lab: Lab): Promise<void> {
  const client = await lab.client("http", {}, { requestTotalMs: LIMIT_MS });
  assert.equal(await client.call("slow", { ms: UNDER_MS, everyMs: 200 }), "At last.");
  assert.match(await client.call("slow", { ms: OVER_MS, everyMs: 200 }), /limits\.requestTotalMs/);
}

async function eraProbe(lab: Lab): Promise<void> {
  const revisionAfter = async (discoverMs: number): Promise<string> =>
    (await lab.client("stdio", { discoverMs }, { probeMs: LIMIT_MS })).revision;
  assert.equal(await revisionAfter(OVER_MS), "2025-11-25");
  assert.equal(await revisionAfter(UNDER_MS), "2026-07-28");
}

async function shutdown(lab: Lab): Promise<void> {
  const peer = new PipePeer(lab.server("stdio", { shutdownMs: LIMIT_MS })).listen();
  await peer.expectAlive();
  for (const ms of [UNDER_MS, OVER_MS])
    peer.send(call("stateless", ms, "steps", JSON.stringify({ n: 1, steps: 1, ms })));
  peer.child.process.stdin.end();
  assert.equal(await peer.child.exited, 0);
  await sleep(100);
  expectText(peer.answers.get(UNDER_MS), "1");
  assert.match(peer.answers.get(OVER_MS)?.error?.message ?? "", /limits\.shutdownMs/);
}

export const timeLimits: Scene = {
  name: "limit-times",
  async run(lab) {
    const checks = [sessionIdle, requestSilence, requestTotal, eraProbe, shutdown];
    // They mostly wait, so they overlap. Starting together would slow the first second of each.
    await Promise.all(checks.map((check, index) => sleep(500 * index).then(() => check(lab))));
    return "sessionIdleMs, requestMs, requestTotalMs, probeMs and shutdownMs hold";
  },
};
