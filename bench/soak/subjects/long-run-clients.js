// The clients of the long run: `node long-run-clients.js URLS_JSON`. A flaky address is that of a
// proxy that cuts connections, and the remote gateway has such a proxy behind it.
import { handleCommands } from "./process-state.js";
import assert from "node:assert/strict";
import { connect } from "mcp-tenon/node";
import { RequestTracker, totals } from "./request-tracker.js";
import { add, mixed, progress } from "./mixed-calls.js";

const urls = JSON.parse(process.argv[2]);
const STATELESS = "2026-07-28";
const REVISIONS = [STATELESS, "2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
const ERAS = REVISIONS.slice(0, 2);
const stdio = {
  command: process.execPath,
  args: [...process.execArgv, "server.js", "stdio", "{}"],
};
const counts = { calls: 0, clients: 0, cut: 0, relayed: 0 };
const pids = new Set();
let sequence = 0;
let rounds = 0;

const elicit = ({ message }) => ({ action: "accept", content: { b: Number(message) } });

/** Asks a server's process about itself, and notes it as one that must have ended at the end. */
async function stateOf({ client }) {
  const state = JSON.parse((await client.callTool("state")).content[0].text);
  pids.add(state.pid);
  return state;
}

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
  if (target.command || target.url === urls.gateway) await stateOf({ client });
  function expectSettled() {
    tracker.expectSettled();
    assert.deepEqual(warnings, []);
  }
  const isRelayed = [urls.gateway, urls.flakyGateway, urls.remoteGateway].includes(target.url);
  return { client, expectSettled, isRelayed };
}

function count({ isRelayed }) {
  counts.calls++;
  if (isRelayed) counts.relayed++;
}

/** Runs `total` jobs, `concurrency` of them at a time. */
async function runConcurrently(total, concurrency, job) {
  let left = Math.round(total);
  const worker = async () => {
    while (left-- > 0) await job(sequence++);
  };
  await Promise.all(Array.from({ length: concurrency }, worker));
}

/** Opens a client of each era. These live for the whole run, so that whatever they leak adds up. */
const openEras = (target, options) =>
  Promise.all(ERAS.map((revision) => open(target, revision, options)));
const unwatched = { onTraffic: undefined, onWarning() {} };
const onStdio = await openEras(stdio);
const onHttp = await openEras({ url: urls.server });
const onGateway = await openEras({ url: urls.gateway });
const cutFromServer = await openEras({ url: urls.flakyServer }, unwatched);
const cutFromGateway = await openEras({ url: urls.flakyGateway }, unwatched);
const cutBehindGateway = await openEras({ url: urls.remoteGateway });
const watched = [...onStdio, ...onHttp, ...onGateway, ...cutBehindGateway];

async function useShortLivedClient(n) {
  const { client, expectSettled } = await open(
    { url: urls.server },
    REVISIONS[counts.clients % REVISIONS.length],
  );
  await Promise.all([add(client, n), progress(client, n)]);
  counts.calls += 2;
  expectSettled();
  await client.close();
}

/** Starts a server process, and closes it or has it exit while a call is still running. */
async function useShortLivedServer(n, exits) {
  const { client } = await open(stdio, REVISIONS[n % REVISIONS.length]);
  const hanging = assert.rejects(client.callTool("hang"), { kind: "closed" });
  if (exits) await assert.rejects(client.callTool("exit"), /code 3/);
  await client.close();
  await hanging;
}

/** Has the gateway start a process for a session, which ends while a call is still running. */
async function useShortLivedUpstream(n) {
  const { client } = await open({ url: urls.gateway }, REVISIONS[1 + (n % 4)]);
  let hanging;
  await new Promise((onProgress) => {
    hanging = assert.rejects(client.callTool("hang", {}, { onProgress }), { kind: "closed" });
  });
  await client.close();
  await hanging;
}

/** Has a caller's upstream exit. Its running calls fail, and the next gets a new process. */
async function endUpstream(caller) {
  const before = await stateOf(caller);
  await Promise.all(
    ["hang", "exit"].map((tool) => assert.rejects(caller.client.callTool(tool), /code 3/)),
  );
  assert.notEqual((await stateOf(caller)).pid, before.pid);
}

/** Makes this many mixed calls, in equal parts from each of these clients. */
const callMixed = (clients, total, concurrency) =>
  clients.map((caller) =>
    runConcurrently(total / clients.length, concurrency, (n) => {
      count(caller);
      return mixed(caller.client, n);
    }),
  );

/** Each call gets its right answer, or fails because of a cut. Most are not cut, and none hangs. */
async function callThroughCuts(clients, total, isCut) {
  let failed = 0;
  await runConcurrently(total, 4, async (n) => {
    const caller = clients[n % clients.length];
    await [add, progress, add][n % 3](caller.client, n).catch((error) => {
      if (!isCut(error)) throw error;
      failed++;
    });
    count(caller);
  });
  assert(failed < total / 2, `${failed} of ${total} calls failed.`);
  counts.cut += failed;
}

const isNetworkError = ({ kind }) => kind === "network";
const isUpstreamError = ({ code, message }) => code === -32603 && /^The server "/.test(message);

handleCommands({
  async run({ calls }) {
    const percent = calls / 100;
    await Promise.all([
      ...callMixed(onStdio, 74 * percent, 32),
      ...callMixed(onHttp, 14 * percent, 8),
      ...callMixed(onGateway, 8 * percent, 8),
      // Each of these makes two calls.
      runConcurrently(percent / 2, 2, useShortLivedClient),
      callThroughCuts(cutFromServer, percent, isNetworkError),
      callThroughCuts(cutFromGateway, percent, isNetworkError),
      callThroughCuts(cutBehindGateway, percent, isUpstreamError),
      useShortLivedServer(++rounds, true).then(() => useShortLivedServer(rounds, false)),
      useShortLivedUpstream(rounds),
    ]);
    for (const { expectSettled } of watched) expectSettled();
    return { ...counts, ...totals };
  },
  stdioStates: () => Promise.all(onStdio.map(stateOf)),
  upstreamStates: () => Promise.all([...onGateway, ...cutFromGateway].map(stateOf)),
  endUpstreams: () => Promise.all(onGateway.map(endUpstream)),
  pids: () => [...pids],
  close: () =>
    Promise.all(
      [...watched, ...cutFromServer, ...cutFromGateway].map(({ client }) => client.close()),
    ),
});
process.send("ready");
