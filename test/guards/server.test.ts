import * as sdk from "@opentelemetry/sdk-trace-base";
import { SpanStatusCode } from "@opentelemetry/api";
import { audit, Client, memoryTransport, rateLimit, RpcError } from "mcp-tenon";
import type { AuditRecord, Protection, Server } from "mcp-tenon";
import { connect, serveHttp } from "mcp-tenon/node";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { supportDesk } from "../../examples/support-desk.js";
import { tracing } from "../../examples/tracing.js";
import { memoryStore } from "../../src/cluster/memory.js";
import { eventually, serverWith, text } from "../host/support.js";

/** Takes the `Authorization` header for the caller's name. */
const byName: Protection = {
  authenticate: (id = "") => ({ principal: { id, scopes: [] } }),
  stepUp: () => "",
  metadata: () => undefined,
};

describe.each(["2026-07-28", "2025-06-18"] as const)("under %s", (revision) => {
  const options = { revisions: [revision], elicit: () => ({ action: "accept" as const }) };
  async function local(server: Server) {
    const client = await Client.connect(memoryTransport(server), options);
    onTestFinished(() => client.close());
    return client;
  }
  async function remote(server: Server, authorization: string) {
    const { url, close } = await serveHttp(server, { port: 0, auth: byName });
    const client = await connect({ url, headers: { authorization } }, options);
    onTestFinished(() => client.close().then(close));
    return client;
  }

  test("middleware nests in the order added, and can change, replace and refuse", async () => {
    const { server, ran } = serverWith(["a", "b"], { onError: () => {} });
    const client = await local(server);
    await client.listTools();
    const order: string[] = [];
    for (const layer of ["outer", "inner"]) {
      server.use(
        async (_request, next) => (order.push(layer), next().finally(() => order.push(layer))),
      );
    }
    server.use(async ({ params }, next) => {
      if (params.name === "b") throw new RpcError(-32000, "Not today.");
      if (params.name === "c") throw new Error("s3cret");
      params.arguments = { added: true };
      return { ...(await next()), content: [{ type: "text", text: "replaced" }] };
    });
    expect(text(await client.callTool("a"))).toBe("replaced");
    expect(order).toEqual(["outer", "inner", "inner", "outer"]);
    await expect(client.callTool("b")).rejects.toMatchObject({
      code: -32000,
      message: "Not today.",
    });
    await expect(client.callTool("c")).rejects.toThrow(/^(?!.*s3cret)/);
    expect(ran).toEqual([["a", { added: true }]]);
  });

  test("questions, tasks and subscriptions pass through middleware", async () => {
    const server = supportDesk();
    server.use((_request, next) => next());
    const client = await local(server);
    expect(text(await client.callTool("refund_order", { id: "A1" }))).toContain("Refunded");
    expect(text(await client.callTool("export_tickets", { msPerTicket: 0 }))).toContain("T3");
    const received = vi.fn();
    await client.subscribe("kb://policies/refunds", received);
    server.resourceUpdated("kb://policies/refunds");
    await eventually(() => expect(received).toHaveBeenCalled());
  });

  test("the rate limit stops one principal on every instance, until its window ends", async () => {
    const store = memoryStore();
    const [one, two] = [serverWith(["a"], { store }), serverWith(["a"], { store })];
    for (const { server } of [one, two]) server.use(rateLimit({ limit: 3, windowMs: 600_000 }));
    const [here, there] = [await remote(one.server, "first"), await remote(two.server, "first")];
    const burst = await Promise.allSettled(
      [here, there, here, there, here].map((client) => client.callTool("a")),
    );
    expect(burst.filter(({ status }) => status === "rejected")).toMatchObject(
      Array(2).fill({ reason: { code: -31429, data: { retryAfterMs: expect.any(Number) } } }),
    );
    expect(one.ran.length + two.ran.length).toBe(3);
    expect(await here.listTools()).toHaveLength(1);
    expect(text(await (await remote(one.server, "second")).callTool("a"))).toBe("a");

    const clock = vi.spyOn(Date, "now").mockReturnValue(Date.now() + 600_001);
    onTestFinished(() => clock.mockRestore());
    expect(text(await here.callTool("a"))).toBe("a");
  });

  test("the rate limit refuses while its store is down", async () => {
    const store = { ...memoryStore(), increment: () => Promise.reject(new Error("down")) };
    const { server, ran } = serverWith(["a"], { store, onError: () => {} });
    server.use(rateLimit({ limit: 1, windowMs: 1000 }));
    await expect((await local(server)).callTool("a")).rejects.toMatchObject({ code: -31503 });
    expect(ran).toEqual([]);
  });

  test("the audit has every call, and keeps named fields out at any depth", async () => {
    const { server, ran } = serverWith(["login"]);
    const records: AuditRecord[] = [];
    server.use(audit({ write: (record) => records.push(record), redact: ["password", "apiKey"] }));
    const client = await remote(server, "first");
    const args = {
      user: "u",
      API_KEY: "s3cret",
      Password: "s3cret",
      others: [{ password: { old: "s3cret" } }],
    };
    await client.callTool("login", args);
    await expect(client.callTool("nothing")).rejects.toThrow("Unknown tool");
    await expect(client.callTool("login", JSON.stringify(args) as never)).rejects.toThrow("object");
    expect(ran).toEqual([["login", args]]);
    expect(records).toMatchObject([
      { version: 1, principal: "first", tool: "login", outcome: "ok", arguments: { user: "u" } },
      { tool: "nothing", outcome: "error" },
      { tool: "login", outcome: "error" },
    ]);
    expect(JSON.stringify(records)).not.toContain("s3cret");
  });

  test("a result is not given out if its record cannot be written", async () => {
    const { server } = serverWith(["a"], { onError: () => {} });
    server.use(audit({ write: () => Promise.reject(new Error("disk full")) }));
    await expect((await local(server)).callTool("a")).rejects.toMatchObject({ code: -32603 });
  });

  test("a timeout stops a tool, and the audit tells it from a cancellation", async () => {
    const { server } = serverWith([]);
    const records: AuditRecord[] = [];
    const signals: AbortSignal[] = [];
    server.use(audit({ write: (record) => records.push(record) }));
    const deaf = (_args: unknown, { signal }: { signal: AbortSignal }) =>
      new Promise(() => signals.push(signal));
    server.tool("limited", { timeoutMs: 5 }, deaf);
    server.tool("endless", {}, deaf);
    const client = await local(server);
    expect(text(await client.callTool("limited"))).toContain(
      "did not finish within its limit of 5 ms",
    );

    const stop = new AbortController();
    const call = client.callTool("endless", {}, { signal: stop.signal }).catch(() => {});
    await eventually(() => expect(signals).toHaveLength(2));
    stop.abort();
    await call;
    await eventually(() =>
      expect(records).toMatchObject([{ outcome: "tool_error" }, { outcome: "cancelled" }]),
    );
    expect(signals.map(({ aborted }) => aborted)).toEqual([true, true]);
  });

  test("a span continues the traceparent in _meta", async () => {
    const exporter = new sdk.InMemorySpanExporter();
    const provider = new sdk.BasicTracerProvider({
      spanProcessors: [new sdk.SimpleSpanProcessor(exporter)],
    });
    const server = supportDesk();
    server.use(tracing(provider.getTracer("test")));
    const client = await local(server);
    const [traceId, spanId] = ["0af7651916cd43dd8448eb211c80319c", "00f067aa0ba902b7"];
    await client.callTool(
      "get_order",
      { id: "A1" },
      { meta: { traceparent: `00-${traceId}-${spanId}-01` } },
    );
    await client.callTool("get_order", { id: "none" }, { meta: { traceparent: 7 } });
    const [joined, alone] = exporter
      .getFinishedSpans()
      .filter(({ name }) => name === "tools/call get_order");
    expect(joined!.spanContext().traceId).toBe(traceId);
    expect(joined!.parentSpanContext?.spanId).toBe(spanId);
    expect([alone!.parentSpanContext, alone!.status.code]).toEqual([
      undefined,
      SpanStatusCode.ERROR,
    ]);
  });
});

test("a list that middleware has filtered is not offered to shared caches", async () => {
  const { server, route } = serverWith(["a"], { cache: { ttlMs: 1000, cacheScope: "public" } });
  let filter = false;
  server.use(async (_request, next) => ({ ...(await next()), ...(filter && { tools: [] }) }));
  const client = await Client.connect(route());
  const scope = async () => (await client.request("tools/list", {}, { fresh: true })).cacheScope;
  expect(await scope()).toBe("public");
  filter = true;
  expect(await scope()).toBe("private");
});

test("without middleware, a synchronous tool is answered before receive returns", () => {
  const end = vi.fn();
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
  };
  const request = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "a", _meta } };
  serverWith(["a"])
    .server.accept({ send: () => true, end })
    .receive(JSON.stringify(request));
  expect(JSON.parse(end.mock.calls[0]![0]).result.content).toEqual([{ type: "text", text: "a" }]);
});

test("behind the guards, requests sent straight after initialize are still served", async () => {
  const { server } = serverWith(["a"]);
  server.use(audit({ write() {} }));
  server.use(rateLimit({ limit: 1, windowMs: 1000 }));
  const answers: { id: number }[] = [];
  const connection = server.accept({
    send: () => true,
    end: (text) => text && answers.push(JSON.parse(text)),
  });
  const hello = {
    protocolVersion: "2025-06-18",
    capabilities: {},
    clientInfo: { name: "c", version: "1" },
  };
  for (const message of [
    { id: 1, method: "initialize", params: hello },
    { method: "notifications/initialized" },
    { id: 2, method: "tools/call", params: { name: "a" } },
  ]) {
    connection.receive(JSON.stringify({ jsonrpc: "2.0", ...message }));
  }
  await eventually(() => expect(answers).toHaveLength(2));
  expect(answers.find(({ id }) => id === 2)).toMatchObject({
    result: { content: [{ text: "a" }] },
  });
});

test("a guard with senseless options is refused at once", () => {
  expect(() => rateLimit({ limit: 0, windowMs: 1000 })).toThrow("1 or more");
  expect(() => audit({ write() {}, redact: "password" as never })).toThrow("must be a list");
  expect(() => audit({ write() {}, redacts: ["password"] } as never)).toThrow(
    'no option "redacts"',
  );
  const rate = { limit: 1, windowMs: 1000 };
  expect(() => rateLimit({ ...rate, method: "ping" } as never)).toThrow('no option "method"');
  expect(() => rateLimit({ ...rate, methods: [] })).toThrow("methods as a list");
});
