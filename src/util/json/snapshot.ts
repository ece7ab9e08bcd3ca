// Values and errors as JSON that can be stored, and that gives the same types back.
import { parseJson } from "./parse.js";
import { copyJson, stringifyJson } from "./stringify.js";
import { isObject, type JsonObject } from "./values.js";

/** A value as JSON. */
export interface ValueSnapshot {
  value?: unknown;
  /**
   * JSON has one kind of number, so this lists which of the numbers, counted from 0, were bigints.
   */
  bigints?: number[];
}

/** Copies a value. If JSON would lose a part of it, the error names that part under `key`. */
export function takeSnapshot(key: string, value: unknown): ValueSnapshot {
  const bigints: number[] = [];
  let count = 0;
  const replace = (one: unknown): unknown => {
    if (typeof one === "bigint") bigints.push(count++);
    else if (typeof one === "number") count++;
    return one;
  };
  const copy = parseJson(stringifyJson({ [key]: value }, { replace })) as JsonObject;
  return { value: Object.values(copy)[0], bigints: bigints.length > 0 ? bigints : undefined };
}

/** Gives a copy of the value, with each number of the type that it had. */
export function restoreSnapshot({ value, bigints }: ValueSnapshot): unknown {
  const isBigint = new Set(bigints);
  let count = 0;
  const copy = (one: unknown): unknown => {
    if (typeof one === "number" || typeof one === "bigint")
      return isBigint.has(count++) ? BigInt(one) : Number(one);
    if (Array.isArray(one)) return one.map(copy);
    if (!isObject(one)) return one;
    return Object.fromEntries(Object.entries(one).map(([name, member]) => [name, copy(member)]));
  };
  return copy(value);
}

/** Gives those of an error's own fields that JSON can hold. One such as a socket is left out. */
export function errorFields(error: unknown): JsonObject {
  const own: JsonObject = isObject(error) ? { ...error, name: error.name } : {};
  const fields = Object.entries(own).flatMap(([name, value]) => {
    try {
      return [[name, copyJson({ value }).value]];
    } catch {
      return [];
    }
  });
  return Object.fromEntries(fields);
}
