import type { JsonSchema } from "../protocol/types.js";
import { isObject } from "../util/json/values.js";
import { quote } from "../util/text.js";

/** The keywords whose value is an object of schemas. */
export const SCHEMA_MAP_KEYWORDS = new Set(
  "properties patternProperties $defs definitions dependentSchemas dependencies".split(" "),
);
/** The keywords whose value is a schema or a list of schemas. */
export const SCHEMA_KEYWORDS = new Set(
  (
    "items prefixItems additionalItems unevaluatedItems contains additionalProperties " +
    "unevaluatedProperties propertyNames allOf anyOf oneOf not if then else contentSchema"
  ).split(" "),
);

/** Returns the direct subschemas of a schema. */
export function subschemasOf(schema: JsonSchema): JsonSchema[] {
  let found: unknown[] = [];
  for (const keyword in schema) {
    const value = schema[keyword];
    if (SCHEMA_KEYWORDS.has(keyword)) found = found.concat(value);
    else if (SCHEMA_MAP_KEYWORDS.has(keyword) && isObject(value))
      found = found.concat(Object.values(value));
  }
  return found.filter(isObject);
}

/**
 * Visits a schema and all of its subschemas. `path` holds the property names that lead to a
 * subschema. It is undefined if the way there passes through any keyword but `properties`.
 */
export function visitSchemas(
  schema: JsonSchema,
  visit: (schema: JsonSchema, path: readonly string[] | undefined) => void,
): void {
  const enter = (node: unknown, path?: readonly string[]): void => {
    if (!isObject(node)) return;
    visit(node, path);
    for (const keyword in node) {
      const value = node[keyword];
      if (SCHEMA_MAP_KEYWORDS.has(keyword) && isObject(value)) {
        for (const name in value) {
          enter(value[name], path && keyword === "properties" ? [...path, name] : undefined);
        }
      } else if (SCHEMA_KEYWORDS.has(keyword)) {
        for (const member of [value].flat()) enter(member);
      }
    }
  };
  enter(schema, []);
}

/** An argument that HTTP requests repeat in a header. */
export interface HeaderParameter {
  header: string;
  path: readonly string[];
}

const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const HEADER_TYPES: unknown[] = ["string", "integer", "boolean"];

/**
 * Lists the arguments that a tool's schema marks with `x-mcp-header`. It throws for an invalid use.
 * Spec: https://modelcontextprotocol.io/specification/2026-07-28/server/tools#x-mcp-header
 */
export function headerParametersOf(inputSchema: JsonSchema): HeaderParameter[] {
  const found = new Map<string, HeaderParameter>();
  visitSchemas(inputSchema, ({ "x-mcp-header": name, type }, path) => {
    if (name === undefined) return;
    const refuse = (reason: string): Error => new Error(`x-mcp-header ${quote(name)} ${reason}`);
    if (typeof name !== "string" || !HEADER_NAME.test(name))
      throw refuse("is not a valid header name");
    if (!path?.length) throw refuse('must be on a property reached through "properties" alone');
    const types = [type].flat().filter((one) => one !== "null");
    if (types.length === 0 || !types.every((one) => HEADER_TYPES.includes(one))) {
      throw refuse("must be on a string, integer or boolean");
    }
    if (found.has(name.toLowerCase())) throw refuse("is used twice");
    found.set(name.toLowerCase(), { header: `Mcp-Param-${name}`, path });
  });
  return [...found.values()];
}
