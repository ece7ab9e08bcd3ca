// Schemas and text that are hard on the converter, and a short way to run it.
import fc from "fast-check";
import { toolsModule } from "../../src/cli/typescript/tools-module.js";

export const DRAFT_7 = "http://json-schema.org/draft-07/schema#";

export const moduleOf = (tools, warnings: string[] = []) =>
  toolsModule(tools, "2026-07-28", (warning) => warnings.push(warning));

export const objectOf = (properties, more = {}) => ({
  type: "object",
  properties,
  required: Object.keys(properties),
  ...more,
});

export const hostileText = fc
  .array(
    fc.constantFrom(
      ...["*/", "*", "/", "/*", "//", '"', "'", "`", "${", "\\", "\n", "\r", "\u2028", "\u2029"],
      ...["\0", "\x1b[2J", "\x7f", "\x85", "\x9b", "\u202e", "\ud800", "😀", " ", "}", ";", "1"],
      ...["__proto__", "constructor", "class", "new", "Tools", "a", "@", "@internal"],
      ...["@ts-ignore", "@ts-expect-error", "@ts-nocheck", "@deprecated"],
    ),
    { maxLength: 4 },
  )
  .map((parts) => parts.join(""));

/** A schema of `length` definitions, each of which `link` makes from a reference to the next. */
export function chain(length: number, link) {
  const $defs = { [`d${length}`]: { type: "string" } };
  for (let at = 0; at < length; at++) $defs[`d${at}`] = link({ $ref: `#/$defs/d${at + 1}` }, at);
  return objectOf({ first: { $ref: "#/$defs/d0" } }, { $defs });
}

function nested(depth: number, wrap) {
  let schema = { type: "string" };
  for (let at = 0; at < depth; at++) schema = wrap(schema);
  return objectOf({ first: schema });
}

/** Each makes a schema of about this size, whose type is far larger if it is written out. */
export const LARGE_SCHEMAS = {
  "a chain of references": (size) => chain(size, (next) => ({ ...next, description: "Next." })),
  "a chain of objects": (size) => chain(size, (next) => objectOf({ left: next, right: next })),
  "a chain of unions": (size) =>
    chain(size, (next, at) => ({ anyOf: [next, next, { const: at }] })),
  "a chain of intersections": (size) => chain(size, (next) => ({ allOf: [next, next] })),
  "a product of unions": (size) => ({
    allOf: Array.from({ length: size }, (_, at) => ({
      anyOf: [objectOf({ [`a${at}`]: true }), objectOf({ [`b${at}`]: true })],
    })),
  }),
  "nested objects": (size) => nested(size / 5, (inner) => objectOf({ inner })),
  "nested maps": (size) =>
    nested(size / 5, (inner) => objectOf({ inner }, { additionalProperties: { type: "null" } })),
  "nested arrays": (size) => nested(size / 5, (items) => ({ type: "array", items })),
};
