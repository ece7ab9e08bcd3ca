// Replacements for ajv's keywords that compare values. ajv divides in binary, so it finds that
// 19.99 is not a multiple of 0.01. It also does not support bigints, and takes quadratic time to
// find duplicates.
import type { FuncKeywordDefinition } from "ajv";
import { canonicalJson } from "../util/json/stringify.js";
import type { JsonObject } from "../util/json/values.js";

type Numeric = number | bigint;
type DataContext = { parentData?: object; parentDataProperty?: string | number };

/** Maps each copy that was made for ajv to read to the original, which still has its bigints. */
export const originalObjects = new WeakMap<object, object>();

/** Returns the original of the value that ajv is validating, with its bigints. */
function originalValue(
  data: unknown,
  { parentData, parentDataProperty = "" }: DataContext = {},
): unknown {
  if (typeof data === "object" && data !== null) return originalObjects.get(data) ?? data;
  const holder = typeof data === "number" && parentData && originalObjects.get(parentData);
  return holder ? (holder as JsonObject)[parentDataProperty] : data;
}

/** Splits a number into whole digits and a power of ten: 19.99 becomes 1999 and -2. */
function toDecimal(value: Numeric): [digits: bigint, exponent: number] {
  const [mantissa = "", exponent = 0] = String(value).split("e");
  const [whole, fraction = ""] = mantissa.split(".");
  return [BigInt(whole + fraction), Number(exponent) - fraction.length];
}

/** Whether a number is a multiple of a step, when both are read as decimals. */
export function dividesExactly(value: Numeric, step: Numeric): boolean {
  const [[digits, exponent], [stepDigits, stepExponent]] = [toDecimal(value), toDecimal(step)];
  const scale = (by: number): bigint => 10n ** BigInt(Math.max(by, 0));
  const shift = exponent - stepExponent;
  return (digits * scale(shift)) % (stepDigits * scale(-shift)) === 0n;
}

/** A computed fraction such as 1.1 * 3 is off in its last digits, so it is also tried rounded. */
function isMultiple(value: Numeric, step: Numeric): boolean {
  if (dividesExactly(value, step)) return true;
  if (typeof value === "bigint" || Math.abs(value) >= 1e9) return false;
  return dividesExactly(Number(value.toPrecision(15)), step);
}

function numericKeyword(
  keyword: string,
  words: string,
  holds: (value: Numeric, bound: Numeric) => boolean,
): FuncKeywordDefinition {
  return {
    keyword,
    type: "number",
    errors: false,
    error: { message: ({ schema }) => `must be ${words} ${schema}` },
    validate: (bound: Numeric, data: number, _: unknown, context?: DataContext) =>
      holds(originalValue(data, context) as Numeric, bound),
  };
}

function choiceKeyword(
  keyword: string,
  choicesOf: (schema: unknown) => unknown[],
): FuncKeywordDefinition {
  return {
    keyword,
    errors: false,
    compile(schema: unknown) {
      const choices = choicesOf(schema);
      const [plain, texts] = [new Set(choices), new Set(choices.map(canonicalJson))];
      const hasObjects = choices.some((one) => typeof one === "object" && one !== null);
      return (data: unknown, context?: DataContext) =>
        typeof data === "object" && data !== null
          ? hasObjects && texts.has(canonicalJson(originalValue(data)))
          : plain.has(originalValue(data, context));
    },
  };
}

/** Each of these replaces ajv's keyword of the same name. */
export const REPLACED_KEYWORDS: readonly FuncKeywordDefinition[] = [
  numericKeyword("minimum", ">=", (value, bound) => value >= bound),
  numericKeyword("maximum", "<=", (value, bound) => value <= bound),
  numericKeyword("exclusiveMinimum", ">", (value, bound) => value > bound),
  numericKeyword("exclusiveMaximum", "<", (value, bound) => value < bound),
  numericKeyword("multipleOf", "a multiple of", isMultiple),
  choiceKeyword("const", (value) => [value]),
  choiceKeyword("enum", (values) => values as unknown[]),
  {
    keyword: "uniqueItems",
    type: "array",
    errors: false,
    error: { message: "must not have duplicate items" },
    validate: (unique: boolean, items: unknown[]) =>
      !unique ||
      new Set((originalValue(items) as unknown[]).map(canonicalJson)).size === items.length,
  },
];
