// The mistakes in a JSON Schema that can be found without loading a validator.
import { isObject } from "../jsonrpc/json.js";
import type { JsonSchema } from "../protocol/model.js";
import { visitSchemas } from "../protocol/subschemas.js";
import { quote, suggest, textOf } from "../protocol/text.js";

const TYPES: unknown[] = ["object", "array", "string", "number", "integer", "boolean", "null"];
const LISTS = new Set(["required", "enum", "allOf", "anyOf", "oneOf"]);
const NUMBERS = new Set([
  "minimum",
  "maximum",
  "exclusiveMinimum",
  "exclusiveMaximum",
  "minLength",
  "maxLength",
  "minItems",
  "maxItems",
]);

/** The dialect that a schema declares. Throws if it is one that we cannot validate. */
export function dialectOf({ $schema }: JsonSchema): "2020-12" | "draft-07" {
  if ($schema === undefined) return "2020-12";
  const name = /^https?:\/\/json-schema\.org\/(?:draft\/)?([\w-]+)\/schema#?$/.exec(
    textOf($schema),
  )?.[1];
  if (name === "2020-12" || name === "draft-07") return name;
  throw new Error(`the dialect ${quote($schema)} is not supported; use 2020-12 or draft-07`);
}

/** A schema's pattern. Many in use have escapes such as `\_` that Unicode mode refuses. */
export function patternOf(source: string): RegExp {
  try {
    return new RegExp(source, "u");
  } catch {
    return new RegExp(source);
  }
}

function pointsSomewhere(root: unknown, reference: string): boolean {
  let node = root;
  for (const escaped of decodeURIComponent(reference).split("/").slice(1)) {
    const step = escaped.replaceAll("~1", "/").replaceAll("~0", "~");
    if (typeof node !== "object" || node === null || !Object.hasOwn(node, step)) return false;
    node = Reflect.get(node, step);
  }
  return true;
}

function vetKeywords(schema: JsonSchema): void {
  const { type, pattern, properties } = schema;
  // With `$async` ajv returns a promise, which would make any value look valid.
  if (schema.$async !== undefined) throw new Error("$async is not allowed");
  for (const name of Array.isArray(type) ? type : [type ?? "object"]) {
    if (!TYPES.includes(name))
      throw new Error(`${quote(name)} is not a type.${suggest(name, TYPES)}`);
  }
  for (const keyword in schema) {
    if (LISTS.has(keyword) && !Array.isArray(schema[keyword] ?? []))
      throw new Error(`"${keyword}" must be an array`);
    if (NUMBERS.has(keyword) && !Number.isFinite(schema[keyword] ?? 0))
      throw new Error(`"${keyword}" must be a number`);
  }
  if (typeof pattern === "string") patternOf(pattern);
  if (properties === undefined) return;
  if (!isObject(properties)) throw new Error('"properties" must be an object');
  for (const name in properties) {
    const property = properties[name];
    if (typeof property !== "boolean" && (!isObject(property) || "~standard" in property)) {
      throw new Error(`the property ${quote(name)} must be described by a JSON Schema`);
    }
  }
}

/** Throws if a schema cannot be validated against. */
export function vetSchema(root: JsonSchema): void {
  const dialect = dialectOf(root);
  const references: string[] = [];
  let hasIds = false;
  visitSchemas(root, (schema) => {
    vetKeywords(schema);
    if (dialect === "2020-12" && Array.isArray(schema.items))
      throw new Error('"items" is a list; in 2020-12 that is "prefixItems", or declare draft-07');
    if (typeof schema.$ref === "string") references.push(schema.$ref);
    hasIds ||= schema.$id !== undefined;
  });
  // An `$id` changes what references mean; the validator sorts those out, and never fetches either.
  if (hasIds) return;
  for (const reference of references) {
    if (!reference.startsWith("#")) {
      throw new Error(`$ref ${quote(reference)} points outside the schema, and is never fetched`);
    }
    if (!pointsSomewhere(root, reference))
      throw new Error(`$ref ${quote(reference)} points at nothing`);
  }
}
