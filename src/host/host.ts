// The host's public class. Each server has an `Upstream`, which keeps it connected. `HostCatalogue`
// merges their tools and prompts under unique names, and `guardedCall` takes each tool call through
// the allow-list, the pins and the user's approval.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/architecture
import type { ObjectLike, StringFields } from "../client-types.js";
import type {
  CallToolResult,
  GetPromptResult,
  Prompt,
  ReadResourceResult,
  Resource,
  ResourceTemplate,
  Tool,
} from "../protocol/types.js";
import { ClientError } from "../session/client/errors.js";
import type { RequestOptions } from "../session/client/options.js";
import type { ResourceListener } from "../session/client/subscriptions.js";
import { messageOf, quote, suggest } from "../util/text.js";
import type { UncheckedCall } from "./arguments.js";
import { isForUserOnly, withoutUserContent } from "./audience.js";
import { withinBudget } from "./budget.js";
import { guardedCall } from "./call.js";
import { CallOrder, type CallTurn } from "./call-order.js";
import { HostCatalogue } from "./catalogue.js";
import { aiSdkTools, type AiSdkTool } from "./formats/ai-sdk.js";
import { readModelCalls } from "./formats/model-response.js";
import { ToolOffers } from "./formats/offer.js";
import { modelFormatOf } from "./formats/registry.js";
import { ResultConverter } from "./formats/results.js";
import type { ModelFormats } from "./formats/types.js";
import { MODEL_RULES } from "./model-rules.js";
import { OpenCalls } from "./open-calls.js";
import {
  isSelected,
  readCallOptions,
  resolveHostOptions,
  type CatalogueItem,
  type HostOptions,
  type HostSettings,
} from "./options.js";
import { PinGuard, type WithheldItem } from "./pin-guard.js";
import { PinStore } from "./pin-store.js";
import type { ServerStatus } from "./server-status.js";
import { Upstream } from "./upstream.js";
import type { UpstreamList } from "./upstream-list.js";
import { HostViews } from "./views.js";

/** A resource or template with its server's name, since two servers may use the same URI. */
type ServerItem<Definition> = { server: string; definition: Definition };

/**
 * A host connects to many servers, offers their tools to a model, and guards each call.
 *
 * @example
 * const host = await Host.start({ servers: await readConfig("mcp.json"), approve: askUser });
 * const tools = await host.toolsFor("anthropic");
 * const message = await anthropic.messages.create({ model, max_tokens: 1024, messages, tools });
 * const replies = await host.runToolCalls("anthropic", message);
 */
export class Host {
  readonly #settings: HostSettings;
  readonly #upstreams: readonly Upstream[];
  readonly #catalogue: HostCatalogue;
  readonly #pins: PinStore | undefined;
  readonly #pinGuard: PinGuard | undefined;
  readonly #views: HostViews | undefined;
  readonly #offers: ToolOffers;
  readonly #calls = new OpenCalls();
  #closed: ClientError | undefined;

  private constructor(settings: HostSettings, pins: PinStore | undefined) {
    const { servers, allow, trusted } = settings;
    this.#settings = settings;
    this.#pins = pins;
    this.#offers = new ToolOffers(settings.warn);
    this.#pinGuard = pins && new PinGuard(pins, settings);
    this.#upstreams = [...servers].map(([name, entry]) => {
      const allowed = !allow || isSelected(allow, name);
      return new Upstream(name, allowed ? entry : "blocked", settings, (upstream, client) =>
        this.#pinGuard?.checkInstructions(upstream, client.instructions),
      );
    });
    for (const upstream of this.#upstreams) upstream.validateClientOptions();
    this.#catalogue = new HostCatalogue(this.#upstreams, settings, this.#pinGuard, "model");
    const ofViews = new HostCatalogue(this.#upstreams, settings, this.#pinGuard, "app");
    this.#views = settings.onView && new HostViews(ofViews, settings, this.#calls);
    for (const name of Object.keys({ ...allow, ...trusted })) {
      if (servers.has(name)) continue;
      settings.warn(`There is no server ${quote(name)}.${suggest(name, servers.keys())}`);
    }
  }

  /**
   * Starts all servers at once. A server that fails is reported by `status`, and a slow one joins
   * the catalogue when it is ready.
   */
  static async start(options: HostOptions): Promise<Host> {
    const settings = resolveHostOptions(options);
    const pins = options.pins === undefined ? undefined : await PinStore.open(options.pins);
    const host = new Host(settings, pins);
    await Promise.all(host.#upstreams.map((upstream) => upstream.start()));
    return host;
  }

  /** Returns the state of each server. */
  status(): ServerStatus[] {
    return this.#upstreams.map((upstream) => ({
      ...upstream.status,
      ...(this.#pinGuard?.withheldInstructions(upstream) && { instructions: undefined }),
    }));
  }

  /** Lists the tools that a model may be offered. */
  async tools(): Promise<CatalogueItem<Tool>[]> {
    const found = await this.#catalogue.tools();
    return found.flatMap(({ tool }) => ("difference" in tool ? [] : tool));
  }

  /** Lists the tools, prompts and instructions that are withheld because they differ from a pin. */
  async withheld(): Promise<WithheldItem[]> {
    if (!this.#pinGuard) return [];
    const found = [await this.#catalogue.tools(), (await this.#views?.catalogue.tools()) ?? []];
    const tools = new Map(found.flat().map(({ tool }) => [tool.name, tool]));
    return [
      ...[...tools.values()].filter((tool) => "difference" in tool),
      ...(await this.#catalogue.prompts()).filter((prompt) => "difference" in prompt),
      ...this.#upstreams.flatMap(
        (upstream) => this.#pinGuard?.withheldInstructions(upstream) ?? [],
      ),
    ];
  }

  /** Lists the prompts of all servers. */
  async prompts(): Promise<CatalogueItem<Prompt>[]> {
    return (await this.#catalogue.prompts()).filter((prompt) => !("difference" in prompt));
  }

  /** Lists the resources of all servers. */
  resources(): Promise<ServerItem<Resource>[]> {
    return this.#listByServer((upstream) => upstream.resources);
  }

  /** Lists the resource templates of all servers. */
  resourceTemplates(): Promise<ServerItem<ResourceTemplate>[]> {
    return this.#listByServer((upstream) => upstream.templates);
  }

  /**
   * Returns the tools in the form that a model API takes as a request's `tools`. A tool that the
   * API cannot take is left out, with a warning.
   */
  toolsFor<Api extends keyof ModelFormats>(api: Api): Promise<ModelFormats[Api]["tool"][]>;
  /**
   * Returns a tool set for the Vercel AI SDK, which runs the calls itself. The calls of one set
   * wait for each other, so make one for each conversation.
   *
   * @example
   * const { text } = await generateText({ model, prompt, tools: await host.toolsFor("ai-sdk") });
   */
  toolsFor(api: "ai-sdk"): Promise<Record<string, AiSdkTool>>;
  async toolsFor(api: keyof ModelFormats | "ai-sdk"): Promise<unknown> {
    if (api !== "ai-sdk")
      return modelFormatOf(api).tools(this.#offers.for(api, await this.tools()));
    const order = new CallOrder();
    return aiSdkTools(this.#offers.for(api, await this.tools()), (call, signal) =>
      this.#callForModel(call, order, { signal }),
    );
  }

  /**
   * Runs the tool calls in a model's response, and returns the messages to send back. Calls to
   * trusted, read-only tools run side by side, and any other runs alone and in order. Pass the whole
   * response, because a message alone may not say that it was cut off.
   */
  async runToolCalls<Api extends keyof ModelFormats>(
    api: Api,
    response: ModelFormats[Api]["response"],
    options?: RequestOptions,
  ): Promise<ModelFormats[Api]["reply"][]> {
    options = readCallOptions("runToolCalls", options);
    const calls = readModelCalls(api, response);
    if (calls.length === 0) return [];
    const rules = MODEL_RULES[api];
    const order = new CallOrder();
    const results = await this.#calls.run(options.signal, (signal) =>
      Promise.all(
        calls.map(async (call) => ({
          call,
          result: await this.#callForModel({ ...call, rules }, order, { ...options, signal }),
        })),
      ),
    );
    const converter = new ResultConverter(rules);
    const answers = results.map(({ call, result }) => ({ ...call, ...converter.convert(result) }));
    return modelFormatOf(api).replies(answers, response);
  }

  /**
   * Calls a tool through the guards. A refusal or a failure is a result with `isError`. Pass a
   * model's arguments as the JSON text that it wrote, so that large integers keep every digit.
   */
  async callTool(
    name: string,
    args?: ObjectLike | string,
    options?: RequestOptions,
  ): Promise<CallToolResult> {
    options = readCallOptions("callTool", options);
    const result = await this.#calls.run(options.signal, (signal) =>
      this.#guardedCall({ name, args }, { ...options, signal }),
    );
    return withinBudget(result, this.#settings);
  }

  /** Gets a prompt by its name in the catalogue. */
  async getPrompt<Args>(
    name: string,
    args?: StringFields<Args>,
    options?: RequestOptions,
  ): Promise<GetPromptResult> {
    options = readCallOptions("getPrompt", options);
    const { server, definition } = await this.#findPrompt(name, this.#upstreams);
    const upstream = this.#upstream(server);
    const { restarts } = upstream.status;
    return upstream.withClient(async (client) => {
      // The server restarted after the pins were checked, and it may now be a newer version.
      if (upstream.status.restarts !== restarts) await this.#findPrompt(name, [upstream]);
      return client.getPrompt(definition.name, args, options);
    }, options.signal);
  }

  /** Reads one server's resource. */
  async readResource(
    server: string,
    uri: string,
    options?: RequestOptions,
  ): Promise<ReadResourceResult> {
    options = readCallOptions("readResource", options);
    return this.#upstream(server).withClient(
      (client) => client.readResource(uri, options),
      options.signal,
    );
  }

  /** Subscribes to a resource, also across restarts. Returns the function that unsubscribes. */
  async subscribe(
    server: string,
    uri: string,
    listener: ResourceListener,
  ): Promise<() => Promise<void>> {
    return this.#upstream(server).subscribe(uri, listener);
  }

  /** Starts a server again, for example after it has failed. */
  async restart(server: string): Promise<void> {
    if (this.#closed) throw this.#closed;
    await this.#upstream(server).restart();
  }

  /** Rejects the calls that are still open, and ends every connection and process. */
  async close(): Promise<void> {
    this.#closed ??= new ClientError("closed", "The host is closed.");
    this.#calls.close(this.#closed);
    await Promise.all(this.#upstreams.map((upstream) => upstream.close()));
    await this.#pins?.whenSaved();
  }

  #guardedCall(
    call: UncheckedCall,
    options: RequestOptions & { signal: AbortSignal },
    turn?: CallTurn,
  ): Promise<CallToolResult> {
    const onResult = this.#views?.show.bind(this.#views);
    return guardedCall(this.#catalogue, this.#settings, call, options, { turn, onResult });
  }

  /** Runs a model's call in its turn, and returns what the model may be given of the result. */
  async #callForModel(
    call: UncheckedCall,
    order: CallOrder,
    options: RequestOptions,
  ): Promise<CallToolResult> {
    const result = await this.#calls.run(options.signal, (signal) =>
      order.run(signal, (turn) => this.#guardedCall(call, { ...options, signal }, turn)),
    );
    this.#deliverUserContent(result, call.name);
    return withinBudget(withoutUserContent(result), this.#settings);
  }

  #deliverUserContent(result: CallToolResult, tool: string): void {
    const { onUserContent, warn } = this.#settings;
    const content = result.content.filter(isForUserOnly);
    if (!onUserContent || content.length === 0) return;
    const show = async (): Promise<unknown> => onUserContent(content, tool);
    show().catch((error: unknown) => warn(`onUserContent threw: ${messageOf(error)}`));
  }

  async #findPrompt(name: string, upstreams: readonly Upstream[]): Promise<CatalogueItem<Prompt>> {
    const prompts = await this.#catalogue.prompts(upstreams);
    const prompt = prompts.find((one) => one.name === name);
    if (prompt && !("difference" in prompt)) return prompt;
    if (prompt) {
      throw new Error(
        `The prompt ${quote(name)} is withheld until it is approved: see host.withheld().`,
      );
    }
    const names = prompts.filter((one) => !("difference" in one)).map((one) => one.name);
    throw new Error(`There is no prompt ${quote(name)}.${suggest(name, names)}`);
  }

  #upstream(server: string): Upstream {
    const upstream = this.#upstreams.find(({ name }) => name === server);
    if (upstream) return upstream;
    const names = this.#upstreams.map(({ name }) => name);
    throw new Error(`There is no server ${quote(server)}.${suggest(server, names)}`);
  }

  async #listByServer<T>(
    listOf: (upstream: Upstream) => UpstreamList<T>,
  ): Promise<ServerItem<T>[]> {
    const lists = this.#upstreams
      .filter(({ isInCatalogue }) => isInCatalogue)
      .map(async (upstream) => {
        const items = structuredClone(await listOf(upstream).current());
        return items.map((definition) => ({ server: upstream.name, definition }));
      });
    return (await Promise.all(lists)).flat();
  }
}
