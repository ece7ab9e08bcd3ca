// The provider whose tools, resources and prompts are an upstream's. It is either the whole of a
// server, which then stands for the upstream in everything, or it is mounted beside other things.
// Each request goes to its caller's own upstream, which `callers.ts` gives, through `forward.ts`.
import { appsForServer } from "../extensions/apps/server.js";
import { SKILLS_EXTENSION } from "../extensions/skills/protocol.js";
import { skillsForServer } from "../extensions/skills/server.js";
import { TASKS_EXTENSION } from "../extensions/tasks/protocol.js";
import { ErrorCode, isOwnError, RpcError } from "../jsonrpc/errors.js";
import { MountedCall } from "../mount/mounted-call.js";
import type { ServerNode } from "../mount/tree.js";
import { readCompletionRequest } from "../primitives/completion.js";
import { METHODS } from "../protocol/methods.js";
import type { ListKind, ServerCapabilities, Tool } from "../protocol/types.js";
import type {
  Introduction,
  Outcome,
  Provider,
  Relay,
  RelayedChanges,
  Retry,
} from "../session/provider.js";
import type { CallEnvironment, ServerCall } from "../session/server/call.js";
import { resourceNotFound, unknownName } from "../session/server/not-found.js";
import { listedIn, listKindOf, pageResult, type Listed } from "../session/server/registry/lists.js";
import type { RequestSource } from "../session/server/request-source.js";
import type { SessionUpdate } from "../session/server/session.js";
import { andThen, type MaybePromise } from "../util/async.js";
import type { JsonObject } from "../util/json/values.js";
import { quote } from "../util/text.js";
import { CallerSubscriptions } from "./caller-subscriptions.js";
import { Callers } from "./callers.js";
import { forward, type Forwarding, type RelayState } from "./forward.js";
import { Hop } from "./hop.js";
import { introductionOf, takeOnIdentity } from "./introduction.js";
import { MountedUris } from "./mounted-uris.js";
import type { ProxySettings } from "./options.js";
import { UpstreamSkills } from "./skills.js";
import { validateToolHeaders } from "./tool-request.js";
import { UpstreamLists } from "./upstream-lists.js";
import { linksIn } from "./uris.js";

/**
 * All that an upstream may turn out to have. If it lacks something, it says so itself. Skills are
 * not among these, so that a proxy which is the whole server passes their requests on as they are.
 */
export const RELAYED_CAPABILITIES: ServerCapabilities = {
  tools: { listChanged: true },
  prompts: { listChanged: true },
  resources: { listChanged: true, subscribe: true },
  completions: {},
  logging: {},
  extensions: { [TASKS_EXTENSION.id]: {} },
};

const PAGE_SIZE = 1000;
const UNCACHED = { ttlMs: 0, cacheScope: "private" } as const;
/** The server has dealt with these itself. */
const OWN_NOTIFICATIONS = ["notifications/initialized", "notifications/cancelled"];
/** These concern questions, which only a session's own upstream asks in requests. */
const ABOUT_QUESTIONS = ["notifications/roots/list_changed", "notifications/progress"];

const isAboutTasks = (method: string): boolean => method.startsWith("tasks/");
const pathOf = (call: ServerCall): string => (call instanceof MountedCall ? call.path : "");

/** Serves each caller from an upstream of its own. */
export class UpstreamProvider implements Provider, Relay {
  readonly capabilities = RELAYED_CAPABILITIES;
  readonly relays: readonly Relay[] = [this];
  readonly callers: Callers;
  readonly #lists: UpstreamLists;
  readonly #subscriptions: CallerSubscriptions;
  readonly #uris: MountedUris;

  constructor(
    private readonly settings: ProxySettings,
    private readonly node: ServerNode,
  ) {
    settings.onStart = (server, info) =>
      info && server === node.state && takeOnIdentity(server, info);
    this.callers = new Callers(settings);
    this.#lists = new UpstreamLists(settings, this.callers);
    this.#subscriptions = new CallerSubscriptions(this.callers);
    this.#uris = new MountedUris(this, node, this.callers, this.#lists);
    node.plug(appsForServer);
    node.plug(skillsForServer).sources.add(new UpstreamSkills(this.callers, this.#uris));
  }

  async introduce(call: ServerCall, waitMs?: number): Promise<Introduction> {
    const { callers } = this;
    if (call.method === "server/discover" && !call.source.session)
      callers.losses.beginAfresh(callers.visit(call).key);
    return introductionOf(await Hop.open(call, callers, waitMs), this.settings);
  }

  async list(call: ServerCall): Promise<object> {
    const { method, source } = call;
    // Only the guards of registered entries are being asked, so no upstream needs to start.
    if (source.accessCheck?.onList) return pageResult(call, [], PAGE_SIZE, UNCACHED);
    if (call.isPaged && !this.settings.guard) return this.#page(call);
    let entries: Listed[] = [];
    if (call !== call.root && listKindOf(method) === "resources")
      entries = await this.#uris.listed(call);
    else {
      const lists = this.#lists;
      const known = await (call === call.root
        ? lists.fetch(call, method, "fetch")
        : lists.fetchAmongOthers(call, method, "fetch"));
      if (known) entries = this.#shown(call, await lists.offered(method, known.entries));
      if (call !== call.root && method === "tools/list")
        entries = await this.#uris.withViewLinks(call, entries as Tool[]);
    }
    return pageResult(call, entries, PAGE_SIZE, UNCACHED);
  }

  hides(): boolean {
    return false;
  }

  callTool(call: ServerCall, name: string, retry?: Retry): Outcome {
    return andThen(this.#find(call, "tools", name, retry), (found) => {
      const definition = found as Tool | undefined;
      validateToolHeaders(call, definition);
      return forward({ ...this.#forwarding(call, call.params), tool: { definition } }, retry);
    });
  }

  getPrompt(call: ServerCall, name: string, retry?: Retry): Outcome {
    return andThen(this.#find(call, "prompts", name, retry), () =>
      forward(this.#forwarding(call, call.params), retry),
    );
  }

  async readResource(call: ServerCall, known: string, retry?: Retry): Promise<object> {
    const { accessCheck } = call.source;
    // An upstream reports only to its own caller, so it is not read to find out who may hear of that.
    if (accessCheck?.relay) return { contents: [], ...UNCACHED };
    const uri =
      accessCheck || this.#isOthers(call, retry) ? undefined : await this.#resolve(call, known);
    if (uri === undefined) throw resourceNotFound(known, call.settings.features, "unregistered");
    return forward(this.#forwarding(call, { ...call.params, uri }, { uri, known }), retry);
  }

  async complete(call: ServerCall): Promise<object> {
    let { params } = call;
    if (call !== call.root || this.settings.guard) {
      const { ref } = readCompletionRequest(params);
      if ("name" in ref) await this.#find(call, "prompts", ref.name);
      else {
        const uri = await this.#resolve(call, ref.uri);
        if (uri === undefined) throw unknownName("resource", ref.uri);
        params = { ...params, ref: { ...(params.ref as object), uri } };
      }
    }
    return forward(this.#forwarding(call, params)).catch((error: unknown) => {
      // The gateway has declared completions for an upstream that may not have them.
      const { features } = this.callers.visit(call).upstream.traffic;
      const wasDeclaredHere = call !== call.root || !features?.declaresCompletions;
      if (wasDeclaredHere && isOwnError(error) && error.code === ErrorCode.MethodNotFound)
        return { completion: { values: [] } };
      throw error;
    });
  }

  async subscribe(call: ServerCall, uris: Iterable<string>): Promise<void> {
    const subscribing = Array.from(uris, async (known) => {
      const uri = await this.#resolve(call, known);
      if (uri !== undefined) await this.#subscriptions.subscribe(call, uri, known);
    });
    await Promise.all(subscribing);
  }

  async request(call: ServerCall): Promise<object> {
    // Under a prefix, a method of the spec would get past the guards, which know it by its name.
    const isKnown =
      METHODS.has(call.method) ||
      (call !== call.root && SKILLS_EXTENSION.methods?.has(call.method));
    if (isKnown || (isAboutTasks(call.method) && !(await this.#passesTasks(call))))
      throw new RpcError(ErrorCode.MethodNotFound, `Method not found: ${quote(call.root.method)}.`);
    return forward({ callers: this.callers, call, path: pathOf(call), params: call.params });
  }

  listenerFor(): undefined {
    return undefined;
  }

  /** A tool is known only once its caller's upstream has listed it, so `callTool` checks the headers. */
  headerParameters(): readonly [] {
    return [];
  }

  onNotification(source: RequestSource, method: string, params: JsonObject): void {
    if (OWN_NOTIFICATIONS.includes(method)) return;
    // No guard has seen a request that lacks its id, and some servers would still act on it.
    if (METHODS.has(method) || isAboutTasks(method)) return;
    for (const { connection, owner } of this.callers.upstreamsOf(source)) {
      const asksInRequests = owner.outbox && connection?.features.era === "handshake";
      if (asksInRequests || !ABOUT_QUESTIONS.includes(method))
        connection?.notify(method, params).catch(() => {});
    }
  }

  async onSessionUpdate(
    call: ServerCall,
    { logLevel, unsubscribe: known }: SessionUpdate,
  ): Promise<void> {
    if (this.callers.isClosed) return;
    const visit = logLevel
      ? this.callers.visit(call)
      : this.callers.visitOfSession(call.source.session);
    if (!visit?.outbox) return;
    const { outbox, upstream } = visit;
    const uri =
      known && this.node.state !== call.server ? this.#uris.unaliased(call, known) : known;
    if (uri !== undefined && known !== undefined)
      upstream.followers.unfollow(outbox, { uri, known });
    outbox.hasSetLevel ||= logLevel !== undefined;
    outbox.flush();
    if (logLevel && upstream.connection)
      await new Hop(call, visit, upstream.connection, this.callers).setLogLevel();
  }

  onListen(
    call: ServerCall,
    lists: readonly ListKind[],
    uris: Set<string>,
  ): RelayedChanges | undefined {
    return this.callers.isClosed ? undefined : this.#subscriptions.listen(call, lists, uris);
  }

  onClose(server: CallEnvironment): Promise<void> {
    return this.callers.close(server);
  }

  /** Passes one page on, with the upstream's own cursor. */
  #page(call: ServerCall): Outcome {
    const { method, params } = call;
    const { catalogue } = this.callers.visit(call).upstream;
    const version = catalogue.versionOf(method);
    const adapt = (page: JsonObject): JsonObject => {
      const entries = listedIn(method, page);
      if (!Array.isArray(entries))
        throw new RpcError(
          ErrorCode.InternalError,
          `The server's answer to ${method} has no list.`,
        );
      if (params.cursor == null && page.nextCursor == null)
        catalogue.remember(method, entries, version);
      else catalogue.changed(listKindOf(method));
      return {
        ...page,
        [METHODS.get(method)?.resultList ?? ""]: this.#shown(
          call,
          this.#lists.enabled(method, entries),
        ),
      };
    };
    return forward({ callers: this.callers, call, path: "", params, adapt });
  }

  /** Where this is false, the upstream's tasks are the gateway's, or even another caller's. */
  async #passesTasks(call: ServerCall): Promise<boolean> {
    return (await Hop.open(call, this.callers)).passesTasks;
  }

  /** Where experimental tasks do not pass, each tool is shown as one that is simply called. */
  #shown(call: ServerCall, entries: Listed[]): Listed[] {
    const visit = this.callers.visit(call);
    const { connection } = visit.upstream;
    if (connection && new Hop(call, visit, connection, this.callers).passesTasks) return entries;
    const canBeTask = (one: Listed): boolean =>
      ["optional", "required"].includes(Object(one).execution?.taskSupport);
    return entries.map((one) => (canBeTask(one) ? { ...one, execution: undefined } : one));
  }

  /** Whether a retry answers the question of another proxy, which has the same name or URI. */
  #isOthers(call: ServerCall, retry: Retry | undefined): boolean {
    return retry?.state !== undefined && (retry.state as RelayState).path !== pathOf(call);
  }

  #find(
    call: ServerCall,
    list: "tools" | "prompts",
    name: string,
    retry?: Retry,
  ): MaybePromise<Listed | undefined> {
    if (this.#isOthers(call, retry)) throw unknownName(list.slice(0, -1), name);
    // A parked call has passed all this, and its upstream may be on another instance.
    if ((retry?.state as RelayState | undefined)?.ticket) return undefined;
    return this.#lists.find(
      call,
      list,
      name,
      this.node.above.some(({ lead }) => lead),
    );
  }

  async #resolve(call: ServerCall, uri: string): Promise<string | undefined> {
    return call === call.root ? uri : this.#uris.resolve(call, uri);
  }

  #forwarding(
    call: ServerCall,
    params: JsonObject,
    read?: { uri: string; known: string },
  ): Forwarding {
    const relink = (result: JsonObject): MaybePromise<JsonObject> =>
      linksIn(result).length > 0 ? this.#uris.relink(call, result, read) : result;
    return {
      callers: this.callers,
      call,
      path: pathOf(call),
      params,
      adapt: call === call.root ? undefined : relink,
    };
  }
}
