import type { ObjectLike } from "../client-types.js";
import type { ClientOptions } from "../client.js";
import { resolveLimits } from "../protocol/limits.js";
import type { CallToolResult, ContentBlock, ReadResourceResult, Tool } from "../protocol/types.js";
import type { RequestOptions } from "../session/client/options.js";
import type { MaybePromise } from "../util/async.js";
import { stringifyJson } from "../util/json/stringify.js";
import { isObject, type JsonObject } from "../util/json/values.js";
import { validateRequestOptions } from "../util/option-checks.js";
import { CLIENT_OPTIONS, REQUEST_OPTIONS } from "../util/option-names.js";
import { validateOptionNames } from "../util/options.js";
import { messageOf, quote } from "../util/text.js";
import { configWarningsOf } from "./config/warnings.js";
import {
  readServerEntry,
  type EntryOptions,
  type ServerEntry,
  type UpstreamTarget,
} from "./entry.js";

/** A choice of tools by server: `true` for all of them, or a list of the server's own names. */
export type ToolSelection = Readonly<Record<string, boolean | readonly string[]>>;

/** A tool or other item that a server offers, under its name in the catalogue. */
export interface CatalogueItem<Definition> {
  name: string;
  server: string;
  /** The definition as the server lists it, with the server's own name for the item. */
  definition: Definition;
}

/** A tool call that is waiting for the user's approval. */
export interface ApprovalRequest extends CatalogueItem<Tool> {
  /** The call's arguments. An integer past 2^53 is a bigint here. */
  arguments: JsonObject;
  /** The arguments as JSON text, with every digit. */
  argumentsJson: string;
  /** This signal aborts when the answer is no longer wanted. */
  signal: AbortSignal;
}

/** The view of a tool that has been called, for the application to show. */
export interface ToolView {
  /** The resource that has the view's HTML, and its CSP in `_meta.ui`. */
  uri: string;
  tool: CatalogueItem<Tool>;
  arguments: JsonObject;
  /** The whole result, of which the model may have got less. */
  result: CallToolResult;
  /** Reads a resource of the view's own server, such as the view itself. */
  readResource(uri: string, options?: RequestOptions): Promise<ReadResourceResult>;
  /** Makes a call for the view, by the name that the view gave, through the host's guards. */
  callTool(name: string, args?: ObjectLike, options?: RequestOptions): Promise<CallToolResult>;
}

/** The options of `Host.start`: the servers, and the guards on their tools. */
export interface HostOptions {
  /** The servers by name. `readConfig` returns an object of this form. */
  servers: Readonly<Record<string, (UpstreamTarget & EntryOptions) | Error | "disabled">>;
  /** If given, only these servers are started, and only these tools are offered. */
  allow?: ToolSelection;
  /** The tools that run without `approve` being asked. */
  trusted?: ToolSelection;
  /**
   * Approves each call that `trusted` does not cover. The call runs only if this returns `true`.
   */
  approve?: (request: ApprovalRequest) => MaybePromise<boolean>;
  /**
   * The file that keeps the approved definitions. An item that differs from its pin is withheld.
   */
  pins?: string;
  /** Whether a remote server with no credentials of its own gets the login of `tenon login`. */
  logins?: boolean;
  /** The most characters of text in one result. The default is 50,000. */
  resultChars?: number;
  /** The most bytes of images and other binary content in one result. The default is 3 MiB. */
  mediaBytes?: number;
  /** How long to wait for a server to start or list before going on. The default is 10 s. */
  waitMs?: number;
  /** How many restarts in a row are tried before a server counts as failed. The default is 5. */
  restarts?: number;
  /** Returns the options of one server's client, such as `elicit`. */
  client?: (server: string) => ClientOptions;
  /** Is called when a server's state or one of its lists has changed. */
  onChange?: (server: string) => unknown;
  /** Receives the content that `runToolCalls` keeps from the model because it is for the user. */
  onUserContent?: (content: ContentBlock[], tool: string) => unknown;
  /** Receives the view of each tool that has been called and has one. With it, servers are told so. */
  onView?: (view: ToolView) => unknown;
  /** Receives problems that do not stop the host. The default prints the first few to stderr. */
  onWarning?: (message: string) => void;
}

const DEFAULTS = { resultChars: 50_000, mediaBytes: 3 * 1024 * 1024, waitMs: 10_000, restarts: 5 };
const CALLBACKS = [
  "approve",
  "client",
  "onChange",
  "onUserContent",
  "onView",
  "onWarning",
] as const;
const OTHERS = ["servers", "allow", "trusted", "pins", "logins", ...CALLBACKS];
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

/** A host's options after validation, with their defaults filled in. */
export type HostSettings = Omit<HostOptions, "servers"> &
  typeof DEFAULTS & { servers: ReadonlyMap<string, ServerEntry>; warn(message: string): void };

/** Whether a value is a plain object. A Map or a promise would read as having no members. */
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

/**
 * Validates a host's options and fills in the defaults. An unknown option is an error, because a
 * misspelled guard would otherwise be silently off.
 */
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
  if (options.logins !== undefined && typeof options.logins !== "boolean")
    throw new TypeError("logins must be true or false.");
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
  // Warnings are sent during restarts and calls, which a logger that throws must not interrupt.
  const deliver = async (message: string): Promise<void> => (options.onWarning ?? print)(message);
  const warn = (message: string): void =>
    void deliver(message).catch((error: unknown) =>
      print(`${message} (onWarning threw: ${messageOf(error)})`),
    );
  configWarningsOf(options.servers, ...Object.values(options.servers)).forEach(warn);
  return { ...options, ...numbers, servers, warn };
}

/** Validates the options that the `client` callback has returned for a server. */
export function validateClientOptionsFor(server: string, options: ClientOptions | undefined): void {
  validateOptionNames(`The client of ${quote(server)}`, options, CLIENT_OPTIONS, ELSEWHERE);
  resolveLimits(options?.limits);
}

/**
 * Validates the options of one call. An `AbortController` has a `signal` too, so it is accepted in
 * their place.
 */
export function readCallOptions(owner: string, options: RequestOptions = {}): RequestOptions {
  if (options instanceof AbortController) return { signal: options.signal };
  validateOptionNames(owner, options, REQUEST_OPTIONS, ELSEWHERE);
  // This throws if `meta` is not JSON. Found later, that would look like a call that broke off.
  stringifyJson({ meta: options.meta });
  return validateRequestOptions(options);
}

/** Whether a selection includes this tool or, if no tool is given, includes the server at all. */
export function isSelected(selection: ToolSelection, server: string, tool?: string): boolean {
  const choice = Object.hasOwn(selection, server) && selection[server];
  if (!choice) return false;
  return choice === true || tool === undefined || choice.includes(tool);
}
