import { definePrompt, type PromptHandler, type PromptOptions } from "./primitives/prompts.js";
import type { Registration } from "./primitives/registry.js";
import {
  defineResource,
  type ResourceHandler,
  type ResourceOptions,
} from "./primitives/resources.js";
import { defineTool, type Schema, type ToolHandler, type ToolOptions } from "./primitives/tools.js";
import { METHODS, TASKS } from "./protocol/methods.js";
import { LISTS, type JsonSchema, type ListKind, type PromptArgument } from "./protocol/types.js";
import { ServerConnection } from "./session/server/connection.js";
import type { Middleware } from "./session/server/middleware.js";
import { ServerState, type CustomHandler, type ServerOptions } from "./session/server/state.js";
import type { Connection, Reply } from "./session/transport.js";
import type { JsonObject } from "./util/json/values.js";

/** An MCP server. One serves every client, revision and transport at once. */
export class Server {
  /** @internal */
  readonly core: ServerState;

  constructor(options: ServerOptions) {
    this.core = new ServerState(options);
  }

  /** Adds a tool, which a model may call. */
  tool<const Input extends Schema = JsonSchema>(
    name: string,
    options: ToolOptions<Input>,
    handler: ToolHandler<Input>,
  ): Registration {
    const { tools, schemas, capabilities } = this.core;
    return tools.add(name, handler, () => {
      const tool = defineTool(
        name,
        options as ToolOptions<Schema>,
        handler as ToolHandler,
        schemas,
      );
      if (tool.task) capabilities.extensions = { ...capabilities.extensions, [TASKS]: {} };
      return tool;
    });
  }

  /** Adds a resource, or a family of them if the URI is an RFC 6570 template. */
  resource<Uri extends string>(
    uri: Uri,
    options: ResourceOptions,
    handler: ResourceHandler<Uri>,
  ): Registration {
    return this.core.resources.add(uri, handler, () =>
      this.#declareCompletions(defineResource(uri, options, handler as ResourceHandler)),
    );
  }

  /** Adds a prompt, which a user may pick. */
  prompt<const Args extends readonly PromptArgument[] = []>(
    name: string,
    options: PromptOptions<Args>,
    handler: PromptHandler<Args>,
  ): Registration {
    return this.core.prompts.add(name, handler, () =>
      this.#declareCompletions(definePrompt(name, options, handler as PromptHandler)),
    );
  }

  /** Serves a request that the spec does not define. */
  method(name: string, handler: CustomHandler): Registration {
    return this.core.custom.add(name, handler, () => {
      if (METHODS.has(name))
        throw new Error("the spec defines it; wrap it with server.use instead");
      return handler;
    });
  }

  /** Hears a client's notification, such as `notifications/roots/list_changed`. */
  notification(name: string, listener: (params: JsonObject) => unknown): Registration {
    return this.core.notified.add(name, listener, () => listener);
  }

  /** Wraps every request. */
  use(middleware: Middleware): void {
    if (typeof middleware !== "function") throw new TypeError("use takes a function.");
    this.core.middleware.push(middleware);
  }

  /** Tells a resource's subscribers that it has changed. */
  resourceUpdated(uri: string): void {
    if (typeof uri !== "string") throw new TypeError("resourceUpdated takes the URI as a string.");
    this.core.changes.announce({ uri });
  }

  /** Tells clients that a list has changed in a way that the server cannot see, as in a `list` callback. */
  listChanged(list: ListKind): void {
    if (!LISTS.includes(list)) throw new TypeError(`listChanged takes one of ${LISTS.join(", ")}.`);
    this.core.changes.listChanged(list);
  }

  /** Opens a connection for a transport of your own. Its client is trusted as on stdio. */
  accept(reply: Reply): Connection {
    return new ServerConnection(this.core, reply, "local");
  }

  #declareCompletions<Entry extends { completers: { size: number } }>(entry: Entry): Entry {
    if (entry.completers.size > 0) this.core.capabilities.completions ??= {};
    return entry;
  }
}
