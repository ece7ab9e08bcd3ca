/** A JSON object. */
export type JsonObject = Record<string, unknown>;

/** Whether a value is an object in JSON's sense: not null and not an array. */
export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/**
 * A value cannot be used as it was given. The message names its field, and shows none of its data.
 */
export class ValueError extends TypeError {}

/** The field that a path of keys leads to, as an error names it. */
export function fieldName(path: readonly PropertyKey[]): string {
  const name = path.map(String).join(".");
  if (name === "") return "The value";
  return JSON.stringify(name.length > 200 ? `…${name.slice(-200)}` : name);
}

/** Whether a value is a number past the range in which every integer can be held. */
export function isLargeNumber(value: unknown): value is number {
  return typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER;
}

/**
 * Whether a value holds a large number or a bigint. Every message passes here, so this has a loop of
 * its own rather than a callback to `pathTo`.
 */
export function holdsLarge(value: unknown): boolean {
  if (typeof value !== "object" || value === null)
    return typeof value === "bigint" || isLargeNumber(value);
  if (Array.isArray(value)) return value.some(holdsLarge);
  for (const key in value) if (holdsLarge((value as JsonObject)[key])) return true;
  return false;
}

/** The keys that lead to the first plain value that passes a test, or nothing if none does. */
export function pathTo(value: unknown, test: (plain: unknown) => boolean): string[] | undefined {
  if (typeof value !== "object" || value === null) return test(value) ? [] : undefined;
  for (const key of Array.isArray(value) ? value.keys() : Object.keys(value)) {
    const path = pathTo((value as JsonObject)[key], test);
    if (path) return [String(key), ...path];
  }
  return undefined;
}

/** Whether text takes more than `limit` bytes as UTF-8. Encodes only when it is a close call. */
export function exceedsBytes(text: string, limit: number): boolean {
  if (text.length * 3 <= limit) return false;
  return text.length > limit || new TextEncoder().encode(text).length > limit;
}

/** Where the string that opens at this quote is closed. */
export function endOfString(text: string, opening: number): number {
  for (let at = text.indexOf('"', opening + 1); at !== -1; at = text.indexOf('"', at + 1)) {
    let backslashes = 0;
    while (text[at - backslashes - 1] === "\\") backslashes++;
    if (backslashes % 2 === 0) return at;
  }
  return text.length;
}

/** Whether JSON text nests deeper than `limit`, found without building any of it. */
export function exceedsDepth(text: string, limit: number): boolean {
  if (text.length <= 2 * limit) return false;
  let depth = 0;
  for (let at = 0; at < text.length; at++) {
    const mark = text[at];
    if (mark === '"') at = endOfString(text, at);
    else if (mark === "]" || mark === "}") depth--;
    else if ((mark === "[" || mark === "{") && ++depth > limit) return true;
  }
  return false;
}

/**
 * Copies the plain objects and arrays in a value. Strings are shared, which `structuredClone` does
 * not do, so the cost does not grow with their length.
 */
export function copyTree<T>(value: T): T {
  if (Array.isArray(value)) return value.map(copyTree) as T;
  if (!isObject(value) || !isLiteral(value)) return value;
  const copy: JsonObject = { ...value };
  for (const key in copy) if (typeof copy[key] === "object") copy[key] = copyTree(copy[key]);
  return copy as T;
}

/** Whether a value is a list of strings. */
export function isStringList(value: unknown): value is string[] {
  return Array.isArray(value) && value.every((item) => typeof item === "string");
}

/** Whether an object is a plain one. Its prototype has no prototype, whichever realm it is from. */
export function isLiteral(value: object): boolean {
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === Object.prototype || !prototype || !Object.getPrototypeOf(prototype);
}
