import { describe, expect, test } from "vitest";
import { deferred, HANDSHAKES, newServer, STATELESS, statelessMeta, wireTo } from "./support.js";

function withTools(options) {
  const server = newServer(options);
  const started = deferred();
  const aborted = deferred();
  server.tool("echo", {}, (args) => JSON.stringify(args));
  server.tool("wait", {}, (_, { signal }) => {
    signal.addEventListener("abort", aborted.resolve);
    started.resolve();
    return aborted.promise.then(() => "late");
  });
  return { server, started: started.promise, aborted: aborted.promise };
}

describe("malformed messages", () => {
  test.each([
    ["not json", -32700, undefined],
    ['{"id":9,"method":"tools/list"}', -32600, 9],
    ['{"jsonrpc":"2.0","id":null,"method":"tools/list"}', -32600, undefined],
    ['{"jsonrpc":"2.0","id":3,"method":"tools/list","params":[]}', -32602, 3],
    ['{"jsonrpc":"2.0","id":3,"method":"tools/call","params":{}}', -32602, 3],
    ['{"jsonrpc":"2.0","id":3,"method":"constructor"}', -32601, 3],
  ])("%s gets %d, and the next message is served", async (text, code, id) => {
    const wire = await wireTo(withTools().server, "2025-11-25");
    wire.raw(text);
    const answer = await wire.next();
    expect([answer.error.code, answer.id]).toEqual([code, id]);
    expect((await wire.ask("ping")).result).toEqual({});
  });

  test("older revisions answer an unreadable id with null", async () => {
    const wire = await wireTo(newServer(), "2025-06-18");
    wire.raw("{");
    expect((await wire.next()).id).toBeNull();
  });

  test("notifications and stray responses are never answered", async () => {
    const wire = await wireTo(newServer(), "2025-11-25");
    wire.send({ method: "notifications/unknown" });
    wire.send({ method: "notifications/cancelled", params: { requestId: {} } });
    wire.send({ id: 5, result: {} });
    wire.send({ id: 5, error: "broken" });
    await wire.ask("ping");
    expect(wire.unread).toEqual([]);
  });
});

describe("batches", () => {
  const batch = JSON.stringify([
    { jsonrpc: "2.0", id: 1, method: "ping" },
    { jsonrpc: "2.0", method: "notifications/unknown" },
    { jsonrpc: "2.0", id: "2", method: "tools/call", params: { name: "echo" } },
    7,
  ]);

  test("are answered under 2025-03-26", async () => {
    const wire = await wireTo(withTools().server, "2025-03-26");
    wire.raw(batch);
    expect((await wire.next()).map(({ id }) => id).sort()).toEqual([1, "2", null]);
  });

  test.each(["2024-11-05", "2025-06-18", "2025-11-25", STATELESS])(
    "are refused under %s",
    async (revision) => {
      const wire = await wireTo(withTools().server, revision);
      wire.raw(batch);
      expect((await wire.next()).error.code).toBe(-32600);
    },
  );
});

describe("negotiation", () => {
  test.each(HANDSHAKES)("initialize agrees on %s", async (revision) => {
    const { handshake } = await wireTo(newServer(), revision);
    expect(handshake.result.protocolVersion).toBe(revision);
  });

  test("an unknown version gets the newest with a handshake, and only one initialize is taken", async () => {
    const wire = await wireTo(newServer());
    const params = { protocolVersion: "2099-01-01", capabilities: {}, clientInfo: {} };
    expect((await wire.ask("initialize", params)).result.protocolVersion).toBe("2025-11-25");
    expect((await wire.ask("initialize", params)).error.code).toBe(-32600);
  });

  test("before any handshake, only ping and stateless requests are served", async () => {
    const wire = await wireTo(withTools().server);
    expect((await wire.ask("ping")).result).toEqual({});
    expect((await wire.ask("tools/list")).error.message).toMatch(/send initialize first/);
  });

  test("each stateless request is judged by its own version", async () => {
    const wire = await wireTo(withTools().server, STATELESS);
    expect((await wire.ask("tools/list")).result.resultType).toBe("complete");
    const _meta = { "io.modelcontextprotocol/protocolVersion": "2099-01-01" };
    expect((await wire.ask("tools/list", { _meta })).error).toMatchObject({
      code: -32022,
      data: { requested: "2099-01-01", supported: expect.arrayContaining([STATELESS]) },
    });
  });

  test("one connection carries both eras at once", async () => {
    const wire = await wireTo(withTools().server, "2025-06-18");
    expect((await wire.ask("tools/list", { _meta: statelessMeta() })).result.ttlMs).toBe(0);
    expect((await wire.ask("tools/list")).result).not.toHaveProperty("ttlMs");
  });

  test("capabilities follow from what is registered, and others are not served", async () => {
    const { server } = withTools({ capabilities: { extensions: { "com.example/x": {} } } });
    const wire = await wireTo(server, STATELESS);
    expect((await wire.ask("server/discover")).result.capabilities).toEqual({
      logging: {},
      tools: { listChanged: true },
      extensions: { "com.example/x": {} },
    });
    for (const method of ["prompts/list", "ping", "logging/setLevel"])
      expect((await wire.ask(method)).error.code).toBe(-32601);
  });
});

describe("requests in flight", () => {
  test.each([0, "1", ""])(
    "cancelling the id %j stops that work, which gets no answer",
    async (id) => {
      const { server, started, aborted } = withTools();
      const wire = await wireTo(server, STATELESS);
      wire.start("tools/call", { name: "wait" }, id);
      await started;
      wire.send({ method: "notifications/cancelled", params: { requestId: id } });
      await aborted;
      await wire.ask("tools/list");
      expect(wire.unread).toEqual([]);
    },
  );

  test('1 and "1" are different ids, and an id in use is refused', async () => {
    const wire = await wireTo(withTools().server, STATELESS);
    wire.start("tools/call", { name: "wait" }, 1);
    wire.send({ method: "notifications/cancelled", params: { requestId: "1" } });
    expect((await wire.ask("tools/list", {}, 1)).error.message).toMatch(/still running/);
  });

  test("past the limit requests are refused by name, and cancellations are still read", async () => {
    const wire = await wireTo(withTools({ limits: { inFlight: 1 } }).server, STATELESS);
    const requestId = wire.start("tools/call", { name: "wait" });
    expect((await wire.ask("tools/list")).error.message).toMatch(/limits\.inFlight/);
    wire.send({ method: "notifications/cancelled", params: { requestId } });
    expect((await wire.ask("tools/list")).result.tools).toHaveLength(2);
  });

  test("a result past the size limit becomes an error that names it", async () => {
    const server = newServer({ limits: { messageBytes: 1000 } });
    server.tool("big", {}, () => "é".repeat(600));
    const wire = await wireTo(server, STATELESS);
    expect((await wire.ask("tools/call", { name: "big" })).error.message).toMatch(/messageBytes/);
  });
});

describe("progress and logging", () => {
  function talkative() {
    const server = newServer();
    server.tool("talk", {}, (_, { progress, log }) => {
      for (const value of [1, 1, NaN, 0, 2]) progress(value, 2);
      for (const level of ["debug", "error"]) log(level, level);
      return "done";
    });
    return server;
  }

  test("progress needs a token, and only rises", async () => {
    const wire = await wireTo(talkative(), STATELESS);
    await wire.ask("tools/call", { name: "talk" });
    expect(wire.unread).toEqual([]);
    await wire.ask("tools/call", { name: "talk", _meta: { progressToken: 0 } });
    expect(wire.unread.map(({ params }) => params)).toEqual([
      { progressToken: 0, progress: 1, total: 2 },
      { progressToken: 0, progress: 2, total: 2 },
    ]);
  });

  test("the level comes from the request, or from the session", async () => {
    const stateless = await wireTo(talkative(), STATELESS);
    const _meta = { "io.modelcontextprotocol/logLevel": "warning" };
    await stateless.ask("tools/call", { name: "talk", _meta });
    expect(stateless.unread.map(({ params }) => params.data)).toEqual(["error"]);

    const session = await wireTo(talkative(), "2025-06-18");
    expect((await session.ask("logging/setLevel", { level: "loud" })).error.code).toBe(-32602);
    await session.ask("logging/setLevel", { level: "debug" });
    await session.ask("tools/call", { name: "talk" });
    expect(session.unread.map(({ params }) => params.data)).toEqual(["debug", "error"]);
  });
});

test("custom methods and notifications reach their handlers", async () => {
  const server = newServer();
  const received = deferred();
  server.method("example/double", ({ n }) => ({ n: 2 * n }));
  server.notification("example/note", received.resolve);
  const wire = await wireTo(server, STATELESS);
  expect((await wire.ask("example/double", { n: 4 })).result).toMatchObject({ n: 8 });
  wire.send({ method: "example/note", params: { a: 1 } });
  expect(await received.promise).toEqual({ a: 1 });
  expect(() => server.method("tools/list", () => {})).toThrow(/spec defines it/);
});
