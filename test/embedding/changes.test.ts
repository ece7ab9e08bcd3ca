import { AsyncLocalStorage } from "node:async_hooks";
import { rateLimit, RpcError, ToolError } from "mcp-tenon";
import { connect, nodeHandler, serveHttp } from "mcp-tenon/node";
import { describe, expect, onTestFinished, test } from "vitest";
import { deferred, ERAS, form, mailbox, newServer, STATELESS } from "../core/support.js";
import { listening } from "../http/test-server.js";
import { openSession, rpc } from "../http/wire.js";
import { ANN, BOB, settled, wireAs } from "./support.js";

/** A server whose notes each have an owner. `deny` is how it turns the others down. */
function notes(deny = () => undefined, options = {}) {
  const server = newServer(options);
  const owners = new Map([["1", "ann"]]);
  server.resource("note://{id}", {}, ({ id }, { principal }) => {
    if (!owners.has(id)) return undefined;
    return owners.get(id) === principal?.id ? "A note." : deny();
  });
  return { server, owners };
}

const throwing = (error) => () => Promise.reject(error);
const DENIALS = {
  nothing: () => undefined,
  "an RpcError": throwing(new RpcError(-32602, "Not yours.")),
  "a ToolError": throwing(new ToolError("Not yours.")),
  "any exception": throwing(new Error("Not yours.")),
};

describe.each(ERAS)("under %s", (revision) => {
  async function following(server, principal, ...uris) {
    const wire = await wireAs(server, principal, revision);
    await wire.follow(...uris);
    return wire;
  }
  /** Announces a change, and gives what each wire then hears. */
  async function heardAfter(announce, ...wires) {
    announce();
    await settled();
    return wires.map(({ heard }) => heard.unread.splice(0));
  }

  test.each(Object.keys(DENIALS))(
    "a caller that gets %s for a resource hears nothing of it",
    async (how) => {
      const { server, owners } = notes(DENIALS[how], { onError() {} });
      const ann = await following(server, ANN, "note://1", "note://2");
      const bob = await following(server, BOB, "note://1", "note://2");
      expect(await heardAfter(() => server.resourceUpdated("note://1"), ann, bob)).toEqual([
        ["note://1"],
        [],
      ]);
      owners.set("2", "bob");
      expect(await heardAfter(() => server.resourceUpdated("note://2"), ann, bob)).toEqual([
        [],
        ["note://2"],
      ]);
    },
  );

  test("a deletion is heard once, by those who could read the resource", async () => {
    const { server, owners } = notes();
    const wires = [
      await following(server, ANN, "note://1"),
      await following(server, BOB, "note://1"),
    ];
    const update = () => server.resourceUpdated("note://1");
    owners.delete("1");
    expect(await heardAfter(update, ...wires)).toEqual([["note://1"], []]);
    expect(await heardAfter(update, ...wires)).toEqual([[], []]);
  });

  test.each([
    ["is removed", ({ entry }) => entry.remove()],
    [
      "throws the stateless era's error",
      (state) => (state.error = new RpcError(-32602, "No.", { uri: "r://" })),
    ],
    ["throws the handshake era's error", (state) => (state.error = new RpcError(-32002, "No."))],
  ])("a resource that %s has gone", async (_, end) => {
    const [outer, server] = [newServer(), newServer()];
    outer.mount(server);
    const state = {
      entry: server.resource("r://", {}, () =>
        state.error ? Promise.reject(state.error) : "Text.",
      ),
    };
    const wires = [await following(server, ANN, "r://"), await following(outer, ANN, "r://")];
    await heardAfter(() => end(state), ...wires);
    expect(await heardAfter(() => server.resourceUpdated("r://"), ...wires)).toEqual([
      ["r://"],
      ["r://"],
    ]);
  });

  test("a resource that has become hidden is heard of no more", async () => {
    const [outer, server] = [newServer(), newServer()];
    outer.mount(server);
    let isSeen = true;
    server.resource("r://", { visible: () => isSeen }, () => "Text.");
    const wires = [await following(server, ANN, "r://"), await following(outer, ANN, "r://")];
    isSeen = false;
    expect(await heardAfter(() => server.resourceUpdated("r://"), ...wires)).toEqual([[], []]);
  });

  test.each(["nothing", "a ToolError"])(
    "a change is heard after its commit, if the read gave %s until then",
    async (how) => {
      const { server, owners } = notes(DENIALS[how]);
      owners.set("2", "nobody yet");
      const ann = await following(server, ANN, "note://2");
      expect(await heardAfter(() => server.resourceUpdated("note://2"), ann)).toEqual([[]]);
      owners.set("2", "ann");
      expect(await ann.heard.next()).toBe("note://2");
    },
  );

  test.runIf(revision !== STATELESS)(
    "the first check does not wait for a lock that subscribing holds",
    async () => {
      const { server } = notes();
      const events = [];
      server.use(({ method, context }, next) => {
        events.push(method);
        context.defer(() => events.push("released"));
        return next();
      });
      await following(server, ANN, "note://1");
      expect(events.slice(-4)).toEqual([
        "resources/subscribe",
        "released",
        "resources/read",
        "released",
      ]);
    },
  );

  test("a caller that is refused since it subscribed hears no more", async () => {
    const { server, owners } = notes(DENIALS["an RpcError"]);
    const ann = await following(server, ANN, "note://1");
    owners.set("1", "bob");
    expect(await heardAfter(() => server.resourceUpdated("note://1"), ann)).toEqual([[]]);
  });

  test("middleware decides too, with the subscriber's headers", async () => {
    const server = newServer();
    server.resource("plan://acme", {}, () => "The plan.");
    server.use(({ method, context }, next) => {
      if (method !== "resources/read" || context.headers.get("x-tenant") === "acme") return next();
      throw new RpcError(-32000, "Not yours.");
    });
    const wires = [];
    for (const tenant of ["acme", "other"]) {
      wires.push(await wireAs(server, undefined, revision, { "x-tenant": tenant }));
      await wires.at(-1).follow("plan://acme");
    }
    expect(await heardAfter(() => server.resourceUpdated("plan://acme"), ...wires)).toEqual([
      ["plan://acme"],
      [],
    ]);
  });

  test("a change can be addressed, and must still be readable", async () => {
    const { server } = notes();
    server.resource("me://", {}, (_, { principal }) => principal.id);
    const wires = [
      await following(server, ANN, "me://"),
      await following(server, BOB, "me://", "note://1"),
    ];
    const after = (announce) => heardAfter(announce, ...wires);
    expect(await after(() => server.resourceUpdated("me://", { principal: "bob" }))).toEqual([
      [],
      ["me://"],
    ]);
    expect(await after(() => server.resourceUpdated("note://1", { principal: "bob" }))).toEqual([
      [],
      [],
    ]);
    expect(await after(() => server.listChanged("resources", { principal: ["ann"] }))).toEqual([
      ["resources"],
      [],
    ]);
    expect(await after(() => server.listChanged("resources", { principal: [] }))).toEqual([[], []]);
    expect(() => server.resourceUpdated("me://", { principal: undefined })).toThrow(
      "a principal's id",
    );
  });

  test("a resource that asks before it decides is heard of only when addressed", async () => {
    const server = newServer();
    server.resource("vault://", {}, (_, { elicit }) => elicit("pin", form("PIN?")));
    const ann = await following(server, ANN, "vault://");
    expect(await heardAfter(() => server.resourceUpdated("vault://"), ann)).toEqual([[]]);
    expect(
      await heardAfter(() => server.resourceUpdated("vault://", { principal: "ann" }), ann),
    ).toEqual([["vault://"]]);
  });

  test("checks are marked, release what they hold, and count against no rate limit", async () => {
    const { server } = notes();
    const events = [];
    server.use(rateLimit({ limit: 1, windowMs: 60_000, methods: ["resources/read"] }));
    server.use(({ isAccessCheck, context }, next) => {
      if (isAccessCheck) context.defer(() => events.push("released"));
      return next();
    });
    const ann = await following(server, ANN, "note://1");
    for (let round = 0; round < 2; round++)
      expect(await heardAfter(() => server.resourceUpdated("note://1"), ann)).toEqual([
        ["note://1"],
      ]);
    expect((await ann.ask("resources/read", { uri: "note://1" })).error).toBeUndefined();
    expect(events).toHaveLength(3);
  });

  test("a change to a list does not overtake an update", async () => {
    const server = newServer();
    server.resource("r://", {}, () => settled().then(() => "Text."));
    const { heard } = await following(server, ANN, "r://");
    server.resourceUpdated("r://");
    server.listChanged("resources");
    expect([await heard.next(), await heard.next()]).toEqual(["r://", "resources"]);
  });

  test("a burst of updates costs one read, and none is lost", async () => {
    const server = newServer();
    let reads = 0;
    server.resource("r://", {}, () => `Read ${++reads}.`);
    const ann = await following(server, ANN, "r://");
    const [heard] = await heardAfter(
      () => [1, 2, 3].forEach(() => server.resourceUpdated("r://")),
      ann,
    );
    expect([heard.length, reads]).toEqual([3, 2]);
  });

  /** A subscriber to two resources, of which the first has begun to hang. Both have changed. */
  async function hanging(options) {
    const server = newServer(options);
    let hangs = false;
    server.resource("r://{id}", {}, ({ id }) =>
      hangs && id === "slow" ? new Promise(() => {}) : "Text.",
    );
    const { heard } = await following(server, ANN, "r://slow", "r://quick");
    hangs = true;
    for (const id of ["slow", "quick"]) server.resourceUpdated(`r://${id}`);
    return heard;
  }

  test("a read that hangs does not keep the next change back", async () => {
    expect(await (await hanging({ onError() {} })).next()).toBe("r://quick");
  });

  test("a read that hangs is given up", async () => {
    const error = deferred();
    const heard = await hanging({ limits: { requestMs: 30 }, onError: error.resolve });
    await heard.next((uri) => uri === "r://slow");
    expect((await error.promise).message).toContain("limits.requestMs");
  });

  test("a check that fails is reported", async () => {
    const errors = [];
    const onError = ({ message }, { during }) => errors.push(`${during}: ${message}`);
    await following(notes(DENIALS["any exception"], { onError }).server, BOB, "note://1");
    expect(errors).toEqual(["an access check: Not yours."]);
  });

  test("many checks leave the process free for other work", async () => {
    const server = newServer();
    const uris = Array.from({ length: 100 }, (_, at) => `r://${at}`);
    let reads = 0;
    server.resource("r://{id}", {}, () => `Read ${++reads}.`);
    const ann = await following(server, ANN, ...uris);
    reads = 0;
    for (const uri of uris) server.resourceUpdated(uri);
    await new Promise((resolve) => queueMicrotask(() => setTimeout(resolve)));
    expect(reads).toBeLessThan(uris.length);
    for (const uri of uris) expect(await ann.heard.next()).toBe(uri);
  });

  test("the one client of stdio hears without a read", async () => {
    const server = newServer();
    let reads = 0;
    server.resource("r://", {}, () => `Read ${++reads}.`);
    const local = await following(server, undefined, "r://");
    expect(await heardAfter(() => server.resourceUpdated("r://"), local)).toEqual([["r://"]]);
    expect(reads).toBe(0);
  });

  describe("a key that has changed since its stream opened", () => {
    async function subscribed() {
      const key = { principal: { ...ANN, claims: { tenant: "a" }, expiresAt: null } };
      const server = newServer();
      server.resource("open://", {}, () => "Open.");
      server.resource("scoped://", { scopes: ["write"] }, () => "Scoped.");
      server.resource(
        "tenant://a",
        { visible: ({ principal }) => principal.claims.tenant === "a" },
        () => "A.",
      );
      const { url, close } = await serveHttp(server, { port: 0, auth: () => key.principal });
      onTestFinished(close);
      const [heard, statuses] = [mailbox(), mailbox()];
      const watched = async (...request) => {
        const response = await fetch(...request);
        statuses.put(response.status);
        return response;
      };
      const client = await connect(
        { url, fetch: watched },
        { revisions: [revision], onWarning() {} },
      );
      onTestFinished(() => client.close());
      const uris = ["scoped://", "tenant://a", "open://"];
      await Promise.all(uris.map((uri) => client.subscribe(uri, heard.put)));
      const update = () => uris.forEach((uri) => server.resourceUpdated(uri));
      update();
      for (const uri of uris) await heard.next((one) => one === uri);
      return { key, heard, statuses, update };
    }

    test("hears only of what it may read now", async () => {
      const { key, heard, update } = await subscribed();
      key.principal = { id: "ann", scopes: [], claims: { tenant: "b" } };
      update();
      expect(await heard.next()).toBe("open://");
    });

    test("has its stream ended if it was revoked", async () => {
      const { key, heard, statuses, update } = await subscribed();
      key.principal = undefined;
      update();
      await statuses.next((status) => status === 401);
      expect(heard.unread).toEqual([]);
    });
  });

  test("a check runs in the subscriber's async context, and not in the announcer's", async () => {
    const tenant = new AsyncLocalStorage();
    const server = newServer();
    server.resource("plan://{owner}", {}, ({ owner }) =>
      owner === tenant.getStore() ? "Plan." : undefined,
    );
    server.tool("touch", {}, () => server.resourceUpdated(`plan://${tenant.getStore()}`));
    const handler = nodeHandler(server);
    onTestFinished(handler.close);
    const url = await listening((request, response) =>
      tenant.run(request.headers["x-tenant"], handler, request, response),
    );
    const join = async (name) => {
      const client = await connect(
        { url, headers: { "x-tenant": name } },
        { revisions: [revision] },
      );
      onTestFinished(() => client.close());
      const heard = mailbox();
      for (const owner of ["a", "b"]) await client.subscribe(`plan://${owner}`, heard.put);
      return { client, heard };
    };
    const [a, b] = [await join("a"), await join("b")];
    await a.client.callTool("touch");
    expect(await a.heard.next()).toBe("plan://a");
    await b.client.callTool("touch");
    expect(await b.heard.next()).toBe("plan://b");
  });
});

test("a change that is being checked when its stream is replaced goes out on the new one", async () => {
  const server = newServer();
  const reads = mailbox();
  let isHeld = false;
  server.resource("r://", {}, () => (isHeld ? new Promise(() => reads.put("held")) : "Text."));
  const { url, close } = await serveHttp(server, { port: 0 });
  onTestFinished(close);
  const session = await openSession(url);
  await session.get();
  await session.post(rpc(1, "resources/subscribe", { uri: "r://" }));
  isHeld = true;
  server.resourceUpdated("r://");
  await reads.next();
  isHeld = false;
  expect((await (await session.get()).message()).params).toEqual({ uri: "r://" });
});
