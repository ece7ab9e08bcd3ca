import assert from "node:assert";
import { readFileSync } from "node:fs";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { RpcError } from "mcp-tenon";
import { decode } from "mcp-tenon/jsonrpc";
import {
  clientOf,
  deferred,
  ERAS,
  form,
  mailbox,
  newServer,
  statelessMeta,
  textOf,
} from "./support.js";

const accept = () => ({ action: "accept", content: { value: "yes" } });

test.each(ERAS)(
  "under %s, a call reaches its handler by the tour in the docs",
  async (revision) => {
    const { stackTraceLimit } = Error;
    Error.stackTraceLimit = 50;
    onTestFinished(() => void (Error.stackTraceLimit = stackTraceLimit));
    const server = newServer();
    server.tool("trace", {}, () => new Error().stack);
    const stack = textOf(await (await clientOf(server, revision)).callTool("trace"));
    const frames = [...stack.matchAll(/at (?:\w+\.)?(\w+) \(.*\/src\/session\/server\/(.*\.ts)/g)];
    const page = readFileSync("docs/architecture.md", "utf8");
    const tour = [...page.matchAll(/^\| \d +\| `(\w+)` +\| `(.*?)`/gm)];
    const steps = (matches) => matches.map(([, name, file]) => `${file} ${name}`);
    expect(tour).toHaveLength(8);
    expect(steps(frames).reverse()).toEqual(steps(tour));
  },
);

describe.each(ERAS)(
  "under %s, each run of a handler gets the arguments as they came",
  (revision) => {
    const changeAndAsk = async (args, { elicit }) => {
      args.list.push("again");
      await elicit("go", form("Go?"));
      return args;
    };

    test.each([{}, { task: true }])("whatever an earlier run did to them (%j)", async (options) => {
      const server = newServer();
      server.tool("change", options, changeAndAsk);
      const client = await clientOf(server, revision, { elicit: accept });
      const args = JSON.parse('{ "list": [], "__proto__": { "deep": [1] } }');
      expect(textOf(await client.callTool("change", args))).toBe(
        '{"list":["again"],"__proto__":{"deep":[1]}}',
      );
    });

    class Order {
      list = [];
    }
    test.each([
      ["an instance of a class", () => new Order()],
      ["an object without a prototype", () => Object.assign(Object.create(null), { list: [] })],
    ])("even if middleware has made them %s", async (_, make) => {
      const server = newServer();
      server.tool("change", {}, changeAndAsk);
      server.use(({ method, params }, next) => {
        if (method === "tools/call") params.arguments = make();
        return next();
      });
      const client = await clientOf(server, revision, { elicit: accept });
      expect(textOf(await client.callTool("change"))).toBe('{"list":["again"]}');
    });

    test("with what middleware changed before next, and not after", async () => {
      const server = newServer();
      server.tool("change", { task: true }, changeAndAsk);
      server.use(({ params }, next) => {
        params.arguments?.list.push("before");
        const result = next();
        params.arguments?.list.push("after");
        return result;
      });
      const client = await clientOf(server, revision, { elicit: accept });
      const { content } = await client.callTool("change", { list: [] });
      expect(JSON.parse(content[0].text)).toEqual({ list: ["before", "again"] });
    });
  },
);

describe.each(ERAS)("under %s, a custom method's result", (revision) => {
  const resultOf = async (value) => {
    const server = newServer({ onError() {} });
    server.method("app/value", () => value);
    return (await clientOf(server, revision)).request("app/value");
  };

  test("is what its toJSON gives", async () => {
    class Money {
      #cents = 150;
      toJSON() {
        return { cents: this.#cents };
      }
    }
    expect(await resultOf(new Money())).toMatchObject({ cents: 150 });
  });

  test("is refused if JSON would lose it", async () => {
    await expect(resultOf(new Map([["a", 1]]))).rejects.toThrow("The value is an instance of Map");
    await expect(resultOf(new Date())).rejects.toThrow("one that JSON writes as an object");
    await expect(resultOf({ stock: new Set() })).rejects.toThrow('"stock" is an instance of Set');
  });
});

describe("a transport of the user's own", () => {
  function post(binding, name, source) {
    const answered = deferred();
    const params = { name, _meta: statelessMeta() };
    const message = decode(JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params }));
    const reply = { send: () => false, end: (text) => answered.resolve(JSON.parse(text)) };
    binding.serve(message, { reply, caller: "anonymous", ...source });
    return answered.promise;
  }

  test("says who calls, and the caller's scopes apply", async () => {
    const server = newServer();
    server.tool("who", { scopes: ["read"] }, (_, { principal }) => principal.id);
    const binding = server.bind();
    const { result } = await post(binding, "who", { caller: { id: "ann", scopes: ["read"] } });
    expect(textOf(result)).toBe("ann");
    expect((await post(binding, "who")).error.data).toEqual({ requiredScopes: ["read"] });
    await binding.close();
  });

  test("learns a tool's header parameters without a registry", async () => {
    const server = newServer();
    const region = { type: "string", "x-mcp-header": "Region" };
    server.tool("find", { inputSchema: { type: "object", properties: { region } } }, () => "");
    const seen = [];
    await post(server.bind(), "find", { validate: (request) => seen.push(request) });
    expect(seen).toMatchObject([
      {
        subjectField: "name",
        headerParameters: [{ header: "Mcp-Param-Region", path: ["region"] }],
      },
    ]);
  });
});

describe("a binding", () => {
  const reply = { send: () => false, end() {} };
  const ping = decode('{"jsonrpc":"2.0","id":1,"method":"ping"}');
  const bob = { id: "bob", scopes: [] };

  test("never takes a missing caller for a trusted one", () => {
    const server = newServer();
    const binding = server.bind();
    for (const options of [undefined, {}, { caller: undefined }, { caller: "bob" }]) {
      expect(() => binding.accept(reply, options)).toThrow("accept needs { caller }");
      expect(() => binding.serve(ping, { reply, ...options })).toThrow("serve needs { caller }");
    }
    expect(() => binding.accept(reply, { principal: bob })).toThrow('no option "principal"');
    expect(() => server.accept(reply, { caller: bob })).toThrow("belongs in server.bind().accept");
  });

  test("says what is wrong with a message, and serves nothing once it is closed", async () => {
    const binding = newServer().bind();
    const errors = [];
    const source = {
      reply: { ...reply, end: (_, error) => errors.push(error.message) },
      caller: bob,
    };
    expect(() => binding.serve('{"method":"ping"}', source)).toThrow("takes what decode gives");
    const params = { protocolVersion: ERAS[0], capabilities: {}, clientInfo: {} };
    binding.serve({ kind: "request", id: 1, method: "initialize", params }, source);
    await binding.close();
    binding.serve(ping, source);
    expect(errors).toEqual([
      "Invalid request: initialize needs a transport that has sessions.",
      "The server has closed.",
    ]);
    expect(() => binding.accept(reply, { caller: bob })).toThrow("closed");
  });
});

function connectionTo(server) {
  const answers = mailbox();
  const end = (text) => text && answers.put(JSON.parse(text));
  const connection = server.accept({ send: () => true, end });
  onTestFinished(() => connection.close());
  const _meta = statelessMeta();
  const send = (id, method, params) =>
    connection.receive(
      JSON.stringify({ jsonrpc: "2.0", id, method, params: { ...params, _meta } }),
    );
  return { send, answers };
}

test("a request's id counts towards the memory that it holds", async () => {
  const server = newServer({ limits: { runningBytes: 2 ** 20 } });
  let running = 0;
  server.tool("wait", {}, () => new Promise(() => running++));
  const { send, answers } = connectionTo(server);
  for (const mark of "abcd") send(mark.repeat(300_000), "tools/call", { name: "wait" });
  expect([running, answers.unread.map(({ error }) => error.code)]).toEqual([3, [-31429]]);
});

describe.each([
  ["a result", () => "done"],
  ["an error", () => assert.fail(new RpcError(-1, "No."))],
])("a transport that throws when it is given %s", (_, answer) => {
  const broken = new Error("The socket is closed.");
  function callerOf(handler, onError) {
    const server = newServer({ limits: { inFlight: 1 }, onError });
    server.tool("work", {}, handler);
    const connection = server.accept({ send: () => true, end: () => assert.fail(broken) });
    const params = { name: "work", _meta: statelessMeta() };
    return (id) =>
      connection.receive(JSON.stringify({ jsonrpc: "2.0", id, method: "tools/call", params }));
  }

  test("at once gets its exception back", () => {
    expect(() => callerOf(answer)(1)).toThrow(broken);
  });

  test("later is reported, and the request gives up its place", async () => {
    const errors = mailbox();
    const handler = vi.fn(async () => answer());
    const call = callerOf(handler, (error) => errors.put(error));
    for (const id of [1, 2]) {
      call(id);
      expect(await errors.next()).toBe(broken);
    }
    expect(handler).toHaveBeenCalledTimes(2);
  });
});

test("a retry that is cancelled at once runs no handler", async () => {
  const server = newServer();
  const ran = [];
  server.prompt("note", { arguments: [{ name: "mark" }] }, ({ mark }) => String(ran.push(mark)));
  const { send, answers } = connectionTo(server);
  const retry = (id, mark) =>
    send(id, "prompts/get", { name: "note", arguments: { mark }, inputResponses: {} });
  retry(1, "cancelled");
  send(undefined, "notifications/cancelled", { requestId: 1 });
  retry(2, "wanted");
  await answers.next();
  expect(ran).toEqual(["wanted"]);
});

test("each pass of middleware through the pipeline has its own rounds", async () => {
  const server = newServer({ limits: { rounds: 1 } });
  server.tool("ask", {}, async (_, { elicit }) => (await elicit("go", form("Go?"))).action);
  server.use(({ method }, next) => (method === "tools/call" ? next().then(next) : next()));
  const client = await clientOf(server, ERAS[0], { elicit: accept });
  expect(textOf(await client.callTool("ask"))).toBe("accept");
});

test.each(ERAS)("under %s, a list is never given from before a change", async (revision) => {
  const server = newServer();
  const first = server.tool("first", {}, () => "");
  let count = 0;
  server.resource("n://{n}", { list: () => [{ uri: `n://${++count}`, name: "n" }] }, () => "");
  const client = await clientOf(server, revision);
  const names = async () => (await client.listTools()).map(({ name }) => name);
  expect([await names(), await names()]).toEqual([["first"], ["first"]]);
  first.remove();
  server.tool("second", {}, () => "");
  expect(await names()).toEqual(["second"]);
  await client.listResources();
  expect(await client.listResources()).toMatchObject([{ uri: "n://2" }]);
});
