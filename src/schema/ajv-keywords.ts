// Replacements for ajv's keywords that compare values. ajv divides in binary, so it finds that
// 19.99 is not a multiple of 0.01. It also does not support bigints, and takes quadratic time to
// find duplicates.
import { _, type CodeKeywordDefinition } from "ajv/dist/2020.js";
import { canonicalJson } from "../util/json/stringify.js";
import type { JsonObject } from "../util/json/values.js";

type Numeric = number | bigint;

/** Maps each copy that was made for ajv to read to the original, which still has its bigints. */
export const originalObjects = new WeakMap<object, object>();

/** Returns the original of the value that ajv is validating, with its bigints. */
function originalValue(data: unknown, parent: object | undefined, key: string | number): unknown {
  if (typeof data === "object" && data !== null) return originalObjects.get(data) ?? data;
  const holder = typeof data === "number" && parent && originalObjects.get(parent);
  return holder ? (holder as JsonObject)[key] : data;
}

/** Defines a keyword by a function that makes its test from its value in the schema. */
function keywordFrom<Given, Value>(
  definition: Omit<CodeKeywordDefinition, "code">,
  testFor: (given: Given) => (value: Value) => boolean,
): CodeKeywordDefinition {
  return {
    ...definition,
    code(context) {
      const { gen, data, it } = context;
      const test = testFor(context.schema as Given);
      const ref = (...place: Parameters<typeof originalValue>): boolean =>
        test(originalValue(...place) as Value);
      const name = gen.scopeValue("keyword", { ref });
      context.pass(_`${name}(${data}, ${it.parentData}, ${it.parentDataProperty})`);
    },
  };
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
): CodeKeywordDefinition {
  return keywordFrom(
    { keyword, type: "number", error: { message: ({ schema }) => `must be ${words} ${schema}` } },
    (bound: Numeric) => (value: Numeric) => holds(value, bound),
  );
}

function isOneOf(choices: unknown[]): (value: unknown) => boolean {
  const [plain, texts] = [new Set(choices), new Set(choices.map(canonicalJson))];
  const hasObjects = choices.some((one) => typeof one === "object" && one !== null);
  return (value) =>
    typeof value === "object" && value !== null
      ? hasObjects && texts.has(canonicalJson(value))
      : plain.has(value);
}

/** Each of these replaces ajv's keyword of the same name. */
export const REPLACED_KEYWORDS: readonly CodeKeywordDefinition[] = [
  numericKeyword("minimum", ">=", (value, bound) => value >= bound),
  numericKeyword("maximum", "<=", (value, bound) => value <= bound),
  numericKeyword("exclusiveMinimum", ">", (value, bound) => value > bound),
  numericKeyword("exclusiveMaximum", "<", (value, bound) => value < bound),
  numericKeyword("multipleOf", "a multiple of", isMultiple),
  keywordFrom({ keyword: "const" }, (choice) => isOneOf([choice])),
  keywordFrom({ keyword: "enum" }, isOneOf),
  keywordFrom(
    { keyword: "uniqueItems", type: "array", error: { message: "must not have duplicate items" } },
    (unique: boolean) => (items: unknown[]) =>
      !unique || new Set(items.map(canonicalJson)).size === items.length,
  ),
];
