import { memoryStore } from "../../cluster/memory.js";
import type { Store } from "../../cluster/store.js";
import { Tasks } from "../../extensions/tasks/tasks.js";
import type { RequestContext } from "../../primitives/context.js";
import type { PromptEntry } from "../../primitives/prompts.js";
import { Registry } from "../../primitives/registry.js";
import { validateCacheHints, type ResourceEntry } from "../../primitives/resources.js";
import type { ToolEntry } from "../../primitives/tools.js";
import { resolveLimits, type Limits } from "../../protocol/limits.js";
import { Meta } from "../../protocol/methods.js";
import { selectRevisions, type Revision, type RevisionFeatures } from "../../protocol/revisions.js";
import {
  LISTS,
  type CacheHints,
  type Implementation,
  type ListKind,
  type ServerCapabilities,
} from "../../protocol/types.js";
import { SchemaCompiler, type Validator } from "../../schema/compiler.js";
import type { MaybePromise } from "../../util/async.js";
import { stringify } from "../../util/json/stringify.js";
import { isObject, ValueError, type JsonObject } from "../../util/json/values.js";
import { ENDPOINT_OPTIONS, SERVER_OPTIONS } from "../../util/option-names.js";
import { validateOptionNames } from "../../util/options.js";
import { printableLine } from "../../util/text.js";
import { ChangeFeed } from "./changes.js";
import type { Middleware } from "./middleware.js";
import { RequestStateCodec } from "./request-state.js";
import { RunningWork } from "./running-work.js";

/** Who a server is, and how it behaves. */
export interface ServerOptions extends Implementation {
  /** Tells a model how to use this server. */
  instructions?: string;
  /** Declared beside those that follow from what is registered: extensions, or a list that fills later. */
  capabilities?: ServerCapabilities;
  /** The revisions to speak. The default is all. */
  revisions?: readonly Revision[];
  /** How long lists stay fresh. The default is not at all, and private. */
  cache?: CacheHints;
  /** Entries on one page of a list. The default is 1,000. */
  pageSize?: number;
  /** Seals the state of questions. With a list, the first seals and all open. */
  secret?: string | readonly string[];
  /** Shares sessions, notifications, tasks and rate limits between instances. */
  store?: Store;
  validator?: Validator;
  limits?: Partial<Limits>;
  /** Gets each exception that the client is only given a reference to. The default prints to stderr. */
  onError?: (error: unknown, details: { reference: string; during: string }) => void;
}

/** Serves a request or notification that the spec does not define. */
export type CustomHandler = (
  params: JsonObject,
  context: RequestContext,
) => MaybePromise<object | void>;

/** Everything that a server holds. None of it belongs to one client. */
export class ServerState {
  readonly info: Implementation;
  readonly limits: Limits;
  readonly revisions: readonly RevisionFeatures[];
  readonly pageSize: number;
  readonly store: Store;
  readonly schemas: SchemaCompiler;
  readonly sealer: RequestStateCodec;
  readonly changes: ChangeFeed;
  readonly tasks: Tasks;
  readonly work: RunningWork;
  readonly tools = new Registry<ToolEntry>("tool", () => this.#listChanged("tools"));
  readonly prompts = new Registry<PromptEntry>("prompt", () => this.#listChanged("prompts"));
  readonly resources = new Registry<ResourceEntry>("resource", () =>
    this.#listChanged("resources"),
  );
  readonly custom = new Registry<CustomHandler>("method", () => {});
  readonly notified = new Registry<(params: JsonObject) => unknown>("notification", () => {});
  readonly middleware: Middleware[] = [];
  /** A capability stays declared once something has needed it. */
  readonly capabilities: ServerCapabilities;
  /** List results, serialized once and kept until something changes. */
  readonly pages = new Map<string, Serialized>();
  pageBytes = 0;
  /** What ends every ordinary stateless result. */
  readonly resultTail: string;
  /** Until a transport is attached, registering is setting up and not a change. */
  serving = false;
  /** The HTTP endpoints that are open, and stdio. Tasks are stopped when the last of them closes. */
  transports = 0;

  constructor(readonly options: ServerOptions) {
    if (isObject(options)) {
      validateOptionNames("Server", options, SERVER_OPTIONS, {
        "in the options of serveHttp, nodeHandler or fetchHandler": ENDPOINT_OPTIONS,
        "in the options of a tool": ["scopes", "timeoutMs", "confirm"],
        'in "limits"': Object.keys(resolveLimits()),
      });
    }
    const { name, version, title, description, icons, websiteUrl, pageSize = 1000 } = options ?? {};
    if (typeof name !== "string" || typeof version !== "string") {
      throw new TypeError(
        'A server needs a name and a version: new Server({ name: "desk", version: "1.0.0" }).',
      );
    }
    if (!Number.isInteger(pageSize) || pageSize < 1)
      throw new RangeError("pageSize must be 1 or more.");
    if (options.store && typeof options.store.get !== "function")
      throw new TypeError("store takes a store. Is there an await before redisStore?");
    if (options.store?.shared && !options.secret?.length) {
      throw new Error(
        "A shared store needs a secret, the same on every instance, so that each can open the state that another sealed.",
      );
    }
    validateCacheHints(options.cache);
    const report = (error: unknown): void => void this.report(error, "use of the store");
    this.info = { name, version, title, description, icons, websiteUrl };
    this.limits = resolveLimits(options.limits);
    this.revisions = selectRevisions(options.revisions);
    this.pageSize = pageSize;
    this.store = options.store ?? memoryStore();
    this.schemas = new SchemaCompiler(this.limits, options.validator);
    this.sealer = new RequestStateCodec(options.secret);
    this.changes = new ChangeFeed(this.store, report);
    this.tasks = new Tasks(this.store, this.limits, (error) => void this.report(error, "a task"));
    this.work = new RunningWork(this.limits);
    this.capabilities = { logging: {}, ...options.capabilities };
    for (const list of LISTS) if (this.capabilities[list]) this.#listChanged(list);
    this.resultTail = stringify({
      resultType: "complete",
      _meta: { [Meta.serverInfo]: this.info },
    }).slice(1);
  }

  /** Hands an exception to the operator, and gives the notice that a client may see instead. */
  report(error: unknown, during: string): string {
    const reference = crypto.randomUUID().slice(0, 8);
    const print = (what: unknown): void =>
      console.error(`[${this.info.name}] error ${reference} in ${during}:`, what);
    if (!this.options.onError) print(error);
    else (async () => this.options.onError?.(error, { reference, during }))().catch(print);
    // This names a field or a key and shows no data, so the client may read it.
    const cause = error instanceof ValueError ? ` ${printableLine(error.message, 400)}.` : "";
    return `Internal error in ${during}.${cause} The server's log has the details under reference ${reference}.`;
  }

  #listChanged(list: ListKind): void {
    this.capabilities[list] = {
      listChanged: true,
      ...(list === "resources" && { subscribe: true }),
      ...this.capabilities[list],
    };
    this.pages.clear();
    if (this.serving) this.changes.listChanged(list);
  }
}

/** A result that is already JSON text. */
export class Serialized {
  constructor(readonly json: string) {}
}
