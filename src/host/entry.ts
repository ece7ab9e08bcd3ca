// Validates one entry of a host's `servers`, whether written in code or read by `readConfig`.
import type { ClientTransport } from "../session/transport.js";
import type { HttpTarget } from "../transports/http/client/target.js";
import type { StdioTarget } from "../transports/stdio/client.js";
import { isObject, type JsonObject } from "../util/json/values.js";
import { CLIENT_OPTIONS, HTTP_TARGET, STDIO_TARGET } from "../util/option-names.js";
import { validateOptionNames } from "../util/options.js";
import { quote } from "../util/text.js";
import { matchesAnyWildcard } from "../util/wildcard.js";

/** The tools that a server's own entry includes and excludes. `allow` can only narrow this. */
export interface ToolPatterns {
  includeTools?: readonly string[];
  excludeTools?: readonly string[];
}

/** The options that an entry may have besides those that say how to reach its server. */
export interface EntryOptions extends ToolPatterns {
  /** These tools are added to `excludeTools`. */
  disabledTools?: readonly string[];
  disabled?: boolean;
  enabled?: boolean;
}

/** The way to reach a server. A function must return a new transport for each connection. */
export type UpstreamTarget = StdioTarget | HttpTarget | (() => ClientTransport);

/** A validated entry of `servers`. */
export type ServerEntry =
  { target: UpstreamTarget; toolPatterns: ToolPatterns } | Error | "disabled";

const ENTRY_OPTIONS = ["includeTools", "excludeTools", "disabledTools", "disabled", "enabled"];
const TARGET_NAMES = [...STDIO_TARGET, ...HTTP_TARGET];
const ELSEWHERE = {
  'in an entry with a "command"': STDIO_TARGET,
  'in an entry with a "url"': HTTP_TARGET,
  'in what the option "client" returns': CLIENT_OPTIONS,
  "in the options of Host.start": ["allow", "trusted", "approve", "pins", "waitMs", "restarts"],
  "in a file for readConfig": ["type", "envFile", "serverUrl", "httpUrl", "tools"],
};

/** Whether the patterns include a tool and do not exclude it. A `*` stands for any text. */
export function isToolEnabled(
  { includeTools = ["*"], excludeTools = [] }: ToolPatterns,
  tool: string,
): boolean {
  return matchesAnyWildcard(tool, includeTools) && !matchesAnyWildcard(tool, excludeTools);
}

/** Removes the host's own options from an entry, which leaves what `connect` takes. */
function targetOf<Target extends object>(entry: Target & EntryOptions): Target {
  const { includeTools, excludeTools, disabledTools, disabled, enabled, ...target } = entry;
  return target as Target;
}

function readFlag(owner: string, entry: JsonObject, key: string): boolean | undefined {
  if (entry[key] == null) return undefined;
  const word = String(entry[key]).toLowerCase();
  if (word === "true" || word === "false") return word === "true";
  throw new TypeError(`${owner}: "${key}" must be true or false.`);
}

function readNames(owner: string, entry: JsonObject, key: string): string[] | undefined {
  const list = entry[key];
  if (list == null) return undefined;
  if (Array.isArray(list) && list.every((name) => typeof name === "string")) return [...list];
  throw new TypeError(`${owner}: "${key}" must be a list of names.`);
}

/** Validates an entry. An unknown key is an error, because it may be meant as a restriction. */
export function readServerEntry(server: string, given: unknown): ServerEntry {
  if (given === "disabled" || given instanceof Error) return given;
  const owner = `The server ${quote(server)}`;
  if (typeof given !== "function" && Object.prototype.toString.call(given) !== "[object Object]") {
    throw new TypeError(
      `${owner} must be { command }, { url }, or a function that gives a transport.`,
    );
  }
  const entry: JsonObject = Object.fromEntries(
    Object.entries(given as object).filter(
      ([key, value]) => value !== undefined || !TARGET_NAMES.includes(key),
    ),
  );
  if (isObject(given)) {
    const own = "url" in entry ? HTTP_TARGET : "command" in entry ? STDIO_TARGET : TARGET_NAMES;
    validateOptionNames(owner, entry, [...own, ...ENTRY_OPTIONS], ELSEWHERE);
  }
  const toolPatterns = {
    includeTools: readNames(owner, entry, "includeTools"),
    excludeTools: ["excludeTools", "disabledTools"].flatMap(
      (key) => readNames(owner, entry, key) ?? [],
    ),
  };
  if (readFlag(owner, entry, "disabled") || readFlag(owner, entry, "enabled") === false)
    return "disabled";
  return {
    target: (typeof given === "function" ? given : targetOf(entry)) as UpstreamTarget,
    toolPatterns,
  };
}
