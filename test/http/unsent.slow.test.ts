// `limits.unsentBytes` bounds the memory that all of a server's readers leave it holding.
import { once } from "node:events";
import { connect } from "node:net";
import { setImmediate as turn } from "node:timers/promises";
import { fetchHandler } from "mcp-tenon";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { heldBytes } from "./memory.js";
import {
  callTool,
  initialize,
  openSession,
  post,
  POST_HEADERS,
  rpc,
  send,
  stateless,
  STATELESS,
  requestMeta,
  textOf,
} from "./wire.js";
import { ADAPTERS, start, testServer } from "./test-server.js";

const MiB = 2 ** 20;
const LIMIT = 8 * MiB;
const limits = { unsentBytes: LIMIT };
const LONG_WAIT = { timeout: 30_000, interval: 250 };
const times = (length, make) => Promise.all(Array.from({ length }, (_, index) => make(index)));

async function startWithBlobs(options) {
  // Hono prints the error of a stream that is broken off.
  const printing = vi.spyOn(console, "error").mockReturnValue();
  onTestFinished(() => printing.mockRestore());
  const started = await start({ limits, ...options });
  const served = vi.fn();
  started.server.tool("blob", {}, ({ bytes }) => (served(), "x".repeat(bytes)));
  return { ...started, served };
}

const listenTo = (url, uri) =>
  stateless(url, "subscriptions/listen", { notifications: { resourceSubscriptions: [uri] } });

async function announce(server, uri, count) {
  for (let step = 1; step <= count; step++) {
    server.resourceUpdated(uri);
    if (step % 50 === 0) await turn();
  }
}

describe.each(ADAPTERS)("through %s", (mount) => {
  test.each([
    ["six subscribers", 6, `note://${"退".repeat(1000)}`, 6000],
    ["one subscriber with small messages", 1, "note://1", 150_000],
  ])("%s that stop reading hold no more than the limit", async (_, count, uri, updates) => {
    const { url, server } = await startWithBlobs({ mount });
    await times(count, () => listenTo(url, uri));
    const before = heldBytes();
    await announce(server, uri, updates);
    expect(heldBytes() - before).toBeLessThan(1.25 * LIMIT);
  });

  test("a subscriber that reads misses nothing while others stall", async () => {
    const { url, server } = await startWithBlobs({ mount });
    const uri = `note://${"x".repeat(4000)}`;
    const [healthy] = await times(5, () => listenTo(url, uri));
    await healthy.message();
    for (let round = 0; round < 100; round++) {
      await announce(server, uri, 50);
      for (let step = 0; step < 50; step++) expect((await healthy.message()).params.uri).toBe(uri);
    }
  });

  test("answers that nobody takes are let go, and the requests behind them wait", async () => {
    const { url, served } = await startWithBlobs({ mount });
    const before = heldBytes();
    const requests = [1, 2, 3].map(() => callTool(url, "blob", { bytes: 3 * LIMIT }));
    const first = await Promise.race(requests);
    expect(textOf(await (await callTool(url, "echo", { text: "at once" })).json())).toBe("at once");
    expect(served).toHaveBeenCalledOnce();
    await Promise.all(requests);
    await expect.poll(() => heldBytes() - before, LONG_WAIT).toBeLessThan(LIMIT);
    await expect(first.text()).rejects.toThrow("aborted");
  });

  test("a stream that has ended, and that nobody takes, is let go", async () => {
    const { url, nextCall } = await startWithBlobs({ mount });
    await callTool(url, "stream");
    const before = heldBytes();
    (await nextCall()).finish("x".repeat(4 * LIMIT));
    await turn();
    await expect.poll(() => heldBytes() - before, LONG_WAIT).toBeLessThan(LIMIT);
  });

  test("a slow reader gets all of an answer far past the limit, while a stalled one is cut", async () => {
    const { url, nextCall } = await startWithBlobs({ mount });
    const requests = [callTool(url, "hold"), callTool(url, "hold")];
    for (const call of [await nextCall(), await nextCall()]) call.finish("x".repeat(5 * LIMIT));
    const [slow, stalled] = await Promise.all(requests);
    expect(await slow.slowly(5)).toBe(Number(slow.headers["content-length"]));
    await expect(stalled.text()).rejects.toThrow("aborted");
  });

  test("many readers get answers that are together past the limit", async () => {
    const { url } = await startWithBlobs({ mount });
    const length = async () =>
      textOf(await (await callTool(url, "blob", { bytes: LIMIT })).json()).length;
    expect(await times(6, length)).toEqual(Array(6).fill(LIMIT));
  });

  test("a large answer keeps the characters that lie across its pieces", async () => {
    const { url } = await start({ mount });
    for (const text of ["🙂".repeat(100_000), `x${"🙂".repeat(100_000)}`])
      expect(textOf(await (await callTool(url, "echo", { text })).json()) === text).toBe(true);
  });
});

test("the limit is one for all the endpoints of a server", async () => {
  const { server } = testServer({ limits });
  const uri = `note://${"x".repeat(4000)}`;
  const params = { notifications: { resourceSubscriptions: [uri] }, _meta: requestMeta() };
  const method = "subscriptions/listen";
  const headers = { ...POST_HEADERS, "mcp-protocol-version": STATELESS, "mcp-method": method };
  const init = { method: "POST", headers, body: JSON.stringify(rpc(1, method, params)) };
  const responses = await times(4, () =>
    fetchHandler(server)(new Request("http://localhost", init)),
  );
  await announce(server, uri, 3000);
  const bodies = await Promise.all(responses.map((response) => response.text()));
  expect(bodies.join("").length).toBeLessThan(LIMIT);
});

test("a reader in a session gets its answer behind an event that is past the limit", async () => {
  const { url, nextCall } = await start({ limits });
  const stream = await (await openSession(url)).call(1, "stream");
  const call = await nextCall();
  call.context.progress(2, 2, "x".repeat(3 * LIMIT));
  call.finish("done");
  expect(textOf((await stream.messages()).at(-1))).toBe("done");
});

test("an HTTP+SSE reader gets answers that are together past the limit", async () => {
  const { url, nextCall } = await start({ limits, http: { legacySse: true } });
  const stream = await send(url, "GET");
  const endpoint = new URL((await stream.event()).data, url);
  await post(endpoint, initialize("2024-11-05"));
  for (const id of [1, 2]) await post(endpoint, rpc(id, "tools/call", { name: "hold" }));
  for (const call of [await nextCall(), await nextCall()]) call.finish("x".repeat(2 * LIMIT));
  const ids = [await stream.message(), await stream.message(), await stream.message()];
  expect(ids.map(({ id }) => id)).toEqual([0, 1, 2]);
});

test("requests sent back to back on one connection are all answered", async () => {
  const { url } = await startWithBlobs();
  const socket = connect(Number(new URL(url).port), "127.0.0.1");
  onTestFinished(() => void socket.destroy());
  for (let id = 0; id < 60; id++) {
    const params = { name: "blob", arguments: { bytes: id % 3 ? 10 : MiB }, _meta: requestMeta() };
    const body = JSON.stringify(rpc(id, "tools/call", params));
    socket.write(
      `POST /mcp HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\n` +
        `mcp-protocol-version: ${STATELESS}\r\nmcp-method: tools/call\r\nmcp-name: blob\r\n` +
        `${id === 59 ? "connection: close\r\n" : ""}content-length: ${body.length}\r\n\r\n${body}`,
    );
  }
  let received = "";
  await once(
    socket.on("data", (chunk) => (received += chunk)),
    "end",
  );
  const ids = [...received.matchAll(/"id":(\d+),"result"/g)].map(([, id]) => Number(id));
  expect(ids).toEqual([...Array(60).keys()]);
});
