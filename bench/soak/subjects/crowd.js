// The clients of the long run: `node crowd.js URL FLAKY_URL`. The second address cuts connections.
import { answer } from "./probe.js";
import assert from "node:assert/strict";
import { connect } from "mcp-tenon/node";
import { Ledger, totals } from "./ledger.js";
import { add, mixed, progress } from "./mix.js";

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
  const ledger = new Ledger(Boolean(target.url) && revision === STATELESS);
  const warnings = [];
  const client = await connect(target, {
    revisions: [revision],
    elicit,
    onTraffic: ledger.onTraffic,
    onWarning: (warning) => warnings.push(warning),
    ...options,
  });
  counts.clients++;
  if (target.command) pids.push((await stateOf(client)).pid);
  function balance() {
    ledger.balance();
    assert.deepEqual(warnings, []);
  }
  return { client, balance };
}

/** Runs a number of jobs, so many at a time. */
async function inLanes(total, lanes, job) {
  let left = total;
  const lane = async () => {
    while (left-- > 0) await job(sequence++);
  };
  await Promise.all(Array.from({ length: lanes }, lane));
}

/** These live for the whole run, so that whatever they leak adds up. */
const residents = await Promise.all(
  [stdio, { url }].flatMap((target) =>
    REVISIONS.slice(0, 2).map(async (revision) => ({
      ...(await open(target, revision)),
      piped: target === stdio,
    })),
  ),
);
const flaky = await Promise.all(
  REVISIONS.slice(0, 2).map((revision) =>
    open({ url: flakyUrl }, revision, { onTraffic: undefined, onWarning() {} }),
  ),
);

async function visit(n) {
  const { client, balance } = await open({ url }, REVISIONS[counts.clients % REVISIONS.length]);
  await Promise.all([add(client, n), progress(client, n)]);
  counts.calls += 2;
  balance();
  await client.close();
}

/** A server process is started, and is closed or dies with a call still running. */
async function visitByPipe() {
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

answer({
  async run({ calls }) {
    await Promise.all([
      ...residents.map(({ client, piped }) =>
        inLanes(calls * (piped ? 0.4 : 0.09), piped ? 32 : 8, (n) => {
          counts.calls++;
          return mixed(client, n);
        }),
      ),
      inLanes(calls * 0.005, 2, visit),
      inLanes(calls * 0.01, 8, callThroughCuts),
      inLanes(2, 1, visitByPipe),
    ]);
    for (const { balance } of residents) balance();
    return { ...counts, ...totals };
  },
  pipedStates: () => Promise.all(residents.filter((r) => r.piped).map((r) => stateOf(r.client))),
  async close() {
    await Promise.all([...residents, ...flaky].map(({ client }) => client.close()));
    return pids;
  },
});
process.send("ready");
