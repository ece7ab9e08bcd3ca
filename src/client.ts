import { followTask, readTask } from "./extensions/tasks/client.js";
import type { Task } from "./protocol/input-requests.js";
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
import { ClientError, failedBy } from "./session/client/errors.js";
import {
  validateClientOptions,
  validateRequestOptions,
  type ClientOptions,
  type RequestOptions,
} from "./session/client/options.js";
import type { ClientSession } from "./session/client/session.js";
import type { ResourceListener } from "./session/client/subscriptions.js";
import type { ClientTransport } from "./session/transport.js";
import { abortable, waitAtMost } from "./util/async.js";
import { isObject, type JsonObject } from "./util/json/values.js";
import { validateOptionNames } from "./util/options.js";

/** What a completion is wanted for. */
export interface CompleteParams {
  ref: { type: "ref/prompt"; name: string } | { type: "ref/resource"; uri: string };
  argument: { name: string; value: string };
  context?: { arguments?: Record<string, string> };
}

const COMPLETE_PARAMS = [
  { ref: ["type", "name", "title", "uri"], argument: ["name", "value"], context: ["arguments"] },
  "_meta",
];

/** An MCP client, connected to one server. It behaves the same under every revision. */
export class Client {
  readonly #conversation: ClientSession;

  private constructor(session: ClientSession) {
    this.#conversation = session;
  }

  /** Connects over a transport, and agrees on the newest revision that both sides speak. */
  static async connect(transport: ClientTransport, options: ClientOptions = {}): Promise<Client> {
    validateClientOptions(options);
    // Loaded here, so that a program that only serves starts without it.
    const { ClientSession } = await import("./session/client/session.js");
    options.signal?.throwIfAborted();
    const session = new ClientSession(transport, options);
    try {
      await abortable(session.open(), options.signal);
    } catch (error) {
      await session.connection.close();
      throw error;
    }
    return new Client(session);
  }

  get revision(): Revision {
    return this.#conversation.description.features.revision;
  }

  /** How the server names itself. A stateless server need not. */
  get serverInfo(): Implementation | undefined {
    return this.#conversation.description.info;
  }

  get serverCapabilities(): ServerCapabilities {
    return this.#conversation.description.capabilities;
  }

  /** What the server wants a model to know about using it. */
  get instructions(): string | undefined {
    return this.#conversation.description.instructions;
  }

  /** Every tool, from every page. */
  async listTools(options?: RequestOptions): Promise<Tool[]> {
    return this.#conversation.tools.list(validateRequestOptions(options));
  }

  /** Every resource, from every page. */
  async listResources(options?: RequestOptions): Promise<Resource[]> {
    return this.#conversation.list("resources/list", "uri", validateRequestOptions(options));
  }

  /** Every resource template, from every page. */
  async listResourceTemplates(options?: RequestOptions): Promise<ResourceTemplate[]> {
    return this.#conversation.list(
      "resources/templates/list",
      "uriTemplate",
      validateRequestOptions(options),
    );
  }

  /** Every prompt, from every page. */
  async listPrompts(options?: RequestOptions): Promise<Prompt[]> {
    return this.#conversation.list("prompts/list", "name", validateRequestOptions(options));
  }

  /** Calls a tool, answers its questions, follows its task, and checks its output. */
  async callTool(
    name: string,
    args: JsonObject = {},
    options: RequestOptions = {},
  ): Promise<CallToolResult> {
    const { tools } = this.#conversation;
    const answer = await tools.call(name, args, validateRequestOptions(options));
    const result = this.#isTask(answer)
      ? await this.#finish(readTask(answer), options)
      : (answer as unknown as CallToolResult);
    if (tools.hasOutputSchema(name)) await tools.check(name, result, options);
    return result;
  }

  /** Calls a tool, but hands back its task if it becomes one. Any client of the same caller can await it. */
  async startTool(
    name: string,
    args: JsonObject = {},
    options: RequestOptions = {},
  ): Promise<{ task: Task; result?: undefined } | { task?: undefined; result: CallToolResult }> {
    const { tools } = this.#conversation;
    const answer = await tools.call(name, args, validateRequestOptions(options));
    if (this.#isTask(answer)) return { task: readTask(answer) };
    const result = answer as unknown as CallToolResult;
    await tools.check(name, result, options);
    return { result };
  }

  /** Follows a task to its result. Aborting stops the wait, and leaves the task running. */
  async awaitTask(taskId: string, options: RequestOptions = {}): Promise<CallToolResult> {
    return followTask(this.#conversation, taskId, validateRequestOptions(options));
  }

  /** A task as it stands. */
  async getTask(taskId: string, options?: RequestOptions): Promise<Task> {
    return readTask(await this.#read("tasks/get", { taskId }, options));
  }

  /** Asks the server to stop a task. */
  async cancelTask(taskId: string, options?: RequestOptions): Promise<void> {
    await this.#read("tasks/cancel", { taskId }, options);
  }

  /** Reads a resource. */
  readResource(uri: string, options?: RequestOptions): Promise<ReadResourceResult> {
    return this.#read("resources/read", { uri }, options);
  }

  /** Has a prompt filled in. */
  getPrompt(
    name: string,
    args: Record<string, string> = {},
    options?: RequestOptions,
  ): Promise<GetPromptResult> {
    return this.#read("prompts/get", { name, arguments: args }, options);
  }

  /** Suggestions for a prompt's argument or a template's variable. */
  async complete(params: CompleteParams, options?: RequestOptions): Promise<Completion> {
    validateOptionNames("complete", params, COMPLETE_PARAMS);
    const { completion } = await this.#read("completion/complete", { ...params }, options);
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
    return this.#conversation.subscriptions.subscribe(uri, listener);
  }

  /** Sets the mildest level of log message wanted. */
  async setLogLevel(level: LogLevel): Promise<void> {
    if (this.#conversation.offers("logging/setLevel"))
      await this.#read("logging/setLevel", { level });
    this.#conversation.connection.logLevel = level;
  }

  /** Tells the server that `roots` now answers differently. A stateless server asks each time anyway. */
  async rootsChanged(): Promise<void> {
    const { connection } = this.#conversation;
    if (connection.phase === "ready" && connection.options.roots)
      await connection.notify("notifications/roots/list_changed");
  }

  /** Resolves if the server answers. The stateless era has no ping, so discovery stands in. */
  async ping(options?: RequestOptions): Promise<void> {
    const method = this.#conversation.offers("ping") ? "ping" : "server/discover";
    await this.#read(method, {}, { ...validateRequestOptions(options), fresh: true });
  }

  /** Makes any request, such as one that the spec does not define. */
  async request(
    method: string,
    params: JsonObject = {},
    options?: RequestOptions,
  ): Promise<JsonObject> {
    return this.#conversation.request(method, params, validateRequestOptions(options));
  }

  /** Sends any notification. */
  notify(method: string, params?: JsonObject): Promise<void> {
    return this.#conversation.connection.notify(method, params);
  }

  /** Fails what is still open, and ends the session or the server's process. */
  close(): Promise<void> {
    return this.#conversation.connection.close();
  }

  /** A request with no effect, or the same effect twice as once. */
  async #read<T = JsonObject>(
    method: string,
    params: JsonObject,
    options?: RequestOptions,
  ): Promise<T> {
    const sent = { repeatable: true, ...validateRequestOptions(options) };
    return this.#conversation.request(method, params, sent) as Promise<T>;
  }

  #isTask(answer: JsonObject): boolean {
    return answer.resultType === "task" && this.#conversation.description.features.tasks;
  }

  /** The caller never sees this task, so if the call is given up nobody else could stop it. */
  async #finish(task: Task, options: RequestOptions): Promise<CallToolResult> {
    try {
      return await followTask(this.#conversation, task.taskId, options, task);
    } catch (error) {
      // The caller may close the client next, which would cut the cancellation off.
      if (!failedBy(error, "cancelled", "closed"))
        await waitAtMost(1000, this.cancelTask(task.taskId));
      throw error;
    }
  }
}
