// The keys by which other hosts restrict one entry of their files. Each is honoured, or the entry is
// refused. What the user trusted in the other host is never carried over.
import type { Node } from "jsonc-parser";
import { quote } from "../util/text.js";
import type { ToolChoice } from "./entry.js";
import { memberOf, membersOf } from "./json-file.js";
import { fitsAny } from "./wildcard.js";

/** Makes the error for a mistake at a place in a file. */
export type Mistake = (problem: string, at: Node) => Error;

const ON_FLAGS = ["enabled", "isActive", "active"];
const INCLUDES = "includeTools tools enabledTools enabled_tools allowedTools allowed_tools".split(
  " ",
);
const EXCLUDES = ["excludeTools", "disabledTools", "disabled_tools"];
const HONOURED = ["disabled", ...ON_FLAGS, ...INCLUDES, ...EXCLUDES];
/** No list of other hosts' keys is ever complete, so any key that sounds like a restriction counts. */
const RESTRICTING =
  /sandbox|deny|denied|block|exclude|include|disable|restrict|read_?only|allowed|allow_?list|whitelist|blacklist|tool_?filter/i;

function flagOf(entry: Node, key: string, mistake: Mistake): boolean | undefined {
  const node = memberOf(entry, key);
  if (!node || node.value === "") return undefined;
  const word = String(node.value).toLowerCase();
  if (word === "true" || word === "false") return word === "true";
  throw mistake(`"${key}" must be true or false`, node);
}

/** The names in a list. An absent list gives nothing. */
export function namesIn(
  node: Node | undefined,
  key: string,
  mistake: Mistake,
): string[] | undefined {
  if (!node || node.value === "") return undefined;
  if (node.value === "*") return ["*"];
  const items = node.children ?? [];
  if (node.type === "array" && items.every(({ type }) => type === "string"))
    return items.map(({ value }) => String(value));
  throw mistake(`"${key}" must be a list of names`, node);
}

/** Whether an entry turns itself off. */
export function isTurnedOff(entry: Node, mistake: Mistake): boolean {
  if (flagOf(entry, "disabled", mistake)) return true;
  return ON_FLAGS.some((key) => flagOf(entry, key, mistake) === false);
}

/** Refuses an entry that asks for a restriction which this host cannot impose. */
export function refuseOtherRestrictions(entry: Node, mistake: Mistake): void {
  const isUnsandboxed = flagOf(entry, "sandboxEnabled", mistake) === false;
  for (const [key, node] of membersOf(entry)) {
    // People write comments under keys such as "_note" and "//".
    if (!/^[a-z]/i.test(key) || HONOURED.includes(key) || !RESTRICTING.test(key)) continue;
    if (isUnsandboxed && key.startsWith("sandbox")) continue;
    const isSet = node.children ? node.children.length > 0 : node.value;
    if (!isSet) continue;
    throw mistake(
      `${quote(key)} asks for a restriction that this host cannot impose. ` +
        "Remove it to use the server without that",
      node,
    );
  }
}

function both(one: string[], other: string[]): string[] {
  const common = one.filter((name) => fitsAny(name, other));
  return [...new Set([...common, ...other.filter((name) => fitsAny(name, one))])];
}

/** The tools that an entry turns on and off. `alsoOff` are those that other settings turn off. */
export function toolChoiceOf(entry: Node, alsoOff: string[], mistake: Mistake): ToolChoice {
  const listsUnder = (keys: string[]): string[][] =>
    keys
      .map((key) => namesIn(memberOf(entry, key), key, mistake))
      .filter((list) => list !== undefined);
  const includeTools = listsUnder(INCLUDES).reduce(both, ["*"]);
  const excludeTools = [...listsUnder(EXCLUDES).flat(), ...alsoOff];
  const pattern = excludeTools.find((name) => /[?[{]/.test(name));
  if (pattern) throw mistake(`${quote(pattern)} has a wildcard other than *`, entry);
  return {
    ...(!includeTools.includes("*") && { includeTools }),
    ...(excludeTools.length > 0 && { excludeTools }),
  };
}
