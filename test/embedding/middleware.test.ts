import { Client as SdkClient, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { audit, rateLimit, RpcError, ToolError } from "mcp-tenon";
import { serveHttp } from "mcp-tenon/node";
import { describe, expect, onTestFinished, test } from "vitest";
import { clientOf, ERAS, newServer, STATELESS, textOf, wireTo } from "../core/support.js";
import { ANN, BOB, clientAs } from "./support.js";

class DatabaseError extends Error {}

async function translate(next) {
  try {
    return await next();
  } catch (error) {
    throw error instanceof DatabaseError ? new ToolError("That name is taken.") : error;
  }
}

function failing(thrown, options = {}) {
  const [errors, outcomes] = [[], []];
  const server = newServer({ onError: (error) => errors.push(error) });
  server.use(audit({ write: ({ outcome }) => outcomes.push(outcome) }));
  server.use(({ wrapTask }, next) => (wrapTask(translate), translate(next)));
  server.tool("fail", options, () => {
    throw thrown;
  });
  return { server, errors, outcomes };
}

describe.each(ERAS)("under %s", (revision) => {
  describe.each([{}, { task: true }])("in a tool with the options %j", (options) => {
    const outcome = options.task && revision === STATELESS ? "task" : "tool_error";

    test("middleware translates the handler's own exception", async () => {
      const { server, errors, outcomes } = failing(new DatabaseError("UNIQUE failed"), options);
      const result = await (await clientOf(server, revision)).callTool("fail");
      expect([result.isError, textOf(result)]).toEqual([true, "That name is taken."]);
      expect([errors, outcomes]).toEqual([[], [outcome]]);
    });

    test.each([new Error("A secret."), "A secret."])(
      "what it lets pass is a tool error: %s",
      async (thrown) => {
        const { server, errors, outcomes } = failing(thrown, options);
        const result = await (await clientOf(server, revision)).callTool("fail");
        expect(result.isError).toBe(true);
        expect(textOf(result)).toMatch(/^Internal error in the tool fail\. The server's log/);
        expect([errors, outcomes]).toEqual([[thrown], [outcome]]);
      },
    );

    test("a second try repeats only the steps that failed, under the same keys", async () => {
      const server = newServer();
      const tryTwice = (next) => next().catch(next);
      server.use(({ wrapTask }, next) => (wrapTask(tryTwice), tryTwice(next)));
      const [charges, saves, questions] = [[], [], []];
      server.tool("buy", { ...options, confirm: () => "Sure?" }, async (_, { once }) => {
        await once("charge", (key) => charges.push(key));
        return once("save", (key) =>
          saves.push(key) === 1 ? Promise.reject(new DatabaseError()) : "Saved.",
        );
      });
      const elicit = ({ message }) => (questions.push(message), { action: "accept" });
      expect(textOf(await (await clientOf(server, revision, { elicit })).callTool("buy"))).toBe(
        "Saved.",
      );
      expect([questions, charges.length, saves]).toEqual([["Sure?"], 1, [saves[0], saves[0]]]);
    });
  });

  test("a second try with other arguments shares nothing with the first", async () => {
    const server = newServer();
    server.use(({ params }, next) =>
      next().catch(() => ((params.arguments.card = "second"), next())),
    );
    const keys = new Set();
    server.tool("buy", {}, async ({ card }, { once }) => {
      await once("charge", (key) => keys.add(key).size);
      return card ?? Promise.reject(new DatabaseError());
    });
    expect(textOf(await (await clientOf(server, revision)).callTool("buy"))).toBe("second");
    expect(keys.size).toBe(2);
  });

  test("a fault of the middleware itself is not the tool's", async () => {
    const { server, outcomes } = failing(new Error("Not reached."));
    server.use(({ method }, next) => (method === "tools/call" ? null.field : next()));
    const call = (await clientOf(server, revision)).callTool("fail");
    await expect(call).rejects.toMatchObject({ code: -32603 });
    expect(outcomes).toEqual(["error"]);
  });

  test("a ToolError outside a tool's call is an error with its message", async () => {
    const { server } = failing(undefined);
    server.resource("r://", {}, () => Promise.reject(new DatabaseError()));
    const read = (await clientOf(server, revision)).readResource("r://");
    await expect(read).rejects.toThrow("That name is taken.");
  });

  test("rateLimit counts by its key, and by principal where there is none", async () => {
    const server = newServer();
    const key = ({ context }) => context.headers.get("x-tenant");
    server.use(rateLimit({ limit: 1, windowMs: 60_000, key }));
    server.tool("t", {}, () => "ok");
    const call = async (principal, tenant) => {
      const client = await clientAs(server, principal, revision, {
        headers: tenant && { "x-tenant": tenant },
      });
      return client.callTool("t").then(textOf, ({ code }) => code);
    };
    const calls = [[ANN, "acme"], [BOB, "acme"], [BOB, "ann"], [ANN], [ANN], [BOB]];
    const answers = [];
    for (const one of calls) answers.push(await call(...one));
    expect(answers).toEqual(["ok", -31429, "ok", "ok", -31429, "ok"]);
  });
});

describe("a result of middleware is completed", () => {
  const hints = { ttlMs: 0, cacheScope: "private" };
  const text = (value) => [{ type: "text", text: value }];
  function answering(method, result) {
    const errors = [];
    const capabilities = { tools: {}, prompts: {}, resources: {}, completions: {} };
    const server = newServer({ capabilities, onError: ({ message }) => errors.push(message) });
    server.use((request, next) => (request.method === method ? result : next()));
    return { server, errors };
  }
  async function answer(method, result, revision = STATELESS) {
    const { server, errors } = answering(method, result);
    const response = await (await wireTo(server, revision)).ask(method, { name: "t", uri: "r://" });
    const { resultType, _meta, ...fields } = response.result ?? {};
    return errors[0] ?? fields;
  }

  test.each([
    [
      "tools/list",
      { tools: [{ name: "t" }] },
      { tools: [{ name: "t", inputSchema: { type: "object" } }], ...hints },
    ],
    ["tools/list", { tools: [], ttlMs: 5 }, { tools: [], ...hints, ttlMs: 5 }],
    ["prompts/list", {}, { prompts: [], ...hints }],
    [
      "resources/list",
      { resources: [{ uri: "r://" }] },
      { resources: [{ uri: "r://", name: "r://" }], ...hints },
    ],
    ["resources/templates/list", { resourceTemplates: [] }, { resourceTemplates: [], ...hints }],
    [
      "resources/read",
      { contents: [{ text: "a" }] },
      { contents: [{ uri: "r://", text: "a" }], ...hints },
    ],
    [
      "tools/call",
      { structuredContent: { a: 1 } },
      { content: text('{"a":1}'), structuredContent: { a: 1 } },
    ],
    ["tools/call", { a: 1 }, { content: text('{"a":1}'), structuredContent: { a: 1 } }],
    ["tools/call", "Cached.", { content: text("Cached.") }],
    ["completion/complete", {}, { completion: { values: [] } }],
  ])("%s: %j", async (method, result, expected) => {
    expect(await answer(method, result)).toEqual(expected);
  });

  test("to the client's revision", async () => {
    const link = { type: "resource_link", uri: "r://", name: "r" };
    expect(await answer("tools/call", { content: [link] }, "2025-03-26")).toEqual({
      content: text("r: r://"),
    });
    expect(await answer("tools/list", { tools: [], ...hints }, "2025-11-25")).toEqual({
      tools: [],
    });
  });

  test.each([
    ["tools/list", { tool: [] }, 'a list of objects, "tools"'],
    ["tools/list", { tools: [{}] }, 'needs "name"'],
    ["tools/list", { tools: [], ttlMs: -1 }, "ttlMs"],
    ["tools/call", { content: [{ type: "text" }] }, 'needs a string "text"'],
    ["tools/call", undefined, "must return a result"],
    ["prompts/get", { messages: [{ role: "system" }] }, "A role is"],
    ["completion/complete", { values: [] }, "{ completion: { values } }"],
  ])("or refused with its cause. %s: %j", async (method, result, cause) => {
    expect(await answer(method, result)).toContain(cause);
  });

  test("so that the official client takes it", async () => {
    const listening = await serveHttp(answering("tools/list", { tools: [{ name: "t" }] }).server, {
      port: 0,
    });
    onTestFinished(() => listening.close());
    const client = new SdkClient(
      { name: "sdk", version: "1" },
      { versionNegotiation: { mode: "auto" } },
    );
    await client.connect(new StreamableHTTPClientTransport(new URL(listening.url)));
    onTestFinished(() => client.close());
    expect(client.getNegotiatedProtocolVersion()).toBe(STATELESS);
    expect((await client.listTools()).tools).toMatchObject([{ name: "t" }]);
  });

  test("before the middleware around it sees it", async () => {
    const server = newServer();
    const seen = [];
    server.use(async (_, next) => (seen.push(await next()), seen.at(-1)));
    server.use(({ params }) => {
      if (params.name === "refuse") throw new ToolError("No.");
      if (params.name === "fail") throw new RpcError(-32000, "No.");
      return "Yes.";
    });
    const wire = await wireTo(server, STATELESS);
    for (const name of ["answer", "refuse", "fail"]) await wire.ask("tools/call", { name });
    expect(seen).toEqual([{ content: text("Yes.") }, { content: text("No."), isError: true }]);
  });
});
