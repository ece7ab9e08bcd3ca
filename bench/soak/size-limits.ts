// Tries the limits on messages and requests just under their values and at ten times their values.
// The pressure scenarios try ten times `messageBytes`, and both sides of `unsentBytes`.
import assert from "node:assert/strict";
import { statelessHeaders } from "../drivers/http.js";
import { call, expectSum, expectText, REVISION, type Answer } from "../drivers/messages.js";
import { requestHead } from "../drivers/raw-http.js";
import { formatCount, formatMiB } from "../format.js";
import { countsOf, until, type Harness, type Scenario } from "./harness.js";
import { expectBoundedMemory, PARTS } from "./memory.js";
import { openSocket, captureStart, padded, RawStdioClient, writeFiller } from "./raw-clients.js";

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
  tries: ["messageBytes"],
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
  tries: ["messageBytes"],
  async run(harness) {
    const { messageBytes } = harness.limits;
    for (const transport of ["stdio", "http"] as const) {
      const { call } = await harness.client(transport);
      for (const plain of [false, true]) {
        const outcome = await call("large", { bytes: messageBytes - 1, plain });
        // The rest of the message is the JSON around the text.
        assert(parseInt(outcome) > messageBytes - 100, outcome);
      }
      assert.equal(await call("echo", {}, messageBytes - 1000), "Here.");
      assert.match(await call("echo", {}, tooLong(harness)), /limits\.messageBytes/);
      assert.equal(await call("echo"), "Here.");
    }
    return `just under ${formatMiB(messageBytes)} passes in and out; more is refused`;
  },
};

const nesting: Scenario = {
  name: "limit-depth",
  tries: ["depth"],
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
  tries: ["inFlight"],
  async run(harness) {
    const limit = harness.limits.inFlight;
    const peer = new RawStdioClient(harness.server("stdio")).listen();
    const running = async (): Promise<number> => (await countsOf(peer.child)).running;
    for (let id = 1; id < limit; id++) peer.send(call("stateless", id, "hang", "{}"));
    await peer.expectAlive();
    assert.equal(await running(), limit - 1);
    for (let id = limit; id <= 10 * limit; id++) peer.send(call("stateless", id, "hang", "{}"));
    await peer.answer(10 * limit);
    for (let id = limit + 1; id <= 10 * limit; id++)
      assert.match(peer.answers.get(id)?.error?.message ?? "", /limits\.inFlight/);
    assert.equal(await running(), limit);
    for (let requestId = 1; requestId <= limit; requestId++) peer.cancel(requestId);
    await peer.expectAlive(-2);
    await until("all are cancelled", async () => (await running()) === 0);
    assert.equal(peer.answers.size, 9 * limit + 2);
    return `of ${formatCount(10 * limit)} requests ${formatCount(limit)} run and the rest are refused; cancellations are still read`;
  },
};

const receiving: Scenario = {
  name: "limit-receiving",
  tries: ["receivingBytes"],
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

const pages: Scenario = {
  name: "limit-pages",
  tries: ["pages"],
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

const running: Scenario = {
  name: "limit-running",
  tries: ["runningBytes"],
  async run(harness) {
    const { runningBytes } = harness.limits;
    const peer = new RawStdioClient(harness.server("stdio")).listen();
    // A request counts twice, as its handler gets a copy of the arguments.
    const args = JSON.stringify({ text: "x".repeat(runningBytes / PARTS / 2) });
    const start = (id: number): Promise<void> => peer.write(call("stateless", id, "hang", args));
    const runningCount = async (): Promise<number> => (await countsOf(peer.child)).running;
    const peak = await expectBoundedMemory(peer.child, runningBytes, async () => {
      for (let id = 1; id < PARTS; id++) await start(id);
      await peer.expectAlive();
      assert.equal(await runningCount(), PARTS - 1);
      for (let id = PARTS; id <= 10 * PARTS; id++) await start(id);
      await peer.expectAlive(-2);
    });
    for (let id = PARTS; id <= 10 * PARTS; id++)
      assert.match(peer.answers.get(id)?.error?.message ?? "", /limits\.runningBytes/);
    for (let id = 1; id < PARTS; id++) peer.cancel(id);
    await until("all are cancelled", async () => (await runningCount()) === 0);
    await start(0);
    await peer.expectAlive(-3);
    assert.equal(await runningCount(), 1);
    return `of ${10 * PARTS} large requests ${PARTS - 1} run, and the rest are refused; ${peak}`;
  },
};

const list: Scenario = {
  name: "limit-list",
  tries: ["listBytes"],
  async run(harness) {
    const { listBytes } = harness.limits;
    const clientFor = async (pages: number) =>
      (await harness.client("stdio", { pages, pageBytes: listBytes / PARTS })).child;
    assert.equal(await (await clientFor(PARTS - 1)).ask("list"), String(PARTS - 1));
    const client = await clientFor(10 * PARTS);
    const peak = await expectBoundedMemory(client, listBytes, async () =>
      assert.match(await client.ask<string>("list"), /limits\.listBytes/),
    );
    return `${PARTS - 1} large pages are read, and ${10 * PARTS} are refused; ${peak}`;
  },
};

const rounds: Scenario = {
  name: "limit-rounds",
  tries: ["rounds"],
  async run(harness) {
    const limit = harness.limits.rounds;
    const unbounded = { rounds: 100 * limit };
    // In a session the server makes the rounds, and otherwise the client does.
    for (const [revision, ofServer, ofClient] of [
      [REVISION.handshake, {}, unbounded],
      [REVISION.stateless, unbounded, {}],
    ] as const) {
      const url = await harness.server("http", ofServer).url();
      const { call } = await harness.clientOf({ url }, { revisions: [revision], limits: ofClient });
      assert.equal(await call("interview", { rounds: limit - 1 }), "Interviewed.");
      assert.match(await call("interview", { rounds: 10 * limit }), /limits\.rounds/);
    }
    return `${limit - 1} rounds are made and ${10 * limit} are refused, on both sides`;
  },
};

const schema: Scenario = {
  name: "limit-schema",
  tries: ["schemaBytes"],
  async run(harness) {
    const { schemaBytes } = harness.limits;
    const peer = new RawStdioClient(harness.server("stdio")).listen();
    const addTool = (name: string, bytes: number): Promise<string> =>
      peer.child.ask<string>("addTool", { name, bytes });
    await peer.expectAlive();
    assert.equal(await addTool("fits", schemaBytes - 1), "Added.");
    expectSum(await peer.ask(1, call("stateless", 1, "fits", '{"a":1,"b":7}')), 1);
    assert.match(await addTool("long", 10 * schemaBytes), /limits\.schemaBytes/);
    return `a schema of just under ${formatMiB(schemaBytes)} is used, and more is refused`;
  },
};

export const SIZE_LIMITS = [
  ...[serverMessage, clientMessage, nesting, inFlight, running, receiving],
  ...[pages, list, rounds, schema],
];
