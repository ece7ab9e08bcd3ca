// Rewrites an output schema so that every value which fitted it still fits once it is masked.
//
// First each subschema is loosened where masking could break one of its own keywords. But a looser
// subschema makes `oneOf`, `not`, `if` and `maxContains` around it stricter, so those are then
// rewritten wherever they lead to a subschema that masking affects.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/server/tools#output-schema
import { SchemaGraph } from "../schema/graph.js";
import { canonicalJson, copyJson, stringifyJson } from "../util/json/stringify.js";
import { isObject, type JsonObject } from "../util/json/values.js";
import { REDACTED } from "../util/secret-fields.js";
import type { FieldMatcher } from "./field-names.js";
import { maskJsonValue } from "./mask-json.js";

const REDACTED_SCHEMA = { type: "string", enum: [REDACTED] };
const HOLDS_REDACTED = { pattern: REDACTED.replace(/[[\]]/g, "\\$&") };
const SAMPLE_KEYWORDS = ["default", "examples", "example"];
const STRING_KEYWORDS = ["minLength", "maxLength", "pattern"];
const UNMASKABLE_TYPES: unknown[] = ["number", "integer", "boolean", "null"];

/** Adds the rule that a value fits one of these branches, beside any such rule that is there. */
function requireAnyOf(schema: JsonObject, anyOf: unknown): void {
  if (schema.anyOf === undefined) schema.anyOf = anyOf;
  else schema.allOf = [schema.allOf ?? [], { anyOf }].flat();
}

/** Takes keywords out of a schema, and gives those that it had. */
function take(schema: JsonObject, keywords: readonly string[]): JsonObject {
  const taken = keywords.filter((one) => one in schema).map((one) => [one, schema[one]]);
  for (const keyword of keywords) delete schema[keyword];
  return Object.fromEntries(taken);
}

/** Gives the names of the masked fields that a schema declares. */
function maskedNames({ properties }: JsonObject, isMasked: FieldMatcher): string[] {
  return isObject(properties) ? Object.keys(properties).filter(isMasked) : [];
}

/** Each of these loosens some keywords of one subschema, and says whether masking affects them. */
type Loosening = (schema: JsonObject, isMasked: FieldMatcher) => boolean;

const loosenProperties: Loosening = (schema, isMasked) => {
  const properties = schema.properties as JsonObject;
  const names = maskedNames(schema, isMasked);
  for (const name of names) {
    const { title, description } = Object(properties[name]) as JsonObject;
    properties[name] = { title, description, ...REDACTED_SCHEMA };
  }
  return names.length > 0;
};

/** Any key of a record may be one of the many spellings of a masked name. */
const loosenRecords: Loosening = (schema) => {
  const loosen = (holder: JsonObject, key: string): boolean => {
    const values = holder[key];
    const keywords = isObject(values) ? Object.keys(values) : [];
    const isAnyString = keywords.length === 1 && Object(values).type === "string";
    if (keywords.length > 0 && !isAnyString) holder[key] = { anyOf: [values, REDACTED_SCHEMA] };
    return keywords.length > 0;
  };
  const patterns = isObject(schema.patternProperties) ? schema.patternProperties : {};
  return [
    loosen(schema, "additionalProperties"),
    loosen(schema, "unevaluatedProperties"),
    ...Object.keys(patterns).map((pattern) => loosen(patterns, pattern)),
  ].includes(true);
};

const loosenChoices: Loosening = (schema, isMasked) => {
  const given = stringifyJson([schema.const, schema.enum]);
  if ("const" in schema) schema.const = maskJsonValue(schema.const, isMasked);
  if (Array.isArray(schema.enum)) {
    const choices = schema.enum.map((one) => maskJsonValue(one, isMasked));
    schema.enum = [...new Map(choices.map((one) => [canonicalJson(one), one])).values()];
  }
  const hasObjects = [schema.const, schema.enum].flat().some((one) => Object(one) === one);
  return hasObjects || stringifyJson([schema.const, schema.enum]) !== given;
};

/** Two items that differ only in a masked field become equal. */
const loosenUniqueItems: Loosening = (schema) => {
  if (schema.uniqueItems !== true) return false;
  const types = [Object(schema.items).type].flat();
  if (!schema.prefixItems && types.every((type) => UNMASKABLE_TYPES.includes(type))) return false;
  delete schema.uniqueItems;
  return true;
};

/** A string may hold JSON, unless its format says that it is something else such as a date. */
const loosenStrings: Loosening = (schema) => {
  const { format, minLength, maxLength, pattern } = schema;
  const isBounded = Number(minLength) > 1 || maxLength !== undefined || pattern !== undefined;
  if (!isBounded || (typeof format === "string" && !/json$|json-string/.test(format))) return false;
  requireAnyOf(schema, [take(schema, STRING_KEYWORDS), HOLDS_REDACTED]);
  return true;
};

const LOOSENINGS = [
  loosenProperties,
  loosenRecords,
  loosenChoices,
  loosenUniqueItems,
  loosenStrings,
];

/** Rewrites the keywords that would refuse more because an affected subschema accepts more. */
function loosenConditions(schema: JsonObject, affected: ReadonlySet<unknown>): void {
  const isAffected = (keyword: string): boolean =>
    [schema[keyword]].flat().some((one) => affected.has(one));
  if (isAffected("oneOf")) requireAnyOf(schema, take(schema, ["oneOf"]).oneOf);
  if (isAffected("not")) delete schema.not;
  if (isAffected("contains")) delete schema.maxContains;
  if (isAffected("if")) {
    const taken = take(schema, ["if", "then", "else"]);
    requireAnyOf(schema, [{ allOf: [taken.if, taken.then ?? {}] }, taken.else ?? {}]);
  }
}

/** Drops the sample values of masked fields, and masks those fields in all other samples. */
function hideSamples(graph: SchemaGraph, isMasked: FieldMatcher): void {
  const fields = graph.schemas.flatMap((schema) =>
    maskedNames(schema, isMasked).map((name) => (schema.properties as JsonObject)[name]),
  );
  for (const schema of graph.reachedFrom(fields.filter(isObject))) take(schema, SAMPLE_KEYWORDS);
  for (const schema of graph.schemas) {
    for (const keyword of SAMPLE_KEYWORDS)
      if (keyword in schema) schema[keyword] = maskJsonValue(schema[keyword], isMasked);
  }
}

/** Gives the schema that masked values fit. It is the given one if that needs no change. */
export function maskedSchema(given: JsonObject, isMasked: FieldMatcher): JsonObject {
  const root = copyJson(given);
  const before = stringifyJson(root);
  const anything = { type: root.type };
  let graph: SchemaGraph;
  try {
    graph = new SchemaGraph(root);
  } catch {
    // Middleware may list a schema that Tenon would not register, and that it cannot rewrite.
    return anything;
  }
  hideSamples(graph, isMasked);
  const loosened = graph.schemas.filter((schema) =>
    LOOSENINGS.map((loosen) => loosen(schema, isMasked)).includes(true),
  );
  const affected = graph.leadingTo(loosened);
  for (const schema of affected) loosenConditions(schema, affected);
  if (stringifyJson(root) === before) return given;
  if (graph.hasDynamicReferences) return anything;
  graph.moveTargetsToDefinitions();
  return root;
}
