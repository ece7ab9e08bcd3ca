// Makes ajv compare numbers exactly, although it knows only doubles. ajv is given copies of the
// schema and the value in which long numbers are rounded. The keywords that compare values are
// replaced by versions that look up the exact number behind each rounded one.
import type { Ajv, FuncKeywordDefinition } from "ajv";
import { isRecord, items, show, type JsonRecord } from "../transcript/json.js";
import {
  compareNumbers,
  isMultiple,
  isNumber,
  numberKey,
  type JsonNumber,
} from "../transcript/numbers.js";

type Test = (value: unknown) => boolean;
type Validate = ReturnType<NonNullable<FuncKeywordDefinition["compile"]>>;

const originals = new WeakMap<object, object>();

/**
 * Rounds each number in a value to the nearest double. Parts with no long number are not copied.
 */
export function roundNumbers<Value>(value: Value): Value;
export function roundNumbers(value: unknown): unknown {
  if (isNumber(value))
    return Math.max(-Number.MAX_VALUE, Math.min(Number(value), Number.MAX_VALUE));
  if (typeof value !== "object" || value === null) return value;
  const given = Object.values(value);
  const copied = given.map(roundNumbers);
  if (copied.every((member, at) => member === given[at])) return value;
  const copy = Array.isArray(value)
    ? copied
    : Object.fromEntries(Object.keys(value).map((name, at) => [name, copied[at]]));
  originals.set(copy, value);
  return copy;
}

function exactMember(parent: object, name: string | number): unknown {
  return ((originals.get(parent) ?? parent) as JsonRecord)[name];
}

/** Returns a key that is the same for values which JSON Schema treats as equal. */
function keyOf(value: unknown): string {
  if (isNumber(value)) return numberKey(value);
  if (Array.isArray(value)) return `[${value.map(keyOf).join()}]`;
  if (!isRecord(value)) return JSON.stringify(value);
  const names = Object.keys(value).sort();
  return `{${names.map((name) => `${JSON.stringify(name)}:${keyOf(value[name])}`).join()}}`;
}

function among(allowed: unknown[]): Test {
  const keys = new Set(allowed.map(keyOf));
  return (value) => keys.has(keyOf(value));
}

function hasNoRepeats(value: unknown): boolean {
  return new Set(items(value).map(keyOf)).size === items(value).length;
}

type Keyword = (keywordValue: unknown) => [message: string, test: Test];

function numeric(words: string, holds: (value: JsonNumber, limit: JsonNumber) => boolean): Keyword {
  return (limit) => [
    `must be ${words} ${show(limit)}`,
    (value) => !isNumber(value) || !isNumber(limit) || holds(value, limit),
  ];
}

const KEYWORDS: Record<string, Keyword> = {
  maximum: numeric("<=", (value, limit) => compareNumbers(value, limit) <= 0),
  minimum: numeric(">=", (value, limit) => compareNumbers(value, limit) >= 0),
  exclusiveMaximum: numeric("<", (value, limit) => compareNumbers(value, limit) < 0),
  exclusiveMinimum: numeric(">", (value, limit) => compareNumbers(value, limit) > 0),
  multipleOf: numeric("multiple of", isMultiple),
  const: (only) => ["must be equal to constant", among([only])],
  enum: (allowed) => ["must be equal to one of the allowed values", among(items(allowed))],
  uniqueItems: (wanted) => [
    "must NOT have duplicate items",
    (value) => !wanted || hasNoRepeats(value),
  ],
};

/** Makes a validator compare exactly. Its schemas and values must come from `roundNumbers`. */
export function withExactKeywords(ajv: Ajv): Ajv {
  for (const [keyword, read] of Object.entries(KEYWORDS)) {
    const compile: FuncKeywordDefinition["compile"] = (_keywordValue, schema) => {
      const [message, test] = read(exactMember(schema, keyword));
      const validate: Validate = (value: unknown, place) => {
        const exact =
          typeof value === "number" && place
            ? exactMember(place.parentData, place.parentDataProperty)
            : (originals.get(value as object) ?? value);
        if (test(exact)) return true;
        validate.errors = [{ keyword, message, params: {} }];
        return false;
      };
      return validate;
    };
    ajv.removeKeyword(keyword).addKeyword({ keyword, compile });
  }
  return ajv;
}
