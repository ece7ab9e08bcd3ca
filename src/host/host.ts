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
import type { JsonObject } from "../util/json/values.js";
import { messageOf, quote, suggest } from "../util/text.js";
import type { GivenCall } from "./arguments.js";
import { forModel, isForUserOnly } from "./audience.js";
import { withinBudget } from "./budget.js";
import { guardedCall } from "./call.js";
import { Catalogue } from "./catalogue.js";
import { formatOf, type Answered, type ModelFormats } from "./formats.js";
import type { Listing } from "./listing.js";
import { Member, type ServerStatus } from "./member.js";
import { callsIn } from "./model-response.js";
import {
  readCallOptions,
  selects,
  settle,
  type HostOptions,
  type Named,
  type Settings,
} from "./options.js";
import { PinGuard, type WithheldItem } from "./pin-guard.js";
import { Pins } from "./pins.js";

/** A resource or template. Two servers may use one URI, so it is known by both. */
type Located<Definition> = { server: string; definition: Definition };

/** Many servers as one, behind guards. */
export class Host {
  readonly #settings: Settings;
  readonly #members: readonly Member[];
  readonly #catalogue: Catalogue;
  readonly #pins: Pins | undefined;
  readonly #guard: PinGuard | undefined;
  readonly #calls = new Set<AbortController>();
  #closed: ClientError | undefined;

  private constructor(settings: Settings, pins: Pins | undefined) {
    const { servers, allow, trusted } = settings;
    this.#settings = settings;
    this.#pins = pins;
    this.#guard = pins && new PinGuard(pins, settings);
    this.#members = [...servers].map(([name, entry]) => {
      const allowed = !allow || selects(allow, name);
      return new Member(name, allowed ? entry : "blocked", settings, (member, client) =>
        this.#guard?.connected(member, client.instructions),
      );
    });
    for (const member of this.#members) member.vetClientOptions();
    this.#catalogue = new Catalogue(this.#members, settings, this.#guard);
    for (const name of Object.keys({ ...allow, ...trusted })) {
      if (servers.has(name)) continue;
      settings.warn(`There is no server ${quote(name)}.${suggest(name, servers.keys())}`);
    }
  }

  /** Starts all servers at once. One that fails is reported by `status`, and a slow one joins later. */
  static async start(options: HostOptions): Promise<Host> {
    const settings = settle(options);
    const pins = options.pins === undefined ? undefined : await Pins.open(options.pins);
    const host = new Host(settings, pins);
    await Promise.all(host.#members.map((member) => member.start()));
    return host;
  }

  /** How each server is doing. */
  status(): ServerStatus[] {
    return this.#members.map((member) => ({
      ...member.status,
      ...(this.#guard?.instructionsOf(member) && { instructions: undefined }),
    }));
  }

  /** The tools that a model may be offered. */
  async tools(): Promise<Named<Tool>[]> {
    const found = await this.#catalogue.all();
    return found.flatMap(({ tool }) => ("difference" in tool ? [] : tool));
  }

  /** The tools, prompts and instructions that differ from their pins. */
  async withheld(): Promise<WithheldItem[]> {
    if (!this.#guard) return [];
    const tools = (await this.#catalogue.all()).map(({ tool }) => tool);
    return [
      ...tools.filter((tool) => "difference" in tool),
      ...(await this.#catalogue.prompts()).filter((prompt) => "difference" in prompt),
      ...this.#members.flatMap((member) => this.#guard?.instructionsOf(member) ?? []),
    ];
  }

  /** The prompts of all servers. */
  async prompts(): Promise<Named<Prompt>[]> {
    return (await this.#catalogue.prompts()).filter((prompt) => !("difference" in prompt));
  }

  /** The resources of all servers. */
  resources(): Promise<Located<Resource>[]> {
    return this.#locate((member) => member.resources);
  }

  /** The resource templates of all servers. */
  resourceTemplates(): Promise<Located<ResourceTemplate>[]> {
    return this.#locate((member) => member.templates);
  }

  /** The `tools` of a request to a model API. */
  async toolsFor<Api extends keyof ModelFormats>(api: Api): Promise<ModelFormats[Api]["tool"][]> {
    return formatOf(api).tools(await this.tools());
  }

  /**
   * Runs the calls in a model's response, in order. Gives the messages to send back, if any. Pass the
   * whole response: a message alone may not say that it was cut off.
   */
  async runToolCalls<Api extends keyof ModelFormats>(
    api: Api,
    response: ModelFormats[Api]["response"],
    options?: RequestOptions,
  ): Promise<ModelFormats[Api]["reply"][]> {
    options = readCallOptions("runToolCalls", options);
    const answered: Answered[] = [];
    for (const call of callsIn(api, response)) {
      const result = await this.#call(call, options);
      this.#showUser(result, call.name);
      answered.push({ ...call, result: withinBudget(forModel(result), this.#settings) });
    }
    return answered.length === 0 ? [] : formatOf(api).replies(answered);
  }

  /**
   * Calls a tool through the guards. A refusal or a failure is a result with `isError`. Give a
   * model's arguments as its JSON text, so that no digit is lost.
   */
  async callTool(
    name: string,
    args?: JsonObject | string,
    options?: RequestOptions,
  ): Promise<CallToolResult> {
    options = readCallOptions("callTool", options);
    return withinBudget(await this.#call({ name, args }, options), this.#settings);
  }

  /** Has a prompt filled in, by its name in the catalogue. */
  async getPrompt(
    name: string,
    args?: Record<string, string>,
    options?: RequestOptions,
  ): Promise<GetPromptResult> {
    options = readCallOptions("getPrompt", options);
    const { server, definition } = await this.#prompt(name, this.#members);
    const member = this.#member(server);
    const { restarts } = member.status;
    return member.use(async (client) => {
      // The pins saw the list of the process that was lost, and this one may be a newer version.
      if (member.status.restarts !== restarts) await this.#prompt(name, [member]);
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
    return this.#member(server).use((client) => client.readResource(uri, options), options.signal);
  }

  /** Follows one server's resource, across restarts. Resolves with the function that stops it. */
  async subscribe(
    server: string,
    uri: string,
    listener: ResourceListener,
  ): Promise<() => Promise<void>> {
    return this.#member(server).subscribe(uri, listener);
  }

  /** Starts a server afresh, such as one that has failed. */
  async restart(server: string): Promise<void> {
    if (this.#closed) throw this.#closed;
    await this.#member(server).restart();
  }

  /** Rejects the calls that are still open, and ends every connection and process. */
  async close(): Promise<void> {
    this.#closed ??= new ClientError("closed", "The host is closed.");
    for (const call of this.#calls) call.abort(this.#closed);
    await Promise.all(this.#members.map((member) => member.close()));
    await this.#pins?.settled();
  }

  async #call(given: GivenCall, options: RequestOptions = {}): Promise<CallToolResult> {
    if (this.#closed) throw this.#closed;
    options.signal?.throwIfAborted();
    const call = new AbortController();
    const abort = (): void => call.abort(options.signal?.reason);
    options.signal?.addEventListener("abort", abort);
    this.#calls.add(call);
    try {
      const own = { ...options, signal: call.signal };
      return await guardedCall(this.#catalogue, this.#settings, given, own);
    } finally {
      this.#calls.delete(call);
      options.signal?.removeEventListener("abort", abort);
    }
  }

  #showUser(result: CallToolResult, tool: string): void {
    const { onUserContent, warn } = this.#settings;
    const content = result.content.filter(isForUserOnly);
    if (!onUserContent || content.length === 0) return;
    const show = async (): Promise<unknown> => onUserContent(content, tool);
    show().catch((error: unknown) => warn(`onUserContent threw: ${messageOf(error)}`));
  }

  async #prompt(name: string, members: readonly Member[]): Promise<Named<Prompt>> {
    const prompts = await this.#catalogue.prompts(members);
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

  #member(server: string): Member {
    const member = this.#members.find(({ name }) => name === server);
    if (member) return member;
    const names = this.#members.map(({ name }) => name);
    throw new Error(`There is no server ${quote(server)}.${suggest(server, names)}`);
  }

  async #locate<T>(listing: (member: Member) => Listing<T>): Promise<Located<T>[]> {
    const lists = this.#members
      .filter(({ offering }) => offering)
      .map(async (member) => {
        const items = structuredClone(await listing(member).current());
        return items.map((definition) => ({ server: member.name, definition }));
      });
    return (await Promise.all(lists)).flat();
  }
}
