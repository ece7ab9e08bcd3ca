// A schema that registers can be used, and a peer's schema never costs a result.
import fc from "fast-check";
import * as v from "valibot";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import * as mini from "zod/mini";
import { z as z3 } from "zod/v3";
import { listOf } from "../../bench/fuzz/arbitraries.js";
import { clientOfScript, newServer, textOf } from "../core/support.js";
import { objectOf, received, toolOf } from "./support.js";

const register = (inputSchema) => () => newServer().tool("t", { inputSchema }, () => "");
const SLOW = "^(\\w+\\s?)*$";
const SENTENCE = "A perfectly ordinary sentence which ends in a stop.";

test("every price in cents is a multiple of 0.01, and no half cent is", async () => {
  const schema = objectOf({ prices: { items: { multipleOf: 0.01 } } });
  const price = fc.nat(1e9).map((cents) => Number(`${cents}e-2`));
  const property = fc.asyncProperty(listOf(price, 1, 100), async (prices) => {
    expect(await received(schema, { prices })).toEqual({ prices });
  });
  await fc.assert(property, { seed: 3, numRuns: 30, examples: [[[19.99, 1.1 * 3]]] });
  expect(await received(schema, { prices: [19.995] })).toMatch(/multiple of 0.01/);
});

describe("defaults", () => {
  const $defs = {
    size: { type: "integer", default: 10 },
    page: objectOf({ size: { $ref: "#/$defs/size" } }),
    tree: objectOf({ child: { $ref: "#/$defs/tree", default: {} } }),
  };
  const page = { $ref: "#/$defs/page" };

  test.each([
    ["null for a string", { type: "string", default: null }, {}, {}],
    ["null where it fits", { type: ["string", "null"], default: null }, {}, { a: null }],
    ["behind a reference", { $ref: "#/$defs/size" }, {}, { a: 10 }],
    ["behind allOf", { allOf: [{ $ref: "#/$defs/size" }] }, {}, { a: 10 }],
    ["in a union's branch", { anyOf: [{ type: "null" }, page] }, { a: {} }, { a: { size: 10 } }],
    ["in items", { items: page }, { a: [{}, { size: 1 }] }, { a: [{ size: 10 }, { size: 1 }] }],
    ["inside a default", { ...page, default: {} }, {}, { a: { size: 10 } }],
    ["in a tree", { $ref: "#/$defs/tree" }, { a: {} }, { a: { child: {} } }],
  ])("%s", async (_, a, given, expected) => {
    expect(await received(objectOf({ a }, { $defs }), given)).toEqual(expected);
  });

  test("one that would break a rule is left out, and one stands in for a required field", async () => {
    const properties = { a: { default: 1 }, b: {}, c: { default: 3 } };
    const oneOf = [{ required: ["a"] }, { required: ["b"] }];
    expect(await received(objectOf(properties, { oneOf }), { b: 2 })).toEqual({ b: 2, c: 3 });
    expect(await received(objectOf(properties, { required: ["a"] }), {})).toEqual({ a: 1, c: 3 });
  });

  test("their memory is bounded", async () => {
    const schema = objectOf({ rows: { items: objectOf({ a: { default: "x".repeat(100_000) } }) } });
    expect(await received(schema, { rows: Array(1000).fill({}) })).toMatch(/more than 64 MiB/);
  });
});

test.each([
  [{ nullable: true, allOf: [{ type: "string" }] }, ["a", null], 1],
  [{ const: null, nullable: true }, [null], 1],
  [{ type: "string", enum: ["a"], nullable: true }, ["a", null], "b"],
  [{ id: "name", type: "string" }, ["a"], 1],
  [{ type: "string", format: 3, discriminator: {}, minLength: null }, ["a"], 1],
  [{ pattern: "^(?!\\.)[\\w.\\_]+$" }, ["a.b"], ".a"],
  [{ pattern: SLOW }, ["Two words"], SENTENCE],
])("%j can be used", async (a, valid, invalid) => {
  for (const value of valid)
    expect(await received(objectOf({ a }), { a: value })).toEqual({ a: value });
  expect(await received(objectOf({ a }), { a: invalid })).toMatch(/Invalid arguments.*"a"/);
});

test.each([
  [{ $id: "https://example.com/a", $ref: "b" }, /never fetched/],
  [{ $ref: "#/$defs/a", $defs: { a: { allOf: [{ $ref: "#" }] } } }, /circle/],
  [objectOf({ a: { multipleOf: 0 } }), /"multipleOf" must be/],
  [objectOf({ a: { not: "string" } }), /"not" must be/],
  [objectOf({}, { patternProperties: { "(": {} } }), /regular expression/],
  [objectOf({ a: { pattern: "\\Aa\\Z" } }), /regular expression/],
  [objectOf({ a: { anyOf: Array(3000).fill({}) } }), /more than 1500/],
  [z3.object({}), /zod 4\.2.*zodToJsonSchema/],
  [mini.object({}), /z\.toJSONSchema\(schema\)/],
  [v.object({}), /toStandardJsonSchema\(schema\)/],
  [{ a: z.string() }, /z\.object/],
])("what cannot be used is refused at registration, with the cause (%#)", (schema, cause) => {
  expect(register(schema)).toThrow(cause);
});

test("the longest lists that register can be used", async () => {
  const oneOf = Array.from({ length: 1500 }, (_, n) => ({ const: n }));
  expect(await received(objectOf({ a: { oneOf } }), { a: 7 })).toEqual({ a: 7 });
});

test.each([
  ["with a lookahead", objectOf({ a: { pattern: "^(?=A)(\\w+\\s?)*$" } })],
  ["of zod's", z.object({ a: z.string().regex(new RegExp(SLOW)) })],
  [
    "of zod's behind a pipe",
    z.object({
      a: z
        .string()
        .pipe(z.string().regex(new RegExp(SLOW)))
        .transform(String),
    }),
  ],
  ["of zod's with a flag", z.object({ a: z.string().regex(/^([A-Z]+\s?)*$/i) })],
])("a slow pattern %s is stopped", async (_, schema) => {
  expect(await received(schema, { a: SENTENCE.replace(".", " and goes on.") })).toMatch(
    /took more than/,
  );
  expect(await received(schema, { a: "Any words" })).toEqual({ a: "Any words" });
});

describe("a peer's output schema", () => {
  async function judged(outputSchema, structuredContent) {
    const { client, warnings } = await clientOfScript({
      "tools/list": () => ({ tools: [{ name: "t", inputSchema: objectOf({}), outputSchema }] }),
      "tools/call": () => ({ content: [], structuredContent }),
    });
    const result = await client.callTool("t").catch((error) => error);
    if (result.kind === "invalid") return "refused";
    expect(result.structuredContent).toEqual(structuredContent);
    return warnings.length > 0 ? "unjudged" : "passed";
  }
  const draft = (name) => `http://json-schema.org/${name}/schema#`;

  test.each([
    [{ pattern: "^(?P<y>\\d{4})$" }, "2026", "26"],
    [{ pattern: "(?i)^abc$" }, "ABC", "abd"],
    [{ pattern: "\\Aabc\\Z" }, "abc", "AabcZ"],
    [{ pattern: "^\\pL+$" }, "été", "pL1"],
    [{ pattern: "^[[:alpha:]]+$" }, "abc", "1"],
    [{ pattern: "^a{,2}$" }, "aa", "aaa"],
    [{ pattern: SLOW }, "Two words", SENTENCE],
    [{ minimum: 1, exclusiveMinimum: true }, 2, 1, draft("draft-04")],
    [{ exclusiveMinimum: 1 }, 2, 1, draft("draft-06")],
    [{ items: [{ type: "string" }] }, ["a"], [1], draft("draft/2019-09")],
  ])("%j is judged", async (a, valid, invalid, $schema) => {
    const schema = objectOf({ a }, { $schema });
    expect(await judged(schema, { a: valid })).toBe("passed");
    expect(await judged(schema, { a: invalid })).toBe("refused");
  });

  const doubling = Array.from({ length: 60 }, (_, n) => ({ $ref: `#/$defs/${n + 1}` }));
  test.each([
    { $schema: "https://example.com/dialect" },
    objectOf({ a: { type: "unknown" } }),
    objectOf({ a: { required: true } }),
    objectOf({ a: { pattern: "(?P<y>a)(?P=y)" } }),
    objectOf({ a: { pattern: "^(?=A)(\\w+\\s?)*$" } }),
    {
      $ref: "#/$defs/0",
      $defs: { ...doubling.map((ref) => ({ allOf: [ref, ref] })), 60: { minProperties: 1 } },
    },
  ])("that cannot be judged passes, with a warning (%#)", async (schema) => {
    expect(await judged(schema, { a: SENTENCE.replace(".", " and goes on.") })).toBe("unjudged");
  });
});

test("a peer's \\w may be meant for any letter", async () => {
  const outputSchema = objectOf({ name: { pattern: "^\\w+$" } });
  const { client, warnings } = await clientOfScript({
    "tools/list": () => ({ tools: [{ name: "t", inputSchema: objectOf({}), outputSchema }] }),
    "tools/call": () => ({ content: [], structuredContent: { name: "José" } }),
  });
  expect((await client.callTool("t")).structuredContent).toEqual({ name: "José" });
  expect(warnings).toEqual([expect.stringContaining("beyond ASCII")]);
});

describe("zod gives its own verdict", () => {
  test("on a pattern with a flag, and on its own patterns", async () => {
    const schema = z.object({
      code: z.string().regex(/^abc$/i),
      host: z.hostname(),
      wait: z.iso.duration(),
    });
    const value = { code: "ABC", host: "example.com", wait: "PT5M" };
    const { call } = await toolOf({ inputSchema: schema, outputSchema: schema }, (args) => args);
    expect((await call(value)).structuredContent).toEqual(value);
    expect(textOf(await call({ ...value, code: "abd" }))).toMatch(/"code"/);
  });

  test.each([true, "yes"])("on a codec's output, given as %j", async (on) => {
    const { call } = await toolOf({ outputSchema: z.object({ on: z.stringbool() }) }, () => ({
      on,
    }));
    expect((await call()).structuredContent).toEqual({ on: true });
  });

  test("on which field is wrong", async () => {
    const schema = z.object({
      count: z.coerce.number(),
      name: z.string().refine((name) => name !== "root", "is taken"),
      size: z.enum(["small", "large"]).optional(),
    });
    const refusal = await received(schema, { count: "5", name: "root", size: "smal" });
    expect(refusal).toMatch(/"name": is taken.*"size".*mean "small"/);
    expect(refusal).not.toContain("count");
  });
});
