import { connect, serveHttp } from "mcp-tenon/node";
import { protect } from "mcp-tenon/auth";
import { describe, expect, onTestFinished, test } from "vitest";
import { clientOf, ERAS, mailbox, newServer, STATELESS, wireTo } from "./support.js";

describe("resources", () => {
  async function variablesOf(template, uri) {
    const server = newServer();
    server.resource(template, {}, (variables) => variables);
    return JSON.parse((await (await clientOf(server)).readResource(uri)).contents[0].text);
  }

  test.each([
    ["kb://policies/{topic}", "kb://policies/%E9%80%80%E6%AC%BE", { topic: "退款" }],
    ["shop://items{?page,limit}", "shop://items", {}],
    ["shop://items{?page,limit}", "shop://items?limit=5", { limit: "5" }],
    ["shop://items{?page,limit}", "shop://items?limit=5&page=2", { page: "2", limit: "5" }],
    ["kb://政策/{topic}", "kb://政策/退 款", { topic: "退 款" }],
    ["file:///{+path}", "file:///a/b%20c.txt", { path: "a/b c.txt" }],
    ["tree://r{/path*}", "tree://r/a/b", { path: ["a", "b"] }],
  ])("%s matches %s", async (template, uri, variables) => {
    expect(await variablesOf(template, uri)).toEqual(variables);
  });

  test.each(["kb://policies/a/b", "kb://policies/%FF", "other://x"])(
    "%s is not found",
    async (uri) => {
      await expect(variablesOf("kb://policies/{topic}", uri)).rejects.toThrow(/not found/);
    },
  );

  test("text, empty text and bytes are served, and nothing means not found", async () => {
    const server = newServer();
    const values = { text: "hi", empty: "", bytes: new Uint8Array([0, 255]) };
    server.resource("x://{name}", {}, ({ name }) => values[name]);
    for (const [revision, code] of [
      ["2025-11-25", -32002],
      [STATELESS, -32602],
    ]) {
      const client = await clientOf(server, revision);
      const read = async (name) => (await client.readResource(`x://${name}`)).contents[0];
      expect([(await read("text")).text, (await read("empty")).text]).toEqual(["hi", ""]);
      expect((await read("bytes")).blob).toBe("AP8=");
      await expect(read("none")).rejects.toMatchObject({ code, data: { uri: "x://none" } });
    }
  });

  test("a read that looks at the principal is never public", async () => {
    const server = newServer();
    const cache = { ttlMs: 1000, cacheScope: "public" };
    server.resource("x://{whose}", { cache }, ({ whose }, context) =>
      whose === "mine" ? context.principal.id : "all",
    );
    const token = "a token that is long enough to be one".replaceAll(" ", "-");
    const { url, close } = await serveHttp(server, { port: 0, auth: protect({ token }) });
    onTestFinished(close);
    const client = await connect({ url, headers: { authorization: `Bearer ${token}` } });
    onTestFinished(() => client.close());
    expect((await client.readResource("x://mine")).cacheScope).toBe("private");
    expect((await client.readResource("x://ours")).cacheScope).toBe("public");
  });

  test("a read is reused while fresh, until the resource changes", async () => {
    const server = newServer();
    let reads = 0;
    server.resource("x://a", { cache: { ttlMs: 3_600_000 } }, () => `${++reads}`);
    const client = await clientOf(server);
    const updates = mailbox();
    await client.subscribe("x://a", updates.put);
    const read = async (options) => (await client.readResource("x://a", options)).contents[0].text;
    expect([await read(), await read(), await read({ fresh: true })]).toEqual(["1", "1", "2"]);
    server.resourceUpdated("x://a");
    await updates.next();
    expect(await read()).toBe("3");
  });
});

describe.each(ERAS)("changes under %s", (revision) => {
  test("only subscribed resources are reported, until the subscription ends", async () => {
    const server = newServer();
    server.resource("x://{name}", {}, () => "");
    const received = [];
    const onNotification = (_, { uri }) => uri && received.push(uri);
    const client = await clientOf(server, revision, { onNotification });
    const stop = await client.subscribe("x://a", () => {});
    for (const uri of ["x://b", "x://a"]) server.resourceUpdated(uri);
    await client.ping();
    await stop();
    await client.ping();
    server.resourceUpdated("x://a");
    await client.ping();
    expect(received).toEqual(["x://a"]);
  });

  test("many additions make one notification, and a removal another", async () => {
    const server = newServer();
    const first = server.prompt("first", {}, () => "");
    const changes = mailbox();
    const client = await clientOf(server, revision, { onListChanged: changes.put });
    for (const name of "abc") server.prompt(name, {}, () => "");
    expect(await changes.next()).toBe("prompts");
    expect([(await client.listPrompts()).length, changes.unread]).toEqual([4, []]);
    first.remove();
    await changes.next();
    expect(await client.listPrompts()).toHaveLength(3);
  });
});

test("a listener is acknowledged first, with only what the server can give", async () => {
  const server = newServer();
  server.tool("a", {}, () => "");
  const wire = await wireTo(server, STATELESS);
  const notifications = { toolsListChanged: true, promptsListChanged: true };
  const _meta = {
    "io.modelcontextprotocol/subscriptionId": wire.start("subscriptions/listen", { notifications }),
  };
  expect((await wire.next()).params).toEqual({ _meta, notifications: { toolsListChanged: true } });
  server.prompt("p", {}, () => "");
  server.tool("b", {}, () => "");
  expect(await wire.next()).toMatchObject({
    method: "notifications/tools/list_changed",
    params: { _meta },
  });
});

test("a listen that the server ends gets its result, then its cancellation", async () => {
  const wire = await wireTo(newServer(), STATELESS);
  const id = wire.start("subscriptions/listen", { notifications: {} });
  await wire.next();
  await wire.connection.drain();
  expect(wire.unread).toMatchObject([{ id, result: {} }, { params: { requestId: id } }]);
});

test.each(ERAS)(
  "a list that is declared empty announces its first entry under %s",
  async (revision) => {
    const server = newServer({ capabilities: { tools: {} } });
    const changes = mailbox();
    await clientOf(server, revision, { onListChanged: changes.put });
    server.tool("late", {}, () => "");
    expect(await changes.next()).toBe("tools");
  },
);

test("a stateless client finds a capability that came late", async () => {
  const server = newServer();
  const client = await clientOf(server);
  server.tool("late", {}, () => "here");
  expect((await client.callTool("late")).content[0].text).toBe("here");
});

describe("prompts and completion", () => {
  function server() {
    const server = newServer();
    const cities = Array.from({ length: 150 }, (_, n) => `city${n}`);
    const complete = { city: cities, street: (typed, { city }) => [`${city} ${typed}`] };
    const promptArguments = [{ name: "city", required: true }, { name: "street" }];
    server.prompt(
      "visit",
      { arguments: promptArguments, complete },
      ({ city }) => `Visit ${city}.`,
    );
    return server;
  }

  test("a prompt is filled in, and a missing argument is named", async () => {
    const client = await clientOf(server());
    expect((await client.getPrompt("visit", { city: "Oslo" })).messages).toEqual([
      { role: "user", content: { type: "text", text: "Visit Oslo." } },
    ]);
    await expect(client.getPrompt("visit")).rejects.toThrow(/needs a value for "city"/);
    await expect(client.getPrompt("visit", { city: 1 })).rejects.toThrow(/must be a string/);
  });

  test("completion is cut at 100, and sees the other arguments", async () => {
    const client = await clientOf(server());
    const ref = { type: "ref/prompt", name: "visit" };
    const cities = await client.complete({ ref, argument: { name: "city", value: "C" } });
    expect([cities.values.length, cities.total, cities.hasMore]).toEqual([100, 150, true]);
    const context = { arguments: { city: "Oslo" } };
    const streets = await client.complete({
      ref,
      argument: { name: "street", value: "K" },
      context,
    });
    expect(streets.values).toEqual(["Oslo K"]);
  });
});
