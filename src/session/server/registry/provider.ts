// The provider behind `server.tool`, `server.resource` and `server.prompt`. It keeps what was
// registered, checks each caller's scopes, and runs the handlers.
import { ErrorCode, RpcError } from "../../../jsonrpc/errors.js";
import { complete, readCompletionRequest } from "../../../primitives/completion.js";
import type { RequestContext } from "../../../primitives/context.js";
import {
  definePrompt,
  getPrompt,
  readStrings,
  type PromptEntry,
  type PromptHandler,
  type PromptOptions,
} from "../../../primitives/prompts.js";
import { Registry, type Registration } from "../../../primitives/registry.js";
import {
  defineResource,
  findResource,
  toContents,
  type ResourceEntry,
  type ResourceHandler,
  type ResourceOptions,
} from "../../../primitives/resources.js";
import {
  defineTool,
  type BaseToolOptions,
  type Schema,
  type ToolEntry,
  type ToolHandler,
} from "../../../primitives/tools.js";
import { cacheHints } from "../../../protocol/cache-hints.js";
import { principalOf, requireScopes } from "../../../protocol/caller.js";
import { LISTS, type ListKind, type ServerCapabilities } from "../../../protocol/types.js";
import type { SchemaCompiler } from "../../../schema/compiler.js";
import type { HeaderParameter } from "../../../schema/subschemas.js";
import { andThen, type MaybePromise } from "../../../util/async.js";
import { isObject, type JsonObject } from "../../../util/json/values.js";
import { quote } from "../../../util/text.js";
import type { ServerExtension, ToolRunner } from "../../extension.js";
import type { Outcome, Provider, Retry } from "../../provider.js";
import type { ServerCall } from "../call.js";
import { CallContext } from "../call-context.js";
import { runHandler } from "./handler-context.js";
import { listPage, type ListOptions } from "./lists.js";
import { runTool } from "./run-tool.js";

/** Serves a request that the spec does not define. */
export type CustomHandler = (
  params: JsonObject,
  context: RequestContext,
) => MaybePromise<object | void>;

/** How a registry behaves. */
export interface RegistryOptions extends ListOptions {
  schemas: SchemaCompiler;
  extensions: readonly ServerExtension[];
  /** These are declared beside the capabilities that follow from what is registered. */
  capabilities: ServerCapabilities | undefined;
  onListChanged(list: ListKind): void;
}

/** A server's own tools, resources, prompts and methods. */
export class RegistryProvider implements Provider {
  /** A capability stays declared once something has needed it. */
  readonly capabilities: ServerCapabilities;
  readonly tools = new Registry<ToolEntry & { runner?: ToolRunner }>("tool", () =>
    this.#listChanged("tools"),
  );
  readonly prompts = new Registry<PromptEntry>("prompt", () => this.#listChanged("prompts"));
  readonly resources = new Registry<ResourceEntry>("resource", () =>
    this.#listChanged("resources"),
  );
  readonly methods = new Registry<CustomHandler>("method");
  readonly notifications = new Registry<(params: JsonObject) => unknown>("notification");
  #listVersion = 0;

  constructor(private readonly options: RegistryOptions) {
    this.capabilities = { logging: {}, ...options.capabilities };
    for (const list of LISTS) if (this.capabilities[list]) this.#listChanged(list);
  }

  /** Adds a tool. An extension may take its calls over, and is then declared. */
  addTool(name: string, options: BaseToolOptions<Schema>, handler: ToolHandler): Registration {
    const { schemas, extensions } = this.options;
    return this.tools.add(name, handler, () => {
      const extensionOptions = extensions.flatMap(({ toolOptions }) => toolOptions);
      const tool = defineTool(name, options, handler, schemas, extensionOptions);
      for (const extension of extensions) {
        const runner = extension.onTool(tool, options as JsonObject);
        if (!runner) continue;
        this.capabilities.extensions = { ...this.capabilities.extensions, [extension.id]: {} };
        return Object.assign(tool, { runner });
      }
      return tool;
    });
  }

  addResource(uri: string, options: ResourceOptions, handler: ResourceHandler): Registration {
    return this.resources.add(uri, handler, () =>
      this.#declareCompletions(defineResource(uri, options, handler)),
    );
  }

  addPrompt(name: string, options: PromptOptions, handler: PromptHandler): Registration {
    return this.prompts.add(name, handler, () =>
      this.#declareCompletions(definePrompt(name, options, handler)),
    );
  }

  list(call: ServerCall): Outcome {
    // A host lists the tools well before its model calls one, which leaves time to load ajv.
    if (call.method === "tools/list") this.options.schemas.preload();
    return listPage(call, this, this.options);
  }

  listVersion(method: string): number | undefined {
    const hasCallbacks = (): boolean =>
      [...this.resources.entries.values()].some(({ list }) => list);
    return method === "resources/list" && hasCallbacks() ? undefined : this.#listVersion;
  }

  callTool(call: ServerCall, name: string, retry?: Retry): Outcome {
    const tool = this.tools.find(name);
    requireScopes(call.source.caller, tool.scopes);
    return tool.runner ? tool.runner(call, retry) : runTool(call, tool, retry);
  }

  getPrompt(call: ServerCall, name: string, retry?: Retry): Outcome {
    const prompt = this.prompts.find(name);
    requireScopes(call.source.caller, prompt.scopes);
    return runHandler(call, this.options.schemas, retry, (context) =>
      getPrompt(prompt, call.params.arguments, context),
    );
  }

  readResource(call: ServerCall, uri: string, retry?: Retry): Outcome {
    const { caller } = call.source;
    const notFound = (): RpcError =>
      new RpcError(call.settings.features.resourceNotFound, `Resource not found: ${quote(uri)}.`, {
        uri,
      });
    const found = findResource(this.resources.entries, uri);
    if (!found) throw notFound();
    const { resource, variables } = found;
    requireScopes(caller, resource.scopes);
    return runHandler(call, this.options.schemas, retry, (context) =>
      andThen(resource.handler(structuredClone(variables), context), (returned) => {
        const result = toContents(resource, uri, returned);
        if (!result) throw notFound();
        // What was read with the help of a client's input must not be cached.
        const hints = retry ? undefined : { ...resource.cache, ...result };
        const isPrivate = Boolean(resource.scopes ?? (call.dependsOnCaller && principalOf(caller)));
        return { ...result, ...cacheHints(hints, isPrivate) };
      }),
    );
  }

  async complete(call: ServerCall): Promise<object> {
    const { ref, name, value } = readCompletionRequest(call.params);
    const entry = "uri" in ref ? this.resources.find(ref.uri) : this.prompts.find(ref.name);
    requireScopes(call.source.caller, entry.scopes);
    const { context } = call.params;
    const others = readStrings(isObject(context) ? context.arguments : undefined);
    const completer = entry.completers.get(name);
    return { completion: await complete(completer, value, others, new CallContext(call)) };
  }

  /** Hearing that a resource has changed takes the same scopes as reading it. */
  subscribe({ source: { caller } }: ServerCall, uris: Iterable<string>): void {
    if (caller === "local") return;
    for (const uri of uris)
      requireScopes(caller, findResource(this.resources.entries, uri)?.resource.scopes);
  }

  request(call: ServerCall): Outcome {
    const { method } = call;
    const handler = this.methods.entries.get(method);
    if (!handler)
      throw new RpcError(ErrorCode.MethodNotFound, `Method not found: ${quote(method)}.`);
    call.source.reply.began?.();
    return andThen(handler(call.params, new CallContext(call)), (result = {}) => {
      if (isObject(result)) return result;
      throw new TypeError(`The handler of ${method} must return an object or nothing.`);
    });
  }

  listenerFor(method: string): ((params: JsonObject) => unknown) | undefined {
    return this.notifications.entries.get(method);
  }

  headerParameters(tool: string): readonly HeaderParameter[] {
    return this.tools.entries.get(tool)?.headerParameters ?? [];
  }

  #declareCompletions<Entry extends { completers: { size: number } }>(entry: Entry): Entry {
    if (entry.completers.size > 0) this.capabilities.completions ??= {};
    return entry;
  }

  #listChanged(list: ListKind): void {
    const subscribe = list === "resources" && { subscribe: true };
    this.capabilities[list] = { listChanged: true, ...subscribe, ...this.capabilities[list] };
    this.#listVersion++;
    this.options.onListChanged(list);
  }
}
