// A million mixed calls: Tenon's clients against Tenon's servers, with trouble on the side.
import assert from "node:assert/strict";
import { once } from "node:events";
import { connect, createServer, type AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import type { Child } from "../drive/child.js";
import { openSession, statelessHeaders } from "../drive/http.js";
import { call } from "../drive/messages.js";
import { RawHttp, requestHead } from "../drive/socket.js";
import { many, mib, MiB, order, until, type Counts, type Scene, type State } from "./lab.js";
import { dial, withProgress } from "./peers.js";

const HEAP_MIB = 160;
const LEGS = 10;
/** Legs after which the compiler and the caches have settled. */
const WARM_LEGS = 3;
const ALLOWED_GROWTH = 2 * MiB;
const CUT_EVERY = 40;

/** A proxy that cuts a connection in the middle of every fortieth chunk from the server. */
async function flakyProxy(to: URL): Promise<{ url: string; cutting: boolean; close(): void }> {
  let chunks = 0;
  const listener = createServer({ noDelay: true }, (near) => {
    const far = connect({ port: Number(to.port), host: to.hostname, noDelay: true });
    near.on("error", () => {}).on("close", () => far.destroy());
    far.on("error", () => {}).on("close", () => near.end());
    near.pipe(far);
    far.on("data", (chunk) => {
      if (!proxy.cutting || ++chunks % CUT_EVERY !== 0) return void near.write(chunk);
      near.end(chunk.subarray(0, chunk.length >> 1));
      far.destroy();
    });
  });
  await once(listener.listen(0, "127.0.0.1").unref(), "listening");
  const url = `http://127.0.0.1:${(listener.address() as AddressInfo).port}/mcp`;
  const proxy = { url, cutting: false, close: () => void listener.close() };
  return proxy;
}

/** Opens a session and its stream, and walks away from both. */
async function abandonSession(url: URL, connection: RawHttp): Promise<void> {
  const session = await openSession(connection);
  const listening = await dial(url);
  listening.write(requestHead(url, "GET", session, 0));
  await once(listening, "data");
  listening.resetAndDestroy();
}

/** Walks away: in the middle of a body, in the middle of a call, and from an open session. */
async function walkAway(url: URL, connection: RawHttp): Promise<void> {
  const body = withProgress(call("stateless", 1, "hang", "{}"));
  const whole = requestHead(url, "POST", statelessHeaders("hang"), body.length) + body;
  const [halfway, calling] = await Promise.all([dial(url), dial(url)]);
  halfway.write(whole.slice(0, -20));
  calling.write(whole);
  await Promise.all([once(calling, "data"), abandonSession(url, connection)]);
  for (const socket of [halfway, calling]) socket.resetAndDestroy();
}

/** Abandons many sessions, and gives the bytes that each has added. */
async function fillSessions(server: Child, url: URL, count: number): Promise<number> {
  const before = await server.ask<State>("state");
  let left = count;
  async function lane(): Promise<void> {
    const connection = new RawHttp(url);
    while (left-- > 0) await server.during(abandonSession(url, connection));
    connection.close();
  }
  await Promise.all(Array.from({ length: 16 }, lane));
  return ((await server.ask<State>("state")).held - before.held) / count;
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

function expectIdle({ running, unexpected }: Counts): void {
  assert.deepEqual({ running, unexpected }, { running: 0, unexpected: [] });
}

/** With no timer left and nothing open, a process ends by itself once its parent lets go. */
async function expectNothingLeft(name: string, child: Child): Promise<void> {
  const { timers, handles } = await child.ask<State>("state");
  const left = { name, timers, handles: handles.filter((handle) => handle !== "PipeWrap") };
  assert.deepEqual(left, { name, timers: 0, handles: [] });
  child.process.disconnect();
  const stuck = sleep(60_000, "no exit", { ref: false });
  assert.equal(await Promise.race([child.exited, stuck]), 0, `${name} did not end by itself.`);
}

export const longRun: Scene = {
  name: "long-run",
  async run(lab) {
    const server = lab.server("http", { messageBytes: 64 * MiB }, HEAP_MIB);
    const url = await server.url();
    const proxy = await flakyProxy(url);
    const connection = new RawHttp(url);
    // The table of sessions starts full, so that filling it is not taken for a leak.
    await fillSessions(server, url, lab.limits.sessions / 2);
    const sessionBytes = await fillSessions(server, url, lab.limits.sessions / 2);
    const crowd = lab.start(["crowd.js", url.href, proxy.url], HEAP_MIB);
    await crowd.hear();
    proxy.cutting = true;

    const calls = (lab.quick ? 30_000 : 1_000_000) / LEGS;
    const heaps: number[][] = [];
    let counts: Record<string, number> = {};
    let dropped = 0;
    for (let leg = 1; leg <= LEGS; leg++) {
      const trouble = async (): Promise<void> => {
        for (; dropped < (leg * calls) / 100; dropped += 3)
          await server.during(walkAway(url, connection));
      };
      [counts] = await Promise.all([order<typeof counts>(crowd, "run", { calls }), trouble()]);
      await until(
        "no handler runs",
        async () => (await server.ask<Counts>("counts")).running === 0,
      );
      await emptyStreamLog(connection);
      const piped = await crowd.ask<(State & Counts)[]>("pipedStates");
      [...piped, await server.ask<Counts>("counts")].forEach(expectIdle);
      const states = [await server.ask<State>("state"), await crowd.ask<State>("state"), ...piped];
      heaps.push(states.map(({ held }) => held));
      console.error(`  ${many(counts.calls!)} calls: ${heaps.at(-1)!.map(mib).join(", ")}`);
    }

    const names = ["HTTP server", "clients", "stateless stdio server", "handshake stdio server"];
    const changes = names.map((name, index) => {
      const [warm, last] = [heaps[WARM_LEGS - 1]![index]!, heaps.at(-1)![index]!];
      const change = `${name} ${mib(warm)} to ${mib(last)}`;
      assert(last - warm <= ALLOWED_GROWTH, `The heap is not flat: ${change}.`);
      return change;
    });
    proxy.cutting = false;
    const pids = await crowd.ask<number[]>("close");
    for (const pid of pids) assert.throws(() => process.kill(pid, 0), `Process ${pid} lives on.`);
    await expectNothingLeft("clients", crowd);
    proxy.close();
    connection.close();
    await server.ask("close");
    await expectNothingLeft("HTTP server", server);
    const { answered, cancelled, cut, clients } = counts;
    lab.calls = counts.calls!;
    return (
      `${many(lab.calls)} calls by ${many(clients!)} clients; ${many(answered!)} requests answered ` +
      `once and ${many(cancelled!)} cancelled; ${many(cut!)} calls cut off, ${many(dropped)} ` +
      `connections reset, ${pids.length} server processes ended; heaps: ${changes.join(", ")}; ` +
      `${many(sessionBytes)} bytes for each abandoned session`
    );
  },
};
