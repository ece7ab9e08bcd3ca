/** A JSON object about whose members nothing is known. */
export type JsonObject = Record<string, unknown>;

/** Whether a value is a JSON object, and not an array or null. */
export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** The value of a JSON text, or `undefined` if it is not JSON. */
export function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** The value at a path of member names, or `undefined` if the path leads nowhere. */
export function dig(value: unknown, ...path: string[]): unknown {
  let found = value;
  for (const name of path) {
    if (!isObject(found) || !Object.hasOwn(found, name)) return undefined;
    found = found[name];
  }
  return found;
}

/** The items of an array; none for anything else. */
export function items(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

/** The objects in an array; none for anything else. */
export function objects(value: unknown): JsonObject[] {
  return items(value).filter(isObject);
}

/** The members of an object; none for anything else. */
export function members(value: unknown): [string, unknown][] {
  return isObject(value) ? Object.entries(value) : [];
}

/** A string as it is, and any other value as JSON. `String` would throw on a peer's `toString`. */
export function asText(value: unknown): string {
  return typeof value === "string" ? value : stringify(value);
}

/** Cuts text to a length that fits in a report. */
export function clip(text: string, length = 120): string {
  return text.length > length ? `${text.slice(0, length)}…` : text;
}

/** A value as JSON, for comparing. Nesting that would exhaust the stack gives a placeholder. */
export function stringify(value: unknown): string {
  try {
    return JSON.stringify(value) ?? "nothing";
  } catch {
    return "a value nested too deeply to show";
  }
}

/** A value as short text for a report. */
export function show(value: unknown): string {
  return clip(stringify(value));
}
