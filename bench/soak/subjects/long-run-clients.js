// The clients of the long run: `node long-run-clients.js URL FLAKY_URL`. The second address is a
// proxy that cuts connections.
import { handleCommands } from "./process-state.js";
import assert from "node:assert/strict";
import { connect } from "mcp-tenon/node";
import { RequestTracker, totals } from "./request-tracker.js";
import { add, mixed, progress } from "./mixed-calls.js";

const [url, flakyUrl] = process.argv.slice(2);
const STATELESS = "2026-07-28";
const REVISIONS = [STATELESS, "2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
const stdio = {
  command: process.execPath,
  args: [...process.execArgv, "server.js", "stdio", "{}"],
};
const counts = { calls: 0, clients: 0, cut: 0 };
const pids = [];
let sequence = 0;

const elicit = ({ message }) => ({ action: "accept", content: { b: Number(message) } });
const stateOf = async (client) => JSON.parse((await client.callTool("state")).content[0].text);

async function open(target, revision, options) {
  const tracker = new RequestTracker(Boolean(target.url) && revision === STATELESS);
  const warnings = [];
  const client = await connect(target, {
    revisions: [revision],
    elicit,
    onTraffic: tracker.onTraffic,
    onWarning: (warning) => warnings.push(warning),
    ...options,
  });
  counts.clients++;
  if (target.command) pids.push((await stateOf(client)).pid);
  function expectSettled() {
    tracker.expectSettled();
    assert.deepEqual(warnings, []);
  }
  return { client, expectSettled };
}

/** Runs `total` jobs, `concurrency` of them at a time. */
async function runConcurrently(total, concurrency, job) {
  let left = total;
  const worker = async () => {
    while (left-- > 0) await job(sequence++);
  };
  await Promise.all(Array.from({ length: concurrency }, worker));
}

/** These live for the whole run, so that whatever they leak adds up. */
const longLived = await Promise.all(
  [stdio, { url }].flatMap((target) =>
    REVISIONS.slice(0, 2).map(async (revision) => ({
      ...(await open(target, revision)),
      isStdio: target === stdio,
    })),
  ),
);
const flaky = await Promise.all(
  REVISIONS.slice(0, 2).map((revision) =>
    open({ url: flakyUrl }, revision, { onTraffic: undefined, onWarning() {} }),
  ),
);

async function useShortLivedClient(n) {
  const { client, expectSettled } = await open(
    { url },
    REVISIONS[counts.clients % REVISIONS.length],
  );
  await Promise.all([add(client, n), progress(client, n)]);
  counts.calls += 2;
  expectSettled();
  await client.close();
}

/** Starts a server process, and closes it or has it exit while a call is still running. */
async function useShortLivedServer() {
  const { client } = await open(stdio, REVISIONS[pids.length % REVISIONS.length]);
  const hanging = assert.rejects(client.callTool("hang"), { kind: "closed" });
  if (pids.length % 2 === 0) await assert.rejects(client.callTool("exit"), /code 3/);
  await client.close();
  await hanging;
}

/** The call gets its right answer, or fails because of the network. It does not hang. */
async function callThroughCuts(n) {
  const { client } = flaky[n % flaky.length];
  await [add, progress, add][n % 3](client, n).catch((error) => {
    if (error.kind !== "network") throw error;
    counts.cut++;
  });
  counts.calls++;
}

handleCommands({
  async run({ calls }) {
    await Promise.all([
      ...longLived.map(({ client, isStdio }) =>
        runConcurrently(calls * (isStdio ? 0.4 : 0.09), isStdio ? 32 : 8, (n) => {
          counts.calls++;
          return mixed(client, n);
        }),
      ),
      runConcurrently(calls * 0.005, 2, useShortLivedClient),
      runConcurrently(calls * 0.01, 8, callThroughCuts),
      runConcurrently(2, 1, useShortLivedServer),
    ]);
    for (const { expectSettled } of longLived) expectSettled();
    return { ...counts, ...totals };
  },
  stdioStates: () => Promise.all(longLived.filter((r) => r.isStdio).map((r) => stateOf(r.client))),
  async close() {
    await Promise.all([...longLived, ...flaky].map(({ client }) => client.close()));
    return pids;
  },
});
process.send("ready");
