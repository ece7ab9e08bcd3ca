import { resolveLimits } from "../protocol/limits.js";
import type { ContentBlock, Tool } from "../protocol/types.js";
import {
  validateRequestOptions,
  type ClientOptions,
  type RequestOptions,
} from "../session/client/options.js";
import type { MaybePromise } from "../util/async.js";
import { stringify } from "../util/json/stringify.js";
import { isObject, type JsonObject } from "../util/json/values.js";
import { CLIENT_OPTIONS, REQUEST_OPTIONS } from "../util/option-names.js";
import { validateOptionNames } from "../util/options.js";
import { messageOf, quote } from "../util/text.js";
import {
  readServerEntry,
  type EntryOptions,
  type ServerEntry,
  type UpstreamTarget,
} from "./entry.js";

/** By server: `true` for all of its tools, or their names as the server gives them. */
export type ToolSelection = Readonly<Record<string, boolean | readonly string[]>>;

/** Something that a server offers, under its name in the catalogue. */
export interface CatalogueItem<Definition> {
  name: string;
  server: string;
  /** As the server gives it, with the server's own name for it. */
  definition: Definition;
}

/** A call that waits for the user's yes. */
export interface ApprovalRequest extends CatalogueItem<Tool> {
  /** An integer past 2^53 is a bigint here. */
  arguments: JsonObject;
  /** The arguments as JSON text, with every digit. */
  argumentsJson: string;
  /** Aborts when the answer is no longer wanted. */
  signal: AbortSignal;
}

/** A host's servers and guards. */
export interface HostOptions {
  /** By name. `readConfig` gives this. */
  servers: Readonly<Record<string, (UpstreamTarget & EntryOptions) | Error | "disabled">>;
  /** If given, only these servers are started, and only these tools are offered. */
  allow?: ToolSelection;
  /** The tools that run without `approve` being asked. */
  trusted?: ToolSelection;
  /** Asked before every other call. Only `true` lets it run. */
  approve?: (request: ApprovalRequest) => MaybePromise<boolean>;
  /** The file that keeps the approved definitions. What differs from its pin is withheld. */
  pins?: string;
  /** Characters of text in one result. Default 50,000. */
  resultChars?: number;
  /** Bytes of images and other binary content in one result. Default 3 MiB. */
  mediaBytes?: number;
  /** How long the host waits for one server to start or list before going on. Default 10 s. */
  waitMs?: number;
  /** Restarts in a row before a server counts as failed. Default 5. */
  restarts?: number;
  /** The options of each server's client, such as `elicit`. */
  client?: (server: string) => ClientOptions;
  /** Hears that a server's state or one of its lists has changed. */
  onChange?: (server: string) => unknown;
  /** Gets the content that `runToolCalls` keeps from the model, because it is for the user alone. */
  onUserContent?: (content: ContentBlock[], tool: string) => unknown;
  /** Hears of trouble that the host survives. The default prints the first few to stderr. */
  onWarning?: (message: string) => void;
}

const DEFAULTS = { resultChars: 50_000, mediaBytes: 3 * 1024 * 1024, waitMs: 10_000, restarts: 5 };
const CALLBACKS = ["approve", "client", "onChange", "onUserContent", "onWarning"] as const;
const OTHERS = ["servers", "allow", "trusted", "pins", ...CALLBACKS];
const HOST_OPTIONS = [...OTHERS, ...Object.keys(DEFAULTS)];
const ELSEWHERE = {
  "in the options of Host.start": HOST_OPTIONS,
  'in what the option "client" returns': CLIENT_OPTIONS,
  'in an entry of "servers"': [
    "includeTools",
    "excludeTools",
    "disabledTools",
    "command",
    "url",
    "env",
    "headers",
    "auth",
  ],
  "in the options of a call": REQUEST_OPTIONS,
};
const MAX_PRINTED_WARNINGS = 20;

/** The options, checked and with their defaults. */
export type HostSettings = Omit<HostOptions, "servers"> &
  typeof DEFAULTS & { servers: ReadonlyMap<string, ServerEntry>; warn(message: string): void };

/** An instance of a built-in class, such as a Map or a promise, would read as having no members. */
function isRecord(value: unknown): value is JsonObject {
  return isObject(value) && Object.prototype.toString.call(value) === "[object Object]";
}

function validateSelection(option: string, selection: unknown): void {
  const isChoice = (choice: unknown): boolean =>
    typeof choice === "boolean" ||
    (Array.isArray(choice) && choice.every((tool) => typeof tool === "string"));
  if (isRecord(selection) && Object.values(selection).every(isChoice)) return;
  throw new TypeError(`${option} must look like { files: true, desk: ["get_ticket"] }.`);
}

/** A mistyped guard would be no guard, so an option that is not understood is refused. */
export function resolveHostOptions(options: HostOptions): HostSettings {
  validateOptionNames("A host", options, HOST_OPTIONS, ELSEWHERE);
  if (!isRecord(options?.servers)) {
    throw new TypeError("A host needs servers by name, such as those from await readConfig(file).");
  }
  const servers = new Map(
    Object.entries(options.servers).map(([name, entry]) => [name, readServerEntry(name, entry)]),
  );
  for (const name of CALLBACKS) {
    if (options[name] === undefined || typeof options[name] === "function") continue;
    throw new TypeError(`${name} must be a function.`);
  }
  if (options.pins !== undefined && (typeof options.pins !== "string" || options.pins === "")) {
    throw new TypeError('pins must be the path of a file, such as "mcp-pins.json".');
  }
  if (options.allow !== undefined) validateSelection("allow", options.allow);
  if (options.trusted !== undefined) validateSelection("trusted", options.trusted);
  const numbers = { ...DEFAULTS };
  for (const name of Object.keys(DEFAULTS) as (keyof typeof DEFAULTS)[]) {
    const value = options[name] ?? DEFAULTS[name];
    if (typeof value !== "number" || !(value >= 0)) {
      throw new RangeError(`${name} must be a number, zero or more.`);
    }
    numbers[name] = Math.floor(value);
  }
  let printed = 0;
  const print = (message: string): void => {
    if (++printed > MAX_PRINTED_WARNINGS) return;
    const last = printed === MAX_PRINTED_WARNINGS ? " Pass onWarning to hear more." : "";
    console.warn(`[host] ${message}${last}`);
  };
  // Warnings come in the midst of restarts and calls, which a broken logger must not end.
  const deliver = async (message: string): Promise<void> => (options.onWarning ?? print)(message);
  const warn = (message: string): void =>
    void deliver(message).catch((error: unknown) =>
      print(`${message} (onWarning threw: ${messageOf(error)})`),
    );
  return { ...options, ...numbers, servers, warn };
}

/** Checks what the option `client` has returned for a server. */
export function validateClientOptionsFor(server: string, options: ClientOptions | undefined): void {
  validateOptionNames(`The client of ${quote(server)}`, options, CLIENT_OPTIONS, ELSEWHERE);
  resolveLimits(options?.limits);
}

/** The options of one call, checked. An `AbortController` has their shape, and stands for its signal. */
export function readCallOptions(owner: string, options: RequestOptions = {}): RequestOptions {
  if (options instanceof AbortController) return { signal: options.signal };
  validateOptionNames(owner, options, REQUEST_OPTIONS, ELSEWHERE);
  // A mistake that the client found later would read as a call that broke off.
  stringify({ meta: options.meta });
  return validateRequestOptions(options);
}

/** Whether a selection has this tool or, with no tool given, has the server at all. */
export function isSelected(selection: ToolSelection, server: string, tool?: string): boolean {
  const choice = Object.hasOwn(selection, server) && selection[server];
  if (!choice) return false;
  return choice === true || tool === undefined || choice.includes(tool);
}
