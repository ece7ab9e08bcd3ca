import { isRecord, readJson, writeJson } from "../../transcript/json.js";
import { REDACTED } from "../../util/secret-fields.js";

/** One place where two messages differ. A value that is absent on one side is `undefined`. */
export interface Difference {
  path: string;
  recorded: unknown;
  live: unknown;
}

/** Decides whether a path or a method is left out of comparisons, as `--ignore` asks. */
export type IgnoreFilter = (path: string) => boolean;

/** Values below this depth are compared as a whole, which keeps the stack shallow. */
const MAX_DEPTH = 100;

/**
 * Makes a filter from `--ignore` patterns. A pattern is a field's name or the end of its dotted
 * path, in which `*` matches any one part.
 */
export function ignoreFilter(patterns: readonly string[]): IgnoreFilter {
  const endings = patterns.map((pattern) => pattern.replace(/\[(\w+|\*)\]/g, ".$1").split("."));
  return (path) => {
    const parts = path.split(".");
    return endings.some((ending) => {
      const tail = parts.slice(-ending.length);
      return ending.every(
        (part, at) => tail[at] !== undefined && (part === "*" || part === tail[at]),
      );
    });
  };
}

/**
 * Keys a list of definitions by name, so that one more tool does not make all the others differ.
 */
function byName(list: unknown[]): Map<string, unknown> | undefined {
  const named = new Map<string, unknown>();
  for (const item of list) {
    if (isRecord(item) && typeof item.name === "string") named.set(item.name, item);
  }
  return named.size === list.length ? named : undefined;
}

type Members = Map<string, unknown>;

/** Returns the members of both values, or `undefined` if they should be compared as a whole. */
function membersOf(recorded: unknown, live: unknown): [Members, Members] | undefined {
  const entries = (value: object): Members => new Map(Object.entries(value));
  if (isRecord(recorded) && isRecord(live)) return [entries(recorded), entries(live)];
  if (Array.isArray(recorded) && Array.isArray(live)) {
    // A list of plain values is easiest to read as a whole.
    if (![recorded, live].some((list) => list.some(isRecord))) return undefined;
    const [before, after] = [byName(recorded), byName(live)];
    if (!before || !after) return [entries(recorded), entries(live)];
    const order = (own: Members, other: Members): string =>
      [...own.keys()].filter((name) => other.has(name)).join(", ");
    const orders = [order(before, after), order(after, before)];
    return [before.set("(order)", orders[0]), after.set("(order)", orders[1])];
  }
  // Tools often return JSON as text, so such text is compared field by field too.
  if (typeof recorded !== "string" || typeof live !== "string") return undefined;
  const [before, after] = [readJson(recorded), readJson(live)];
  return typeof before === "object" ? membersOf(before, after) : undefined;
}

/** Whether a live string matches a recorded one, given that a redacted secret matches anything. */
function matchesRedacted(recorded: unknown, live: unknown): boolean {
  if (typeof recorded !== "string" || typeof live !== "string") return false;
  const parts = recorded.split(REDACTED);
  return parts.length > 1 && live.startsWith(parts[0]!) && live.endsWith(parts.at(-1)!);
}

/** Lists where a live value differs from the recorded one. The order of fields does not count. */
export function findDifferences(
  recorded: unknown,
  live: unknown,
  ignores: IgnoreFilter,
): Difference[] {
  const found: Difference[] = [];
  const visit = (path: string, recorded: unknown, live: unknown, depth: number): void => {
    if (recorded === live || (path && ignores(path))) return;
    const [before, after] = (depth < MAX_DEPTH && membersOf(recorded, live)) || [];
    if (before && after) {
      for (const name of new Set([...before.keys(), ...after.keys()])) {
        visit(path ? `${path}.${name}` : name, before.get(name), after.get(name), depth + 1);
      }
    } else if (writeJson(recorded) !== writeJson(live) && !matchesRedacted(recorded, live)) {
      found.push({ path, recorded, live });
    }
  };
  visit("", recorded, live, 0);
  return found;
}
