// What a user or a peer gives arrives as it was given, or there is an error that names the field.
import fc from "fast-check";
import { audit, ToolError } from "mcp-tenon";
import { decode, encode } from "mcp-tenon/jsonrpc";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { listOf, stringOf, weighted } from "../../bench/fuzz/arbitraries.js";
import { text } from "../core/arbitraries.js";
import { clientOf, ERAS, form, newServer, STATELESS, textOf } from "../core/support.js";
import { callWithText, ID, objectOf, received, toolOf } from "./support.js";

async function seenBy(inputSchema, argumentsText) {
  let given;
  const server = newServer();
  server.tool("delete", { inputSchema }, (args) => void (given = args));
  const answer = await callWithText(server, "delete", argumentsText);
  return given ?? answer;
}

describe("an integer that a number cannot hold", () => {
  test.each([
    ["an integer", objectOf({ id: { type: "integer" } }), `{"id":${ID}}`, "id"],
    ["a number", objectOf({ id: { type: "number" } }), `{"id":-${ID}}`, "id"],
    ["an integer with a fraction", objectOf({ id: { type: "integer" } }), `{"id":${ID}.0}`, "id"],
    [
      "one past the last safe one",
      objectOf({ id: { type: "integer" } }),
      '{"id":9007199254740993}',
      "id",
    ],
    ["an item", objectOf({ ids: { items: { type: "integer" } } }), `{"ids":[1,${ID}]}`, "ids.1"],
    ["zod's coercion", z.object({ id: z.coerce.number() }), `{"id":${ID}}`, "id"],
    ["past every number", undefined, '{"id":1e400}', "params.arguments.id"],
  ])("is refused by name as %s", async (_, schema, text, field) => {
    expect(await seenBy(schema, text)).toContain(`\\"${field}\\" is`);
  });

  test.each([
    ["the format int64", objectOf({ id: { type: "integer", format: "int64" } })],
    ["no type", objectOf({ id: {} })],
    ["no schema", undefined],
  ])("arrives whole with %s", async (_, schema) => {
    expect(await seenBy(schema, `{"id":${ID}}`)).toEqual({ id: BigInt(ID) });
  });

  test("a large measurement stays a number", async () => {
    const text = '{"a":6.02214076e23,"b":100000000000000000000,"c":1234567890123456800}';
    const schema = { type: "object", additionalProperties: { type: "number" } };
    expect(await seenBy(schema, text)).toEqual(JSON.parse(text));
  });

  test("one that was rounded before it was sent is refused as an id, and stays a measurement", async () => {
    const schema = objectOf({ id: { type: "integer", format: "int64" }, size: { type: "number" } });
    expect(await received(schema, { id: 2 ** 60 })).toMatch(/"id" is too large/);
    const { call } = await toolOf({ inputSchema: schema }, (args) => args);
    expect((await call({ size: 2 ** 60 })).structuredContent).toEqual({ size: 2 ** 60 });
  });

  test("is compared digit for digit", async () => {
    const int64 = { type: "integer", format: "int64", maximum: 2n ** 63n - 1n };
    const schema = objectOf({
      ids: { items: int64, uniqueItems: true },
      is: { const: BigInt(ID) },
    });
    expect((await seenBy(schema, `{"ids":[${ID},${BigInt(ID) + 1n}]}`)).ids).toHaveLength(2);
    expect(await seenBy(schema, `{"ids":[${2n ** 63n}]}`)).toContain("<= 9223372036854775807");
    expect(await seenBy(schema, `{"is":${BigInt(ID) + 1n}}`)).toContain(`must be ${ID}`);
  });

  test.each([false, true])("survives questions, steps and a task (%s)", async (task) => {
    const id = { type: "integer", format: "int64" };
    const options = {
      task,
      inputSchema: objectOf({ id }),
      outputSchema: objectOf({ ids: { items: id } }),
    };
    const handler = async (args, { once, elicit }) => {
      const kept = await once("keep", () => args.id);
      const answer = await elicit("again", form("Again?", { id }));
      return { ids: [args.id, kept, answer.content.id] };
    };
    for (const revision of ERAS) {
      const elicit = () => ({ action: "accept", content: { id: BigInt(ID) } });
      const { call } = await toolOf(options, handler, revision, { elicit });
      const result = await call({ id: BigInt(ID) });
      expect(result.structuredContent).toEqual({ ids: Array(3).fill(BigInt(ID)) });
      expect(textOf(result)).toBe(`{"ids":[${ID},${ID},${ID}]}`);
    }
  });

  test("is audited with every digit", async () => {
    const lines = [];
    const server = newServer();
    server.use(audit({ write: (record) => lines.push(JSON.stringify(record)) }));
    server.tool("delete", {}, () => "Done.");
    await callWithText(server, "delete", `{"id":${ID}}`);
    expect(lines).toEqual([expect.stringContaining(ID)]);
  });

  test("the codec gives back the text of any integer, wherever it stands", () => {
    const integer = fc
      .tuple(
        fc.constantFrom("", "-"),
        fc.integer({ min: 1, max: 9 }),
        stringOf([..."0123456789"], 0, 40),
      )
      .map((parts) => parts.join(""));
    const digitsInString = fc.tuple(text(), integer).map((parts) => JSON.stringify(parts.join("")));
    const key = text().map((name) => JSON.stringify(`k${name}`));
    function jsonText(depth) {
      const member = depth > 0 ? jsonText(depth - 1) : integer;
      return weighted(
        [1, integer],
        [1, digitsInString],
        [1, listOf(member, 0, 3).map((items) => `[${items}]`)],
        [1, fc.tuple(key, member).map((pair) => `{${pair.join(":")}}`)],
      );
    }
    const property = fc.property(jsonText(4), (result) => {
      const message = `{"jsonrpc":"2.0","id":1,"result":${result}}`;
      expect(encode(decode(message))).toBe(message);
    });
    fc.assert(property, { seed: 12, numRuns: 2000 });
  });
});

describe("a handler's value", () => {
  const content = [{ type: "text", text: "Declined." }];

  test.each([
    { content, isError: true, code: "declined" },
    { content, isError: 1 },
    { content: "Declined.", isError: true },
    { isError: true, message: "Declined." },
    new ToolError("Declined."),
  ])("that tells of a failure is an error (%#)", async (value) => {
    for (const options of [{}, { outputSchema: { type: "object" } }]) {
      const result = await (await toolOf(options, () => value)).call();
      expect([result.isError, textOf(result)]).toEqual([
        true,
        expect.stringContaining("Declined."),
      ]);
    }
  });

  test.each([{ content: [] }, { content }, { isError: true }])(
    "%j is data where the schema says so",
    async (value) => {
      const outputSchema = objectOf({ content: { type: "array" }, isError: { type: "boolean" } });
      const result = await (await toolOf({ outputSchema }, () => value)).call();
      expect([result.isError, result.structuredContent]).toEqual([undefined, value]);
    },
  );

  const hidden = { type: "text", text: "Secret.", annotations: { audience: ["user"] } };

  test.each([[hidden], [[hidden]], [{ content: [hidden], total: 1 }]])(
    "keeps its audience (%#)",
    async (value) => {
      const result = await (await toolOf({}, () => value)).call();
      expect([result.content, result.structuredContent]).toEqual([[hidden], undefined]);
    },
  );

  test("keeps its restrictions under an old revision", async () => {
    const _meta = { ui: { visibility: ["app"] } };
    const value = { content: [hidden], structuredContent: { a: 1 } };
    const { call, client } = await toolOf({ _meta }, () => value, "2024-11-05");
    expect((await call()).content).toEqual([hidden, { ...hidden, text: '{"a":1}' }]);
    expect(await client.listTools()).toMatchObject([{ _meta }]);
  });

  test("with an empty list called contents is a resource's data", async () => {
    const server = newServer();
    server.resource("box://1", {}, () => ({ owner: "Ann", contents: [] }));
    const { contents } = await (await clientOf(server)).readResource("box://1");
    expect(contents[0].text).toBe('{"owner":"Ann","contents":[]}');
  });

  class Account {
    #balance = 5;
    get balance() {
      return this.#balance;
    }
  }
  const LOST = [new Map([["a", 1]]), new Set([1]), new Error("x"), NaN, Infinity, /a/, () => 1];
  LOST.push(Promise.resolve(1), new Uint8Array(2), new Date(NaN), new Account(), Symbol());

  test.each(LOST.map((value) => [value]))("that JSON would empty is named (%#)", async (stock) => {
    const { server, client, call, errors } = await toolOf({}, () => ({ shelf: [{ stock }] }));
    const named = expect.stringContaining('"shelf.0.stock" is');
    expect([(await call()).isError, errors[0].message]).toEqual([true, named]);
    server.resource("shop://stock", {}, () => ({ shelf: [{ stock }] }));
    const other = await clientOf(server);
    await expect(other.readResource("shop://stock")).rejects.toThrow(/"shelf.0.stock" is/);
    await expect(client.callTool("subject", { stock })).rejects.toThrow(/"arguments.stock" is/);
    expect(() => server.tool("other", { _meta: { stock } }, () => "")).toThrow(/"_meta.stock" is/);
  });

  test("that is an Error is a failure, whose message stays on the server", async () => {
    const { call, errors } = await toolOf({}, () => new Error("hunter2"));
    const result = await call();
    expect([result.isError, errors[0].message]).toEqual([true, "hunter2"]);
    expect(textOf(result)).not.toContain("hunter2");
  });
});

test("nothing that is logged harms the call", async () => {
  const circle = {};
  circle.self = circle;
  const logged = [];
  const handler = (_, { log }) => {
    for (const data of [{ id: 1n }, new Error("Late."), new Map([["a", NaN]]), circle])
      log("info", data);
    return "Done.";
  };
  const { call } = await toolOf({}, handler, STATELESS, { onLog: ({ data }) => logged.push(data) });
  expect(textOf(await call())).toBe("Done.");
  expect(logged).toEqual([
    { id: 1 },
    { name: "Error", message: "Late." },
    [["a", "NaN"]],
    expect.stringContaining("could not be sent"),
  ]);
});
