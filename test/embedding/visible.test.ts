import { RpcError } from "mcp-tenon";
import { serveHttp } from "mcp-tenon/node";
import { describe, expect, onTestFinished, test } from "vitest";
import { ERAS, newServer, STATELESS, statelessMeta } from "../core/support.js";
import { ANN, BOB, clientAs, namesOf, onlyAnn, settled, wireAs } from "./support.js";

const REGION = {
  type: "object",
  properties: { region: { type: "string", "x-mcp-header": "Region" } },
};

function addOpen(server, name = "open") {
  server.tool(`${name}1`, {}, () => "Open.");
  server.prompt(`${name}1`, { arguments: [{ name: "a" }], complete: { a: ["x"] } }, () => "Open.");
  server.resource(`${name}://one`, {}, () => "Open.");
}

function addSecrets(server, visible) {
  const guarded = { visible, scopes: ["write"] };
  const list = () => [{ uri: "secret://files/1", name: "first" }];
  const prompt = { ...guarded, arguments: [{ name: "a", required: true }], complete: { a: ["x"] } };
  return [
    server.tool(
      "secret",
      { ...guarded, inputSchema: REGION, task: { required: true } },
      () => "Secret.",
    ),
    server.prompt("secret", prompt, () => "Secret."),
    server.resource("secret://plan", guarded, () => "Secret."),
    server.resource(
      "secret://files/{a}",
      { ...guarded, list, complete: { a: ["x"] } },
      () => "Secret.",
    ),
  ];
}

/** Each of these makes a server, and gives it with the one that the secrets go on. */
const PLACES = {
  "on the server itself": (outer) => outer,
  "behind a prefix": (outer, inner) => (outer.mount(inner, { prefix: "in" }), inner),
  "on a server without a prefix": (outer, inner) => (outer.mount(inner), inner),
  "on a server whose middleware turns the caller away"(outer, inner) {
    inner.use(({ context }, next) => {
      if (!onlyAnn(context)) throw new RpcError(-32000, "Not for you.");
      return next();
    });
    inner.tool("other", { visible: () => false }, () => "");
    inner.prompt("other", { visible: () => false }, () => "");
    inner.resource("other://", { visible: () => false }, () => "");
    outer.mount(inner);
    return inner;
  },
};

const GUARDS = {
  "at once": onlyAnn,
  later: async (context) => (await settled(), onlyAnn(context)),
  "by throwing": (context) => onlyAnn(context) || context.principal.claims.isAdmin,
};

function build(place, visible) {
  const outer = newServer({ pageSize: 1, onError() {} });
  const inner = newServer({ name: "inner" });
  addOpen(outer);
  const holder = PLACES[place](outer, inner);
  const secrets = visible ? addSecrets(holder, visible) : [];
  addOpen(holder, "free");
  return { outer, holder, secrets };
}

/** Asks for all that could show a secret, and gives every answer. */
async function pry({ ask, follow }) {
  const answers = [];
  for (const list of ["tools", "prompts", "resources", "resources/templates"]) {
    let cursor;
    do {
      answers.push(await ask(`${list}/list`, { cursor }));
      cursor = answers.at(-1).result.nextCursor;
    } while (cursor);
  }
  const argument = { name: "a", value: "" };
  for (const name of ["secret", "secrets", "in__secret", "in__secrets", "in_secret"]) {
    answers.push(await ask("tools/call", { name, arguments: { region: 7 } }));
    answers.push(await ask("prompts/get", { name }));
    answers.push(await ask("completion/complete", { ref: { type: "ref/prompt", name }, argument }));
  }
  const uris = ["secret://plan", "secret://files/1", "secret://files/{a}", "secret://files/{b}"];
  for (const uri of uris) {
    answers.push(await ask("resources/read", { uri }));
    answers.push(
      await ask("completion/complete", { ref: { type: "ref/resource", uri }, argument }),
    );
  }
  return [...answers, ...(await follow(...uris))];
}

describe.each(ERAS)("under %s", (revision) => {
  describe.each(Object.keys(PLACES))("what is hidden %s", (place) => {
    test.each(Object.keys(GUARDS))("%s is exactly like what does not exist", async (guard) => {
      const [hiding, lacking] = [build(place, GUARDS[guard]), build(place)];
      const hidden = await pry(await wireAs(hiding.outer, BOB, revision));
      expect(hidden).toEqual(await pry(await wireAs(lacking.outer, BOB, revision)));
      const seen = await pry(await wireAs(hiding.outer, ANN, revision));
      expect(JSON.stringify(seen)).toMatch(/Did you mean \\"(in__)?secret\\"/);
      expect(JSON.stringify(seen)).toContain("Secret.");
    });

    test("comes, changes and goes unheard", async () => {
      const { outer, holder } = build(place);
      holder.use(({ context }, next) => ((context.locals.isAnn = onlyAnn(context)), next()));
      const [ann, bob] = [await wireAs(outer, ANN, revision), await wireAs(outer, BOB, revision)];
      for (const wire of [ann, bob]) await wire.follow("secret://plan");
      const secrets = addSecrets(holder, ({ locals }) => locals.isAnn);
      await settled();
      holder.resourceUpdated("secret://plan");
      await settled();
      for (const secret of secrets) secret.remove();
      await settled();
      const lists = ["tools", "prompts", "resources"];
      expect(ann.heard.unread.sort()).toEqual([...lists, ...lists, "secret://plan"].sort());
      expect(bob.heard.unread).toEqual([]);
    });
  });

  test("a hidden resource gives way to a template that matches", async () => {
    const server = newServer();
    server.resource("doc://plan", { visible: onlyAnn }, () => "The plan.");
    server.resource("doc://{name}", {}, ({ name }) => `A page on ${name}.`);
    const { contents } = await (await clientAs(server, BOB, revision)).readResource("doc://plan");
    expect(contents[0].text).toBe("A page on plan.");
  });

  test("a name that middleware leaves out of the list is not suggested", async () => {
    const server = newServer();
    server.tool("purge", {}, () => "");
    server.use(async ({ method, context }, next) =>
      method === "tools/list" && !onlyAnn(context) ? { tools: [] } : next(),
    );
    const typo = async (who) =>
      (await (await wireAs(server, who, revision)).ask("tools/call", { name: "purgee" })).error
        .message;
    expect(await typo(ANN)).toBe('Unknown tool "purgee". Did you mean "purge"?');
    expect(await typo(BOB)).toBe('Unknown tool "purgee".');
  });

  test("a suggestion does not wait for a lock that its own request holds", async () => {
    const server = newServer();
    server.tool("purge", {}, () => "");
    let lock = Promise.resolve();
    server.use(async ({ context }, next) => {
      const before = lock;
      lock = new Promise((unlock) => context.defer(unlock));
      await before;
      return next();
    });
    const { error } = await (
      await wireAs(server, ANN, revision)
    ).ask("tools/call", { name: "purgee" });
    expect(error.message).toContain('Did you mean "purge"?');
  });
});

test("a list with hidden entries is private, and is not kept for the next caller", async () => {
  const server = newServer({ cache: { ttlMs: 1000, cacheScope: "public" } });
  addOpen(server);
  const ann = await clientAs(server, ANN, STATELESS);
  expect((await ann.request("tools/list")).cacheScope).toBe("public");
  addSecrets(server, onlyAnn);
  expect(namesOf(await ann.listTools({ fresh: true }))).toEqual(["open1", "secret"]);
  const anyone = await clientAs(server, undefined, STATELESS);
  expect(await anyone.request("tools/list")).toMatchObject({
    tools: [{ name: "open1" }],
    cacheScope: "private",
  });
});

test("a failure of visible reaches the operator", async () => {
  const errors = [];
  const server = newServer({ onError: (error, { during }) => errors.push(`${during}: ${error}`) });
  server.tool("t", { visible: () => Promise.reject("No database.") }, () => "");
  expect(await (await clientAs(server, ANN, STATELESS)).listTools()).toEqual([]);
  expect(errors).toEqual(['the option "visible": No database.']);
});

test.each(Object.keys(PLACES))(
  "a missing header does not show a tool that is hidden %s",
  async (place) => {
    async function call({ outer }, id) {
      const auth = () => ({ id, scopes: ["write"] });
      const listening = await serveHttp(outer, { port: 0, auth });
      onTestFinished(() => listening.close());
      const name = place === "behind a prefix" ? "in__secret" : "secret";
      const params = { name, arguments: { region: "eu" }, _meta: statelessMeta() };
      const response = await fetch(listening.url, {
        method: "POST",
        headers: {
          "content-type": "application/json",
          "mcp-protocol-version": STATELESS,
          "mcp-method": "tools/call",
          "mcp-name": name,
        },
        body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params }),
      });
      return { status: response.status, ...(await response.json()) };
    }
    expect(await call(build(place, onlyAnn), "bob")).toEqual(await call(build(place), "bob"));
    expect(await call(build(place, onlyAnn), "ann")).toMatchObject({
      status: 400,
      error: { code: -32020 },
    });
  },
);

test("visible must be a function", () => {
  expect(() => newServer().tool("t", { visible: false }, () => "")).toThrow(
    "visible must be a function",
  );
});
