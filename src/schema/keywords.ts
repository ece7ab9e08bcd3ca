// Validates the keywords of JSON Schema whose values are plain data and not subschemas.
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
 * Returns a keyword's value in the form that the validator takes, or undefined if the keyword is
 * not a plain one. It throws if the value has the wrong type.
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
 * Compiles a pattern with JavaScript's engine. Many real patterns have escapes such as `\_` that
 * Unicode mode refuses, so the other mode is the fallback. That mode would read `\A` or `\pL` as
 * plain letters, so a pattern with one of those throws instead.
 */
export function nativePattern(source: string): RegExp {
  try {
    return new RegExp(source, "u");
  } catch (error) {
    if (source.match(/\\./gs)?.some((escape) => /[AZzpP]/.test(escape))) throw error;
    return new RegExp(source);
  }
}
