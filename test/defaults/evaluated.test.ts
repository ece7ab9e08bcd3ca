// ajv records which properties and items a schema has evaluated. A branch that is not taken must
// leave that record usable, in the library and in the checker.
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { peerSchema } from "../../src/conformance/json-schema.js";
import { resolveLimits } from "../../src/protocol/limits.js";
import { SchemaCompiler } from "../../src/schema/compiler.js";

const compiler = new SchemaCompiler(resolveLimits());
const library = async (schema, value) =>
  (await compiler.parser(schema, "output").parse(value)).problem === undefined;
/** Gives nothing if the checker could not judge the value. */
function checker(schema, value) {
  const errors = peerSchema(schema, "2026-07-28").findErrors(value);
  return errors && errors.length === 0;
}

const hasB = { properties: { b: { type: "string" } }, required: ["b"] };
const patternProperties = { "^a": { type: "number" } };
const BRANCHES = Object.entries({
  anyOf: { anyOf: [hasB, {}] },
  oneOf: { oneOf: [hasB, { not: { required: ["b"] } }] },
  if: { if: { required: ["b"] }, then: hasB },
  else: { if: { not: { required: ["b"] } }, then: {}, else: hasB },
  allOf: { allOf: [{ anyOf: [hasB, {}] }] },
  dependentSchemas: { allOf: [{ dependentSchemas: { b: hasB } }] },
  $ref: { $ref: "#/$defs/union" },
});
const $defs = { union: { anyOf: [hasB, {}] }, c: { properties: { c: {} } } };

describe.each(Object.entries({ library, checker }))("the %s", (_, fits) => {
  test.each(BRANCHES)("judges a pattern beside %s", async (_, branches) => {
    for (const more of [{}, { unevaluatedProperties: false }]) {
      const schema = { ...branches, patternProperties, ...more, $defs };
      expect(await fits(schema, { a: 1 })).toBe(true);
      expect(await fits(schema, { a: 1, b: "x" })).toBe(true);
      expect(await fits(schema, { a: "x" })).toBe(false);
      expect(await fits(schema, { a: 1, constructor: 1 })).toBe(!("unevaluatedProperties" in more));
    }
  });

  test("keeps what was evaluated before a branch that is not taken", async () => {
    const schema = { $ref: "#/$defs/c", anyOf: [hasB, {}], unevaluatedProperties: false, $defs };
    expect(await fits(schema, { c: 1 })).toBe(true);
  });

  test("counts what a condition has evaluated only if it passes", async () => {
    const schema = { if: hasB, then: { required: ["b"] }, unevaluatedProperties: false };
    expect(await fits(schema, { b: "x" })).toBe(true);
    expect(await fits(schema, { b: 1 })).toBe(false);
  });

  test("does not count for one item what was evaluated in the one before", async () => {
    const schema = { items: { anyOf: [hasB, {}], unevaluatedProperties: false } };
    expect(await fits(schema, [{ b: "x" }, {}])).toBe(true);
    expect(await fits(schema, [{ b: "x" }, { b: 1 }])).toBe(false);
  });
});

test("items that only a failed branch describes are unevaluated", async () => {
  const anyOf = [{ prefixItems: [{ const: 1 }] }, {}];
  expect(await library({ anyOf, unevaluatedItems: false }, [1])).toBe(true);
  expect(await library({ anyOf, unevaluatedItems: false }, [2])).toBe(false);
  const all = { anyOf, allOf: [{ items: { type: "number" } }], unevaluatedItems: false };
  expect(await library(all, [1, 2, 3])).toBe(true);
});

test("the library and the checker agree on any mix of branches and patterns", async () => {
  const { schema } = fc.letrec((tie) => {
    const inner = tie("schema");
    const list = fc.array(inner, { minLength: 1, maxLength: 2 });
    const parts = fc.oneof(
      fc.record({ anyOf: list }),
      fc.record({ oneOf: list }),
      fc.record({ allOf: list }),
      fc.record({ dependentSchemas: fc.record({ b: inner }) }),
      fc.record({ if: fc.constant({ required: ["c"] }), then: inner, else: inner }),
      fc.constantFrom({ patternProperties }, { unevaluatedProperties: false }, { type: "string" }),
    );
    const leaf = fc.constantFrom({}, hasB, { patternProperties }, { $ref: "#/$defs/union" });
    const merged = fc.array(parts, { maxLength: 3 }).map((all) => Object.assign({}, ...all));
    return { schema: fc.oneof({ maxDepth: 3 }, leaf, { arbitrary: merged, weight: 4 }) };
  });
  const member = fc.constantFrom(1, "x");
  const value = fc.record({ a: member, b: member, c: member }, { requiredKeys: [] });
  const property = fc.asyncProperty(schema, fc.array(value), async (made, values) => {
    const whole = JSON.parse(JSON.stringify({ ...made, patternProperties, $defs }));
    for (const one of values) expect(checker(whole, one)).toBe(await library(whole, one));
  });
  await fc.assert(property, { seed: 14, numRuns: 150 });
});
