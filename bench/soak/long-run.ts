// Tenon's clients make a million mixed calls to Tenon's servers, while other connections are cut
// or abandoned. The calls come in ten rounds, and the heaps are compared after each.
import assert from "node:assert/strict";
import { once } from "node:events";
import { connect, createServer, type AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import type { Child } from "../drivers/child.js";
import { openSession, statelessHeaders } from "../drivers/http.js";
import { call } from "../drivers/messages.js";
import { RawHttp, requestHead } from "../drivers/raw-http.js";
import { formatCount, formatMiB, MiB } from "../format.js";
import {
  askWithLongTimeout,
  until,
  type ServerCounts,
  type Scenario,
  type ProcessState,
} from "./harness.js";
import { openSocket, withProgress } from "./raw-clients.js";

const HEAP_MIB = 160;
const ROUNDS = 10;
/** After this many rounds, the compiler and the caches have settled. */
const WARM_ROUNDS = 3;
const ALLOWED_GROWTH = 2 * MiB;
const CUT_EVERY = 40;

/** A proxy that cuts a connection in the middle of every fortieth chunk from the server. */
async function flakyProxy(to: URL): Promise<{ url: string; cutting: boolean; close(): void }> {
  let chunks = 0;
  const listener = createServer({ noDelay: true }, (downstream) => {
    const upstream = connect({ port: Number(to.port), host: to.hostname, noDelay: true });
    downstream.on("error", () => {}).on("close", () => upstream.destroy());
    upstream.on("error", () => {}).on("close", () => downstream.end());
    downstream.pipe(upstream);
    upstream.on("data", (chunk) => {
      if (!proxy.cutting || ++chunks % CUT_EVERY !== 0) return void downstream.write(chunk);
      downstream.end(chunk.subarray(0, chunk.length >> 1));
      upstream.destroy();
    });
  });
  await once(listener.listen(0, "127.0.0.1").unref(), "listening");
  const url = `http://127.0.0.1:${(listener.address() as AddressInfo).port}/mcp`;
  const proxy = { url, cutting: false, close: () => void listener.close() };
  return proxy;
}

/** Opens a session and its stream, and abandons both. */
async function abandonSession(url: URL, connection: RawHttp): Promise<void> {
  const session = await openSession(connection);
  const listening = await openSocket(url);
  listening.write(requestHead(url, "GET", session, 0));
  await once(listening, "data");
  listening.resetAndDestroy();
}

/** Resets three connections: in the middle of a body, during a call, and in an open session. */
async function resetConnections(url: URL, connection: RawHttp): Promise<void> {
  const body = withProgress(call("stateless", 1, "hang", "{}"));
  const whole = requestHead(url, "POST", statelessHeaders("hang"), body.length) + body;
  const [halfway, calling] = await Promise.all([openSocket(url), openSocket(url)]);
  halfway.write(whole.slice(0, -20));
  calling.write(whole);
  await Promise.all([once(calling, "data"), abandonSession(url, connection)]);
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
async function emptyStreamLog(connection: RawHttp): Promise<void> {
  const session = await openSession(connection);
  for (const bytes of [8 * MiB - 65_536, 8 * MiB - 65_536, 17 * MiB, 17 * MiB]) {
    const body = call("handshake", 1, "blob", `{"bytes":${bytes}},"_meta":{"progressToken":1}`);
    const answer = await connection.send(session, body);
    assert(answer.body.length > bytes, answer.body.slice(0, 200));
  }
}

function expectIdle({ running, unexpected }: ServerCounts): void {
  assert.deepEqual({ running, unexpected }, { running: 0, unexpected: [] });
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

export const longRun: Scenario = {
  name: "long-run",
  async run(harness) {
    const server = harness.server("http", { messageBytes: 64 * MiB }, HEAP_MIB);
    const url = await server.url();
    const proxy = await flakyProxy(url);
    const connection = new RawHttp(url);
    // The table of sessions starts full, so that filling it is not taken for a leak.
    await fillSessions(server, url, harness.limits.sessions / 2);
    const sessionBytes = await fillSessions(server, url, harness.limits.sessions / 2);
    const clientProcess = harness.start(["long-run-clients.js", url.href, proxy.url], HEAP_MIB);
    await clientProcess.nextMessage();
    proxy.cutting = true;

    const calls = (harness.quick ? 30_000 : 1_000_000) / ROUNDS;
    const heaps: number[][] = [];
    let counts: Record<string, number> = {};
    let dropped = 0;
    for (let round = 1; round <= ROUNDS; round++) {
      const keepResetting = async (): Promise<void> => {
        for (; dropped < (round * calls) / 100; dropped += 3)
          await server.waitFor(resetConnections(url, connection));
      };
      [counts] = await Promise.all([
        askWithLongTimeout<typeof counts>(clientProcess, "run", { calls }),
        keepResetting(),
      ]);
      await until(
        "no handler runs",
        async () => (await server.ask<ServerCounts>("counts")).running === 0,
      );
      await emptyStreamLog(connection);
      const stdioServers = await clientProcess.ask<(ProcessState & ServerCounts)[]>("stdioStates");
      [...stdioServers, await server.ask<ServerCounts>("counts")].forEach(expectIdle);
      const states = [
        await server.ask<ProcessState>("state"),
        await clientProcess.ask<ProcessState>("state"),
        ...stdioServers,
      ];
      heaps.push(states.map(({ held }) => held));
      console.error(
        `  ${formatCount(counts.calls!)} calls: ${heaps.at(-1)!.map(formatMiB).join(", ")}`,
      );
    }

    const names = ["HTTP server", "clients", "stateless stdio server", "handshake stdio server"];
    const changes = names.map((name, index) => {
      const [warm, last] = [heaps[WARM_ROUNDS - 1]![index]!, heaps.at(-1)![index]!];
      const change = `${name} ${formatMiB(warm)} to ${formatMiB(last)}`;
      assert(last - warm <= ALLOWED_GROWTH, `The heap is not flat: ${change}.`);
      return change;
    });
    proxy.cutting = false;
    const pids = await clientProcess.ask<number[]>("close");
    for (const pid of pids) assert.throws(() => process.kill(pid, 0), `Process ${pid} lives on.`);
    await expectNothingLeft("clients", clientProcess);
    proxy.close();
    connection.close();
    await server.ask("close");
    await expectNothingLeft("HTTP server", server);
    const { answered, cancelled, cut, clients } = counts;
    harness.calls = counts.calls!;
    return (
      `${formatCount(harness.calls)} calls by ${formatCount(clients!)} clients; ${formatCount(answered!)} requests answered ` +
      `once and ${formatCount(cancelled!)} cancelled; ${formatCount(cut!)} calls cut off, ${formatCount(dropped)} ` +
      `connections reset, ${pids.length} server processes ended; heaps: ${changes.join(", ")}; ` +
      `${formatCount(sessionBytes)} bytes for each abandoned session`
    );
  },
};
