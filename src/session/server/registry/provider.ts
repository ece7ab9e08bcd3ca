// The provider behind `server.tool`, `server.resource` and `server.prompt`. It keeps what was
// registered, checks what each caller may see and use, and runs the handlers.
import { ErrorCode, RpcError } from "../../../jsonrpc/errors.js";
import { complete, readCompletionRequest } from "../../../primitives/completion.js";
import type { AccessOptions, RequestContext, Visible } from "../../../primitives/context.js";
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
  matchResources,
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
import { requireScopes } from "../../../protocol/caller.js";
import { LISTS, type ListKind, type ServerCapabilities } from "../../../protocol/types.js";
import type { SchemaCompiler } from "../../../schema/compiler.js";
import type { HeaderParameter } from "../../../schema/subschemas.js";
import { andThen, isPromise, type MaybePromise } from "../../../util/async.js";
import { isObject, type JsonObject } from "../../../util/json/values.js";
import { quote } from "../../../util/text.js";
import type { ServerExtension, ToolRunner } from "../../extension.js";
import type { Outcome, Provider, Retry } from "../../provider.js";
import type { ServerCall } from "../call.js";
import { CallContext } from "../call-context.js";
import { resourceNotFound } from "../not-found.js";
import { runHandler } from "./handler-context.js";
import { listKindOf, listPage, type ListOptions } from "./lists.js";
import { runTool } from "./run-tool.js";
import { findResource, findVisible } from "./visibility.js";

/** Serves a request that the spec does not define. */
export type CustomHandler<Locals = object> = (
  params: JsonObject,
  context: RequestContext<Locals>,
) => MaybePromise<object | void>;

/** How a registry behaves. */
export interface RegistryOptions extends ListOptions {
  schemas: SchemaCompiler;
  extensions: readonly ServerExtension[];
  /** These are declared beside the capabilities that follow from what is registered. */
  capabilities: ServerCapabilities | undefined;
  /** Throws if a mounted server, or one that this is mounted on, already has this name. */
  validateName(list: ListKind, name: string): void;
  /** Hears that an entry has come or gone, which not everyone could see if it has `visible`. */
  onListChanged(list: ListKind, visible: Visible | undefined): void;
}

/** A server's own tools, resources, prompts and methods. */
export class RegistryProvider implements Provider {
  /** A capability stays declared once something has needed it. */
  readonly capabilities: ServerCapabilities;
  readonly tools = this.#registry<ToolEntry & { runner?: ToolRunner }>("tool", "tools");
  readonly prompts = this.#registry<PromptEntry>("prompt", "prompts");
  readonly resources = this.#registry<ResourceEntry>("resource", "resources");
  readonly methods = new Registry<CustomHandler>("method");
  readonly notifications = new Registry<(params: JsonObject) => unknown>("notification");
  /** How many entries of each list have the option `visible`. */
  readonly #withVisible = { tools: 0, prompts: 0, resources: 0 };
  #listVersion = 0;

  constructor(private readonly options: RegistryOptions) {
    this.capabilities = { logging: {}, ...options.capabilities };
    for (const list of LISTS) if (this.capabilities[list]) this.#declareList(list);
  }

  get pageSize(): number {
    return this.options.pageSize;
  }

  /** Adds a tool. An extension may take its calls over, and is then declared. */
  addTool(name: string, options: BaseToolOptions<Schema>, handler: ToolHandler): Registration {
    const { schemas, extensions } = this.options;
    return this.tools.add(name, handler, () => {
      this.options.validateName("tools", name);
      const extensionOptions = extensions.flatMap(({ toolOptions }) => toolOptions ?? []);
      const tool = defineTool(name, options, handler, schemas, extensionOptions);
      for (const extension of extensions) {
        const runner = extension.onTool?.(tool, options as JsonObject);
        if (!runner) continue;
        this.capabilities.extensions = { ...this.capabilities.extensions, [extension.id]: {} };
        return Object.assign(tool, { runner });
      }
      return tool;
    });
  }

  addResource(uri: string, options: ResourceOptions, handler: ResourceHandler): Registration {
    return this.resources.add(uri, handler, () => {
      this.options.validateName("resources", uri);
      return this.#declareCompletions(defineResource(uri, options, handler));
    });
  }

  addPrompt(name: string, options: PromptOptions, handler: PromptHandler<Schema>): Registration {
    return this.prompts.add(name, handler, () => {
      this.options.validateName("prompts", name);
      return this.#declareCompletions(definePrompt(name, options, handler, this.options.schemas));
    });
  }

  /** Declares what a mounted server offers, which has just been mounted or has changed a list. */
  declare(mounted: ServerCapabilities): void {
    const { capabilities } = this;
    for (const list of LISTS) if (mounted[list]) this.#declareList(list);
    if (mounted.completions) capabilities.completions ??= {};
    if (mounted.extensions)
      capabilities.extensions = { ...mounted.extensions, ...capabilities.extensions };
  }

  list(call: ServerCall): Outcome {
    // A host lists the tools well before its model calls one, which leaves time to compile.
    if (call.method === "tools/list") this.options.schemas.compileAhead();
    const checking = call.source.accessCheck?.onList?.(this, new CallContext(call));
    return andThen(checking, () => listPage(call, this, this.options));
  }

  listVersion(method: string): number | undefined {
    const hasCallbacks = (): boolean =>
      [...this.resources.entries.values()].some(({ list }) => list);
    if (this.hides(listKindOf(method))) return undefined;
    return method === "resources/list" && hasCallbacks() ? undefined : this.#listVersion;
  }

  hides(list: ListKind): boolean {
    return this.#withVisible[list] > 0;
  }

  /** Whether a resource or a template is registered for a URI, whoever may see it. */
  matches(uri: string): boolean {
    return !matchResources(this.resources.entries, uri).next().done;
  }

  callTool(
    call: ServerCall,
    name: string,
    retry?: Retry,
    tool = findVisible(this.tools, name, call),
  ): Outcome {
    if (isPromise(tool)) return tool.then((found) => this.callTool(call, name, retry, found));
    if (call.root.heldRefusal) throw call.root.heldRefusal;
    requireScopes(call.source.caller, tool.scopes);
    return tool.runner ? tool.runner(call, retry) : runTool(call, tool, retry);
  }

  getPrompt(call: ServerCall, name: string, retry?: Retry): Outcome {
    return andThen(findVisible(this.prompts, name, call), (prompt) => {
      requireScopes(call.source.caller, prompt.scopes);
      return runHandler(call, this.options.schemas, retry, (context) =>
        getPrompt(prompt, call.params.arguments, context),
      );
    });
  }

  readResource(call: ServerCall, uri: string, retry?: Retry): Outcome {
    const { features } = call.settings;
    return andThen(findResource(this.resources, uri, call), (found) => {
      if (!found)
        throw resourceNotFound(uri, features, this.matches(uri) ? "hidden" : "unregistered");
      const { resource, variables } = found;
      requireScopes(call.source.caller, resource.scopes);
      const resultOf = (returned: unknown): object => {
        const result = toContents(resource, uri, returned);
        if (!result) throw resourceNotFound(uri, features, "handler");
        // What was read with the help of a client's input must not be cached.
        const hints = retry ? undefined : { ...resource.cache, ...result };
        const isPrivate = Boolean(resource.scopes ?? resource.visible ?? call.dependsOnCaller);
        return { ...result, ...cacheHints(hints, isPrivate) };
      };
      return runHandler(call, this.options.schemas, retry, (context) => {
        const withUri = Object.assign(context, { uri });
        return andThen(resource.handler(structuredClone(variables), withUri), resultOf);
      });
    });
  }

  async complete(call: ServerCall): Promise<object> {
    const { ref, name, value } = readCompletionRequest(call.params);
    const entry = await ("uri" in ref
      ? findVisible(this.resources, ref.uri, call)
      : findVisible(this.prompts, ref.name, call));
    requireScopes(call.source.caller, entry.scopes);
    const { context } = call.params;
    const others = readStrings(isObject(context) ? context.arguments : undefined);
    const completer = entry.completers.get(name);
    return { completion: await complete(completer, value, others, new CallContext(call)) };
  }

  /** A caller that lacks the scopes to read a resource is told so, and can come back with them. */
  subscribe(call: ServerCall, uris: Iterable<string>): MaybePromise<void> {
    const { caller } = call.source;
    if (caller === "local") return;
    let checked: MaybePromise<void> = undefined;
    for (const uri of uris) {
      checked = andThen(checked, () =>
        andThen(findResource(this.resources, uri, call), (found) =>
          requireScopes(caller, found?.resource.scopes),
        ),
      );
    }
    return checked;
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

  #registry<Entry extends AccessOptions>(noun: string, list: ListKind): Registry<Entry> {
    return new Registry<Entry>(noun, ({ visible }, isAdded) => {
      if (visible) this.#withVisible[list] += isAdded ? 1 : -1;
      this.#declareList(list);
      this.options.onListChanged(list, visible);
    });
  }

  #declareList(list: ListKind): void {
    const subscribe = list === "resources" && { subscribe: true };
    this.capabilities[list] = { listChanged: true, ...subscribe, ...this.capabilities[list] };
    this.#listVersion++;
  }
}
