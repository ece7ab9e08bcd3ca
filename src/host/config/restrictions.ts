// Reads the keys with which other hosts restrict one entry of their configuration files. Each
// restriction is either applied, or the entry is refused. Permissions that the user granted in the
// other host are never carried over.
import type { Node } from "jsonc-parser";
import { quote } from "../../util/text.js";
import type { ToolPatterns } from "../entry.js";
import { memberOf, membersOf } from "./json-file.js";
import { matchesAnyWildcard } from "../../util/wildcard.js";

/** A function that makes the error for a mistake at a place in a file. */
export type ErrorAt = (problem: string, at: Node) => Error;

const ENABLED_KEYS = ["enabled", "isEnabled", "isActive", "active"];
const INCLUDE_KEYS =
  "includeTools tools enabledTools enabled_tools allowedTools allowed_tools".split(" ");
const EXCLUDE_KEYS = ["excludeTools", "disabledTools", "disabled_tools"];
const SUPPORTED_KEYS = ["disabled", ...ENABLED_KEYS, ...INCLUDE_KEYS, ...EXCLUDE_KEYS];
/** No list of other hosts' keys is ever complete, so any key with one of these words counts. */
const RESTRICTION_WORDS =
  /sandbox|deny|denied|block|exclude|include|disable|restrict|read_?only|allowed|allow_?list|whitelist|blacklist|tool_?filter/i;

/** Whether a key of an entry is one that this file applies or refuses. */
export function isRestrictionKey(key: string): boolean {
  return SUPPORTED_KEYS.includes(key) || RESTRICTION_WORDS.test(key);
}

function readFlag(entry: Node, key: string, errorAt: ErrorAt): boolean | undefined {
  const node = memberOf(entry, key);
  if (!node || node.value === "") return undefined;
  const word = String(node.value).toLowerCase();
  if (word === "true" || word === "false") return word === "true";
  throw errorAt(`"${key}" must be true or false`, node);
}

/** Reads a list of names. It returns undefined if the list is absent. */
export function readNameList(
  node: Node | undefined,
  key: string,
  errorAt: ErrorAt,
): string[] | undefined {
  if (!node || node.value === "") return undefined;
  if (node.value === "*") return ["*"];
  const items = node.children ?? [];
  if (node.type === "array" && items.every(({ type }) => type === "string"))
    return items.map(({ value }) => String(value));
  throw errorAt(`"${key}" must be a list of names`, node);
}

/** Whether an entry disables its server. */
export function isEntryDisabled(entry: Node, errorAt: ErrorAt): boolean {
  if (readFlag(entry, "disabled", errorAt)) return true;
  return ENABLED_KEYS.some((key) => readFlag(entry, key, errorAt) === false);
}

/** Throws if an entry asks for a restriction that this host cannot impose. */
export function rejectUnsupportedRestrictions(entry: Node, errorAt: ErrorAt): void {
  const isUnsandboxed = readFlag(entry, "sandboxEnabled", errorAt) === false;
  for (const [key, node] of membersOf(entry)) {
    // People write comments under keys such as "_note" and "//".
    if (!/^[a-z]/i.test(key) || SUPPORTED_KEYS.includes(key) || !RESTRICTION_WORDS.test(key))
      continue;
    if (isUnsandboxed && key.startsWith("sandbox")) continue;
    const isSet = node.children ? node.children.length > 0 : node.value;
    if (!isSet) continue;
    throw errorAt(
      `${quote(key)} asks for a restriction that this host cannot impose. ` +
        "Remove it to use the server without that",
      node,
    );
  }
}

/** Returns the names and patterns of each list that the other list also matches. */
function intersectPatterns(one: string[], other: string[]): string[] {
  const common = one.filter((name) => matchesAnyWildcard(name, other));
  return [...new Set([...common, ...other.filter((name) => matchesAnyWildcard(name, one))])];
}

/** Reads the tools that an entry includes and excludes. `alsoExcluded` come from other settings. */
export function readToolPatterns(
  entry: Node,
  alsoExcluded: string[],
  errorAt: ErrorAt,
): ToolPatterns {
  const listsUnder = (keys: string[]): string[][] =>
    keys
      .map((key) => readNameList(memberOf(entry, key), key, errorAt))
      .filter((list) => list !== undefined);
  const includeTools = listsUnder(INCLUDE_KEYS).reduce(intersectPatterns, ["*"]);
  const excludeTools = [...listsUnder(EXCLUDE_KEYS).flat(), ...alsoExcluded];
  const pattern = excludeTools.find((name) => /[?[{]/.test(name));
  if (pattern) throw errorAt(`${quote(pattern)} has a wildcard other than *`, entry);
  return {
    ...(!includeTools.includes("*") && { includeTools }),
    ...(excludeTools.length > 0 && { excludeTools }),
  };
}
