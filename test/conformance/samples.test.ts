import { describe, expect, test } from "vitest";
import { sampleOf, invalidSamples } from "../../src/conformance/probe-client/samples.js";
import { peerSchema } from "../../src/conformance/json-schema.js";
import { mutants } from "./mutate.js";

const schema = {
  type: "object",
  properties: {
    from: { type: "string" },
    to: { type: "string" },
    count: { type: "number", exclusiveMaximum: 10, multipleOf: 2 },
    tags: { type: "array", items: { type: "string" }, maxItems: 2, uniqueItems: true },
    who: { $ref: "#/$defs/person" },
  },
  required: ["from", "to"],
  $defs: {
    person: { type: "object", properties: { age: { type: "integer" } }, required: ["age"] },
  },
};

function errorsIn(args) {
  const errors = peerSchema(schema, "2026-07-28").findErrors(JSON.parse(JSON.stringify(args)));
  return errors.map(
    ({ keyword, instancePath, params }) => `${keyword} ${params.missingProperty ?? instancePath}`,
  );
}

test("invalid samples break each demand of each property, optional ones included", () => {
  expect(invalidSamples(schema, sampleOf(schema, false)).flatMap(errorsIn)).toEqual(
    expect.arrayContaining([
      ...["required from", "required to", "required age"],
      ...["type /from", "type /to", "type /tags/0", "type /who/age"],
      ...["exclusiveMaximum /count", "multipleOf /count", "maxItems /tags", "uniqueItems /tags"],
    ]),
  );
});

test("a wide schema gets few invalid samples, and its last property's keyword among them", () => {
  const wide = Array.from({ length: 29 }, (_, index) => [
    `p${index}`,
    { type: "string", maxLength: 9 },
  ]);
  const properties = { ...Object.fromEntries(wide), last: { type: "number", minimum: 5 } };
  const samples = invalidSamples({ type: "object", properties }, {});
  expect(samples).toHaveLength(30);
  expect(samples).toContainEqual({ last: 4 });
});

describe("generated arguments", () => {
  const schema = {
    type: "object",
    $defs: { tag: { type: "string", minLength: 8, maxLength: 9 } },
    properties: {
      tag: { $ref: "#/$defs/tag" },
      size: { type: "integer", exclusiveMinimum: 10, multipleOf: 5 },
      share: { type: "number", exclusiveMinimum: 0, exclusiveMaximum: 1 },
      order: { anyOf: [{ type: "null" }, { enum: ["up", "down"] }] },
      rows: { type: "array", minItems: 2, items: { type: "boolean" } },
      inner: { type: "object", properties: { on: { type: "boolean" } }, required: ["on"] },
    },
    required: ["tag", "inner"],
  };
  const { findErrors } = peerSchema(schema, "2026-07-28");

  test("fit the schema, and their invalid variants do not", () => {
    expect([false, true].flatMap((whole) => findErrors(sampleOf(schema, whole)))).toEqual([]);
    const invalid = invalidSamples(schema, sampleOf(schema, false));
    expect(invalid.length).toBeGreaterThan(8);
    expect(
      invalid.filter((args) => findErrors(JSON.parse(JSON.stringify(args))).length === 0),
    ).toEqual([]);
  });

  test("stay small for a schema that is endless, enormous or malformed", () => {
    const huge = { type: "array", minItems: 1e9, items: { $ref: "#/properties/a" } };
    const endless = {
      type: "object",
      properties: { a: huge, b: { $ref: "#" } },
      required: ["a", "b"],
    };
    for (const hostile of [endless, ...[...mutants(schema)].map(([mutant]) => mutant)]) {
      const valid = sampleOf(hostile, true);
      expect(JSON.stringify([valid, invalidSamples(hostile, valid)]).length).toBeLessThan(500_000);
    }
  });
});
