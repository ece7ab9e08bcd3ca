import { describe, expect, test } from "vitest";
import {
  callTool,
  initialize,
  post,
  rpc,
  send,
  stateless,
  STATELESS,
  requestMeta,
  textOf,
} from "./wire.js";
import { ADAPTERS, start } from "./test-server.js";

const base64 = (text) => `=?base64?${Buffer.from(text).toString("base64")}?=`;
const listen = (url, notifications, headers) =>
  stateless(url, "subscriptions/listen", { notifications }, headers);

describe.each(ADAPTERS)("stateless requests through %s", (mount) => {
  test("an answer that comes first is plain JSON, with no session", async () => {
    const { url } = await start({ mount });
    const answer = await callTool(url, "echo", { text: "héllo 世界" });
    expect(answer.status).toBe(200);
    expect(answer.headers["content-type"]).toBe("application/json");
    expect(answer.headers).not.toHaveProperty("mcp-session-id");
    expect(textOf(await answer.json())).toBe("héllo 世界");
  });

  test("progress opens a stream that has no event ids and ends with the answer", async () => {
    const { url, nextCall } = await start({ mount });
    const answer = await callTool(url, "stream");
    expect(answer.headers).toMatchObject({
      "content-type": "text/event-stream",
      "x-accel-buffering": "no",
    });
    expect(await answer.event()).toEqual({
      data: expect.stringContaining("notifications/progress"),
    });
    (await nextCall()).finish("done");
    expect((await answer.messages()).map(textOf)).toEqual(["done"]);
  });

  test.each(["hold", "stream"])("hanging up cancels the work of %s", async (tool) => {
    const { url, nextCall } = await start({ mount });
    const request = callTool(url, tool);
    const call = await nextCall();
    expect(call.context.signal.aborted).toBe(false);
    request.hangUp();
    await call.aborted;
    expect(call.context.signal.reason.name).toBe("AbortError");
  });

  test("two clients that use one id each get their own answer", async () => {
    const { url, nextCall } = await start({ mount });
    const first = callTool(url, "hold");
    const firstCall = await nextCall();
    const second = callTool(url, "hold");
    (await nextCall()).finish("second");
    expect(textOf(await (await second).json())).toBe("second");
    firstCall.finish("first");
    expect(textOf(await (await first).json())).toBe("first");
  });

  test("a long silence becomes a stream of comments", async () => {
    const { url, nextCall } = await start({ mount, http: { keepAliveMs: 10 } });
    const answer = await callTool(url, "hold");
    for (let beats = 0; beats < 3; beats++) expect(await answer.comment()).toBeDefined();
    (await nextCall()).finish("late");
    expect(textOf(await answer.message())).toBe("late");
  });

  test("a listen stream is acknowledged, kept alive, and told only what it asked for", async () => {
    const { url, server } = await start({ mount, http: { keepAliveMs: 10 } });
    const stream = await listen(url, { resourceSubscriptions: ["note://a"] });
    expect((await stream.message()).method).toBe("notifications/subscriptions/acknowledged");
    expect(await stream.comment()).toBeDefined();
    server.listChanged("tools");
    server.resourceUpdated("note://b");
    server.resourceUpdated("note://a");
    expect((await stream.message()).params).toEqual({
      uri: "note://a",
      _meta: { "io.modelcontextprotocol/subscriptionId": 1 },
    });
  });

  test.each([
    [
      "no MCP-Protocol-Version",
      { "mcp-protocol-version": undefined },
      "MCP-Protocol-Version is missing",
    ],
    ["another version", { "mcp-protocol-version": "2025-11-25" }, "MCP-Protocol-Version"],
    ["no Mcp-Method", { "mcp-method": undefined }, "Mcp-Method is missing"],
    ["a method in another case", { "mcp-method": "TOOLS/CALL" }, "Mcp-Method"],
    ["no Mcp-Name", { "mcp-name": undefined }, "Mcp-Name is missing"],
    ["another name", { "mcp-name": "echo" }, "Mcp-Name"],
    ["two names", { "mcp-name": ["route", "echo"] }, "Mcp-Name"],
    ["no header for an argument", { "mcp-param-region": undefined }, "Mcp-Param-Region is missing"],
    ["another value", { "mcp-param-region": "west" }, "Mcp-Param-Region"],
    ["a header for an absent argument", { "mcp-param-shard": "1" }, "Mcp-Param-Shard"],
    ["broken base64", { "mcp-param-region": "=?base64?ZWFzdA!!?=" }, "Mcp-Param-Region"],
    [
      "base64 markers in capitals",
      { "mcp-param-region": "=?BASE64?ZWFzdA==?=" },
      "Mcp-Param-Region",
    ],
  ])("%s is a header mismatch", async (_, headers, named) => {
    const { url } = await start({ mount });
    const answer = await callTool(
      url,
      "route",
      { region: "east" },
      { "mcp-param-region": "east", ...headers },
    );
    expect(answer.status).toBe(400);
    expect(await answer.json()).toMatchObject({
      id: 1,
      error: { code: -32020, message: expect.stringContaining(named) },
    });
  });

  test.each([
    [{ region: "Hello, 世界" }, { "Mcp-Param-Region": "=?base64?SGVsbG8sIOS4lueVjA==?=" }],
    [{ region: " padded " }, { "MCP-PARAM-REGION": "=?base64?IHBhZGRlZCA=?=" }],
    [{ region: "" }, { "mcp-param-region": "" }],
    [{ shard: 42 }, { "mcp-param-shard": "42.0" }],
    [{ plan: { dry: false } }, { "mcp-param-dry": "false" }],
    [{}, { "mcp-name": base64("route"), "mcp-param-unknown": "ignored" }],
  ])("the arguments %j agree with %j", async (args, headers) => {
    const { url } = await start({ mount });
    const answer = await callTool(url, "route", args, headers);
    expect(JSON.parse(textOf(await answer.json()))).toEqual(args);
  });
});

describe("values in Mcp-* headers", () => {
  test.each([
    [{ region: "é" }, { "mcp-param-region": "é" }],
    [{ shard: 16 }, { "mcp-param-shard": "0x10" }],
    [{ shard: 0 }, { "mcp-param-shard": "" }],
    [{ plan: { dry: true } }, { "mcp-param-dry": "True" }],
    [{ region: "\uFFFD" }, { "mcp-param-region": "=?base64?/w==?=" }],
  ])("the arguments %j do not agree with %j", async (args, headers) => {
    const { url } = await start();
    expect((await (await callTool(url, "route", args, headers)).json()).error?.code).toBe(-32020);
  });

  test("a resource's URI is its name", async () => {
    const { url } = await start();
    const read = (name) =>
      stateless(url, "resources/read", { uri: "note://退款" }, { "mcp-name": name });
    expect((await read(base64("note://退款"))).status).toBe(200);
    expect((await read("note://other")).status).toBe(400);
  });
});

describe("statuses", () => {
  const headers = { "mcp-protocol-version": STATELESS, "mcp-method": "tools/list" };
  const list = (_meta) => rpc(1, "tools/list", { _meta });

  test.each([
    ["text that is not JSON", "{", 400, -32700],
    ["an empty body", "", 400, -32700],
    ["no jsonrpc member", { id: 9, method: "tools/list" }, 400, -32600],
    ["a null id", { ...list(requestMeta()), id: null }, 400, -32600],
    ["a batch", [list(requestMeta())], 400, -32600],
    ["a response", { jsonrpc: "2.0", id: 1, result: {} }, 400, -32600],
    ["no _meta", list(), 400, -32602],
    [
      "no capabilities",
      list({ "io.modelcontextprotocol/protocolVersion": STATELESS }),
      400,
      -32602,
    ],
    ["nesting past the limit", "[".repeat(5000) + "]".repeat(5000), 400, -32600],
  ])("%s", async (_, body, status, code) => {
    const { url } = await start();
    const answer = await post(url, body, headers);
    expect([answer.status, (await answer.json()).error.code]).toEqual([status, code]);
  });

  test("an unknown version gets 400 and the list of supported ones", async () => {
    const { url } = await start();
    const answer = await post(url, list(requestMeta("2099-01-01")), {
      ...headers,
      "mcp-protocol-version": "2099-01-01",
    });
    expect(answer.status).toBe(400);
    expect((await answer.json()).error).toMatchObject({
      code: -32022,
      data: { requested: "2099-01-01", supported: expect.arrayContaining([STATELESS]) },
    });
  });

  test.each(["no/such", "ping", "initialize"])("%s is not found", async (method) => {
    const { url } = await start();
    const answer = await stateless(url, method);
    expect([answer.status, (await answer.json()).error.code]).toEqual([404, -32601]);
  });

  test("a question for a client that cannot answer gets 400", async () => {
    const { url } = await start();
    const answer = await callTool(url, "greet");
    expect([answer.status, (await answer.json()).error.code]).toEqual([400, -32021]);
  });

  test("a notification gets 202 and no body", async () => {
    const { url, server } = await start();
    const received = new Promise((resolve) => server.notification("shop/opened", resolve));
    const answer = await post(url, rpc(undefined, "shop/opened", { at: 9 }), {
      "mcp-protocol-version": STATELESS,
    });
    expect([answer.status, await answer.text(), await received]).toEqual([202, "", { at: 9 }]);
  });

  test("listening without accepting a stream gets 406", async () => {
    const { url } = await start();
    expect((await listen(url, {}, { accept: "application/json" })).status).toBe(406);
  });
});

describe("a server with only the stateless revision", () => {
  test.each(["GET", "DELETE"])("refuses %s", async (method) => {
    const { url } = await start({ revisions: [STATELESS] });
    const answer = await send(url, method, { "mcp-session-id": "old", "last-event-id": "1" });
    expect([answer.status, answer.headers.allow]).toEqual([405, "POST"]);
  });

  test("ignores a session id", async () => {
    const { url } = await start({ revisions: [STATELESS] });
    const answer = await callTool(url, "echo", {}, { "mcp-session-id": "old" });
    expect([answer.status, answer.headers["mcp-session-id"]]).toEqual([200, undefined]);
  });

  test("tells a handshake client what it speaks", async () => {
    const { url } = await start({ revisions: [STATELESS] });
    const answer = await post(url, initialize("2025-11-25"));
    expect([answer.status, (await answer.json()).error.data.supported]).toEqual([400, [STATELESS]]);
  });
});
