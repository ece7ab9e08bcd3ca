import { rateLimit, RpcError, ToolError } from "mcp-tenon";
import { describe, expect, test } from "vitest";
import { deferred, ERAS, form, newServer, REVISIONS, STATELESS, textOf } from "../core/support.js";
import { accept, ANN, BOB, clientAs, namesOf, settled, wireAs } from "./support.js";

function mounted(options = {}) {
  const [app, billing] = [newServer({ name: "app", ...options }), newServer({ name: "billing" })];
  const mount = app.mount(billing, { prefix: "billing" });
  return { app, billing, mount };
}

test.each(REVISIONS)("under %s, a mounted server's entries are served", async (revision) => {
  const { app, billing } = mounted({ pageSize: 2 });
  app.tool("ping", {}, () => "Pong.");
  billing.tool("refund", {}, () => ({ amount: 5 }));
  billing.tool("charge", {}, () => "Charged.");
  billing.prompt(
    "remind",
    { arguments: [{ name: "who" }], complete: { who: ["ann"] } },
    ({ who }) => `Remind ${who}.`,
  );
  billing.resource(
    "bill://{id}",
    { list: () => [{ uri: "bill://1", name: "one" }], complete: { id: ["1"] } },
    ({ id }) => `Bill ${id}.`,
  );
  const client = await clientAs(app, ANN, revision);
  expect(namesOf(await client.listTools())).toEqual(["ping", "billing__refund", "billing__charge"]);
  expect(textOf(await client.callTool("billing__refund"))).toBe('{"amount":5}');
  expect(textOf(await client.callTool("ping"))).toBe("Pong.");
  expect(namesOf(await client.listPrompts())).toEqual(["billing__remind"]);
  expect((await client.getPrompt("billing__remind", { who: "Bob" })).messages[0].content.text).toBe(
    "Remind Bob.",
  );
  expect(await client.listResources()).toEqual([{ uri: "bill://1", name: "one" }]);
  expect((await client.readResource("bill://7")).contents[0].text).toBe("Bill 7.");
  const values = async (ref, name) =>
    (await client.complete({ ref, argument: { name, value: "" } })).values;
  expect(await values({ type: "ref/prompt", name: "billing__remind" }, "who")).toEqual(["ann"]);
  expect(await values({ type: "ref/resource", uri: "bill://{id}" }, "id")).toEqual(["1"]);
});

describe.each(ERAS)("under %s, through a mount", (revision) => {
  test("the caller and its scopes hold", async () => {
    const { app, billing } = mounted();
    billing.tool("refund", { scopes: ["write"] }, (_, { principal }) => principal.id);
    billing.resource("bill://all", { scopes: ["write"] }, () => "Bills.");
    expect(textOf(await (await clientAs(app, ANN, revision)).callTool("billing__refund"))).toBe(
      "ann",
    );
    const bob = await clientAs(app, BOB, revision);
    await expect(bob.callTool("billing__refund")).rejects.toThrow("scopes: write");
    await expect(bob.subscribe("bill://all", () => {})).rejects.toThrow("scopes: write");
  });

  test("each server's middleware sees its own names, and they share the locals", async () => {
    const { app, billing } = mounted();
    const ledger = newServer({ name: "ledger" });
    billing.mount(ledger, { prefix: "ledger" });
    for (const server of [app, billing, ledger]) {
      server.use(({ method, params, context: { locals } }, next) => {
        if (method === "tools/call") (locals.way ??= []).push(params.name);
        return next();
      });
    }
    ledger.tool("add", {}, (_, { locals }) => locals.way.join(" "));
    const result = await (await clientAs(app, ANN, revision)).callTool("billing__ledger__add");
    expect(textOf(result)).toBe("billing__ledger__add ledger__add add");
  });

  test("in a list, one server's locals do not reach another", async () => {
    const app = newServer();
    for (const name of ["a", "b"]) {
      const part = newServer({ name });
      part.use(async ({ context }, next) => ((context.locals.db = name), await settled(), next()));
      const list = ({ locals }) => [{ uri: `${name}://1`, name: locals.db }];
      part.resource(`${name}://{id}`, { list }, () => "");
      app.mount(part);
    }
    expect(namesOf(await (await clientAs(app, ANN, revision)).listResources())).toEqual(["a", "b"]);
  });

  test("the outer middleware sees the inner handler's exception", async () => {
    const { app, billing } = mounted();
    const thrown = new Error("SQLITE_BUSY");
    app.use((_, next) =>
      next().catch((error) => Promise.reject(error === thrown ? new ToolError("Busy.") : error)),
    );
    billing.use((_, next) => next());
    billing.tool("refund", {}, () => Promise.reject(thrown));
    expect(textOf(await (await clientAs(app, ANN, revision)).callTool("billing__refund"))).toBe(
      "Busy.",
    );
  });

  test.each([{}, { task: true }])("questions, steps and progress work (%j)", async (options) => {
    const { app, billing } = mounted();
    let [steps, fresh] = [0, 0];
    billing.use(
      ({ params }, next) => (
        params.arguments && (params.arguments.fresh = String(fresh++)),
        next()
      ),
    );
    billing.tool(
      "refund",
      { ...options, confirm: () => "Sure?" },
      async (_, { once, elicit, progress }) => {
        await once("step", () => ++steps);
        progress(1, 2, "Half");
        return (await elicit("why", form("Why?"))).content.value;
      },
    );
    billing.prompt(
      "ask",
      {},
      async (_, { elicit }) => (await elicit("q", form("What?"))).content.value,
    );
    billing.resource(
      "bill://ask",
      {},
      async (_, { elicit }) => (await elicit("q", form("What?"))).content.value,
    );
    const reported = deferred();
    const elicit = async ({ message }) => (
      message === "Why?" && (await reported.promise),
      accept()
    );
    const client = await clientAs(app, ANN, revision, { elicit: options.task ? accept : elicit });
    const result = await client.callTool("billing__refund", {}, { onProgress: reported.resolve });
    expect([textOf(result), steps]).toEqual(["yes", 1]);
    expect(await reported.promise).toMatchObject({ progress: 1, message: "Half" });
    expect((await client.getPrompt("billing__ask")).messages[0].content.text).toBe("yes");
    expect((await client.readResource("bill://ask")).contents[0].text).toBe("yes");
  });

  test.each([{}, { task: true }])("a cancellation reaches the handler (%j)", async (options) => {
    const { app, billing } = mounted();
    const [started, aborted] = [deferred(), deferred()];
    billing.use((_, next) => next());
    billing.tool("slow", options, (_, { signal }) => {
      signal.addEventListener("abort", () => aborted.resolve(signal.reason.name));
      started.resolve();
      return aborted.promise;
    });
    const client = await clientAs(app, ANN, revision);
    const stop = new AbortController();
    const call = client.callTool("billing__slow", {}, { signal: stop.signal });
    await started.promise;
    await settled();
    stop.abort(new Error("Stop."));
    await expect(call).rejects.toThrow("Stop.");
    expect(await aborted.promise).toBe("AbortError");
  });

  test("changes arrive, until the mount is removed", async () => {
    const { app, billing, mount } = mounted();
    billing.tool("first", {}, () => "");
    billing.resource("bill://all", {}, () => "Bills.");
    const { ask, follow, heard } = await wireAs(app, ANN, revision);
    const tools = async () => namesOf((await ask("tools/list")).result.tools);
    await follow("bill://all");
    expect(await tools()).toEqual(["billing__first"]);
    billing.tool("second", {}, () => "");
    expect(await heard.next()).toBe("tools");
    expect(await tools()).toEqual(["billing__first", "billing__second"]);
    billing.resourceUpdated("bill://all");
    expect(await heard.next()).toBe("bill://all");
    mount.remove();
    expect([await heard.next(), await heard.next()].sort()).toEqual(["resources", "tools"]);
    billing.tool("third", {}, () => "");
    expect([await tools(), heard.unread]).toEqual([[], []]);
  });

  test("errors use the name that the client knows", async () => {
    const { app, billing } = mounted();
    billing.tool("refund", { inputSchema: { type: "object", required: ["id"] } }, () => "");
    const client = await clientAs(app, ANN, revision);
    expect(textOf(await client.callTool("billing__refund"))).toContain("for billing__refund:");
    for (const name of ["billing__refnd", "biling__refund"])
      await expect(client.callTool(name)).rejects.toThrow(
        `"${name}". Did you mean "billing__refund"?`,
      );
    await expect(client.callTool("refund")).rejects.toThrow('Unknown tool "refund"');
  });

  test("a server that refuses a caller is left out of its lists, and one that fails is not", async () => {
    const { app, billing } = mounted({ onError() {} });
    app.tool("ping", {}, () => "");
    billing.tool("refund", {}, () => "");
    billing.use(({ context }) => {
      throw context.principal.id === "bob"
        ? new RpcError(-32000, "Not for you.")
        : new Error("Down.");
    });
    expect(namesOf(await (await clientAs(app, BOB, revision)).listTools())).toEqual(["ping"]);
    await expect((await clientAs(app, ANN, revision)).listTools()).rejects.toThrow(
      "Internal error",
    );
  });

  test.each([new ToolError("Busy."), new RpcError(-32000, "Busy.")])(
    "a list that fails with %s is not cut short",
    async (error) => {
      const { app, billing } = mounted();
      billing.use((_, next) => next().catch(() => Promise.reject(error)));
      billing.resource(
        "bill://{id}",
        { list: () => Promise.reject(new Error("Locked.")) },
        () => "",
      );
      await expect((await clientAs(app, ANN, revision)).listResources()).rejects.toThrow("Busy.");
    },
  );

  test("a server whose tools are all hidden comes and goes unheard", async () => {
    const [app, admin] = [newServer(), newServer()];
    app.tool("ping", {}, () => "");
    admin.tool("purge", { visible: ({ principal }) => principal.id === "ann" }, () => "");
    const [ann, bob] = [await wireAs(app, ANN, revision), await wireAs(app, BOB, revision)];
    for (const wire of [ann, bob]) await wire.follow();
    const mount = app.mount(admin);
    expect(await ann.heard.next()).toBe("tools");
    mount.remove();
    expect(await ann.heard.next()).toBe("tools");
    await settled();
    expect(bob.heard.unread).toEqual([]);
  });

  test("two equal rate limits keep counts of their own", async () => {
    const { app, billing } = mounted();
    for (const server of [app, billing]) server.use(rateLimit({ limit: 2, windowMs: 60_000 }));
    billing.tool("refund", {}, () => "ok");
    const client = await clientAs(app, ANN, revision);
    const call = () => client.callTool("billing__refund").then(textOf, ({ code }) => code);
    expect([await call(), await call(), await call()]).toEqual(["ok", "ok", -31429]);
  });

  test("a resource comes before a template, whichever server has it", async () => {
    const { app, billing } = mounted();
    app.resource("doc://{name}", {}, () => "From the template.");
    billing.resource("doc://prices", {}, () => "From billing.");
    const client = await clientAs(app, ANN, revision);
    expect((await client.readResource("doc://prices")).contents[0].text).toBe("From billing.");
    expect((await client.readResource("doc://other")).contents[0].text).toBe("From the template.");
  });
});

test("a mounted server's task is found at the outer one, by its owner alone", async () => {
  const { app, billing } = mounted();
  billing.tool("export", { task: true }, () => "Exported.");
  const { task } = await (await clientAs(app, ANN, STATELESS)).startTool("billing__export");
  expect(textOf(await (await clientAs(app, ANN, STATELESS)).awaitTask(task.taskId))).toBe(
    "Exported.",
  );
  await expect((await clientAs(app, BOB, STATELESS)).getTask(task.taskId)).rejects.toThrow(
    "no task",
  );
});

test("a list is as fresh and as public as the least of its parts", async () => {
  const app = newServer({ cache: { ttlMs: 9, cacheScope: "public" } });
  const { ask } = await wireAs(app, undefined, STATELESS);
  for (const cache of [
    { ttlMs: 5, cacheScope: "public" },
    { ttlMs: 2, cacheScope: "private" },
  ]) {
    const part = newServer({ cache });
    part.tool(cache.cacheScope, {}, () => "");
    app.mount(part);
    expect((await ask("tools/list")).result).toMatchObject(cache);
  }
});

describe("a clash of names is an error that names both sides", () => {
  const withTool = (name, tool) => {
    const server = newServer({ name });
    server.tool(tool, {}, () => "");
    return server;
  };

  test("when a server is mounted, which then changes nothing", async () => {
    const app = withTool("app", "billing__refund");
    expect(() => app.mount(withTool("billing", "refund"), { prefix: "billing" })).toThrow(
      'Cannot mount "billing" on "app": the tool "refund" of "billing" and the tool "billing__refund" of "app" would both be served as "billing__refund".',
    );
    expect(await (await clientAs(app, ANN, STATELESS)).listTools()).toHaveLength(1);
  });

  test("when either side, or a third, registers later", () => {
    const [app, a, b] = [withTool("app", "x"), withTool("a", "y"), withTool("b", "z")];
    app.mount(a);
    app.mount(b);
    expect(() => a.tool("x", {}, () => "")).toThrow(/"x" of "a" and the tool "x" of "app"/);
    expect(() => app.tool("y", {}, () => "")).toThrow(/"y" of "app" and the tool "y" of "a"/);
    expect(() => a.tool("z", {}, () => "")).toThrow(/"z" of "a" and the tool "z" of "b"/);
  });

  test("for URIs, also of templates that differ only in their variables", () => {
    const { app, billing } = mounted();
    app.resource("doc://{id}", {}, () => "");
    expect(() => billing.resource("doc://{key}", {}, () => "")).toThrow(
      /"doc:\/\/{key}" of "billing" and the resource "doc:\/\/{id}" of "app".*A prefix does not change a URI/,
    );
  });

  test("for a server that is mounted twice", () => {
    const { app, billing } = mounted();
    app.mount(billing, { prefix: "billing" });
    expect(() => billing.prompt("p", {}, () => "")).toThrow('both be served as "billing__p"');
  });
});

test("what cannot be mounted is refused with its cause", () => {
  const { app, billing } = mounted();
  expect(() => app.mount(app)).toThrow("within itself");
  expect(() => billing.mount(app)).toThrow("within itself");
  expect(() => app.mount({})).toThrow("another Server");
  expect(() => app.mount(newServer(), "billing")).toThrow('{ prefix: "billing" }');
  expect(() => app.mount(newServer(), { prefix: "a b" })).toThrow("A prefix is made of");
  expect(() => app.mount(newServer(), { prefx: "a" })).toThrow('Did you mean "prefix"?');
  expect(() => billing.tool("t".repeat(128), {}, () => "")).toThrow("over 128 characters");
});
