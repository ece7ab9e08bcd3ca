import type { JsonObject } from "../jsonrpc/json.js";
import type {
  CallToolResult,
  GetPromptResult,
  Prompt,
  ReadResourceResult,
  Resource,
  ResourceTemplate,
  Tool,
} from "../protocol/model.js";
import { quote, suggest } from "../protocol/text.js";
import { ClientError } from "../session/client/errors.js";
import type { RequestOptions } from "../session/client/options.js";
import type { ResourceListener } from "../session/client/subscriptions.js";
import { withinBudget } from "./budget.js";
import { guardedCall } from "./call.js";
import { Catalogue, named, type WithheldTool } from "./catalogue.js";
import { callsIn, formatOf, type Answered, type ModelFormats } from "./formats.js";
import type { Listing } from "./listing.js";
import { Member, type ServerStatus } from "./member.js";
import { selects, settle, type HostOptions, type Named, type Settings } from "./options.js";
import { Pins } from "./pins.js";

/** A resource or template. Two servers may use one URI, so it is known by both. */
type Located<Definition> = { server: string; definition: Definition };

/** Many servers as one, behind guards. */
export class Host {
  readonly #settings: Settings;
  readonly #members: readonly Member[];
  readonly #catalogue: Catalogue;
  readonly #calls = new Set<AbortController>();
  #closed: ClientError | undefined;

  private constructor(settings: Settings, pins: Pins | undefined) {
    const { servers, allow, trusted } = settings;
    this.#settings = settings;
    this.#members = Object.entries(servers).map(([name, entry]) => {
      const allowed = !allow || selects(allow, name);
      return new Member(name, allowed ? entry : "blocked", settings);
    });
    this.#catalogue = new Catalogue(this.#members, settings, pins);
    for (const name of Object.keys({ ...allow, ...trusted })) {
      if (Object.hasOwn(servers, name)) continue;
      settings.warn(`There is no server ${quote(name)}.${suggest(name, Object.keys(servers))}`);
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
    return this.#members.map(({ status }) => ({ ...status }));
  }

  /** The tools that a model may be offered. */
  async tools(): Promise<Named<Tool>[]> {
    const found = await this.#catalogue.all();
    return found.flatMap(({ tool }) => ("difference" in tool ? [] : tool));
  }

  /** The tools that differ from their pins. */
  async withheld(): Promise<WithheldTool[]> {
    const found = await this.#catalogue.all();
    return found.flatMap(({ tool }) => ("difference" in tool ? tool : []));
  }

  /** The prompts of all servers. */
  prompts(): Promise<Named<Prompt>[]> {
    return this.#gather(async (member) => named(member, await member.prompts.current()));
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

  /** Runs the calls in a model's message, in order. Gives the messages to send back, if any. */
  async runToolCalls<Api extends keyof ModelFormats>(
    api: Api,
    message: ModelFormats[Api]["message"],
    options?: RequestOptions,
  ): Promise<ModelFormats[Api]["reply"][]> {
    const answered: Answered[] = [];
    for (const call of callsIn(api, message)) {
      answered.push({ ...call, result: await this.#call(call.name ?? "", call.args, options) });
    }
    return answered.length === 0 ? [] : formatOf(api).replies(answered);
  }

  /** Calls a tool through the guards. A refusal or a failure is a result with `isError`. */
  callTool(name: string, args?: JsonObject, options?: RequestOptions): Promise<CallToolResult> {
    return this.#call(name, args, options);
  }

  /** Has a prompt filled in, by its name in the catalogue. */
  async getPrompt(
    name: string,
    args?: Record<string, string>,
    options?: RequestOptions,
  ): Promise<GetPromptResult> {
    const prompts = new Map((await this.prompts()).map((prompt) => [prompt.name, prompt]));
    const prompt = prompts.get(name);
    if (!prompt)
      throw new Error(`There is no prompt ${quote(name)}.${suggest(name, prompts.keys())}`);
    return this.#member(prompt.server).use(
      (client) => client.getPrompt(prompt.definition.name, args, options),
      options?.signal,
    );
  }

  /** Reads one server's resource. */
  async readResource(
    server: string,
    uri: string,
    options?: RequestOptions,
  ): Promise<ReadResourceResult> {
    return this.#member(server).use((client) => client.readResource(uri, options), options?.signal);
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
  }

  async #call(name: string, args: unknown, options: RequestOptions = {}): Promise<CallToolResult> {
    if (this.#closed) throw this.#closed;
    options.signal?.throwIfAborted();
    const call = new AbortController();
    const abort = (): void => call.abort(options.signal?.reason);
    options.signal?.addEventListener("abort", abort);
    this.#calls.add(call);
    try {
      const own = { ...options, signal: call.signal };
      const result = await guardedCall(this.#catalogue, this.#settings, { name, args }, own);
      return withinBudget(result, this.#settings);
    } finally {
      this.#calls.delete(call);
      options.signal?.removeEventListener("abort", abort);
    }
  }

  #member(server: string): Member {
    const member = this.#members.find(({ name }) => name === server);
    if (member) return member;
    const names = this.#members.map(({ name }) => name);
    throw new Error(`There is no server ${quote(server)}.${suggest(server, names)}`);
  }

  async #gather<T>(list: (member: Member) => Promise<T[]>): Promise<T[]> {
    return (await Promise.all(this.#members.filter(({ offering }) => offering).map(list))).flat();
  }

  #locate<T>(listing: (member: Member) => Listing<T>): Promise<Located<T>[]> {
    return this.#gather(async (member) => {
      const items = structuredClone(await listing(member).current());
      return items.map((definition) => ({ server: member.name, definition }));
    });
  }
}
