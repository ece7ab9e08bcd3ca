// A relay slows its source down when its own reader is behind. These are the transports' parts.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { setImmediate } from "node:timers/promises";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { resolveLimits } from "../../src/protocol/limits.js";
import { ServerSession } from "../../src/session/server/session.js";
import { HttpTransport } from "../../src/transports/http/client/transport.js";
import { HttpReply } from "../../src/transports/http/server/reply.js";
import { stdioTransport } from "../../src/transports/stdio/client.js";
import { fetchAdapter } from "../../src/util/http/client-adapter.js";
import { nodeAdapter } from "../../src/util/http/node-adapter.js";
import { EVENT_STREAM, scripted } from "./scripted-server.js";
import { ADAPTERS, start } from "./test-server.js";
import { callTool, openSession, rpc, send } from "./wire.js";

const LARGE = JSON.stringify("x".repeat(100_000));
const soon = (check) => vi.waitFor(check, { timeout: 60_000, interval: 5 });

function spyOn(type, method) {
  const spy = vi.spyOn(type.prototype, method);
  onTestFinished(() => spy.mockRestore());
  return spy.mock;
}

describe.each(ADAPTERS)("a server on %s", (mount) => {
  const limits = { drainMs: 1, settleMs: 1 };
  async function replyOf(open) {
    const { contexts } = spyOn(HttpReply, "send");
    const response = await open();
    const reply = contexts.at(-1);
    return { response, write: (text) => reply.send(text), caughtUp: () => reply.caughtUp() };
  }
  async function outletOf(open) {
    const { calls } = spyOn(ServerSession, "pushTo");
    const response = await open();
    const [outlet] = calls.at(-1);
    return { response, write: outlet.push, caughtUp: outlet.caughtUp };
  }
  const STREAMS = {
    "a stateless stream": (url) => replyOf(() => callTool(url, "stream")),
    "a session's stream": (url) => replyOf(async () => (await openSession(url)).call(1, "stream")),
    "a standalone stream": (url) => outletOf(async () => (await openSession(url)).get()),
    "HTTP+SSE": (url) => outletOf(() => send(url, "GET", { accept: "text/event-stream" })),
  };
  function flood({ write, caughtUp }) {
    expect(caughtUp()).toBeUndefined();
    while (!caughtUp()) expect(write(LARGE)).toBe(true);
    expect(caughtUp()).toBe(caughtUp());
    return caughtUp();
  }

  test.each(Object.keys(STREAMS))("waits on %s until its reader reads or goes", async (name) => {
    const { url } = await start({ mount, limits, http: { legacySse: true } });
    const stream = await STREAMS[name](url);
    stream.response.text().catch(() => {});
    await flood(stream);
    const waiting = flood(stream);
    stream.response.hangUp();
    await waiting;
    expect(stream.caughtUp()).toBeUndefined();
  });

  test("stops waiting when the stream ends, although nobody reads", async () => {
    const { url, nextCall } = await start({ mount, limits });
    const stream = await STREAMS["a stateless stream"](url);
    const waiting = flood(stream);
    stream.write(LARGE.repeat(100));
    (await nextCall()).finish("done");
    await waiting;
    expect(stream.caughtUp()).toBeUndefined();
    stream.response.hangUp();
  });
});

test("a server on stdio waits until its client reads or goes", async () => {
  const child = spawn(process.execPath, ["--import", "tsx", "test/http/flooding-server.ts"]);
  onTestFinished(() => void child.kill("SIGKILL"));
  const lines = createInterface(child.stderr)[Symbol.asyncIterator]();
  const said = async () => (await lines.next()).value;
  expect(await said()).toBe("behind");
  child.stdout.resume();
  expect(await said()).toBe("free");
  child.stdout.pause();
  child.stdin.write("\n");
  expect(await said()).toBe("behind");
  child.stdout.destroy();
  expect(await said()).toBe("free");
  await once(child, "exit");
});

/** An inbox that is behind until it is released. Its request is answered by the text `{"end":1}`. */
function slowInbox() {
  let release;
  let behind = new Promise((resolve) => (release = resolve));
  const got = [];
  const inbox = {
    limits: resolveLimits(),
    message: (text, streamOf) => got.push([text, streamOf]),
    caughtUp: vi.fn(() => behind),
    awaits: () => !got.some(([text]) => text === '{"end":1}'),
    failed: vi.fn(),
    warning: vi.fn(),
    closed: vi.fn(),
  };
  const paused = () => soon(() => expect(inbox.caughtUp).toHaveBeenCalled());
  return { inbox, got, paused, release: () => release((behind = undefined)) };
}

describe.each([
  ["node:http", nodeAdapter],
  ["fetch", () => fetchAdapter(fetch)],
])("a client on %s", (_, adapter) => {
  async function open(script) {
    const server = await scripted(script);
    const slow = slowInbox();
    const transport = new HttpTransport({ url: server.url }, adapter());
    await transport.start(slow.inbox);
    onTestFinished(() => transport.close());
    const post = (id, method) =>
      transport.send({ id, method, revision: "2025-11-25", text: JSON.stringify(rpc(id, method)) });
    return { ...server, ...slow, transport, post };
  }
  const first = ({ stream }) => stream("data: 1\n\n");
  const STREAMS = {
    "a request's stream": [7, "tools/call", { "tools/call": first }, 7],
    "the standalone stream": [
      undefined,
      "notifications/initialized",
      { "notifications/initialized": ({ status }) => status(202), GET: first },
    ],
    "HTTP+SSE": [
      7,
      "initialize",
      {
        initialize: ({ status, count }) => status(count === 1 ? 405 : 202),
        GET: ({ stream }) => stream("event: endpoint\ndata: ?s\n\ndata: 1\n\n"),
      },
    ],
  };

  test.each(Object.keys(STREAMS))("reads no more of %s while it is behind", async (name) => {
    const [id, method, script, streamOf] = STREAMS[name];
    const { post, asked, got, paused, release } = await open(script);
    void post(id, method);
    await paused();
    const [{ response }] = [...asked("GET"), ...asked(method)];
    await new Promise((written) => response.write("data: 2\n\n", written));
    // A whole exchange takes longer than those bytes do.
    await post(8, "ping");
    expect(got).toEqual([["1", streamOf]]);
    release();
    await soon(() => expect(got.at(-1)).toEqual(["2", streamOf]));
  });

  test.each([
    ["is open", first],
    ["has all come", ({ status }) => status(200, "data: 1\n\n", EVENT_STREAM)],
  ])("can close while it is behind on a stream that %s", async (_, act) => {
    const { post, transport, paused } = await open({ "tools/call": act });
    const sending = post(7, "tools/call");
    await paused();
    await transport.close();
    await sending;
  });

  test("names the request after a resumption, and for a plain body", async () => {
    const { post, got, release } = await open({
      "tools/call": ({ status }) => status(200, "id: a\ndata: 1\n\n", EVENT_STREAM),
      GET: ({ status }) => status(200, 'data: {"end":1}\n\n', EVENT_STREAM),
      ping: ({ result }) => result({}),
      "tools/list": ({ error }) => error(400, -32602),
    });
    release();
    await post(7, "tools/call");
    await post("b", "ping");
    await post(9, "tools/list");
    expect(got.map(([, streamOf]) => streamOf)).toEqual([7, 7, "b", 9]);
  });
});

describe("a client on stdio", () => {
  /** Starts a child that writes one line, and runs `then` when it is sent anything. */
  async function open(then) {
    const slow = slowInbox();
    const onStderr = vi.fn();
    const script = `console.log(1); process.stdin.once("data", () => { ${then} })`;
    const transport = stdioTransport({ command: process.execPath, args: ["-e", script], onStderr });
    await transport.start(slow.inbox);
    onTestFinished(() => transport.close());
    await slow.paused();
    await transport.send({ text: "go" });
    return { ...slow, transport, onStderr };
  }

  test("reads no more while it is behind", async () => {
    const { got, release, onStderr } = await open("console.log(2); console.error(0)");
    await soon(() => expect(onStderr).toHaveBeenCalled());
    await setImmediate();
    expect(got).toHaveLength(1);
    release();
    await soon(() => expect(got).toHaveLength(2));
  });

  test("gets all that a child wrote before it exited", async () => {
    const { inbox, got } = await open(
      "for (let i = 0; i < 20; i++) setTimeout(console.log, 2 * i, i); process.stdin.destroy()",
    );
    await soon(() => expect(inbox.closed).toHaveBeenCalled());
    expect(got).toHaveLength(21);
  });

  test("lets a child that is blocked finish when it closes", async () => {
    const { inbox, got, transport } = await open(
      'for (let i = 0; i < 50; i++) console.log("x".repeat(100000))',
    );
    await transport.close();
    expect(got).toHaveLength(51);
    expect(inbox.closed.mock.calls[0][0].message).toContain("exited with code 0");
  });
});
