// This file is only compiled, by server-types.slow.test.ts.
import { Server, ToolError } from "mcp-tenon";
import type { CallToolResult, ContentBlock, JsonObject, JsonSchema } from "mcp-tenon";
import type { Schema, StandardSchema, ToolHandler, ToolOptions } from "mcp-tenon";
import { z } from "zod";

const server = new Server({ name: "types", version: "1.0.0" });
declare const flag: boolean;
declare const text: string;
declare const vague: unknown;
declare const ready: CallToolResult;
declare const blocks: ContentBlock[];
declare const row: JsonObject;
declare const opaque: object;
declare const maybe: number | undefined;
interface Measure {
  readonly m: number;
  unit: string;
}
declare const measure: Measure;
declare const measures: readonly Measure[];

const M = { type: "object", properties: { m: { type: "number" } }, required: ["m"] } as const;
const json = { outputSchema: M };
const zod = { outputSchema: z.object({ m: z.number() }) };

// Data must fit the schema.
server.tool("t", json, () => ({ m: 1 }));
server.tool("t", zod, async () => ({ m: 1, more: true }));
server.tool("t", json, () => measure);
server.tool("t", json, () => Promise.resolve({ m: 1n }));
server.tool("t", json, (_, { once }) => once("step", () => ({ m: 1 })));
server.tool("t", json, () => new Promise((resolve) => resolve({ m: 1 })));
server.tool("t", json, () => (flag ? { m: 1 } : Promise.resolve({ m: 2 })));
// @ts-expect-error The field is a number.
server.tool("t", json, () => ({ m: "wrong" }));
// @ts-expect-error The field is a number.
server.tool("t", json, async () => ({ m: "wrong" }));
// @ts-expect-error The field is a number.
server.tool("t", zod, () => ({ m: "wrong" }));
// @ts-expect-error The field is a number.
server.tool("t", zod, async (_, { revision }) => ({ m: revision }));
// @ts-expect-error The field is a number.
server.tool("t", json, (_, { once }) => once("step", () => ({ m: text })));
// @ts-expect-error The field is required.
server.tool("t", json, () => ({}));
// @ts-expect-error The field is required.
server.tool("t", zod, async () => ({ n: 1 }));
// @ts-expect-error The field may be missing.
server.tool("t", json, () => ({ m: maybe }));
// @ts-expect-error Nothing is returned.
server.tool("t", json, () => {});
// @ts-expect-error Nothing is returned.
server.tool("t", zod, async () => {});
// @ts-expect-error Nothing is returned on one path.
server.tool("t", json, () => (flag ? { m: 1 } : undefined));
// @ts-expect-error One path is wrong.
server.tool("t", json, async () => (flag ? { m: 1 } : { m: "wrong" }));
// @ts-expect-error One path is wrong.
server.tool("t", json, () => (flag ? { m: 1 } : { m: "wrong" }));
// @ts-expect-error One path is wrong.
server.tool("t", zod, () => (flag ? { isError: true } : Promise.resolve({ m: "wrong" })));
// @ts-expect-error Text is not an object.
server.tool("t", json, () => "text");
// @ts-expect-error Null is not an object.
server.tool("t", json, () => null);
// @ts-expect-error A list is not an object.
server.tool("t", { outputSchema: { type: "object" } }, () => [1]);
// @ts-expect-error Text is not an object.
server.tool("t", { outputSchema: { type: "object" } }, () => "text");
// @ts-expect-error Having a name and a message does not make an error.
server.tool("t", json, () => ({ name: "a", message: "b" }));
server.tool(
  "t",
  {
    inputSchema: { type: "object", properties: { s: { type: "string" } }, required: ["s"] },
    outputSchema: { type: "object", properties: { m: { type: "number" } } },
  },
  // @ts-expect-error The argument is a string, and the field is a number.
  ({ s }) => ({ m: s }),
);

// Ready results must have whole blocks, and structured content that fits.
server.tool("t", {}, () => ({ content: [{ type: "text", text }] }));
server.tool("t", {}, async () => ({
  content: [
    { type: "text", text, annotations: { audience: ["user"], lastModified: new Date() } },
    { type: "image", data: text, mimeType: "image/png", _meta: measure },
    { type: "audio", data: text, mimeType: "audio/wav" },
    { type: "resource_link", uri: "a://b", name: "b" },
    { type: "resource", resource: { uri: "a://b", blob: text } },
    ...blocks,
  ],
}));
server.tool("t", {}, () => ({
  content: measures.map(({ unit }) => ({ type: "text", text: unit })),
}));
server.tool("t", json, () => ({ content: blocks, structuredContent: measure }));
server.tool("t", zod, async () => ({ content: [], structuredContent: { m: 1 } }));
server.tool("t", json, () => (flag ? { m: 1 } : { content: [], structuredContent: { m: 1 } }));
server.tool("t", json, () => ready);
declare const outcome: { content: ContentBlock[]; structuredContent?: Measure; isError?: boolean };
server.tool("t", json, () => outcome);
server.tool("t", json, () => ({ content: JSON.parse(text), structuredContent: measure }));
server.tool("t", json, () => ({ content: [row], structuredContent: vague }));
// @ts-expect-error The field is a number.
server.tool("t", json, () => ({ content: blocks, structuredContent: { m: "wrong" } }));
// @ts-expect-error The field is a number.
server.tool("t", zod, async () => ({ content: [], structuredContent: { m: "wrong" } }));
// @ts-expect-error The call may succeed, and then the field is a number.
server.tool("t", json, () => ({ content: [], structuredContent: { m: "x" }, isError: flag }));
// @ts-expect-error The structured content is missing.
server.tool("t", json, () => ({ content: [{ type: "text", text }] }));
// @ts-expect-error The text is missing.
server.tool("t", {}, () => ({ content: [{ type: "text" }] }));
// @ts-expect-error The text is missing.
server.tool("t", {}, async () => ({ content: [{ type: "text" }] }));
// @ts-expect-error The type is misspelled.
server.tool("t", {}, () => ({ content: [{ type: "txt", text: "x" }] }));
// @ts-expect-error The type is misspelled.
server.tool("t", {}, async (_, { revision }) => ({ content: [{ type: "txt", text: revision }] }));
// @ts-expect-error An image has a mimeType.
server.tool("t", {}, () => ({ content: [...blocks, { type: "image", data: text }] }));
// @ts-expect-error Text is a string.
server.tool("t", {}, () => ({ content: [{ type: "text", text: 1 }] }));
// @ts-expect-error Text is a string before it is converted.
server.tool("t", {}, () => ({ content: [{ type: "text", text: new Date() }] }));
// @ts-expect-error A resource has text or a blob.
server.tool("t", {}, () => ({ content: [{ type: "resource", resource: { uri: text } }] }));
// @ts-expect-error One path is wrong.
server.tool("t", {}, () => (flag ? { other: 1 } : { content: [{ type: "text" }] }));
// @ts-expect-error One path is wrong.
server.tool("t", {}, async () => (flag ? {} : { content: [{ type: "text" }] }));
// @ts-expect-error The text is missing.
server.tool("t", json, () => ({ content: [{ type: "text" }], structuredContent: { m: 1 } }));
// @ts-expect-error The text is missing.
server.tool("t", zod, async () => ({ content: [{ type: "text" }], isError: true }));
// @ts-expect-error The text is missing.
server.tool("t", { outputSchema: { type: "object" } }, () => ({ content: [{ type: "text" }] }));

// Without a schema, any data will do.
server.tool("t", {}, () => "text");
server.tool("t", {}, () => {});
server.tool("t", {}, async () => (flag ? null : [1, 2]));
server.tool("t", {}, () => measures);
server.tool("t", {}, () => vague);
server.tool("t", {}, () => ({ content: "text" }));
server.tool("t", {}, () => ({ content: ["a", "b"] }));
server.tool("t", {}, () => ({ content: [{ type: "paragraph", children: [] }] }));
server.tool("t", {}, () => ({ title: "Page", content: [{ type: "heading", text }] }));

// Failures need no data.
server.tool("t", json, () => ({ isError: true, reason: "gone" }));
server.tool("t", zod, async () => (flag ? { m: 1 } : { isError: true, content: blocks }));
server.tool("t", json, () => (flag ? measure : new ToolError("No.")));
server.tool("t", json, () => {
  throw new Error("No.");
});
server.tool("t", zod, async () => {
  throw new Error("No.");
});
// @ts-expect-error This is no failure.
server.tool("t", json, () => ({ isError: false }));

// What a type does not tell is left to the check at run time.
server.tool("t", json, () => JSON.parse(text));
server.tool("t", json, async () => vague);
server.tool("t", json, () => row);
server.tool("t", json, () => opaque);
server.tool("t", zod, () => ({ m: row.m }));
server.tool("t", zod, () => ({ m: JSON.parse(text) }));
const loose: JsonSchema = M;
const widened = { type: "object", properties: { m: { type: "number" } }, required: ["m"] };
const half = { type: "object" as const, properties: { m: M, n: M }, required: ["m"] };
server.tool("t", { outputSchema: loose }, () => measure);
server.tool("t", { outputSchema: loose }, () => ({ content: [{ type: "line", text }] }));
server.tool("t", { outputSchema: widened }, async () => measure);
server.tool("t", { outputSchema: half }, () => ({ m: measure }));
server.tool("t", { outputSchema: JSON.parse(text) }, () => measure);
server.tool("t", { outputSchema: { $ref: "#/$defs/m", $defs: { m: M } } }, () => measure);
// @ts-expect-error Every schema needs a value.
server.tool("t", { outputSchema: loose }, () => {});

// A schema may name the fields of a result.
const page = z.object({ content: z.array(z.object({ type: z.string() })) });
const named = { type: "object", properties: { content: { type: "array" } } } as const;
const check = z.object({ isError: z.boolean(), line: z.number() });
server.tool("t", { outputSchema: page }, () => ({ content: [{ type: "text" }] }));
server.tool("t", { outputSchema: named }, () => ({ content: [{ type: "txt", text }] }));
server.tool("t", { outputSchema: check }, () => ({ isError: true, line: 1 }));
// @ts-expect-error Here isError is data, and the line is missing.
server.tool("t", { outputSchema: check }, () => ({ isError: true }));

// The value is judged as the JSON that it becomes.
const order = {
  outputSchema: {
    type: "object",
    properties: {
      status: { enum: ["open", "done"] },
      paid: { const: true },
      at: { type: "string" },
      count: { type: "integer", default: 1 },
      note: { type: ["string", "null"] },
      owner: { type: "string", nullable: true },
      lines: { type: "array", items: M },
      pair: { type: "array", prefixItems: [{ type: "string" }], items: { type: "number" } },
      extra: { type: "object" },
    },
    required: ["status"],
  },
} as const;
server.tool("t", order, async () => ({ status: "open", at: new Date(), lines: measures }));
server.tool("t", order, () => ({ status: "done", note: null, owner: null, count: maybe }));
server.tool("t", order, () => ({ status: "done", pair: ["a", 1], extra: measure }));
server.tool("t", json, () => ({ toJSON: () => measure }));
server.tool("t", { outputSchema: { type: "string" } }, () => text);
server.tool("t", { outputSchema: { type: "array", items: M } }, () => measures);
// @ts-expect-error This is not one of the choices.
server.tool("t", order, async () => ({ status: "lost" }));
// @ts-expect-error The constant is true.
server.tool("t", order, () => ({ status: "open", paid: false }));
// @ts-expect-error A date becomes a string.
server.tool("t", json, () => ({ m: new Date() }));
// @ts-expect-error An item is wrong.
server.tool("t", order, () => ({ status: "open", lines: [{ m: 1 }, { m: "wrong" }] }));

// A library's schema is given its input, or the output of a codec.
const rich = {
  outputSchema: z.object({
    count: z.number().default(1),
    size: z.string().transform(Number).pipe(z.number()).optional(),
    on: z.stringbool().optional(),
    at: z.iso.datetime().optional(),
    byName: z.record(z.string(), z.number()).optional(),
    open: z.looseObject({ m: z.number() }).optional(),
    empty: z.object({}).optional(),
  }),
};
interface Scores {
  ann: number;
}
declare const scores: Scores;
server.tool("t", rich, () => ({}));
server.tool("t", rich, () => ({ size: "3", on: "yes", at: new Date() }));
server.tool("t", rich, () => ({ count: 1, on: true }));
server.tool("t", rich, () => ({ byName: scores, open: measure, empty: measure }));
// @ts-expect-error Neither side is a number.
server.tool("t", rich, () => ({ on: 1 }));
// @ts-expect-error The values are numbers.
server.tool("t", rich, () => ({ byName: measure }));
// @ts-expect-error The field is required.
server.tool("t", rich, () => ({ open: scores }));
const shape = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("circle"), radius: z.number() }),
  z.object({ kind: z.literal("square"), side: z.number() }),
]);
server.tool("t", { outputSchema: shape }, async () => ({ kind: "square", side: 1 }));
// @ts-expect-error A circle has a radius.
server.tool("t", { outputSchema: shape }, async () => ({ kind: "circle", side: 1 }));
const tree = z.object({
  at: z.string(),
  get children() {
    return z.array(tree);
  },
});
interface Tree<At> {
  at: At;
  children: readonly Tree<At>[];
}
declare const dated: Tree<Date>;
declare const numbered: Tree<number>;
server.tool("t", { outputSchema: tree }, () => dated);
// @ts-expect-error The field is a string.
server.tool("t", { outputSchema: tree }, () => numbered);
server.tool("t", { outputSchema: z.object({ any: z.json() }) }, () => ({ any: dated }));
declare const handmade: StandardSchema<{ m: number }>;
server.tool("t", { outputSchema: handmade }, () => measure);
// @ts-expect-error The field is a number.
server.tool("t", { outputSchema: handmade }, () => ({ m: text }));

// In a handler that is declared apart, literals have widened.
const mixed = async () => ({
  content: [
    { type: "text", text, annotations: { audience: ["user"] } },
    { type: "image", data: text, mimeType: "image/png" },
  ],
});
const failing = () => (flag ? { m: 1 } : { isError: true, content: [{ type: "text", text }] });
const opened = () => ({ status: "open", paid: true });
const wrong = () => ({ m: "wrong" });
const untyped = () => ({ content: [{ type: "image", data: text }] });
server.tool("t", {}, mixed);
server.tool("t", json, failing);
server.tool("t", order, opened);
// @ts-expect-error The field is a number.
server.tool("t", json, wrong);
// @ts-expect-error No block has only data.
server.tool("t", {}, untyped);

// Types may be written out.
const options: ToolOptions<typeof M> = { inputSchema: M, outputSchema: M };
const plain: ToolHandler<typeof M> = ({ m }) => m.toFixed();
const typed: ToolHandler<typeof M, object, typeof M> = async ({ m }) => ({ m });
server.tool("t", options, ({ m }) => ({ m }));
server.tool("t", { inputSchema: M, outputSchema: M }, plain);
server.tool("t", { inputSchema: M, outputSchema: M }, typed);
server.tool<typeof M>("t", { inputSchema: M, outputSchema: M }, ({ m }) => ({ m }));
// @ts-expect-error The field is a number.
server.tool<JsonSchema, typeof M>("t", json, () => ({ m: "wrong" }));
// @ts-expect-error The field is a number.
export const mistyped: ToolHandler<JsonSchema, object, typeof M> = () => ({ m: "wrong" });

// A generic helper compiles, although nothing can be checked inside it.
export function addGeneric<Row, Output extends z.ZodType, Given extends Schema>(
  rows: Row[],
  schemas: { output: Output; row: z.ZodType<Row>; given: Given },
  load: () => Promise<z.infer<Output>>,
  handler: ToolHandler<Given, object, Given>,
): void {
  server.tool("t", {}, () => rows[0]);
  server.tool("t", {}, async () => ({ rows }));
  server.tool("t", {}, () => ({ content: rows }));
  server.tool("t", { outputSchema: schemas.output }, load);
  server.tool("t", { outputSchema: schemas.output }, () => measure);
  server.tool("t", { outputSchema: schemas.row }, async () => rows[0]!);
  server.tool("t", { inputSchema: schemas.given, outputSchema: schemas.given }, handler);
}
