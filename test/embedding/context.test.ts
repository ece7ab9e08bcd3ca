import { connect, serveHttp } from "mcp-tenon/node";
import { fetchHandler, memoryTransport, RpcError } from "mcp-tenon";
import { describe, expect, onTestFinished, test } from "vitest";
import {
  clientOf,
  deferred,
  ERAS,
  form,
  mailbox,
  newServer,
  STATELESS,
  textOf,
} from "../core/support.js";
import { accept, ANN, BOB, clientAs, settled } from "./support.js";

describe.each(ERAS)("under %s", (revision) => {
  test("all the code that serves a request sees the same headers and locals", async () => {
    const server = newServer();
    const seen = new Set();
    let current;
    const note = (who, { locals, headers }, value) => {
      if (locals === current.locals && headers === current.headers) seen.add(who);
      return value;
    };
    server.use(({ context }, next) => {
      expect(context.locals).toEqual({});
      context.locals.tenant = context.headers.get("X-Tenant");
      current = context;
      return next();
    });
    const visible = (context) => note("visible", context, true);
    const confirm = (_, context) => note("confirm", context, "Sure?");
    server.tool("t", { visible, confirm }, (_, context) =>
      note("tool", context, context.locals.tenant),
    );
    const list = (context) => note("list", context, []);
    const complete = { id: (_typed, _others, context) => note("completer", context, []) };
    server.resource("r://{id}", { list, complete }, (_, context) =>
      note("resource", context, context.uri),
    );
    server.prompt("p", {}, (_, context) => note("prompt", context, "Hello."));
    server.method("own", (_, context) => note("method", context, {}));
    const headers = { "x-tenant": "acme" };
    const client = await clientAs(server, ANN, revision, { headers, elicit: accept });
    expect(textOf(await client.callTool("t"))).toBe("acme");
    expect((await client.readResource("r://a%20b")).contents[0].text).toBe("r://a%20b");
    await client.listResources();
    await client.getPrompt("p");
    await client.request("own");
    const ref = { type: "ref/resource", uri: "r://{id}" };
    await client.complete({ ref, argument: { name: "id", value: "" } });
    expect([...seen].sort().join()).toBe(
      "completer,confirm,list,method,prompt,resource,tool,visible",
    );
  });

  test("a result that was made with headers or locals is never public", async () => {
    const server = newServer();
    const cache = { ttlMs: 1000, cacheScope: "public" };
    server.resource("r://plain", { cache }, () => "Hello.");
    server.resource("r://headers", { cache }, (_, { headers }) => `${headers.get("x-tenant")}`);
    server.resource("r://locals", { cache }, (_, { locals }) => `${locals.tenant}`);
    const client = await clientAs(server, undefined, revision, { headers: { "x-tenant": "a" } });
    const scopes = [];
    for (const name of ["plain", "headers", "locals"])
      scopes.push((await client.readResource(`r://${name}`)).cacheScope);
    const expected =
      revision === STATELESS ? ["public", "private", "private"] : Array(3).fill(undefined);
    expect(scopes).toEqual(expected);
  });

  test("scopes apply to the principal of a memory transport", async () => {
    const server = newServer();
    server.tool("write", { scopes: ["write"] }, (_, { principal }) => principal.id);
    expect(textOf(await (await clientAs(server, ANN, revision)).callTool("write"))).toBe("ann");
    await expect((await clientAs(server, BOB, revision)).callTool("write")).rejects.toThrow(
      "write",
    );
  });

  describe("what is deferred runs when the work really ends", () => {
    function holding(options, handler) {
      const errors = [];
      const server = newServer({ onError: (error) => errors.push(error.message) });
      const events = mailbox();
      server.use(({ method, context }, next) => {
        if (method === "tools/call") context.defer(() => events.put("released"));
        return next();
      });
      const [started, finish] = [deferred(), deferred()];
      const slow = async () => (
        started.resolve(),
        await finish.promise,
        events.put("ended"),
        "Done."
      );
      server.tool("slow", options, handler ?? slow);
      return { server, events, errors, started: started.promise, finish: finish.resolve };
    }
    async function expectHeldUntilTheEnd({ events, finish }) {
      await settled();
      expect(events.unread).toEqual([]);
      finish();
      expect([await events.next(), await events.next()]).toEqual(["ended", "released"]);
    }

    test("after a cancellation", async () => {
      const held = holding({});
      const stop = new AbortController();
      const client = await clientOf(held.server, revision);
      const call = client.callTool("slow", {}, { signal: stop.signal });
      await held.started;
      stop.abort(new Error("Stop."));
      await expect(call).rejects.toThrow("Stop.");
      await expectHeldUntilTheEnd(held);
    });

    test("after a timeout", async () => {
      const held = holding({ timeoutMs: 1 });
      const client = await clientOf(held.server, revision);
      expect(textOf(await client.callTool("slow"))).toContain("timeoutMs");
      await expectHeldUntilTheEnd(held);
    });

    test.runIf(revision === STATELESS)("after a task, even one that was cancelled", async () => {
      const held = holding({ task: true });
      const client = await clientOf(held.server, revision);
      const { task } = await client.startTool("slow");
      await held.started;
      await client.cancelTask(task.taskId);
      await expectHeldUntilTheEnd(held);
    });

    test("last first, and past one that fails", async () => {
      const held = holding({}, (_, { defer }) => {
        defer(async () => (await settled(), held.events.put("second")));
        defer(() => Promise.reject(new Error("Stuck.")));
        throw new RpcError(-32000, "No.");
      });
      await expect((await clientOf(held.server, revision)).callTool("slow")).rejects.toThrow("No.");
      expect([await held.events.next(), await held.events.next()]).toEqual(["second", "released"]);
      expect(held.errors).toEqual(["Stuck."]);
    });
  });
});

test.each([...ERAS, "2024-11-05"])(
  "over HTTP under %s, headers lack Authorization",
  async (revision) => {
    const server = newServer();
    const read = ({ headers }) => ["x-tenant", "authorization"].map((name) => headers.get(name));
    server.tool("read", {}, (_, context) => JSON.stringify(read(context)));
    const listening = await serveHttp(server, { port: 0, legacySse: true });
    onTestFinished(() => listening.close());
    const headers = { "X-Tenant": "acme", Authorization: "Bearer secret" };
    const client = await connect({ url: listening.url, headers }, { revisions: [revision] });
    onTestFinished(() => client.close());
    expect(textOf(await client.callTool("read"))).toBe('["acme",null]');
  },
);

test("without HTTP there are no headers", async () => {
  const server = newServer();
  server.tool("count", {}, (_, { headers }) => String([...headers].length));
  expect(textOf(await (await clientOf(server)).callTool("count"))).toBe("0");
});

test("a task keeps the headers and locals of its call, across a question", async () => {
  const server = newServer();
  server.use(({ context, method }, next) => ((context.locals.from = method), next()));
  server.tool("later", { task: true }, async (_, { elicit, locals, headers }) => {
    await elicit("go", form("Go?"));
    return `${locals.from} ${headers.get("x-tenant")}`;
  });
  const options = { headers: { "x-tenant": "acme" }, elicit: accept };
  const client = await clientAs(server, ANN, STATELESS, options);
  const { task } = await client.startTool("later");
  expect(textOf(await client.awaitTask(task.taskId))).toBe("tools/call acme");
});

test("a closing endpoint waits for what was deferred", async () => {
  const server = newServer();
  const finish = deferred();
  const events = [];
  server.tool("t", {}, (_, { defer }) => {
    defer(() => finish.promise.then(() => events.push("released")));
    return "Done.";
  });
  const listening = await serveHttp(server, { port: 0 });
  const client = await connect({ url: listening.url });
  await client.callTool("t");
  await client.close();
  const closing = listening.close().then(() => events.push("closed"));
  setTimeout(finish.resolve, 50);
  await closing;
  expect(events).toEqual(["released", "closed"]);
});

test.each(["ann", { id: 7, scopes: [] }, { id: "ann" }, null])(
  "%j is no principal",
  (principal) => {
    expect(() => memoryTransport(newServer(), { principal })).toThrow("takes a principal such as");
  },
);

test("fetchHandler says what it takes when it is given something else", async () => {
  const handler = fetchHandler(newServer());
  onTestFinished(handler.close);
  await expect(handler({ url: "/mcp", headers: {} })).rejects.toThrow("use nodeHandler");
});
