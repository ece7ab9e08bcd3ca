// The public `Server`. It puts the parts together: the pipeline of `session/server/`, the registry
// as its provider, the extensions, and the stores of one process or of a cluster.
import { memoryStore } from "./cluster/memory.js";
import { changeFeedFor, storesFor } from "./cluster/setup.js";
import type { Store } from "./cluster/store.js";
import { tasksForServer, type TaskToolOptions } from "./extensions/tasks/server.js";
import type { Middleware } from "./middleware/middleware.js";
import type { PromptHandler, PromptOptions } from "./primitives/prompts.js";
import type { Registration } from "./primitives/registry.js";
import type { ResourceHandler, ResourceOptions } from "./primitives/resources.js";
import type { BaseToolOptions, Schema, ToolHandler } from "./primitives/tools.js";
import { resolveLimits } from "./protocol/limits.js";
import { selectRevisions } from "./protocol/revisions.js";
import { LISTS, type JsonSchema, type ListKind, type PromptArgument } from "./protocol/types.js";
import { SchemaCompiler } from "./schema/compiler.js";
import { errorReporter, validateServerOptions, type ServerOptions } from "./server-options.js";
import { methodOf } from "./session/extension.js";
import { ServerBinding, type Servable, type StoreFactory } from "./session/server/binding.js";
import { statelessMembersOf } from "./session/server/call.js";
import { ServerConnection } from "./session/server/connection.js";
import { ListCache } from "./session/server/list-cache.js";
import { RegistryProvider, type CustomHandler } from "./session/server/registry/provider.js";
import { RequestStateCodec } from "./session/server/request-state.js";
import type { ServerState } from "./session/server/state.js";
import type { Connection, Reply } from "./session/transport.js";
import type { JsonObject } from "./util/json/values.js";
import { validateOptionNames } from "./util/options.js";
import { RunningWork } from "./util/running-work.js";

/** A tool's definition in the spec's own field names, and how it is run. */
export interface ToolOptions<Input extends Schema = JsonSchema>
  extends BaseToolOptions<Input>, TaskToolOptions<Input> {}

/**
 * An MCP server. One serves every client, revision and transport at once.
 *
 * @example
 * const server = new Server({ name: "greeter", version: "1.0.0" });
 * server.tool("greet", {}, () => "Hello!");
 * await serveStdio(server);
 */
export class Server implements Servable {
  /** @internal */
  readonly state: ServerState;
  readonly #registry: RegistryProvider;
  readonly #store: Store;
  readonly #stores: StoreFactory;
  readonly #bindings = new Set<ServerBinding>();
  /** Until there is a transport, registering is setting up and not a change to announce. */
  #isServing = false;

  constructor(options: ServerOptions) {
    validateServerOptions(options);
    const { name, version, title, description, icons, websiteUrl, cache } = options;
    const info = { name, version, title, description, icons, websiteUrl };
    const limits = resolveLimits(options.limits);
    const revisions = selectRevisions(options.revisions);
    const report = errorReporter(options);
    const store = (this.#store = options.store ?? memoryStore());
    const changes = changeFeedFor(store, report);
    const extensions = [tasksForServer(store, limits, report)];
    this.#stores = storesFor(options.store, { store, limits, revisions, changes, report });
    this.#registry = new RegistryProvider({
      schemas: new SchemaCompiler(limits, options.validator),
      extensions,
      capabilities: options.capabilities,
      pageSize: options.pageSize ?? 1000,
      cache,
      onListChanged: (list) => this.#isServing && changes.listChanged(list),
    });
    this.state = {
      info,
      statelessMembers: statelessMembersOf(info),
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
      requestState: new RequestStateCodec(options.secret),
      changes,
      work: new RunningWork(limits),
      report,
    };
  }

  /**
   * Adds a tool, which a model may call.
   *
   * @example
   * server.tool(
   *   "shout",
   *   { inputSchema: { type: "object", properties: { text: { type: "string" } }, required: ["text"] } },
   *   ({ text }) => text.toUpperCase(),
   * );
   */
  tool<const Input extends Schema = JsonSchema>(
    name: string,
    options: ToolOptions<Input>,
    handler: ToolHandler<Input>,
  ): Registration {
    return this.#registry.addTool(name, options as ToolOptions<Schema>, handler as ToolHandler);
  }

  /**
   * Adds a resource, or a family of them if the URI is an RFC 6570 template.
   *
   * @example
   * server.resource("notes://{id}", { name: "note" }, ({ id }) => `This is note ${id}.`);
   */
  resource<Uri extends string>(
    uri: Uri,
    options: ResourceOptions,
    handler: ResourceHandler<Uri>,
  ): Registration {
    return this.#registry.addResource(uri, options, handler as ResourceHandler);
  }

  /**
   * Adds a prompt, which a user may pick.
   *
   * @example
   * server.prompt("review", { arguments: [{ name: "code", required: true }] }, ({ code }) => `Review ${code}`);
   */
  prompt<const Args extends readonly PromptArgument[] = []>(
    name: string,
    options: PromptOptions<Args>,
    handler: PromptHandler<Args>,
  ): Registration {
    return this.#registry.addPrompt(name, options, handler as PromptHandler);
  }

  /** Serves a request that the spec does not define. */
  method(name: string, handler: CustomHandler): Registration {
    return this.#registry.methods.add(name, handler, () => {
      if (!methodOf(name, this.state.extensions)) return handler;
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
  use(middleware: Middleware): void {
    if (typeof middleware !== "function") throw new TypeError("use takes a function.");
    const store = this.#store;
    this.state.middleware.push((request, next) =>
      middleware(Object.assign(request, { store }), next),
    );
  }

  /** Tells a resource's subscribers that it has changed. */
  resourceUpdated(uri: string): void {
    if (typeof uri !== "string") throw new TypeError("resourceUpdated takes the URI as a string.");
    this.state.changes.announce({ uri });
  }

  /**
   * Tells clients that a list has changed where the server cannot see it, as in a `list` callback.
   */
  listChanged(list: ListKind): void {
    if (!LISTS.includes(list)) throw new TypeError(`listChanged takes one of ${LISTS.join(", ")}.`);
    this.state.changes.listChanged(list);
  }

  /** Opens one connection for a transport of your own. Its client is trusted as on stdio. */
  accept(reply: Reply, options?: never): Connection {
    validateOptionNames("accept", options, [], { "in server.bind().accept": ["caller"] });
    this.#isServing = true;
    return new ServerConnection(this.state, reply, { caller: "local" });
  }

  /** Starts a transport that has callers, many connections or an orderly end. */
  bind(): ServerBinding {
    this.#isServing = true;
    return new ServerBinding(this.state, this.#stores, this.#bindings);
  }
}
