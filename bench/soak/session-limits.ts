// Tries the limits on what callers keep between requests, just under their values and well past them.
import assert from "node:assert/strict";
import { once } from "node:events";
import { openSession } from "../drivers/http.js";
import {
  addition,
  call,
  expectText,
  INITIALIZE,
  INITIALIZED,
  request,
  type Answer,
  type Era,
} from "../drivers/messages.js";
import { messagesOf, RawHttp, requestHead } from "../drivers/raw-http.js";
import { formatCount } from "../format.js";
import { childCountOf, until, type Scenario } from "./harness.js";
import { expectBoundedMemory } from "./memory.js";
import {
  abandonSession,
  captureStart,
  expectRefusedAfter,
  expectServing,
  idsOf,
  openSocket,
  RawStdioClient,
} from "./raw-clients.js";

/** What a session that says little about itself is meant to hold. */
const SESSION_BYTES = 1000;
/** This many sessions fill `sessionBytes`, each with a list of empty objects of this size. */
const [LARGE_SESSIONS, OBJECT_BYTES] = [256, 64];

/** Opens a session, and returns a function that makes a call in it and gives the HTTP status. */
async function openCallableSession(
  connection: RawHttp,
  initialize = INITIALIZE,
): Promise<() => Promise<number>> {
  const { head } = await connection.send("", initialize);
  const session = /^mcp-session-id:.*\r\n/im.exec(head)![0];
  return async () => (await connection.send(session, addition("handshake", 1))).status;
}

const sessions: Scenario = {
  name: "limit-sessions",
  tries: ["sessions"],
  async run(harness) {
    const limit = harness.limits.sessions;
    const server = harness.server("http");
    const url = await server.url();
    const connection = new RawHttp(url);
    const open = async (count: number): Promise<void> => {
      for (let made = 0; made < count; made++) await openCallableSession(connection);
    };
    const peak = await expectBoundedMemory(server, limit * SESSION_BYTES, async () => {
      const [used, idle] = [
        await openCallableSession(connection),
        await openCallableSession(connection),
      ];
      await open(limit - 3);
      assert.deepEqual([await used(), await idle()], [200, 200]);
      for (let half = 0; half < 18; half++) {
        await open(limit / 2);
        assert.equal(await used(), 200);
      }
      assert.equal(await idle(), 404);
    });
    await expectServing(url);
    return `${formatCount(limit - 1)} are kept; at ${formatCount(10 * limit)} the longest idle have gone; ${peak}`;
  },
};

const sessionBytes: Scenario = {
  name: "limit-session-bytes",
  tries: ["sessionBytes"],
  async run(harness) {
    const limit = harness.limits.sessionBytes;
    const server = harness.server("http");
    const connection = new RawHttp(await server.url());
    // What a client may say of itself is short, but as empty objects it takes much memory.
    const filler = JSON.stringify(Array(limit / LARGE_SESSIONS / OBJECT_BYTES).fill({}));
    const capabilities = `"capabilities":{"experimental":{"filler":{"list":${filler}}}}`;
    const large = INITIALIZE.replace('"capabilities":{}', capabilities);
    const opened: (() => Promise<number>)[] = [];
    const openUntil = async (count: number): Promise<number[]> => {
      while (opened.length < count) opened.push(await openCallableSession(connection, large));
      const statuses = [];
      for (const status of opened) statuses.push(await status());
      return statuses;
    };
    const [under, past] = [Math.floor(0.95 * LARGE_SESSIONS), 4 * LARGE_SESSIONS];
    let kept = 0;
    const peak = await expectBoundedMemory(server, limit, async () => {
      assert.deepEqual(await openUntil(under), Array(under).fill(200));
      const statuses = await openUntil(past);
      kept = past - statuses.indexOf(200);
      assert(kept >= under && kept < LARGE_SESSIONS, `${kept} sessions were kept.`);
      assert.deepEqual(statuses, [...Array(past - kept).fill(404), ...Array(kept).fill(200)]);
    });
    return `of ${formatCount(past)} large sessions the newest ${kept} are kept; ${peak}`;
  },
};

/** Node takes 16 KiB of headers, and short ones weigh the most. */
const MANY_HEADERS = Array.from({ length: 1000 }, (_, at) => `x-${at}: v${at}\r\n`).join("");
/** They hold more than this once they are parsed. */
const MANY_HEADERS_BYTES = 80_000;

const sessionStreams: Scenario = {
  name: "limit-session-streams",
  tries: ["sessionBytes"],
  async run(harness) {
    const limit = harness.limits.sessionBytes;
    const server = harness.server("http");
    const url = await server.url();
    const connection = new RawHttp(url);
    const count = Math.ceil((2 * limit) / MANY_HEADERS_BYTES);
    const peak = await expectBoundedMemory(server, limit, async () => {
      for (let made = 0; made < count; made++)
        assert.match(await abandonSession(url, connection, MANY_HEADERS), /^HTTP\/1.1 200/);
    });
    await expectServing(url);
    return `${formatCount(count)} sessions left a stream that had 1,000 headers; ${peak}`;
  },
};

const replay: Scenario = {
  name: "limit-replay",
  tries: ["replayEvents"],
  async run(harness) {
    const limit = harness.limits.replayEvents;
    const connection = new RawHttp(await harness.server("http").url());
    const session = await openSession(connection);
    /** Reads a stream, and then again from its first event on. Gives both without that event. */
    async function readTwice(events: number): Promise<Answer[][]> {
      const args = `{"n":1,"steps":${events - 1}},"_meta":{"progressToken":1}`;
      const first = await connection.send(session, call("handshake", 1, "steps", args));
      const [, id] = /^id: ?(.+)$/m.exec(first.body)!;
      const again = await connection.send(`${session}last-event-id: ${id}\r\n`, "", "GET");
      const sent = messagesOf<Answer>(first);
      assert.equal(sent.length, events);
      return [sent.slice(1), messagesOf<Answer>(again)];
    }
    const [few, all] = await readTwice(limit - 1);
    assert.deepEqual(all, few);
    const [many = [], [notice, ...kept] = []] = await readTwice(10 * limit);
    assert.match(JSON.stringify(notice), /limits\.replayEvents/);
    assert.deepEqual(kept, many.slice(-limit));
    return `a stream of ${limit - 1} events resumes whole, and one of ${formatCount(10 * limit)} with a notice and the last ${formatCount(limit)}`;
  },
};

const subscriptions: Scenario = {
  name: "limit-subscriptions",
  tries: ["subscriptions"],
  async run(harness) {
    const limit = harness.limits.subscriptions;
    const uriOf = (n: number): string => `soak://item/${n}`;
    async function expectUpdate(peer: RawStdioClient, era: Era, n: number): Promise<void> {
      expectText(await peer.ask(-1, call(era, -1, "touch", `{"uri":"${uriOf(n)}"}`)), "Touched.");
      await until("the update comes", () => peer.methods.has("notifications/resources/updated"));
    }

    const listener = new RawStdioClient(harness.server("stdio")).listen();
    const listen = (count: number): string => {
      const filter = JSON.stringify({ resourceSubscriptions: idsOf(count).map(uriOf) });
      return request("stateless", count, "subscriptions/listen", `"notifications":${filter}`);
    };
    listener.send(listen(limit - 1));
    await until("the listen request is acknowledged", () => {
      assert.equal(listener.answers.get(limit - 1), undefined);
      return listener.methods.size > 0;
    });
    await expectUpdate(listener, "stateless", limit - 1);
    const { error } = await listener.ask(10 * limit, listen(10 * limit));
    assert.match(error?.message ?? "", /limits\.subscriptions/);

    const session = new RawStdioClient(harness.server("stdio")).listen();
    await session.ask(0, INITIALIZE);
    session.send(INITIALIZED);
    const answers = await session.askAll(idsOf(10 * limit), (id) =>
      request("handshake", id, "resources/subscribe", `"uri":"${uriOf(id)}"`),
    );
    expectRefusedAfter(limit, answers, /limits\.subscriptions/);
    await expectUpdate(session, "handshake", limit);
    return `${formatCount(limit - 1)} resources are followed and ${formatCount(10 * limit)} are refused, in both eras`;
  },
};

const upstreams: Scenario = {
  name: "limit-upstreams",
  tries: ["upstreams"],
  async run(harness) {
    const limit = harness.limits.upstreams;
    const gateway = harness.gateway();
    const url = await gateway.url();
    const connection = new RawHttp(url);
    /** Opens a session, which gets a process, and keeps that busy. */
    async function occupy(): Promise<string> {
      const session = await openSession(connection);
      const body = call("handshake", 1, "hang", '{},"_meta":{"progressToken":1}');
      const socket = await openSocket(url);
      const received = captureStart(socket);
      socket.unref().write(requestHead(url, "POST", session, body.length) + body);
      while (!received().includes("notifications/progress"))
        await gateway.waitFor(once(socket, "data"));
      return session;
    }
    const sessions = [];
    while (sessions.length < limit) sessions.push(await occupy());
    for (let refused = 0; refused < 9 * limit; refused++)
      assert.match((await connection.send("", INITIALIZE)).body, /limits\.upstreams/);
    assert.equal(await childCountOf(gateway), limit);
    for (const session of sessions) await connection.send(session, "", "DELETE");
    await until("the processes have ended", async () => (await childCountOf(gateway)) === 0);
    await expectServing(url);
    return `of ${formatCount(10 * limit)} callers ${limit} get a process, and the rest are refused`;
  },
};

export const SESSION_LIMITS = [
  sessions,
  sessionBytes,
  sessionStreams,
  replay,
  subscriptions,
  upstreams,
];
