// The keywords that compare values, in place of ajv's own. ajv divides in binary, so that 19.99 is
// no multiple of 0.01; it knows no bigint; and it finds duplicates in quadratic time.
import type { FuncKeywordDefinition } from "ajv";
import { canonicalJson } from "../util/json/stringify.js";
import type { JsonObject } from "../util/json/values.js";

type Numeric = number | bigint;
type Place = { parentData?: object; parentDataProperty?: string | number };

/** For each object that was copied so that ajv can read it, the original with its bigints. */
export const originals = new WeakMap<object, object>();

/** The value that ajv is looking at, as it was given. */
function exact(data: unknown, { parentData, parentDataProperty = "" }: Place = {}): unknown {
  if (typeof data === "object" && data !== null) return originals.get(data) ?? data;
  const holder = typeof data === "number" && parentData && originals.get(parentData);
  return holder ? (holder as JsonObject)[parentDataProperty] : data;
}

/** A number as whole digits and a power of ten: 19.99 is 1999 and -2. */
function decimal(value: Numeric): [digits: bigint, exponent: number] {
  const [mantissa = "", exponent = 0] = String(value).split("e");
  const [whole, fraction = ""] = mantissa.split(".");
  return [BigInt(whole + fraction), Number(exponent) - fraction.length];
}

function dividesExactly(value: Numeric, step: Numeric): boolean {
  const [[digits, exponent], [stepDigits, stepExponent]] = [decimal(value), decimal(step)];
  const scale = (by: number): bigint => 10n ** BigInt(Math.max(by, 0));
  const shift = exponent - stepExponent;
  return (digits * scale(shift)) % (stepDigits * scale(-shift)) === 0n;
}

/** A computed fraction such as 1.1 * 3 is off in its last digits, so it is also tried without them. */
function isMultiple(value: Numeric, step: Numeric): boolean {
  if (dividesExactly(value, step)) return true;
  if (typeof value === "bigint" || Math.abs(value) >= 1e9) return false;
  return dividesExactly(Number(value.toPrecision(15)), step);
}

function numeric(
  keyword: string,
  words: string,
  holds: (value: Numeric, bound: Numeric) => boolean,
): FuncKeywordDefinition {
  return {
    keyword,
    type: "number",
    errors: false,
    error: { message: ({ schema }) => `must be ${words} ${schema}` },
    validate: (bound: Numeric, data: number, _: unknown, place?: Place) =>
      holds(exact(data, place) as Numeric, bound),
  };
}

function oneOf(keyword: string, choicesOf: (schema: unknown) => unknown[]): FuncKeywordDefinition {
  return {
    keyword,
    errors: false,
    compile(schema: unknown) {
      const choices = choicesOf(schema);
      const [plain, texts] = [new Set(choices), new Set(choices.map(canonicalJson))];
      const hasObjects = choices.some((one) => typeof one === "object" && one !== null);
      return (data: unknown, place?: Place) =>
        typeof data === "object" && data !== null
          ? hasObjects && texts.has(canonicalJson(exact(data)))
          : plain.has(exact(data, place));
    },
  };
}

/** Each of these replaces ajv's keyword of the same name. */
export const KEYWORDS: readonly FuncKeywordDefinition[] = [
  numeric("minimum", ">=", (value, bound) => value >= bound),
  numeric("maximum", "<=", (value, bound) => value <= bound),
  numeric("exclusiveMinimum", ">", (value, bound) => value > bound),
  numeric("exclusiveMaximum", "<", (value, bound) => value < bound),
  numeric("multipleOf", "a multiple of", isMultiple),
  oneOf("const", (value) => [value]),
  oneOf("enum", (values) => values as unknown[]),
  {
    keyword: "uniqueItems",
    type: "array",
    errors: false,
    error: { message: "must not have duplicate items" },
    validate: (unique: boolean, items: unknown[]) =>
      !unique || new Set((exact(items) as unknown[]).map(canonicalJson)).size === items.length,
  },
];
