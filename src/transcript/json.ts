// JSON reading and writing for transcripts and the checker. It is separate from the library's on
// purpose: a checker that shared the library's code would share its mistakes. Unlike the library,
// it also has to accept every valid JSON text.
//
// `JSON.parse` rounds long numbers. To keep their digits, each one is replaced by a marked string
// before parsing and restored afterwards. Writing does the reverse.
import { LongNumber, readNumber } from "./numbers.js";

/** Text that does not match this has no number that would lose digits as a double. */
const MAY_BE_LONG = /[\d.]{16}|\d[eE][+-]?\d{3}/;
let randomMark: string | undefined;

/**
 * Gives the prefix of a string that stands in for a long number. It is random, so no peer can forge
 * it. It is made on first use, so that a server's start does not load `crypto`.
 */
const mark = (): string => (randomMark ??= `${crypto.randomUUID()}:`);

/** A JSON object about whose members nothing is known. */
export type JsonRecord = Record<string, unknown>;

/** Whether a value is a JSON object, and not an array or null. */
export function isRecord(value: unknown): value is JsonRecord {
  if (typeof value !== "object" || value === null) return false;
  return !Array.isArray(value) && !(value instanceof LongNumber);
}

/** Returns the index of the quote that closes the string which opens at `opening`. */
export function skipString(text: string, opening: number): number {
  let end = opening;
  let isEscaped = true;
  while (isEscaped && (end = text.indexOf('"', end + 1)) !== -1) {
    isEscaped = false;
    for (let at = end - 1; text[at] === "\\"; at--) isEscaped = !isEscaped;
  }
  return end === -1 ? text.length : end;
}

/**
 * Replaces each long number in JSON text with a marked string. Returns `undefined` if there is
 * none.
 */
function markLongNumbers(text: string): string | undefined {
  const tokens = /"|-?\d[\d.eE+-]*/g;
  const parts: string[] = [];
  let copied = 0;
  for (let found = tokens.exec(text); found; found = tokens.exec(text)) {
    if (found[0] === '"') tokens.lastIndex = skipString(text, found.index) + 1;
    else if (typeof readNumber(found[0]) !== "number") {
      parts.push(text.slice(copied, found.index), `"${mark()}${found[0]}"`);
      copied = tokens.lastIndex;
    }
  }
  return copied > 0 ? parts.join("") + text.slice(copied) : undefined;
}

/**
 * Turns marked strings back into numbers. It does not recurse, because JSON may nest to any depth.
 */
function unmark(root: unknown): unknown {
  const top = { root };
  const parents: JsonRecord[] = [top];
  for (let parent = parents.pop(); parent; parent = parents.pop()) {
    for (const [name, member] of Object.entries(parent)) {
      if (typeof member === "object" && member !== null) parents.push(member as JsonRecord);
      else if (typeof member === "string" && member.startsWith(mark()))
        parent[name] = readNumber(member.slice(mark().length));
    }
  }
  return top.root;
}

/** Parses JSON text and keeps every digit of its numbers. Returns `undefined` if it is not JSON. */
export function readJson(text: string): unknown {
  try {
    const value: unknown = JSON.parse(text);
    const marked = MAY_BE_LONG.test(text) ? markLongNumbers(text) : undefined;
    return marked === undefined ? value : unmark(JSON.parse(marked));
  } catch {
    return undefined;
  }
}

/** Returns the value at a path of member names, or `undefined` if there is none. */
export function dig(value: unknown, ...path: string[]): unknown {
  let found = value;
  for (const name of path) {
    if (!isRecord(found) || !Object.hasOwn(found, name)) return undefined;
    found = found[name];
  }
  return found;
}

/** Returns the items of an array, or an empty list for any other value. */
export function items(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

/** Returns the items of an array that are objects, or an empty list for any other value. */
export function objects(value: unknown): JsonRecord[] {
  return items(value).filter(isRecord);
}

/** Returns the entries of an object, or an empty list for any other value. */
export function members(value: unknown): [string, unknown][] {
  return isRecord(value) ? Object.entries(value) : [];
}

/**
 * Returns a string unchanged, and any other value as JSON. `String(value)` is no substitute,
 * because it throws if a peer's object has a member named `toString`.
 */
export function stringOrJson(value: unknown): string {
  return typeof value === "string" ? value : writeJson(value);
}

/** Cuts text to a length that fits in a report. */
export function clip(text: string, length = 120): string {
  return text.length > length ? `${text.slice(0, length)}…` : text;
}

/** Writes a value as JSON with every digit. A value that nests too deeply becomes a placeholder. */
export function writeJson(value: unknown): string {
  if (typeof value === "string" || typeof value === "number") return JSON.stringify(value);
  let marked = false;
  const replace = (_name: string, member: unknown): unknown => {
    if (typeof member !== "bigint" && !(member instanceof LongNumber)) return member;
    marked = true;
    return mark() + String(member);
  };
  try {
    const text = JSON.stringify(value, replace) ?? "nothing";
    return marked ? text.replace(new RegExp(`"${mark()}([^"]+)"`, "g"), "$1") : text;
  } catch {
    return "a value nested too deeply to show";
  }
}

/** Formats a value as JSON that is short enough for a report. */
export function show(value: unknown): string {
  return clip(writeJson(value));
}
