// The keywords of JSON Schema that hold plain values, and what each of them must hold.
import { isObject } from "../util/json/values.js";
import { quote, suggest } from "../util/text.js";

const TYPES: unknown[] = ["object", "array", "string", "number", "integer", "boolean", "null"];

type Rule = [wanted: string, holds: (value: unknown) => boolean];

const isNames = (value: unknown): boolean =>
  Array.isArray(value) && value.every((name) => typeof name === "string");
const isNumber = (value: unknown): value is number | bigint =>
  typeof value === "number" || typeof value === "bigint";

const ANY: Rule = ["anything", () => true];
const NUMBER: Rule = ["a number", isNumber];

const RULES = new Map<string, Rule>([
  ...["const", "default", "format"].map((name): [string, Rule] => [name, ANY]),
  ...["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"].map((name): [string, Rule] => [
    name,
    NUMBER,
  ]),
  ["type", ["a type, or a list of types", (value) => [value].flat().length > 0]],
  ["enum", ["an array", Array.isArray]],
  ["multipleOf", ["a number above zero", (value) => isNumber(value) && value > 0]],
  ["pattern", ["a string", (value) => typeof value === "string"]],
  ["uniqueItems", ["true or false", (value) => typeof value === "boolean"]],
  ["required", ["an array of names", isNames]],
  [
    "dependentRequired",
    ["an object of arrays", (value) => isObject(value) && Object.values(value).every(isNames)],
  ],
]);
const COUNT = /^(min|max)(Length|Items|Properties|Contains)$/;

/**
 * The value of a keyword, as the validator takes it, or nothing if the keyword is not one of these.
 * Throws if the value is of the wrong kind.
 */
export function readPlainKeyword(keyword: string, value: unknown): unknown {
  const isCount = COUNT.test(keyword);
  const rule = isCount ? NUMBER : RULES.get(keyword);
  // Generators write null for a keyword that is not set.
  if (!rule || (value === null && rule !== ANY)) return undefined;
  if (!rule[1](value)) throw new Error(`"${keyword}" must be ${rule[0]}`);
  for (const name of keyword === "type" ? [value].flat() : []) {
    if (!TYPES.includes(name))
      throw new Error(`${quote(name)} is not a type.${suggest(name, TYPES)}`);
  }
  return isCount ? Number(value) : value;
}

/**
 * A pattern as JavaScript reads it. Many in use have escapes such as `\_` that Unicode mode refuses.
 * The other mode would take `\A` or `\pL` for plain letters, so a pattern with those throws.
 */
export function nativePattern(source: string): RegExp {
  try {
    return new RegExp(source, "u");
  } catch (error) {
    if (source.match(/\\./gs)?.some((escape) => /[AZzpP]/.test(escape))) throw error;
    return new RegExp(source);
  }
}
