// Tenon's clients make a million mixed calls to Tenon's servers and gateways, while other connections
// are cut or abandoned. The calls come in ten rounds, and the heaps after the third and the last are
// compared.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import type { Child } from "../drivers/child.js";
import { openSession, statelessHeaders } from "../drivers/http.js";
import { call, expectText, type Answer } from "../drivers/messages.js";
import { messagesOf, RawHttp, requestHead } from "../drivers/raw-http.js";
import { formatCount, formatMiB, MiB } from "../format.js";
import { FlakyProxy } from "./flaky-proxy.js";
import {
  askWithLongTimeout,
  childCountOf,
  countsOf,
  until,
  type Harness,
  type ServerCounts,
  type Scenario,
  type ProcessState,
} from "./harness.js";
import { abandonSession, openSocket, withProgress } from "./raw-clients.js";

const HEAP_MIB = 160;
const ROUNDS = 10;
/** After this many rounds, the compiler and the caches have settled. */
const WARM_ROUNDS = 3;
const ALLOWED_GROWTH = 2 * MiB;
/** Two sessions last the whole run and have a process each, and the stateless callers share one. */
const LASTING_UPSTREAMS = 3;

/** Resets two connections: in the middle of a body, and during a call. */
async function resetConnections(url: URL): Promise<void> {
  const body = withProgress(call("stateless", 1, "hang", "{}"));
  const whole = requestHead(url, "POST", statelessHeaders("hang"), body.length) + body;
  const [halfway, calling] = await Promise.all([openSocket(url), openSocket(url)]);
  halfway.write(whole.slice(0, -20));
  calling.write(whole);
  await once(calling, "data");
  for (const socket of [halfway, calling]) socket.resetAndDestroy();
}

/** Abandons many sessions, and returns the bytes that each has added. */
async function fillSessions(server: Child, url: URL, count: number): Promise<number> {
  const before = await server.ask<ProcessState>("state");
  let left = count;
  async function worker(): Promise<void> {
    const connection = new RawHttp(url);
    while (left-- > 0) await server.waitFor(abandonSession(url, connection));
    connection.close();
  }
  await Promise.all(Array.from({ length: 16 }, worker));
  return ((await server.ask<ProcessState>("state")).held - before.held) / count;
}

/**
 * Finished streams are kept for resumption, in a log that swings between half its size and all of
 * it. Two streams of nearly half its size push all else out, and two huge ones then leave one of
 * each, so that heaps can be compared.
 */
async function emptyStreamLog(url: URL): Promise<void> {
  const connection = new RawHttp(url);
  const session = await openSession(connection);
  for (const bytes of [8 * MiB - 65_536, 8 * MiB - 65_536, 17 * MiB, 17 * MiB]) {
    const body = call("handshake", 1, "blob", `{"bytes":${bytes}},"_meta":{"progressToken":1}`);
    expectText(messagesOf<Answer>(await connection.send(session, body)).at(-1), "x".repeat(bytes));
  }
  await connection.send(session, "", "DELETE");
  connection.close();
}

/** A cancellation may still be on its way, so this waits for the handlers to end. */
function expectIdle(name: string, count: () => Promise<ServerCounts[]>): Promise<void> {
  return until(`no handler runs in ${name}`, async () => {
    const all = await count();
    for (const { unexpected } of all) assert.deepEqual(unexpected, []);
    return all.every(({ running }) => running === 0);
  });
}

/** Gives the lines in which a gateway has reported an exception of its own so far. */
function exceptionsOf(gateway: Child): string[] {
  const lines: string[] = [];
  createInterface(gateway.process.stderr).on("line", (line) => {
    if (/^tenon: Error |Warning: /.test(line)) lines.push(line);
  });
  return lines;
}

/** With no timer left and nothing open, a process ends by itself once its parent disconnects. */
async function expectNothingLeft(name: string, child: Child): Promise<void> {
  const { timers, handles } = await child.ask<ProcessState>("state");
  const left = { name, timers, handles: handles.filter((handle) => handle !== "PipeWrap") };
  assert.deepEqual(left, { name, timers: 0, handles: [] });
  child.process.disconnect();
  const stuck = sleep(60_000, "no exit", { ref: false });
  assert.equal(await Promise.race([child.exited, stuck]), 0, `${name} did not end by itself.`);
}

/** Starts the HTTP server, a gateway to processes, a gateway to that server, and their proxies. */
async function startServers(harness: Harness) {
  const server = harness.server("http", { messageBytes: 64 * MiB }, HEAP_MIB);
  const url = await server.url();
  const gateway = harness.gateway(undefined, HEAP_MIB);
  const gatewayUrl = await gateway.url();
  const proxies = {
    toServer: await FlakyProxy.to(url),
    toGateway: await FlakyProxy.to(gatewayUrl),
    fromGateway: await FlakyProxy.to(url),
  };
  const remoteGateway = harness.gateway(proxies.fromGateway.url, HEAP_MIB);
  const urls = {
    server: url,
    gateway: gatewayUrl,
    remoteGateway: await remoteGateway.url(),
    flakyServer: proxies.toServer.url,
    flakyGateway: proxies.toGateway.url,
  };
  return { server, gateway, remoteGateway, proxies, urls };
}

export const longRun: Scenario = {
  name: "long-run",
  async run(harness) {
    const { server, gateway, remoteGateway, proxies, urls } = await startServers(harness);
    const exceptions = [gateway, remoteGateway].map(exceptionsOf);
    const connection = new RawHttp(urls.server);
    // The table of sessions starts full, so that filling it is not taken for a leak.
    await fillSessions(server, urls.server, harness.limits.sessions / 2);
    const sessionBytes = await fillSessions(server, urls.server, harness.limits.sessions / 2);
    const clients = harness.start(["long-run-clients.js", JSON.stringify(urls)], HEAP_MIB);
    await clients.nextMessage();
    // Each of these needs only those that follow it, so they can close in this order.
    const processes = Object.entries({
      clients,
      "gateway to processes": gateway,
      "gateway to HTTP": remoteGateway,
      "HTTP server": server,
    });

    const calls = (harness.quick ? 30_000 : 1_000_000) / ROUNDS;
    let counts: Record<string, number> = {};
    let dropped = 0;
    async function runRound(round: number): Promise<void> {
      const keepResetting = async (): Promise<void> => {
        for (; dropped < (round * calls) / 100; dropped += 5) {
          const resets = [urls.server, urls.gateway].map(resetConnections);
          await server.waitFor(Promise.all([...resets, abandonSession(urls.server, connection)]));
        }
      };
      for (const proxy of Object.values(proxies)) proxy.isCutting = true;
      [counts] = await Promise.all([
        askWithLongTimeout<typeof counts>(clients, "run", { calls }),
        keepResetting(),
      ]);
      for (const proxy of Object.values(proxies)) proxy.isCutting = false;
      await expectIdle("the HTTP server", async () => [await countsOf(server)]);
      await expectIdle("the stdio servers", () => clients.ask("stdioStates"));
      await expectIdle("the upstreams", () => clients.ask("upstreamStates"));
      // The supervisor of an upstream gives up after five deaths in quick succession.
      if (round % 2 === 1) await clients.ask("endUpstreams");
      assert.deepEqual(exceptions.flat(), []);
      console.error(`  ${formatCount(counts.calls!)} calls`);
    }

    async function measureHeaps(): Promise<Map<string, number>> {
      for (const url of [urls.gateway, urls.remoteGateway, urls.server]) await emptyStreamLog(url);
      await until(
        "only the lasting upstreams run",
        async () => (await childCountOf(gateway)) === LASTING_UPSTREAMS,
      );
      const [stateless, handshake] = await clients.ask<ProcessState[]>("stdioStates");
      const heaps = new Map([
        ["stateless stdio server", stateless!.held],
        ["handshake stdio server", handshake!.held],
      ]);
      for (const [name, child] of processes)
        heaps.set(name, (await child.ask<ProcessState>("state")).held);
      return heaps;
    }

    for (let round = 1; round <= WARM_ROUNDS; round++) await runRound(round);
    const warm = await measureHeaps();
    for (let round = WARM_ROUNDS + 1; round <= ROUNDS; round++) await runRound(round);
    const last = await measureHeaps();
    const changes = [...last]
      .map(([name, held]) => `${name} ${formatMiB(warm.get(name)!)} to ${formatMiB(held)}`)
      .join(", ");
    for (const [name, held] of last)
      assert(held - warm.get(name)! <= ALLOWED_GROWTH, `The heap of ${name} grows: ${changes}.`);
    for (const [name, { cuts }] of Object.entries(proxies))
      assert(cuts > 0, `The proxy ${name} cut nothing.`);

    const pids = await clients.ask<number[]>("pids");
    connection.close();
    for (const [name, child] of processes) {
      await child.ask("close");
      await expectNothingLeft(name, child);
    }
    for (const pid of pids) assert.throws(() => process.kill(pid, 0), `Process ${pid} lives on.`);
    for (const proxy of Object.values(proxies)) proxy.close();
    harness.calls = counts.calls!;
    const count = (name: string): string => formatCount(counts[name]!);
    return (
      `${count("calls")} calls by ${count("clients")} clients, ${count("relayed")} through a gateway; ` +
      `${count("answered")} requests answered once and ${count("cancelled")} cancelled; ` +
      `${count("cut")} calls cut off, ${formatCount(dropped)} connections reset, ` +
      `${pids.length} server processes ended; heaps: ${changes}; ` +
      `${formatCount(sessionBytes)} bytes for each abandoned session`
    );
  },
};
