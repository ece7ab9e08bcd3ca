import { readFileSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { decode } from "mcp-tenon/jsonrpc";
import { clientOf, deferred, ERAS, form, newServer, statelessMeta, textOf } from "./support.js";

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
