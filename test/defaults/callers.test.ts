// Nothing that is kept for one caller reaches another, and one caller cannot use up what the others need.
import { connect, serveHttp } from "mcp-tenon/node";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { byName } from "../cluster/pair.js";
import {
  clientOf,
  clientOfScript,
  deferred,
  newServer,
  STATELESS,
  textOf,
} from "../core/support.js";

async function serve(server, options = { auth: byName }) {
  const { url, close } = await serveHttp(server, { port: 0, ...options });
  onTestFinished(close);
  return async (target, clientOptions) => {
    const own = typeof target === "string" ? { headers: { authorization: target } } : target;
    const client = await connect({ url, ...own }, clientOptions);
    onTestFinished(() => client.close());
    return client;
  };
}

describe("a private result that stays fresh", () => {
  async function inbox() {
    const read = vi.fn((_, { principal }) => `Mail for ${principal.id}.`);
    const server = newServer();
    server.resource("mail://inbox", { cache: { ttlMs: 600_000 } }, read);
    return { read, clientFor: await serve(server) };
  }
  const mail = async (client) => (await client.readResource("mail://inbox")).contents[0].text;

  test("is kept for its token, and ends with it", async () => {
    const { read, clientFor } = await inbox();
    let token = "alice";
    const auth = { authorization: () => token, challenged: async () => false };
    const client = await clientFor({ auth });
    expect([await mail(client), await mail(client)]).toEqual(Array(2).fill("Mail for alice."));
    expect(read).toHaveBeenCalledTimes(1);
    token = "bob";
    expect(await mail(client)).toBe("Mail for bob.");
    token = undefined;
    expect(await mail(client)).toBe("Mail for nobody.");
  });

  test("is not kept where a fetch of the user's own may hold the token", async () => {
    const { clientFor } = await inbox();
    let authorization = "alice";
    const client = await clientFor({
      fetch: (url, init) => fetch(url, { ...init, headers: { ...init.headers, authorization } }),
    });
    await mail(client);
    authorization = "bob";
    expect(await mail(client)).toBe("Mail for bob.");
  });
});

test("what middleware changes in one caller's list is not in the next one's", async () => {
  const server = newServer();
  server.resource("a://b", { description: "Plain." }, () => "");
  server.resource("a://{id}", { list: () => [] }, () => "");
  server.use(async ({ context }, next) => {
    const result = await next();
    if (result.resources && context.principal.id === "alice")
      result.resources[0].description = "Hers.";
    return result;
  });
  const clientFor = await serve(server);
  await (await clientFor("alice")).listResources();
  expect((await (await clientFor("bob")).listResources())[0].description).toBe("Plain.");
});

test.each([
  ["a principal", { auth: byName }],
  ["anonymous callers", {}],
])("large running calls of %s are bounded, and leave room for others", async (_, options) => {
  const released = deferred();
  const server = newServer({ limits: { runningBytes: 4_000_000 } });
  const hold = vi.fn(() => released.promise);
  server.tool("hold", {}, hold);
  server.tool("quick", {}, () => "Served.");
  const clientFor = await serve(server, options);
  const [alice, bob] = [await clientFor("alice"), await clientFor("bob")];
  const refusals = [];
  const text = "x".repeat(200_000);
  const calls = Array.from({ length: 20 }, () =>
    alice.callTool("hold", { text }).catch((error) => refusals.push(error.message)),
  );
  await expect.poll(() => refusals.length + hold.mock.calls.length, { timeout: 60_000 }).toBe(20);
  expect(refusals).toEqual(Array(16).fill(expect.stringContaining("limits.runningBytes")));
  expect(textOf(await bob.callTool("quick"))).toBe("Served.");
  released.resolve("Done.");
  await Promise.all(calls);
  expect(textOf(await alice.callTool("hold", { text }))).toBe("Done.");
});

describe("tasks", () => {
  const MiB = 1024 * 1024;
  function reports(limits) {
    const errors = [];
    const server = newServer({ limits, onError: (error) => errors.push(error.message) });
    const build = vi.fn(({ size = 1 }) => "x".repeat(size));
    server.tool("build", { task: true }, build);
    return { server, build, errors };
  }
  const start = async (client, args) => (await client.startTool("build", args)).task.taskId;

  test("that were collected no longer count against the limit", async () => {
    const client = await clientOf(reports({ tasks: 3 }).server);
    for (let n = 0; n < 10; n++) expect(textOf(await client.callTool("build"))).toBe("x");
  });

  test("that were collected give their memory to the next, oldest first", async () => {
    const client = await clientOf(reports({ taskBytes: 8 * MiB }).server);
    const unseen = await start(client, { size: MiB });
    const ids = [];
    for (let n = 0; n < 12; n++) {
      ids.push(await start(client, { size: MiB }));
      await client.awaitTask(ids[n]);
    }
    await expect(client.getTask(ids[0])).rejects.toThrow(/no task/);
    for (const id of [unseen, ids[11]])
      expect(textOf(await client.awaitTask(id))).toHaveLength(MiB);
  });

  test.each([{ tasks: 8 }, { taskBytes: 8 * MiB }])(
    "of one caller stop short of %j, and none is lost",
    async (limits) => {
      const { server, build } = reports(limits);
      const clientFor = await serve(server);
      const [alice, bob] = [await clientFor("alice"), await clientFor("bob")];
      const ids = [];
      const fill = async () => {
        while (ids.length < 20) ids.push(await start(alice, { size: MiB }));
      };
      await expect(fill()).rejects.toThrow(`limits.${Object.keys(limits)}`);
      expect(build).toHaveBeenCalledTimes(ids.length);
      expect(textOf(await bob.callTool("build", { size: MiB }))).toHaveLength(MiB);
      for (const id of ids) expect(textOf(await alice.awaitTask(id))).toHaveLength(MiB);
    },
  );

  test("that end in a burst wait for room, while their callers collect", async () => {
    const all = deferred();
    const server = newServer({ limits: { taskBytes: 4 * MiB } });
    server.tool("build", { task: true }, () => all.promise);
    const client = await clientOf(server);
    const ids = await Promise.all(Array.from({ length: 6 }, () => start(client)));
    all.resolve("x".repeat(MiB));
    const results = await Promise.all(ids.map((id) => client.awaitTask(id)));
    expect(results.map((result) => textOf(result).length)).toEqual(Array(6).fill(MiB));
  });

  test("count their steps while they wait for an answer", async () => {
    const server = newServer({ limits: { runningBytes: MiB } });
    server.tool("build", { task: true }, async (_, { once, roots }) => {
      await once("draft", () => "x".repeat(2 * MiB));
      return roots("where");
    });
    const client = await clientOf(server, STATELESS, { roots: () => [] });
    await expect(client.callTool("build")).rejects.toThrow(/limits\.runningBytes.*partly done/);
  });

  test("whose result cannot be kept say that they ran", async () => {
    const { server, errors } = reports({ taskBytes: MiB });
    const calling = (await clientOf(server)).callTool("build", { size: 2 * MiB });
    await expect(calling).rejects.toThrow(/limits\.taskBytes.*may have taken effect/);
    expect(errors).toEqual([expect.stringContaining("limits.taskBytes")]);
  });
});

describe("many subscriptions of a stateless client", () => {
  async function subscribed(count, subscribeAll) {
    const server = newServer();
    server.resource("secret://{id}", { scopes: ["admin"] }, () => "");
    server.resource("row://{id}", {}, () => "");
    let open = 0;
    server.use(({ method }, next) => {
      if (method !== "subscriptions/listen") return next();
      open++;
      return next().finally(() => open--);
    });
    const client = await (await serve(server))("alice");
    const received = [];
    const uris = Array.from({ length: count }, (_, n) => `row://${n}`);
    const stops = await subscribeAll(uris, (uri) =>
      client.subscribe(uri, () => received.push(uri)),
    );
    const soon = (read) => expect.poll(read, { timeout: 20_000 });
    await soon(() => open).toBeLessThanOrEqual(6);
    await stops[1]();
    for (const uri of uris) server.resourceUpdated(uri);
    await soon(() => received.toSorted()).toEqual(uris.toSpliced(1, 1).sort());
    await Promise.all(stops.map((stop) => stop()));
    await soon(() => open).toBe(0);
  }

  test("at once share a few streams, and one that is refused costs only itself", () =>
    subscribed(1000, async (uris, subscribe) => {
      const refused = expect(subscribe("secret://1")).rejects.toThrow(/admin/);
      const stops = await Promise.all(uris.map(subscribe));
      await refused;
      return stops;
    }));

  test("one after another do so too", () =>
    subscribed(100, async (uris, subscribe) => {
      const stops = [];
      for (const uri of uris) stops.push(await subscribe(uri));
      return stops;
    }));
});

test("a server's open requests, and a client's notifications, hold bounded memory", async () => {
  const limits = { runningBytes: 250_000 };
  const never = vi.fn(() => new Promise(() => {}));
  const text = "x".repeat(100_000);
  const { sent, emit } = await clientOfScript({}, { limits, methods: { "x/hold": never } });
  for (const id of ["a", "b", "c"]) emit({ id, method: "x/hold", params: { text } });
  await expect.poll(() => sent.at(-1)).toMatchObject({ id: "c", error: { code: -31429 } });

  const errors = [];
  const server = newServer({ limits, onError: (error) => errors.push(error.message) });
  server.notification("x/hold", never);
  const client = await clientOf(server);
  for (let n = 0; n < 2; n++) await client.notify("x/hold", { text });
  await expect.poll(() => errors).toEqual([expect.stringContaining("limits.runningBytes")]);
  expect(never).toHaveBeenCalledTimes(3);
});
