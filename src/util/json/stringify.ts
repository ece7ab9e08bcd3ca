// Writes JSON without losing a value. `JSON.stringify` throws on a bigint, and turns a Map, an
// Error or NaN into `{}` or null without a word. Plain data goes straight to it, and the rest is
// looked at.
import { parseJson } from "./parse.js";
import {
  fieldName,
  isLargeNumber,
  isLiteral,
  isObject,
  ValueError,
  type JsonObject,
} from "./values.js";

/** A value that is deeper than this may be a circle, which the careful path reports. */
const QUICK_DEPTH = 64;

/** Whether JSON.stringify would write a number as the digits of an integer that it is not. */
export function isRounded(value: unknown): value is number {
  return isLargeNumber(value) && Math.abs(value) < 1e21 && String(BigInt(value)) !== String(value);
}

/** Whether JSON.stringify writes a value as it is. */
export function isPlainData(value: unknown, depth = 0): boolean {
  if (typeof value === "string" || typeof value === "boolean" || value == null) return true;
  if (typeof value !== "object") return Number.isFinite(value) && !isRounded(value);
  if (depth > QUICK_DEPTH) return false;
  if (Array.isArray(value)) {
    for (const item of value) if (!isPlainData(item, depth + 1)) return false;
    return true;
  }
  if (!isLiteral(value)) return false;
  for (const key in value) if (!isPlainData((value as JsonObject)[key], depth + 1)) return false;
  return true;
}

/** What a value is, if JSON would lose what it holds. */
function lostKind(value: unknown): string | undefined {
  if (typeof value === "number") return Number.isFinite(value) ? undefined : String(value);
  if (typeof value === "function" || typeof value === "symbol") return `a ${typeof value}`;
  if (!isObject(value) || isLiteral(value)) return undefined;
  const tag = Object.prototype.toString.call(value).slice("[object ".length, -1);
  // An instance of the user's own class is data, unless all that it holds is private.
  const isData = tag === "Object" && Object.keys(value).length > 0;
  if (isData) return undefined;
  return `an instance of ${(tag === "Object" && value.constructor?.name) || tag}`;
}

/** How `stringify` writes. */
export interface StringifyOptions {
  /** Spaces for each level. */
  indent?: number;
  /** Gives what is written in place of each value, before that is checked. */
  replace?: (value: unknown) => unknown;
}

function stringifyCarefully(root: unknown, { indent, replace }: StringifyOptions): string {
  // The objects that are being written, outermost first, and the keys that lead to the latest.
  const holders: unknown[] = [];
  const path: string[] = [];
  let mark: string | undefined;
  function check(this: JsonObject, key: string, given: unknown): unknown {
    while (holders.length > 0 && holders.at(-1) !== this) holders.pop();
    path.length = holders.length;
    path.push(key);
    const value = replace ? replace(given) : given;
    // With an exponent, no reader takes a rounded number for an exact id.
    const literal = isRounded(value)
      ? value.toExponential()
      : typeof value === "bigint" && `${value}`;
    if (literal) return `${(mark ??= `${crypto.randomUUID()}:`)}${literal}`;
    const kind = value === null && this[key] instanceof Date ? "an invalid Date" : lostKind(value);
    if (kind) {
      const field = fieldName(path.slice(1));
      throw new ValueError(`${field} is ${kind}, which JSON cannot express`);
    }
    if (typeof value === "object" && value !== null) holders.push(value);
    return value;
  }
  const text = JSON.stringify(root, check, indent);
  // Those numbers were written as marked strings, since a replacer has no way to write bare digits.
  return mark ? text.replace(new RegExp(`"${mark}([^"]+)"`, "g"), "$1") : text;
}

/**
 * Writes JSON like `JSON.stringify`, but a bigint is written digit for digit, and a value that JSON
 * would lose throws a `ValueError` that names its field. `undefined` is left out, or becomes null.
 */
export function stringifyJson(value: unknown, options?: StringifyOptions): string {
  if (!options?.replace && isPlainData(value))
    return JSON.stringify(value ?? null, undefined, options?.indent);
  return stringifyCarefully(value, options ?? {}) ?? "null";
}

function copyPlainData(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value ?? null;
  if ("toJSON" in value) return parseJson(stringifyJson(value));
  if (Array.isArray(value)) {
    const items = [];
    for (const item of value) items.push(copyPlainData(item));
    return items;
  }
  const copy: JsonObject = { ...value };
  for (const key in copy) {
    if (copy[key] === undefined) delete copy[key];
    else if (typeof copy[key] === "object") copy[key] = copyPlainData(copy[key]);
  }
  return copy;
}

/**
 * A copy of a value, as a peer would receive it. Plain data is copied without being written, which
 * saves about 15% of the CPU in the benchmark's row `realistic-handshake`.
 */
export function copyJson<T>(value: T): T {
  return (isPlainData(value) ? copyPlainData(value) : parseJson(stringifyJson(value))) as T;
}

function sortKeys(value: unknown): unknown {
  // Stored digests were made with the digits that JSON.stringify gives.
  if (isRounded(value)) return BigInt(String(value));
  if (!isObject(value) || lostKind(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** JSON with sorted keys, so that equal values give equal text. */
export function canonicalJson(value: unknown): string {
  return stringifyJson(value, { replace: sortKeys });
}

/** Gives an object whose own fields are those that JSON would write, so that it can be spread. */
export function jsonFields(value: object): JsonObject {
  const fields = "toJSON" in value || lostKind(value) ? copyJson(value) : value;
  if (isObject(fields)) return fields;
  throw new ValueError("The value must be one that JSON writes as an object");
}

/**
 * A `replace` for logs, which are for people: what JSON would lose is put as they would read it.
 */
export function readable(value: unknown): unknown {
  if (value instanceof Error) return { ...value, name: value.name, message: value.message };
  if (value instanceof Map || value instanceof Set) return [...value];
  return lostKind(value) ?? value;
}

/**
 * Writes an object with more members, which are JSON text already and must not be among its own.
 * Use it only where a benchmark shows that writing them each time is too dear.
 */
export function stringifyWith(value: object, members: string): string {
  const json = value instanceof JsonText ? value.json : stringifyJson(value);
  return json === "{}" ? `{${members}}` : `${json.slice(0, -1)},${members}}`;
}

/** An object that has been written as JSON already. */
export class JsonText {
  constructor(readonly json: string) {}
}
