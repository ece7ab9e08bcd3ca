// Mends the keywords of JSON Schema whose values are data and not subschemas.
// Spec: https://json-schema.org/draft/2020-12/json-schema-validation
import { canonicalJson } from "../../util/json/stringify.js";
import { isObject, isStringList, type JsonObject } from "../../util/json/values.js";
import type { ModelRules } from "../model-rules.js";

/** The result for a keyword that means something, but cannot be sent as a keyword. */
export const UNSENDABLE = Symbol("unsendable");

/** Each type of JSON Schema, followed by the names that programming languages give it. */
const TYPE_NAMES = new Map(
  [
    "string str text",
    "integer int int32 int64 long",
    "number float double decimal",
    "boolean bool",
    "object dict map",
    "array list tuple",
    "null none nil",
  ].flatMap((line) => line.split(" ").map((name, _, [type]) => [name, type] as const)),
);
const ANY_TYPE = /^(any|unknown|mixed|\*|)$/i;

/** Returns the type of JSON Schema that a name certainly means, if there is one. */
export function typeMeantBy(name: unknown): string | undefined {
  if (name === null) return "null";
  return typeof name === "string" ? TYPE_NAMES.get(name.trim().toLowerCase()) : undefined;
}

function mendType(value: unknown): unknown {
  const names = [value].flat();
  if (names.length === 0 || names.some((name) => typeof name === "string" && ANY_TYPE.test(name)))
    return undefined;
  const types = [...new Set(names.map(typeMeantBy))];
  if (types.includes(undefined)) return UNSENDABLE;
  return Array.isArray(value) ? types : types[0];
}

/** Whether a pattern is valid in JavaScript's Unicode mode. */
export function isUnicodePattern(pattern: string): boolean {
  try {
    new RegExp(pattern, "u");
    return true;
  } catch {
    return false;
  }
}

/** Returns the first of these pieces of syntax that a pattern uses. */
export function syntaxUsedBy(pattern: string, pieces: readonly string[]): string | undefined {
  const unescaped = pattern.replace(/\\[\\(]/g, "_");
  return pieces.find((syntax) => unescaped.includes(syntax));
}

/** Whether a pattern is valid, and has no syntax that the API refuses. */
export function isSendablePattern(pattern: string, rules: ModelRules): boolean {
  return isUnicodePattern(pattern) && !syntaxUsedBy(pattern, rules.refusedPatternSyntax);
}

/** Whether data holds no bigint, which an API's package cannot send, and nests within a depth. */
function isSendableData(value: unknown, depth: number): boolean {
  if (typeof value !== "object" || value === null) return typeof value !== "bigint";
  return depth > 0 && Object.values(value).every((one) => isSendableData(one, depth - 1));
}

function mendNumber(given: unknown, isValid: (value: number) => boolean): unknown {
  const isDecimal = typeof given === "string" && /^-?\d{1,15}(\.\d+)?$/.test(given);
  const value = isDecimal ? Number(given) : given;
  return typeof value === "number" && isValid(value) ? value : UNSENDABLE;
}

function mendEnum(value: unknown): unknown {
  if (!Array.isArray(value)) return UNSENDABLE;
  const distinct = new Map(value.map((member: unknown) => [canonicalJson(member), member]));
  return distinct.size > 0 ? [...distinct.values()] : undefined;
}

function mendRequired(value: unknown): unknown {
  // Draft 3 marks a property itself as required. The schema that holds the property reads that.
  if (typeof value === "boolean") return undefined;
  if (isObject(value)) return Object.keys(value).length > 0 ? UNSENDABLE : undefined;
  return [...new Set([value].flat().filter((name) => typeof name === "string"))];
}

function mendDependentRequired(value: unknown): unknown {
  if (!isObject(value) || !Object.values(value).every(isStringList)) return UNSENDABLE;
  return Object.fromEntries(
    Object.entries(value).map(([name, names]) => [name, mendRequired(names)]),
  );
}

/**
 * Returns a keyword's value as draft 2020-12 has it. The result is undefined if the keyword says
 * nothing, and `UNSENDABLE` if it can only be described.
 */
export function mendPlainKeyword(keyword: string, value: unknown, rules: ModelRules): unknown {
  const valueIf = (isValid: boolean): unknown => (isValid ? value : UNSENDABLE);
  if (!isSendableData(value, rules.maxSchemaDepth)) return UNSENDABLE;
  if (keyword === "const" || keyword === "default") return value;
  // Generators write null for a keyword that is not set.
  if (value === null) return undefined;
  if (/^(min|max)(Length|Items|Properties|Contains)$/.test(keyword))
    return mendNumber(value, (count) => Number.isInteger(count) && count >= 0);
  if (/^(m|exclusiveM)(in|ax)imum$/.test(keyword)) return mendNumber(value, Number.isFinite);
  if (/^(title|description|format|contentEncoding|contentMediaType)$/.test(keyword))
    return valueIf(typeof value === "string");
  if (/^(uniqueItems|deprecated|readOnly|writeOnly)$/.test(keyword))
    return valueIf(typeof value === "boolean");
  switch (keyword) {
    case "type":
      return mendType(value);
    case "enum":
      return mendEnum(value);
    case "required":
      return mendRequired(value);
    case "dependentRequired":
      return mendDependentRequired(value);
    case "multipleOf":
      return mendNumber(value, (divisor) => divisor > 0);
    case "pattern":
      return valueIf(typeof value === "string" && isSendablePattern(value, rules));
    case "examples":
      return valueIf(Array.isArray(value));
    case "nullable":
      return value === true ? UNSENDABLE : undefined;
    default:
      // An unknown keyword is allowed, but an object in it may hold names and references of its own.
      return valueIf(isSendableData(value, Array.isArray(value) ? 1 : 0));
  }
}

/** Returns a schema's keywords, with those of older drafts and of OpenAPI as in draft 2020-12. */
export function withCurrentKeywords(schema: JsonObject): JsonObject {
  const { additionalItems, dependencies, ...keywords } = schema;
  if (Array.isArray(schema.items)) {
    keywords.prefixItems = schema.items;
    keywords.items = additionalItems ?? {};
  }
  for (const [bound, exclusive] of [
    ["minimum", "exclusiveMinimum"],
    ["maximum", "exclusiveMaximum"],
  ] as const) {
    if (schema[exclusive] === false) delete keywords[exclusive];
    if (schema[exclusive] !== true) continue;
    keywords[exclusive] = schema[bound];
    delete keywords[bound];
  }
  if (isObject(dependencies)) {
    const [names, schemas] = [true, false].map((isList) =>
      Object.entries(dependencies).filter(([, one]) => Array.isArray(one) === isList),
    );
    if (names?.length) keywords.dependentRequired ??= Object.fromEntries(names);
    if (schemas?.length) keywords.dependentSchemas ??= Object.fromEntries(schemas);
  }
  if (schema.nullable === true && schema.type) {
    keywords.type = [schema.type, "null"].flat();
    if (Array.isArray(schema.enum) && schema.enum.length > 0)
      keywords.enum = [...(schema.enum as unknown[]), null];
    delete keywords.nullable;
  }
  return keywords;
}
