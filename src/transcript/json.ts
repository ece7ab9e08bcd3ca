// The checker's own reading and writing of JSON. A judge that used the library's would share its
// mistakes, and unlike the library it has to take whatever is JSON.
import { LongNumber, readNumber } from "./numbers.js";

/** Text without this has no number that a double would change. */
const MAY_BE_LONG = /[\d.]{16}|\d[eE][+-]?\d{3}/;
/** Begins a string that stands in for a long number. No peer can guess it. */
const MARK = `${crypto.getRandomValues(new Uint32Array(4)).join("-")}:`;
const MARKED = new RegExp(`"${MARK}([^"]+)"`, "g");

/** A JSON object about whose members nothing is known. */
export type JsonRecord = Record<string, unknown>;

/** Whether a value is a JSON object, and not an array or null. */
export function isRecord(value: unknown): value is JsonRecord {
  if (typeof value !== "object" || value === null) return false;
  return !Array.isArray(value) && !(value instanceof LongNumber);
}

/** Where the string that opens at this quote is closed. */
export function skipString(text: string, opening: number): number {
  let end = opening;
  let isEscaped = true;
  while (isEscaped && (end = text.indexOf('"', end + 1)) !== -1) {
    isEscaped = false;
    for (let at = end - 1; text[at] === "\\"; at--) isEscaped = !isEscaped;
  }
  return end === -1 ? text.length : end;
}

/** JSON text with each long number as a marked string, or nothing if it has none. */
function markLongNumbers(text: string): string | undefined {
  const tokens = /"|-?\d[\d.eE+-]*/g;
  const parts: string[] = [];
  let copied = 0;
  for (let found = tokens.exec(text); found; found = tokens.exec(text)) {
    if (found[0] === '"') tokens.lastIndex = skipString(text, found.index) + 1;
    else if (typeof readNumber(found[0]) !== "number") {
      parts.push(text.slice(copied, found.index), `"${MARK}${found[0]}"`);
      copied = tokens.lastIndex;
    }
  }
  return copied > 0 ? parts.join("") + text.slice(copied) : undefined;
}

/** Puts the numbers back. It keeps its own list of what is left, since JSON may nest without end. */
function unmark(root: unknown): unknown {
  const top = { root };
  const holders: JsonRecord[] = [top];
  for (let holder = holders.pop(); holder; holder = holders.pop()) {
    for (const [name, held] of Object.entries(holder)) {
      if (typeof held === "object" && held !== null) holders.push(held as JsonRecord);
      else if (typeof held === "string" && held.startsWith(MARK))
        holder[name] = readNumber(held.slice(MARK.length));
    }
  }
  return top.root;
}

/** The value of a JSON text with every digit of its numbers, or `undefined` if it is not JSON. */
export function readJson(text: string): unknown {
  try {
    const value: unknown = JSON.parse(text);
    const marked = MAY_BE_LONG.test(text) ? markLongNumbers(text) : undefined;
    return marked === undefined ? value : unmark(JSON.parse(marked));
  } catch {
    return undefined;
  }
}

/** The value at a path of member names, or `undefined` if the path leads nowhere. */
export function dig(value: unknown, ...path: string[]): unknown {
  let found = value;
  for (const name of path) {
    if (!isRecord(found) || !Object.hasOwn(found, name)) return undefined;
    found = found[name];
  }
  return found;
}

/** The items of an array; none for anything else. */
export function items(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

/** The objects in an array; none for anything else. */
export function objects(value: unknown): JsonRecord[] {
  return items(value).filter(isRecord);
}

/** The members of an object; none for anything else. */
export function members(value: unknown): [string, unknown][] {
  return isRecord(value) ? Object.entries(value) : [];
}

/** A string as it is, and any other value as JSON. `String` would throw on a peer's `toString`. */
export function asText(value: unknown): string {
  return typeof value === "string" ? value : writeJson(value);
}

/** Cuts text to a length that fits in a report. */
export function clip(text: string, length = 120): string {
  return text.length > length ? `${text.slice(0, length)}…` : text;
}

/** A value as JSON, digit for digit. Nesting that would exhaust the stack gives a placeholder. */
export function writeJson(value: unknown): string {
  if (typeof value === "string" || typeof value === "number") return JSON.stringify(value);
  let marked = false;
  const mark = (_name: string, held: unknown): unknown => {
    if (typeof held !== "bigint" && !(held instanceof LongNumber)) return held;
    marked = true;
    return MARK + String(held);
  };
  try {
    const text = JSON.stringify(value, mark) ?? "nothing";
    return marked ? text.replace(MARKED, "$1") : text;
  } catch {
    return "a value nested too deeply to show";
  }
}

/** A value as short text for a report. */
export function show(value: unknown): string {
  return clip(writeJson(value));
}
