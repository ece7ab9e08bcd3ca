// Tries each size limit just under its value and at ten times its value. The pressure scenarios try
// ten times `messageBytes`, and both sides of `unsentBytes`.
import assert from "node:assert/strict";
import { statelessHeaders } from "../drivers/http.js";
import {
  addition,
  call,
  expectText,
  INITIALIZE,
  REVISION,
  type Answer,
} from "../drivers/messages.js";
import { RawHttp, requestHead } from "../drivers/raw-http.js";
import { formatCount, formatMiB } from "../format.js";
import {
  until,
  expectBoundedMemory,
  type ServerCounts,
  type Harness,
  type Scenario,
} from "./harness.js";
import {
  openSocket,
  expectServing,
  captureStart,
  padded,
  RawStdioClient,
  writeFiller,
} from "./raw-clients.js";

/** Starts a call of exactly this many bytes, and holds its end back. */
async function upload(url: URL, bytes: number) {
  const socket = await openSocket(url);
  const received = captureStart(socket);
  const { head, filler, tail } = padded(1, bytes);
  socket.write(requestHead(url, "POST", statelessHeaders("length"), bytes) + head);
  await writeFiller(socket, filler);
  async function finish(): Promise<string> {
    socket.write(tail);
    await until("the upload is answered", received);
    socket.destroy();
    return received().includes(`"text":"${filler}"`) ? "served" : received();
  }
  return { received, finish };
}

/** An outgoing message is a string first, and none can be ten times as long as the default. */
const tooLong = ({ limits, quick }: Harness): number => (quick ? 10 : 2) * limits.messageBytes;

const serverMessage: Scenario = {
  name: "limit-message-server",
  async run(harness) {
    const { messageBytes } = harness.limits;
    const peer = new RawStdioClient(harness.server("stdio")).listen();
    const { head, filler, tail } = padded(1, messageBytes - 1);
    expectText(await peer.ask(1, head + "x".repeat(filler) + tail), String(filler));
    const blob = (id: number, bytes: number) =>
      peer.ask(id, call("stateless", id, "blob", `{"bytes":${bytes}}`));
    expectText(await blob(2, messageBytes - 1000), `${messageBytes - 1000} characters`);
    assert.match((await blob(3, tooLong(harness))).error?.message ?? "", /limits\.messageBytes/);
    await peer.expectAlive();
    const url = await harness.server("http").url();
    assert.equal(await (await upload(url, messageBytes - 1)).finish(), "served");
    assert.match(
      await (await upload(url, 10 * messageBytes)).finish(),
      /413[^]*limits\.messageBytes/,
    );
    const download = async (bytes: number): Promise<Answer> => {
      const headers = {
        "content-type": "application/json",
        "mcp-protocol-version": REVISION.stateless,
        "mcp-method": "tools/call",
        "mcp-name": "blob",
      };
      const body = call("stateless", 1, "blob", `{"bytes":${bytes}}`);
      return (await fetch(url, { method: "POST", headers, body })).json();
    };
    expectText(await download(messageBytes - 1000), "x".repeat(messageBytes - 1000));
    assert.match((await download(tooLong(harness))).error?.message ?? "", /limits\.messageBytes/);
    return `just under ${formatMiB(messageBytes)} passes in and out; more is refused`;
  },
};

const clientMessage: Scenario = {
  name: "limit-message-client",
  async run(harness) {
    const { messageBytes } = harness.limits;
    for (const transport of ["stdio", "http"] as const) {
      const { call } = await harness.client(transport);
      for (const plain of [false, true])
        assert.match(await call("large", { bytes: messageBytes - 1, plain }), /^x+$/);
      assert.equal(await call("echo", {}, messageBytes - 1000), "Here.");
      assert.match(await call("echo", {}, tooLong(harness)), /limits\.messageBytes/);
      assert.equal(await call("echo"), "Here.");
    }
    return `just under ${formatMiB(messageBytes)} passes in and out; more is refused`;
  },
};

const nesting: Scenario = {
  name: "limit-depth",
  async run(harness) {
    const { depth } = harness.limits;
    const peer = new RawStdioClient(harness.server("stdio")).listen();
    const nested = (levels: number) => {
      const text = "[".repeat(levels - 3) + "]".repeat(levels - 3);
      return peer.ask(levels, call("stateless", levels, "length", `{"text":${text}}`));
    };
    expectText(await nested(depth - 1), "1");
    assert.match((await nested(10 * depth)).error?.message ?? "", /depth limit/);
    await peer.expectAlive();
    const client = await harness.client("stdio");
    assert.equal(await client.call("deep", { depth: depth - 1 }), "Deep.");
    assert.match(await client.call("deep", { depth: 10 * depth }), /depth limit/);
    assert.equal(await client.call("echo"), "Here.");
    return `${formatCount(depth - 1)} levels pass and ${formatCount(10 * depth)} are refused, on both sides`;
  },
};

const inFlight: Scenario = {
  name: "limit-in-flight",
  async run(harness) {
    const limit = harness.limits.inFlight;
    const peer = new RawStdioClient(harness.server("stdio")).listen();
    const running = async (): Promise<number> =>
      (await peer.child.ask<ServerCounts>("counts")).running;
    for (let id = 1; id < limit; id++) peer.send(call("stateless", id, "hang", "{}"));
    await peer.expectAlive();
    assert.equal(await running(), limit - 1);
    for (let id = limit; id <= 10 * limit; id++) peer.send(call("stateless", id, "hang", "{}"));
    await peer.answer(10 * limit);
    for (let id = limit + 1; id <= 10 * limit; id++)
      assert.match(peer.answers.get(id)?.error?.message ?? "", /limits\.inFlight/);
    assert.equal(await running(), limit);
    for (let requestId = 1; requestId <= limit; requestId++)
      peer.send(
        JSON.stringify({
          jsonrpc: "2.0",
          method: "notifications/cancelled",
          params: { requestId },
        }),
      );
    await peer.expectAlive(-2);
    await until("all are cancelled", async () => (await running()) === 0);
    assert.equal(peer.answers.size, 9 * limit + 2);
    return `of ${formatCount(10 * limit)} requests ${formatCount(limit)} run and the rest are refused; cancellations are still read`;
  },
};

const receiving: Scenario = {
  name: "limit-receiving",
  async run(harness) {
    const { receivingBytes } = harness.limits;
    const server = harness.server("http");
    const url = await server.url();
    const each = Math.floor(receivingBytes / 8) - 1;
    const start = (length: number) => Promise.all(Array.from({ length }, () => upload(url, each)));
    for (const { finish } of await start(8)) assert.equal(await finish(), "served");
    let uploads: Awaited<ReturnType<typeof start>> = [];
    const peak = await expectBoundedMemory(server, receivingBytes, async () => {
      uploads = await start(80);
      await until(
        "those past the limit are refused",
        () => uploads.filter(({ received }) => received()).length >= 72,
      );
    });
    const outcomes = await Promise.all(uploads.map(({ finish }) => finish()));
    const refusals = outcomes.filter((outcome) => outcome !== "served");
    for (const refusal of refusals) assert.match(refusal, /503[^]*limits\.receivingBytes/);
    for (const { finish } of await start(8)) assert.equal(await finish(), "served");
    return `8 bodies of ${formatMiB(each)} pass; of 80, ${refusals.length} are refused; ${peak}`;
  },
};

/** Opens a session, and returns a function that makes a call in it and gives the HTTP status. */
export async function openCallableSession(connection: RawHttp): Promise<() => Promise<number>> {
  const { head } = await connection.send("", INITIALIZE);
  const session = /^mcp-session-id:.*\r\n/im.exec(head)![0];
  return async () => (await connection.send(session, addition("handshake", 1))).status;
}

const sessions: Scenario = {
  name: "limit-sessions",
  async run(harness) {
    const limit = harness.limits.sessions;
    const server = harness.server("http");
    const url = await server.url();
    const connection = new RawHttp(url);
    const open = async (count: number): Promise<void> => {
      for (let made = 0; made < count; made++) await openCallableSession(connection);
    };
    const peak = await expectBoundedMemory(server, limit * 1000, async () => {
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

const pages: Scenario = {
  name: "limit-pages",
  async run(harness) {
    const limit = harness.limits.pages;
    const list = async (settings: object): Promise<string> =>
      (await harness.client("stdio", settings)).child.ask("list");
    assert.equal(await list({ pages: limit - 1 }), String(limit - 1));
    assert.match(await list({ pages: 10 * limit }), /limits\.pages/);
    assert.match(await list({ pages: 10 * limit, sameCursor: true }), /repeats the cursor/);
    return `${formatCount(limit - 1)} pages are read; ${formatCount(10 * limit)}, or a repeated cursor, are refused`;
  },
};

export const SIZE_LIMITS = [
  serverMessage,
  clientMessage,
  nesting,
  inFlight,
  receiving,
  sessions,
  pages,
];
