import type { Store } from "./cluster/store.js";
import { validateCacheHints } from "./protocol/cache-hints.js";
import { resolveLimits, type Limits } from "./protocol/limits.js";
import type { Revision } from "./protocol/revisions.js";
import type { CacheHints, Implementation, ServerCapabilities } from "./protocol/types.js";
import type { Validator } from "./schema/compiler.js";
import type { CallEnvironment } from "./session/server/call.js";
import { isObject, isStringList, ValueError } from "./util/json/values.js";
import { ENDPOINT_OPTIONS, SERVER_OPTIONS } from "./util/option-names.js";
import { validateOptionNames } from "./util/options.js";
import { printableLine } from "./util/text.js";

/** Who a server is, and how it behaves. */
export interface ServerOptions extends Implementation {
  /** Tells a model how to use this server. */
  instructions?: string;
  /**
   * These are declared beside the capabilities that follow from what is registered. Use them for an
   * extension, or for a list that is filled later.
   */
  capabilities?: ServerCapabilities;
  /** The revisions to speak. The default is all of them. */
  revisions?: readonly Revision[];
  /** How long lists stay fresh. By default they do not, and they are private. */
  cache?: CacheHints;
  /** How many entries one page of a list has. The default is 1,000. */
  pageSize?: number;
  /**
   * Encrypts the `requestState` of multi round-trip requests. Give a list to rotate secrets: the
   * first encrypts, and any of them decrypts.
   */
  secret?: string | readonly string[];
  /** Shares sessions, notifications, tasks and rate limits between instances. */
  store?: Store;
  /** Checks values against JSON Schemas in place of ajv. */
  validator?: Validator;
  limits?: Partial<Limits>;
  /** Gets each exception that the client is only given a reference to. The default prints it. */
  onError?: (error: unknown, details: { reference: string; during: string }) => void;
}

/** How a server is mounted on another. */
export interface MountOptions {
  /** Comes before the names of its tools and prompts, with two underscores. */
  prefix?: string;
}

/** Whom a change is announced to. */
export interface ChangeOptions {
  /** The id of the one principal who is told, or a list of such ids. */
  principal: string | readonly string[];
}

/** Gives the prefix of a mount, or throws. */
export function readPrefix(options: MountOptions = {}): string | undefined {
  if (!isObject(options)) throw new TypeError('mount takes options such as { prefix: "billing" }.');
  validateOptionNames("mount", options, ["prefix"]);
  const { prefix } = options;
  if (prefix === undefined || (typeof prefix === "string" && /^[\w.-]+$/.test(prefix)))
    return prefix;
  throw new TypeError('A prefix is made of letters, digits, "_", "-" and ".".');
}

/** Gives the ids that a change is addressed to. An id that is missing must not mean everyone. */
export function readAudience(
  owner: string,
  options: ChangeOptions | undefined,
): string[] | undefined {
  if (options === undefined) return undefined;
  if (isObject(options)) validateOptionNames(owner, options, ["principal"]);
  const ids = [options?.principal].flat();
  if (isStringList(ids)) return ids;
  throw new TypeError(`${owner} takes { principal }, which is a principal's id or a list of ids.`);
}

/** Throws unless a server's options can be used. */
export function validateServerOptions(options: ServerOptions): void {
  if (isObject(options)) {
    validateOptionNames("Server", options, SERVER_OPTIONS, {
      "in the options of serveHttp, nodeHandler or fetchHandler": ENDPOINT_OPTIONS,
      "in the options of a tool": ["scopes", "timeoutMs", "confirm", "visible"],
      'in "limits"': Object.keys(resolveLimits()),
    });
  }
  const { name, version, pageSize = 1, store, secret, cache } = options ?? {};
  if (typeof name !== "string" || typeof version !== "string") {
    throw new TypeError(
      'A server needs a name and a version: new Server({ name: "desk", version: "1.0.0" }).',
    );
  }
  if (!Number.isInteger(pageSize) || pageSize < 1)
    throw new RangeError("pageSize must be 1 or more.");
  if (store && typeof store.get !== "function")
    throw new TypeError("store takes a store. Is there an await before redisStore?");
  if (store?.shared && !secret?.length) {
    throw new Error(
      "A shared store needs a secret, the same on every instance, so that each can open the state that another sealed.",
    );
  }
  validateCacheHints(cache);
}

/** Makes the function that hands an exception to the operator, and gives a client a reference. */
export function errorReporter(options: ServerOptions): CallEnvironment["report"] {
  return (error, during) => {
    const reference = crypto.randomUUID().slice(0, 8);
    const print = (what: unknown): void =>
      console.error(`[${options.name}] error ${reference} in ${during}:`, what);
    if (!options.onError) print(error);
    else (async () => options.onError?.(error, { reference, during }))().catch(print);
    // Such an error names a field or a key and shows no data, so the client may read it.
    const cause = error instanceof ValueError ? ` ${printableLine(error.message, 400)}.` : "";
    return `Internal error in ${during}.${cause} The server's log has the details under reference ${reference}.`;
  };
}
