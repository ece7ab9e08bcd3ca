import { gzipSync } from "node:zlib";
import express from "express";
import { fetchHandler } from "mcp-tenon";
import { connect, nodeHandler } from "mcp-tenon/node";
import { describe, expect, onTestFinished, test } from "vitest";
import { callTool, initialize, post, POST_HEADERS, rpc, send, STATELESS, textOf } from "./wire.js";
import { listening, MOUNTS, start, testServer } from "./test-server.js";

const HELLO = JSON.stringify(initialize("2025-11-25"));

describe.each(Object.keys(MOUNTS))("%s", (mount) => {
  test.each([STATELESS, "2025-11-25"])(
    "serves a question, a cancellation and a change under %s",
    async (revision) => {
      const { url, server, nextCall } = await start({ mount });
      const elicit = () => ({ action: "accept", content: { name: "Ada" } });
      const client = await connect({ url }, { revisions: [revision], elicit });
      onTestFinished(() => client.close());
      expect(textOf(await client.callTool("greet"))).toBe("Hello, Ada.");

      const stop = new AbortController();
      const onProgress = () => stop.abort(new Error("Enough."));
      await expect(
        client.callTool("stream", {}, { signal: stop.signal, onProgress }),
      ).rejects.toThrow("Enough.");
      await (
        await nextCall()
      ).aborted;

      const updated = [];
      await client.subscribe("note://a", (uri) => updated.push(uri));
      server.resourceUpdated("note://a");
      await expect.poll(() => updated, { timeout: 60_000 }).toEqual(["note://a"]);
    },
  );

  test("serves a path with a final slash, with no redirect", async () => {
    const { url } = await start({ mount });
    expect((await callTool(`${url}/`, "echo")).status).toBe(200);
  });

  test.each([
    [{ accept: "*/*" }, 200, "application/json"],
    [{ accept: "application/json" }, 200, "application/json"],
    [{ accept: undefined }, 200, "application/json"],
    [{ accept: "text/event-stream" }, 200, "text/event-stream"],
    [{ accept: "application/json;q=0, text/*" }, 200, "text/event-stream"],
    [{ accept: "text/html,\tapplication/json" }, 200, "application/json"],
    [{ accept: "text/html" }, 406, "application/json"],
    [{ "content-type": "Application/JSON; charset=utf-8" }, 200, "application/json"],
    [{ "content-type": "text/plain" }, 415, "application/json"],
    [{ "content-type": undefined }, 415, "application/json"],
  ])("answers %j with %i and %s", async (headers, status, type) => {
    const { url } = await start({ mount });
    for (const answer of [
      await callTool(url, "echo", {}, headers),
      await post(url, HELLO, headers),
    ])
      expect([answer.status, answer.headers["content-type"]]).toEqual([status, type]);
  });

  test("gives a client that takes only JSON the answer without the progress", async () => {
    const { url, nextCall } = await start({ mount });
    const request = callTool(url, "stream", {}, { accept: "application/json" });
    (await nextCall()).finish("done");
    expect(textOf(await (await request).json())).toBe("done");
  });

  test("reads a body that begins with a byte order mark", async () => {
    const { url } = await start({ mount });
    expect((await post(url, `\uFEFF${HELLO}\r\n`)).status).toBe(200);
  });

  test("refuses deep nesting with a JSON-RPC error", async () => {
    const { url } = await start({ mount });
    const answer = await post(url, "[".repeat(40_000) + "]".repeat(40_000));
    expect([answer.status, await answer.text()]).toEqual([
      400,
      expect.stringContaining('"jsonrpc"'),
    ]);
  });

  test("serves HTTP+SSE when asked to", async () => {
    const { url } = await start({ mount, http: { legacySse: true } });
    const stream = await send(url, "GET", { accept: "text/event-stream" });
    const { event, data } = await stream.event();
    expect(event).toBe("endpoint");
    expect((await post(new URL(data, url), initialize("2024-11-05"))).status).toBe(202);
    expect((await stream.message()).result.protocolVersion).toBe("2024-11-05");
  });
});

describe("a body that is not plain text on the wire", () => {
  test.each([
    ["raw", express.raw({ type: "*/*" })],
    ["text", express.text({ type: "*/*" })],
  ])("is taken from express.%s()", async (_, parser) => {
    const url = await listening(express().use(parser, nodeHandler(testServer().server)));
    expect(textOf(await (await callTool(url, "echo", { text: "é" })).json())).toBe("é");
  });

  test("is refused by name if compressed, unless a middleware has unpacked it", async () => {
    const packed = async (mount) =>
      send(
        (await start({ mount })).url,
        "POST",
        { ...POST_HEADERS, "content-encoding": "gzip" },
        gzipSync(HELLO),
      );
    const refused = await packed("serveHttp");
    expect([refused.status, await refused.text()]).toEqual([
      415,
      expect.stringContaining("Content-Encoding"),
    ]);
    expect((await packed("Express behind express.json()")).status).toBe(200);
  });

  test("is missed by name if a middleware has used it up", async () => {
    const request = new Request("http://localhost/mcp", {
      method: "POST",
      headers: POST_HEADERS,
      body: HELLO,
    });
    await request.text();
    const fromFetch = await fetchHandler(testServer().server)(request);
    const swallow = (request, _, next) => request.resume().on("end", next);
    const fromNode = await post(
      await listening(express().use(swallow, nodeHandler(testServer().server))),
      HELLO,
    );
    for (const answer of [fromFetch, fromNode])
      expect([answer.status, (await answer.json()).error.message]).toEqual([
        400,
        expect.stringContaining("middleware"),
      ]);
  });
});

describe("HTTP+SSE", () => {
  async function openLegacyStream(url) {
    const stream = await send(url, "GET", { accept: "text/event-stream" });
    const endpoint = new URL((await stream.event()).data, url);
    await post(endpoint, initialize("2024-11-05"));
    await stream.message();
    return { stream, endpoint };
  }

  test("is off by default", async () => {
    const { url } = await start();
    const get = async (path) =>
      (await send(new URL(path, url), "GET", { accept: "text/event-stream" })).status;
    expect([await get("/mcp"), await get("/sse")]).toEqual([405, 404]);
  });

  test("is also at /sse, and its work and session end with its stream", async () => {
    const { url, nextCall } = await start({ http: { legacySse: true } });
    const { stream, endpoint } = await openLegacyStream(new URL("/sse", url));
    await post(endpoint, rpc(1, "tools/call", { name: "hold" }));
    const call = await nextCall();
    stream.hangUp();
    await call.aborted;
    expect((await post(endpoint, rpc(2, "ping"))).status).toBe(404);
  });

  test("answers a malformed message on the stream, and serves the next", async () => {
    const { stream, endpoint } = await openLegacyStream(
      (await start({ http: { legacySse: true } })).url,
    );
    await post(endpoint, "{");
    await post(endpoint, rpc(2, "ping"));
    expect([await stream.message(), await stream.message()]).toMatchObject([
      { error: { code: -32700 } },
      { id: 2 },
    ]);
  });

  test("holds no more streams than limits.sessions", async () => {
    const { url } = await start({ http: { legacySse: true }, limits: { sessions: 1 } });
    await openLegacyStream(url);
    const refused = await send(url, "GET", { accept: "text/event-stream" });
    expect([refused.status, await refused.text()]).toEqual([
      503,
      expect.stringContaining("limits.sessions"),
    ]);
  });
});
