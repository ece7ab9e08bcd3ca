import fc from "fast-check";
import ts from "typescript";
import { expect, test } from "vitest";
import { DRAFT_7, hostileText, LARGE_SCHEMAS, moduleOf, objectOf } from "./schemas.js";

const [STRING, NUMBER] = [{ type: "string" }, { type: "number" }];
const flat = (text) => text.replace(/\s+/g, " ");

/** The type that a schema gets as the only argument of a tool. */
function typeOf(value, root = {}) {
  const text = flat(moduleOf([{ name: "t", inputSchema: objectOf({ value }, root) }]));
  return /arguments: \{ value: (.*); \}; structuredContent/.exec(text)![1];
}

test.each([
  [true, "unknown"],
  [false, "never"],
  [{ type: "integer" }, "number"],
  [{ type: "integer", format: "int64" }, "number | bigint"],
  [{ type: "integer", allOf: [{ format: "uint64" }] }, "number | bigint"],
  [{ type: "string", format: "int64" }, "string"],
  [{ type: ["null", "string"] }, "string | null"],
  [{ type: "string", nullable: true }, "string | null"],
  [{ enum: ["a"], nullable: true }, '"a" | null'],
  [{ type: "string", enum: ["a", 1, "a", "b"] }, '"a" | "b"'],
  [{ enum: [-1.5, 2n ** 64n, null] }, "-1.5 | 18446744073709551616n | null"],
  [{ const: { a: [1, {}] } }, "{ a: [1, { [key: string]: never }] }"],
  [{ type: "array" }, "unknown[]"],
  [{ type: "array", items: { anyOf: [STRING, NUMBER] } }, "(string | number)[]"],
  [
    { type: "array", prefixItems: [STRING, NUMBER], minItems: 1 },
    "[string, number?, ...unknown[]]",
  ],
  [{ type: "array", prefixItems: [STRING], items: false }, "[string?]"],
  [{ type: "array", prefixItems: [STRING], minItems: 1, maxItems: 1 }, "[string]"],
  [{ type: "array", items: [STRING], additionalItems: NUMBER }, "[string?, ...number[]]"],
  [{ type: "object" }, "ObjectLike"],
  [{ type: "object", additionalProperties: false }, "{ [key: string]: never; }"],
  [{ type: "object", additionalProperties: NUMBER }, "{ [key: string]: number; }"],
  [{ type: "object", properties: { a: STRING }, required: ["b"] }, "{ a?: string; b: unknown; }"],
  [objectOf({ a: STRING }, { additionalProperties: true }), "{ a: string; } & ObjectLike"],
  [
    objectOf({ a: STRING }, { additionalProperties: NUMBER }),
    "{ a: string; [key: string]: number | string; }",
  ],
  [
    { type: "object", patternProperties: { "^x": NUMBER }, additionalProperties: false },
    "{ [key: string]: number; }",
  ],
  [objectOf({ a: STRING }, { if: {}, then: { required: ["b"] } }), "{ a: string; } & ObjectLike"],
  [
    objectOf({ a: STRING }, { oneOf: [{ required: ["b"] }, { required: ["c"] }] }),
    "{ a: string; } & ({ b: unknown; } | { c: unknown; })",
  ],
  [{ required: ["a"] }, "{ a: unknown; } | unknown[] | string | number | boolean | null"],
  [{ allOf: [STRING, NUMBER] }, "never"],
  [{ not: STRING }, "unknown"],
  [{ $ref: "https://example.com/other.json" }, "unknown"],
  [{ $ref: "#/nowhere" }, "unknown"],
  [{ $ref: "#/properties/value" }, "unknown"],
  [{ type: "text", properties: 7, required: true, enum: "a", anyOf: {} }, "unknown"],
])("%o has the type %s", (schema, type) => {
  expect(typeOf(schema)).toBe(type);
});

test("a keyword counts only in a dialect that has it", () => {
  const list = { type: "array", prefixItems: [STRING], items: NUMBER };
  expect(typeOf(list, { $schema: DRAFT_7 })).toBe("number[]");
  expect(typeOf({ const: 1 }, { $schema: DRAFT_7.replace("07", "04") })).toBe("unknown");
});

test("the keywords beside a draft-07 reference type arguments, but not unchecked results", () => {
  const schema = objectOf(
    { value: { $ref: "#/definitions/text", enum: ["a"] } },
    { $schema: DRAFT_7, definitions: { text: STRING } },
  );
  expect(flat(moduleOf([{ name: "t", inputSchema: schema, outputSchema: schema }]))).toContain(
    'arguments: { value: "a"; }; structuredContent: { value: string; };',
  );
});

test("a definition is declared once, with its description and a name of its own", () => {
  const node = { $ref: "#/$defs/tree_node" };
  const tree = objectOf({ children: { type: "array", items: node } }, { description: "A node." });
  const inputSchema = objectOf({ a: node, b: node }, { $defs: { tree_node: tree } });
  const text = flat(moduleOf(["add-tree", "add_tree"].map((name) => ({ name, inputSchema }))));
  for (const name of ["AddTreeInputTreeNode", "AddTreeInputTreeNode_2"]) {
    expect(text).toContain(`{ a: ${name}; b: ${name}; }`);
    expect(text).toContain(`/** A node. */ export type ${name} = { children: ${name}[]; };`);
  }
});

test.each([
  ["a reference that leads outside", { $ref: "https://example.com/a.json" }, /never fetched/],
  ["a pattern that cannot be read", { type: "string", pattern: "(" }, /regular expression/],
])("results are not typed if %s keeps the client from checking them", (_, part, reason) => {
  const warnings = [];
  const outputSchema = objectOf({ part });
  const text = moduleOf([{ name: "t", inputSchema: {}, outputSchema }], warnings);
  expect(text).toContain("structuredContent: unknown;");
  expect(warnings).toEqual([expect.stringMatching(reason)]);
});

test("a tool whose schema cannot be read takes any object", () => {
  const warnings = [];
  const tools = [
    { name: "a", inputSchema: objectOf({ x: STRING }, { $schema: "urn:other" }) },
    { name: "b", inputSchema: null },
  ];
  expect(moduleOf(tools, warnings).match(/arguments: ObjectLike;/g)).toHaveLength(2);
  expect(warnings).toEqual([expect.stringMatching(/arguments of "a".*dialect/)]);
});

test("the order of the list does not matter, and of two tools with one name the last counts", () => {
  const [a, b] = ["a", "b"].map((name) => ({ name, inputSchema: objectOf({ [name]: STRING }) }));
  expect(moduleOf([b, { ...b, name: "a" }, a])).toBe(moduleOf([a, b]));
});

test("a peer's text stays text", () => {
  const property = fc.property(hostileText, hostileText, hostileText, (name, key, description) => {
    const $defs = { [key]: { description, const: description } };
    const $ref = `#/$defs/${key.replaceAll("/", "~1")}`;
    const inputSchema = objectOf({ [key]: { description, $ref } }, { $defs });
    const text = moduleOf([{ name, description, inputSchema }]);
    expect(text).not.toMatch(/[^\P{Cc}\n]|[\u2028\u2029\u202e]/u);

    const file = ts.createSourceFile("tools.ts", text, ts.ScriptTarget.Latest, true);
    expect([file.parseDiagnostics, file.commentDirectives ?? []]).toEqual([[], []]);
    const [, , tools, alias, ...others] = file.statements;
    const [tool] = tools.members;
    const [field] = tool.type.members[0].type.members;
    expect([tool.name.text, field.name.text, alias.type.literal.text]).toEqual([
      name,
      key,
      description,
    ]);
    expect([others.length, tools.members.length]).toEqual([0, 1]);
    for (const node of [tool, field, alias]) {
      expect(ts.getJSDocTags(node)).toHaveLength(0);
      expect(ts.isInternalDeclaration(node, file)).toBe(false);
    }
  });
  fc.assert(property, { seed: 14, numRuns: 1000 });
});

test.each(Object.entries(LARGE_SCHEMAS))("%s is printed in linear space", (_, make) => {
  const warnings = [];
  const [small, large] = [1000, 4000].map(
    (size) => moduleOf([{ name: "t", inputSchema: make(size) }], warnings).length,
  );
  expect(large).toBeLessThan(small * 4.5);
  expect(warnings).toEqual([]);
});
