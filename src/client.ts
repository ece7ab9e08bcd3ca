// The public `Client`. It puts the parts together: the session of `session/client/`, its cache of
// tools, its subscriptions, and the extensions.
import type {
  ObjectLike,
  StringFields,
  ToolCallParameters,
  ToolNameIn,
  ToolResultIn,
} from "./client-types.js";
import {
  createdTask,
  finishOwnTask,
  followTask,
  readTask,
  tasksForClient,
  type TaskClientOptions,
} from "./extensions/tasks/client.js";
import type { Task } from "./extensions/tasks/protocol.js";
import type { Revision } from "./protocol/revisions.js";
import type {
  CallToolResult,
  Completion,
  GetPromptResult,
  Implementation,
  LogLevel,
  Prompt,
  ReadResourceResult,
  Resource,
  ResourceTemplate,
  ServerCapabilities,
  Tool,
} from "./protocol/types.js";
import { ClientError } from "./session/client/errors.js";
import type { BaseClientOptions, RequestOptions } from "./session/client/options.js";
import { listAll } from "./session/client/pagination.js";
import { ClientSession } from "./session/client/session.js";
import { Subscriptions, type ResourceListener } from "./session/client/subscriptions.js";
import { ToolCache } from "./session/client/tool-cache.js";
import type { ClientTransport } from "./session/transport.js";
import { abortable } from "./util/async.js";
import { isObject, type JsonObject } from "./util/json/values.js";
import { validateClientOptions, validateRequestOptions } from "./util/option-checks.js";
import { COMPLETE_PARAMS } from "./util/option-names.js";
import { validateOptionNames } from "./util/options.js";

/** Who a client is, what it can answer, and what it wants to hear. */
export interface ClientOptions extends BaseClientOptions, TaskClientOptions {}

/** What a completion is wanted for. */
export interface CompleteParams {
  ref: { type: "ref/prompt"; name: string } | { type: "ref/resource"; uri: string };
  argument: { name: string; value: string };
  context?: { arguments?: Record<string, string> };
}

/**
 * An MCP client, connected to one server. It behaves the same under every revision.
 *
 * To type its tool calls, give it the `Tools` that `tenon types` prints for that server.
 *
 * @example
 * const client = await connect<Tools>({ url: "https://example.com/mcp" });
 * const result = await client.callTool("get_order", { id: "A1" });
 * if (!result.isError) console.log(result.structuredContent.total);
 */
export class Client<out Tools = unknown> {
  readonly #session: ClientSession;
  readonly #tools: ToolCache;
  readonly #subscriptions: Subscriptions;

  private constructor(transport: ClientTransport, options: ClientOptions) {
    this.#session = new ClientSession(transport, options, [tasksForClient(options)]);
    this.#tools = new ToolCache(this.#session);
    this.#subscriptions = new Subscriptions(this.#session);
  }

  /**
   * Connects over a transport, and agrees on the newest revision that both sides speak.
   *
   * @example
   * const client = await Client.connect(memoryTransport(server));
   * const result = await client.callTool("greet");
   * await client.close();
   */
  static async connect<Tools = unknown>(
    transport: ClientTransport,
    options: ClientOptions = {},
  ): Promise<Client<Tools>> {
    validateClientOptions(options);
    options.signal?.throwIfAborted();
    const client = new Client<Tools>(transport, options);
    try {
      await abortable(client.#session.open(), options.signal);
    } catch (error) {
      await client.close();
      throw error;
    }
    return client;
  }

  /** @internal The extensions that have an entry point of their own use this. */
  get session(): ClientSession {
    return this.#session;
  }

  get revision(): Revision {
    return this.#session.description.features.revision;
  }

  /** How the server names itself. A stateless server need not. */
  get serverInfo(): Implementation | undefined {
    return this.#session.description.info;
  }

  get serverCapabilities(): ServerCapabilities {
    return this.#session.description.capabilities;
  }

  /** What the server wants a model to know about using it. */
  get instructions(): string | undefined {
    return this.#session.description.instructions;
  }

  /** Lists every tool, from every page. */
  async listTools(options?: RequestOptions): Promise<Tool[]> {
    return this.#tools.list(validateRequestOptions(options));
  }

  /** Lists every resource, from every page. */
  async listResources(options?: RequestOptions): Promise<Resource[]> {
    return listAll(this.#session, "resources/list", "uri", validateRequestOptions(options));
  }

  /** Lists every resource template, from every page. */
  async listResourceTemplates(options?: RequestOptions): Promise<ResourceTemplate[]> {
    return listAll(
      this.#session,
      "resources/templates/list",
      "uriTemplate",
      validateRequestOptions(options),
    );
  }

  /** Lists every prompt, from every page. */
  async listPrompts(options?: RequestOptions): Promise<Prompt[]> {
    return listAll(this.#session, "prompts/list", "name", validateRequestOptions(options));
  }

  /**
   * Calls a tool, answers its questions, follows its task, and checks its output.
   *
   * @example
   * const { content, isError } = await client.callTool("add_todo", { title: "Milk" });
   */
  callTool<Name extends ToolNameIn<Tools>>(
    name: Name,
    ...rest: ToolCallParameters<Tools, Name>
  ): Promise<ToolResultIn<Tools, Name>>;
  async callTool(
    name: string,
    args: unknown = {},
    options: RequestOptions = {},
  ): Promise<CallToolResult> {
    const answer = await this.#tools.call(
      name,
      args as JsonObject,
      validateRequestOptions(options),
    );
    const task = createdTask(this.#session, answer);
    const result = task
      ? await finishOwnTask(this.#session, task, options)
      : (answer as unknown as CallToolResult);
    if (this.#tools.hasOutputSchema(name)) await this.#tools.check(name, result, options);
    return result;
  }

  /**
   * Calls a tool, but hands back its task if it becomes one. Any client of the same caller can
   * await it.
   */
  startTool<Name extends ToolNameIn<Tools>>(
    name: Name,
    ...rest: ToolCallParameters<Tools, Name>
  ): Promise<
    { task: Task; result?: undefined } | { task?: undefined; result: ToolResultIn<Tools, Name> }
  >;
  async startTool(
    name: string,
    args: unknown = {},
    options: RequestOptions = {},
  ): Promise<{ task: Task; result?: undefined } | { task?: undefined; result: CallToolResult }> {
    const answer = await this.#tools.call(
      name,
      args as JsonObject,
      validateRequestOptions(options),
    );
    const task = createdTask(this.#session, answer);
    if (task) return { task };
    const result = answer as unknown as CallToolResult;
    await this.#tools.check(name, result, options);
    return { result };
  }

  /** Follows a task to its result. Aborting stops the wait, and leaves the task running. */
  async awaitTask(taskId: string, options: RequestOptions = {}): Promise<CallToolResult> {
    return followTask(this.#session, taskId, validateRequestOptions(options));
  }

  /** Gives a task as it stands. */
  async getTask(taskId: string, options?: RequestOptions): Promise<Task> {
    return readTask(await this.#repeatable("tasks/get", { taskId }, options));
  }

  /** Asks the server to stop a task. */
  async cancelTask(taskId: string, options?: RequestOptions): Promise<void> {
    await this.#repeatable("tasks/cancel", { taskId }, options);
  }

  /** Reads a resource. */
  readResource(uri: string, options?: RequestOptions): Promise<ReadResourceResult> {
    return this.#repeatable("resources/read", { uri }, options);
  }

  /** Has a prompt filled in. */
  getPrompt<Args>(
    name: string,
    args: StringFields<Args> = {},
    options?: RequestOptions,
  ): Promise<GetPromptResult> {
    return this.#repeatable("prompts/get", { name, arguments: args }, options);
  }

  /** Gives suggestions for a prompt's argument or a template's variable. */
  async complete(params: CompleteParams, options?: RequestOptions): Promise<Completion> {
    validateOptionNames("complete", params, COMPLETE_PARAMS);
    const { completion } = await this.#repeatable("completion/complete", { ...params }, options);
    if (isObject(completion) && Array.isArray(completion.values))
      return { ...completion, values: completion.values };
    throw new ClientError("invalid", "The server's answer to completion/complete has no values.");
  }

  /** Follows a resource. Resolves once the server has agreed, with the function that stops it. */
  async subscribe(
    uri: string,
    listener: ResourceListener,
    options?: never,
  ): Promise<() => Promise<void>> {
    validateOptionNames("subscribe", options, []);
    return this.#subscriptions.subscribe(uri, listener);
  }

  /** Sets the mildest level of log message wanted. */
  async setLogLevel(level: LogLevel): Promise<void> {
    if (this.#session.offers("logging/setLevel"))
      await this.#repeatable("logging/setLevel", { level });
    this.#session.connection.logLevel = level;
  }

  /**
   * Tells the server that `roots` now answers differently. A stateless server asks each time
   * anyway.
   */
  async rootsChanged(): Promise<void> {
    const { connection } = this.#session;
    if (connection.phase === "ready" && connection.options.roots)
      await connection.notify("notifications/roots/list_changed");
  }

  /**
   * Resolves if the server answers. The stateless era has no ping, so `server/discover` is sent.
   */
  async ping(options?: RequestOptions): Promise<void> {
    const method = this.#session.offers("ping") ? "ping" : "server/discover";
    await this.#repeatable(method, {}, { ...validateRequestOptions(options), fresh: true });
  }

  /** Makes any request, such as one that the spec does not define. */
  async request(
    method: string,
    params: ObjectLike = {},
    options?: RequestOptions,
  ): Promise<JsonObject> {
    return this.#session.request(method, params as JsonObject, validateRequestOptions(options));
  }

  /** Sends any notification. */
  notify(method: string, params?: ObjectLike): Promise<void> {
    return this.#session.connection.notify(method, params as JsonObject | undefined);
  }

  /** Fails what is still open, and ends the session or the server's process. */
  close(): Promise<void> {
    return this.#session.connection.close();
  }

  /** Makes a request that has no effect, or the same effect twice as once. */
  async #repeatable<T = JsonObject>(
    method: string,
    params: JsonObject,
    options?: RequestOptions,
  ): Promise<T> {
    const sent = { repeatable: true, ...validateRequestOptions(options) };
    return this.#session.request(method, params, sent) as Promise<T>;
  }
}
