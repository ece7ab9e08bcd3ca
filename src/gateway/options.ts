import {
  readServerEntry,
  type EntryOptions,
  type ToolPatterns,
  type UpstreamTarget,
} from "../host/entry.js";
import { selectRevisions, type Revision } from "../protocol/revisions.js";
import type { Implementation } from "../protocol/types.js";
import { readUrl } from "../util/http/urls.js";
import { isObject, isStringList } from "../util/json/values.js";
import { validateOptionNames } from "../util/options.js";

/** The server that a proxy stands for: a command, a URL, or a function that gives a transport. */
export type ProxyTarget = UpstreamTarget & EntryOptions;

/** Something that has happened to one of a proxy's connections. */
export interface ProxyEvent {
  type: "start" | "end" | "failure" | "warning";
  /** One line that names the server and the caller. It is safe to print. */
  message: string;
}

/** How a proxy behaves. */
export interface ProxyOptions {
  /** What errors and events call the server. The default is its command, or its URL's origin. */
  name?: string;
  /** Gives all callers one connection. The server is then never told that it may ask questions. */
  shared?: boolean;
  /** The revisions to speak with the server. The default is all of them. */
  revisions?: readonly Revision[];
  /** Hears of each start, end and failure. The default prints failures and warnings to stderr. */
  onEvent?: (event: ProxyEvent) => void;
}

/** Decides which of an upstream's definitions reach callers. It gives back those that may. */
export type DefinitionGuard = <Definition extends { name: string }>(
  kind: "tool" | "prompt" | "instructions",
  definitions: Definition[],
) => Promise<Definition[]>;

/** All that the parts of one proxy need to know about it. */
export interface ProxySettings {
  name: string;
  target: UpstreamTarget;
  toolPatterns: ToolPatterns;
  shared: boolean;
  /** Once the server has turned out to be of the handshake era, the others are taken out. */
  revisions: readonly Revision[];
  onEvent(event: ProxyEvent): void;
  guard?: DefinitionGuard;
  /** Hears how the server names itself, on each new connection for the callers of `server`. */
  onStart?(server: object, info: Implementation | undefined): void;
}

function nameOf(target: UpstreamTarget): string {
  if (typeof target === "function") return "upstream";
  if ("url" in target) return readUrl(target.url).origin;
  if (typeof target.command === "string") return target.command;
  throw new TypeError("proxy takes { command, args } to start a server, or { url } to reach one.");
}

function printTrouble({ type, message }: ProxyEvent): void {
  if (type === "failure" || type === "warning") console.warn(`[proxy] ${message}`);
}

/** Checks what `proxy` was given. */
export function readProxySettings(given: ProxyTarget, options: ProxyOptions): ProxySettings {
  if (!isObject(options)) throw new TypeError("proxy takes options such as { shared: true }.");
  validateOptionNames("proxy", options, ["name", "shared", "revisions", "onEvent"], {
    "in the options of server.mount": ["prefix"],
    "in the target": [
      "command",
      "args",
      "env",
      "cwd",
      "url",
      "headers",
      "auth",
      "includeTools",
      "excludeTools",
    ],
    "in the options of new Server": ["limits"],
  });
  const { name, shared = false, revisions, onEvent = printTrouble } = options as ProxyOptions;
  if (name !== undefined && typeof name !== "string")
    throw new TypeError("proxy takes name as a string.");
  if (typeof shared !== "boolean") throw new TypeError("proxy takes shared as true or false.");
  if (typeof onEvent !== "function") throw new TypeError("proxy takes onEvent as a function.");
  const entry = readServerEntry(name ?? "upstream", given);
  if (entry instanceof Error) throw entry;
  if (entry === "disabled") throw new TypeError("proxy was given a server that is disabled.");
  const { args = [] } = entry.target as { args?: unknown };
  if (!isStringList(args)) throw new TypeError("proxy takes args as a list of strings.");
  const ownName = nameOf(entry.target);
  return {
    ...entry,
    name: name ?? ownName,
    shared,
    revisions: selectRevisions(revisions).map(({ revision }) => revision),
    onEvent,
  };
}
