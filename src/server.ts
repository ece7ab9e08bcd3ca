// The public `Server`. It puts the parts together: the pipeline of `session/server/`, the registry
// as its provider, the extensions, and the stores of one process or of a cluster.
import { memoryStore } from "./cluster/memory.js";
import { changeFeedFor, storesFor } from "./cluster/setup.js";
import type { Store } from "./cluster/store.js";
import type { View } from "./extensions/apps/view.js";
import { tasksForServer, type TaskToolOptions } from "./extensions/tasks/server.js";
import { Tasks } from "./extensions/tasks/tasks.js";
import { layerOf, type Middleware } from "./middleware/middleware.js";
import { Router } from "./mount/router.js";
import { ServerNode } from "./mount/tree.js";
import type { Context } from "./primitives/context.js";
import type { PromptHandler, PromptOptions } from "./primitives/prompts.js";
import type { Registration } from "./primitives/registry.js";
import type { ResourceHandler, ResourceOptions } from "./primitives/resources.js";
import type { Arguments, BaseToolOptions, Schema, ToolHandler } from "./primitives/tools.js";
import { resolveLimits } from "./protocol/limits.js";
import { methodOf } from "./protocol/methods.js";
import { selectRevisions } from "./protocol/revisions.js";
import { LISTS, type JsonSchema, type ListKind, type PromptArgument } from "./protocol/types.js";
import { SchemaCompiler } from "./schema/compiler.js";
import type { LocalsOf, MountableOn } from "./primitives/locals.js";
import type { CheckedReturn } from "./schema/tool-return.js";
import {
  errorReporter,
  readAudience,
  readPrefix,
  validateServerOptions,
  type ChangeOptions,
  type MountOptions,
  type ServerOptions,
} from "./server-options.js";
import { checkAccess, needsCheck, withSuggestion } from "./session/server/access-check.js";
import { ServerBinding, type Servable, type StoreFactory } from "./session/server/binding.js";
import type { CallEnvironment, ServerCall } from "./session/server/call.js";
import { ServerConnection } from "./session/server/connection.js";
import { ListCache } from "./session/server/list-cache.js";
import { RegistryProvider, type CustomHandler } from "./session/server/registry/provider.js";
import { RequestStateCodec } from "./session/server/request-state.js";
import { ResultWriter } from "./session/server/result-writer.js";
import type { ServerState } from "./session/server/state.js";
import type { Connection, Reply } from "./session/transport.js";
import { isObject, type JsonObject } from "./util/json/values.js";
import { validateOptionNames } from "./util/options.js";
import { RunningWork } from "./util/running-work.js";
import { messageOf, quote } from "./util/text.js";

/** A tool's definition in the spec's own field names, and how it is run. */
export interface ToolOptions<
  Input extends Schema = JsonSchema,
  Locals = object,
  Output extends Schema = Schema,
>
  extends BaseToolOptions<Input, Locals, Output>, TaskToolOptions<Input, Locals> {
  /** Gives the tool a view, or says who may call it. `view`, from `mcp-tenon/apps`, makes one. */
  view?: View<Locals>;
}

/** Stands for a server in another process. `proxy`, from `mcp-tenon/gateway`, makes one. */
export interface ServerProxy {
  /** Ends every connection to that server, and refuses the requests that follow. */
  close(): Promise<void>;
  /** @internal Has the upstream as its provider. */
  readonly server: Server;
}

/** What each server keeps in its store. A mounted server uses that of the one which was reached. */
const storage = new WeakMap<CallEnvironment, { store: Store; tasks: Tasks }>();

/** @internal Gives the store and the tasks of the server that a client has reached. */
export function storageFor({ server }: ServerCall): { store: Store; tasks: Tasks } {
  return storage.get(server) as { store: Store; tasks: Tasks };
}

/**
 * An MCP server. One serves every client, revision and transport at once. `Locals` is the type of
 * `context.locals`.
 *
 * @example
 * const server = new Server({ name: "greeter", version: "1.0.0" });
 * server.tool("greet", {}, () => "Hello!");
 * await serveStdio(server);
 */
export class Server<Locals extends object = object> implements Servable {
  /** @internal */
  readonly state: ServerState;
  /** @internal */
  readonly node: ServerNode;
  readonly #registry: RegistryProvider;
  readonly #givenStore: Store | undefined;
  readonly #stores: StoreFactory;
  readonly #bindings = new Set<ServerBinding>();

  constructor(options: ServerOptions) {
    validateServerOptions(options);
    const { name, version, title, description, icons, websiteUrl, cache } = options;
    const info = { name, version, title, description, icons, websiteUrl };
    const limits = resolveLimits(options.limits);
    const revisions = selectRevisions(options.revisions);
    const report = errorReporter(options);
    const store = options.store ?? memoryStore();
    const changes = changeFeedFor(store, report);
    const extensions = [tasksForServer((call) => storageFor(call).tasks)];
    this.#registry = new RegistryProvider({
      schemas: new SchemaCompiler(limits, options.validator),
      extensions,
      capabilities: options.capabilities,
      pageSize: options.pageSize ?? 1000,
      cache,
      validateName: (list, name) => this.node.validateName(list, name),
      onListChanged: (list, visible) =>
        this.node.registered({ list, guards: visible && [{ provider: this.#registry, visible }] }),
    });
    const state: ServerState = {
      info,
      results: new ResultWriter(info),
      get instructions() {
        return options.instructions;
      },
      revisions,
      limits,
      cache,
      middleware: [],
      provider: this.#registry,
      lists: new ListCache(),
      extensions,
      wrappers: new Map(),
      requestState: new RequestStateCodec(options.secret),
      changes,
      work: new RunningWork(limits),
      report,
      needsCheck: (...args) => needsCheck(state, ...args),
      checkAccess: (...args) => checkAccess(state, ...args),
      withSuggestion: (...args) => withSuggestion(state, ...args),
    };
    this.state = state;
    this.node = new ServerNode(state, this.#registry);
    this.#givenStore = options.store;
    this.#stores = storesFor(options.store, { ...state, store });
    const tasks = new Tasks(store, limits, (error) => void report(error, "a task"));
    storage.set(state, { store, tasks });
  }

  /**
   * Adds a tool, which a model may call. The handler's arguments have the type of `inputSchema`,
   * and what it returns must fit `outputSchema`.
   *
   * @example
   * server.tool(
   *   "shout",
   *   { inputSchema: { type: "object", properties: { text: { type: "string" } }, required: ["text"] } },
   *   ({ text }) => text.toUpperCase(),
   * );
   */
  tool<
    const Input extends Schema = JsonSchema,
    const Output extends Schema = Schema,
    const Returned = never,
  >(
    name: string,
    options: ToolOptions<Input, LocalsOf<Locals>, Output>,
    handler: (
      args: Arguments<Input>,
      context: Context<LocalsOf<Locals>>,
    ) => CheckedReturn<Returned, Output>,
  ): Registration {
    const add = (plain: BaseToolOptions<Schema>): Registration =>
      this.#registry.addTool(name, plain, handler as ToolHandler);
    if (!isObject(options) || !("view" in options)) return add(options as ToolOptions<Schema>);
    // The option brings the extension with it, so that a server without views does not load it.
    const { view, ...plain } = options as ToolOptions<Schema>;
    if (view === undefined) return add(plain);
    if (typeof view?.attach === "function") return view.attach(this.node, name, plain, add);
    throw new TypeError(
      `Cannot register tool ${quote(name)}: write view: view({ html }), with view from "mcp-tenon/apps".`,
    );
  }

  /**
   * Adds a resource, or a family of them if the URI is an RFC 6570 template.
   *
   * @example
   * server.resource("notes://{id}", { name: "note" }, ({ id }) => `This is note ${id}.`);
   */
  resource<Uri extends string>(
    uri: Uri,
    options: ResourceOptions<LocalsOf<Locals>>,
    handler: ResourceHandler<Uri, LocalsOf<Locals>>,
  ): Registration {
    return this.#registry.addResource(uri, options as ResourceOptions, handler as ResourceHandler);
  }

  /**
   * Adds a prompt, which a user may pick. Its `arguments` are a list, or the schema of an object.
   *
   * @example
   * server.prompt("review", { arguments: [{ name: "code", required: true }] }, ({ code }) => `Review ${code}`);
   */
  prompt<const Args extends readonly PromptArgument[] | Schema = []>(
    name: string,
    options: PromptOptions<Args, LocalsOf<Locals>>,
    handler: PromptHandler<Args, LocalsOf<Locals>>,
  ): Registration {
    return this.#registry.addPrompt(
      name,
      options as PromptOptions,
      handler as PromptHandler<Schema>,
    );
  }

  /** Serves a request that the spec does not define. */
  method(name: string, handler: CustomHandler<LocalsOf<Locals>>): Registration {
    return this.#registry.methods.add(name, handler, () => {
      if (!methodOf(name, this.state.extensions)) return handler as CustomHandler;
      throw new Error("the spec defines it; wrap it with server.use instead");
    });
  }

  /** Listens for a client's notification, such as `notifications/roots/list_changed`. */
  notification(name: string, listener: (params: JsonObject) => unknown): Registration {
    return this.#registry.notifications.add(name, listener, () => listener);
  }

  /**
   * Wraps every request. The middleware that is added first is outermost.
   *
   * @example
   * server.use(({ method }, next) => {
   *   console.error(method);
   *   return next();
   * });
   */
  use(middleware: Middleware<LocalsOf<Locals>>): void {
    if (typeof middleware !== "function") throw new TypeError("use takes a function.");
    const storeFor = (call: ServerCall): Store => this.#givenStore ?? storageFor(call).store;
    this.state.middleware.push(layerOf(middleware as Middleware, storeFor));
  }

  /**
   * Serves another server's tools, resources and prompts too, as they are at each moment.
   *
   * @example
   * server.mount(billing, { prefix: "billing" }); // Its tool "refund" is "billing__refund" here.
   */
  mount<Outer extends object, Inner extends object>(
    this: Server<Outer>,
    other: (Server<Inner> & NoInfer<MountableOn<Outer, Inner>>) | ServerProxy,
    options?: MountOptions,
  ): Registration {
    const mounted: unknown = other instanceof Server ? other : other?.server;
    if (!(mounted instanceof Server))
      throw new TypeError("mount takes another Server, or a proxy.");
    const prefix = readPrefix(options);
    try {
      const registration = this.node.mount(mounted.node, prefix);
      this.state.provider = new Router(this.node);
      return registration;
    } catch (cause) {
      const [inner, outer] = [quote(mounted.state.info.name), quote(this.state.info.name)];
      throw new Error(`Cannot mount ${inner} on ${outer}: ${messageOf(cause)}`, { cause });
    }
  }

  /** Tells those of a resource's subscribers who may read it that it has changed. */
  resourceUpdated(uri: string, options?: ChangeOptions): void {
    if (typeof uri !== "string") throw new TypeError("resourceUpdated takes the URI as a string.");
    this.node.announce({ uri, principals: readAudience("resourceUpdated", options) });
  }

  /**
   * Tells clients that a list has changed where the server cannot see it, as in a `list` callback.
   */
  listChanged(list: ListKind, options?: ChangeOptions): void {
    if (!LISTS.includes(list)) throw new TypeError(`listChanged takes one of ${LISTS.join(", ")}.`);
    this.node.announce({ list, principals: readAudience("listChanged", options) });
  }

  /** Opens one connection for a transport of your own. Its client is trusted as on stdio. */
  accept(reply: Reply, options?: never): Connection {
    validateOptionNames("accept", options, [], { "in server.bind().accept": ["caller"] });
    this.node.isServing = true;
    return new ServerConnection(this.state, reply, { caller: "local" });
  }

  /** Starts a transport that has callers, many connections or an orderly end. */
  bind(): ServerBinding {
    this.node.isServing = true;
    return new ServerBinding(this.state, this.#stores, this.#bindings);
  }
}
