import { isObject, type JsonObject } from "../jsonrpc/json.js";
import type { MaybePromise } from "../primitives/async.js";
import type { Tool } from "../protocol/model.js";
import { vetNames } from "../protocol/options.js";
import { messageOf, quote } from "../protocol/text.js";
import type { ClientOptions } from "../session/client/options.js";
import type { ClientTransport } from "../session/seam.js";
import type { HttpTarget } from "../transports/http/client/target.js";
import type { StdioTarget } from "../transports/stdio/client.js";

/** The tools that a server's own entry turns on and off. `allow` can only narrow this. */
export interface ToolChoice {
  includeTools?: readonly string[];
  excludeTools?: readonly string[];
}

/** How to reach a server. A function gives a new transport for each connection. */
export type Route = ((StdioTarget | HttpTarget) & ToolChoice) | (() => ClientTransport);

/** By server: `true` for all of its tools, or their names as the server gives them. */
export type Selection = Readonly<Record<string, boolean | readonly string[]>>;

/** Something that a server offers, under its name in the catalogue. */
export interface Named<Definition> {
  name: string;
  server: string;
  /** As the server gives it, with the server's own name for it. */
  definition: Definition;
}

/** A call that waits for the user's yes. */
export interface ApprovalRequest extends Named<Tool> {
  arguments: JsonObject;
  /** Aborts when the answer is no longer wanted. */
  signal: AbortSignal;
}

/** A host's servers and guards. */
export interface HostOptions {
  /** By name. `readConfig` gives this. */
  servers: Readonly<Record<string, Route | Error | "disabled">>;
  /** If given, only these servers are started, and only these tools are offered. */
  allow?: Selection;
  /** The tools that run without `approve` being asked. */
  trusted?: Selection;
  /** Asked before every other call. Only `true` lets it run. */
  approve?: (request: ApprovalRequest) => MaybePromise<boolean>;
  /** The file that keeps the approved definitions. A tool that differs from its pin is withheld. */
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
  /** Hears of trouble that the host survives. The default prints the first few to stderr. */
  onWarning?: (message: string) => void;
}

const DEFAULTS = { resultChars: 50_000, mediaBytes: 3 * 1024 * 1024, waitMs: 10_000, restarts: 5 };
const CALLBACKS = ["approve", "client", "onChange", "onWarning"] as const;
const OTHERS = ["servers", "allow", "trusted", "pins", ...CALLBACKS];
const WARNINGS_PRINTED = 20;

/** The options, checked and with their defaults. */
export type Settings = HostOptions & typeof DEFAULTS & { warn(message: string): void };

function vetSelection(option: string, selection: unknown): void {
  const isChoice = (choice: unknown): boolean =>
    typeof choice === "boolean" ||
    (Array.isArray(choice) && choice.every((tool) => typeof tool === "string"));
  if (isObject(selection) && Object.values(selection).every(isChoice)) return;
  throw new TypeError(`${option} must look like { files: true, desk: ["get_ticket"] }.`);
}

/** A mistyped guard would be no guard, so an option that is not understood is refused. */
export function settle(options: HostOptions): Settings {
  vetNames("A host", options, [...OTHERS, ...Object.keys(DEFAULTS)]);
  if (!isObject(options.servers) || options.servers instanceof Promise) {
    throw new TypeError("A host needs servers by name, such as those from await readConfig(file).");
  }
  for (const [name, entry] of Object.entries<unknown>(options.servers)) {
    if (entry === "disabled" || typeof entry === "function" || isObject(entry)) continue;
    throw new TypeError(
      `The server ${quote(name)} must be { command }, { url }, or a function that gives a transport.`,
    );
  }
  for (const name of CALLBACKS) {
    if (options[name] === undefined || typeof options[name] === "function") continue;
    throw new TypeError(`${name} must be a function.`);
  }
  if (options.pins !== undefined && (typeof options.pins !== "string" || options.pins === "")) {
    throw new TypeError('pins must be the path of a file, such as "mcp-pins.json".');
  }
  if (options.allow !== undefined) vetSelection("allow", options.allow);
  if (options.trusted !== undefined) vetSelection("trusted", options.trusted);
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
    if (++printed > WARNINGS_PRINTED) return;
    const last = printed === WARNINGS_PRINTED ? " Pass onWarning to hear more." : "";
    console.warn(`[host] ${message}${last}`);
  };
  // Warnings come in the midst of restarts and calls, which a broken logger must not end.
  const deliver = async (message: string): Promise<void> => (options.onWarning ?? print)(message);
  const warn = (message: string): void =>
    void deliver(message).catch((error: unknown) =>
      print(`${message} (onWarning threw: ${messageOf(error)})`),
    );
  return { ...options, ...numbers, warn };
}

/** Whether a selection has this tool or, with no tool given, has the server at all. */
export function selects(selection: Selection, server: string, tool?: string): boolean {
  const choice = Object.hasOwn(selection, server) && selection[server];
  if (!choice) return false;
  return choice === true || tool === undefined || choice.includes(tool);
}
