// One request as its caller sees it, which may take several on the wire.
import { PeerError } from "../../jsonrpc/errors.js";
import { limitText } from "../../protocol/limits.js";
import { McpCode, METHODS, whyUnavailable, type Method } from "../../protocol/methods.js";
import { selectRevisions, type RevisionFeatures } from "../../protocol/revisions.js";
import type { ListKind } from "../../protocol/types.js";
import { abortable, backoffMs, sleep } from "../../util/async.js";
import { stringify } from "../../util/json/stringify.js";
import { isObject, type JsonObject } from "../../util/json/values.js";
import { quote } from "../../util/text.js";
import type { ClientTransport } from "../transport.js";
import { ClientConnection, type SendOptions } from "./connection.js";
import { afterBegun, ClientError, failedBy, malformed } from "./errors.js";
import { answerAll, visitPages } from "./input-responses.js";
import { handshake, negotiate, rediscovered, type ServerDescription } from "./negotiate.js";
import type { ClientOptions, RequestOptions } from "./options.js";
import { listAll } from "./pagination.js";
import { ResultCache } from "./result-cache.js";
import { Subscriptions } from "./subscriptions.js";
import { ToolCache } from "./tool-cache.js";

const CUSTOM: Method = {};
const NOBODY = Symbol("nobody");

/** Everything that a client holds about its server. */
export class ClientSession {
  readonly connection: ClientConnection;
  readonly tools = new ToolCache(this);
  readonly subscriptions = new Subscriptions(this);
  readonly #cache = new ResultCache();
  readonly #spoken: readonly RevisionFeatures[];
  readonly #waits = new Set<AbortController>();
  #agreement: ServerDescription | undefined;
  #reopening: Promise<void> | undefined;

  constructor(transport: ClientTransport, options: ClientOptions) {
    this.#spoken = selectRevisions(options.revisions);
    this.connection = new ClientConnection(transport, options, {
      notified: (method, params) => this.subscriptions.notified(method, params),
      stale: () => this.#agreement && this.subscriptions.mayHaveMissed(),
      sessionLost: () => this.subscriptions.sessionLost(),
    });
    const { signal } = this.connection.ended;
    signal.addEventListener("abort", () =>
      this.#waits.forEach((wait) => wait.abort(signal.reason)),
    );
  }

  get description(): ServerDescription {
    if (!this.#agreement) throw new ClientError("closed", "The client is not connected.");
    return this.#agreement;
  }

  async open(): Promise<void> {
    this.#agreement = await negotiate(this.connection, this.#spoken);
    await this.subscriptions.open();
  }

  /** Shakes hands again after the server has forgotten the session. All callers share one try. */
  reopen(): Promise<void> {
    if (this.connection.phase !== "new") return this.#reopening ?? Promise.resolve();
    const reopen = async (): Promise<void> => {
      this.#agreement = await handshake(this.connection, this.#spoken);
      await this.subscriptions.open();
      this.subscriptions.mayHaveMissed();
    };
    return (this.#reopening ??= reopen().finally(() => (this.#reopening = undefined)));
  }

  /** Whether the server offers a method, under the revision agreed. */
  offers(method: string): boolean {
    const { capabilities, features } = this.description;
    return !whyUnavailable(METHODS.get(method) ?? CUSTOM, capabilities, features);
  }

  /** Forgets what was learned from a list, or from reading resources. */
  forget(what: ListKind | "resources/read"): void {
    this.#cache.forget(what);
    if (what === "tools") this.tools.forget();
  }

  /** Makes a request, answers the questions that it brings, and gives the result or its task. */
  async request(
    method: string,
    params: JsonObject,
    options: SendOptions = {},
  ): Promise<JsonObject> {
    const row = METHODS.get(method) ?? CUSTOM;
    if (!this.offers(method) && row.offered) await this.rediscover(options);
    const { capabilities, features } = this.description;
    const reason = whyUnavailable(row, capabilities, features);
    if (reason) throw new ClientError("unsupported", `${method} cannot be used, as ${reason}.`);
    const cacheable = row.cacheable && features.cacheHints && !options.meta;
    const key = cacheable ? `${method} ${stringify(params)}` : undefined;
    const { transport } = this.connection;
    const caller = key && transport.caller ? await transport.caller() : undefined;
    const { generation } = this.#cache;
    const cached =
      key && !options.fresh && this.connection.phase !== "closed" && this.#cache.get(key, caller);
    if (cached) return cached;

    let result = await this.#send(method, params, options);
    let rounds = 0;
    try {
      while (features.questions === "results" && result.resultType === "input_required") {
        const answers = await this.#answer(method, result, ++rounds, options);
        result = await this.#send(method, { ...params, ...answers }, options);
      }
    } catch (error) {
      throw afterBegun(error);
    }
    const { resultType = "complete" } = features.questions === "results" ? result : {};
    if (resultType === "task" && method === "tools/call") return result;
    if (resultType !== "complete") throw malformed(method, `is of type ${quote(resultType)}`);
    if (method === "tools/call") result.content ??= [];
    if (row.holds && !Array.isArray(result[row.holds]))
      throw malformed(method, `has no list "${row.holds}"`);
    if (!key || rounds > 0) return result;
    // If the credentials changed while the request was under way, nobody knows whose result it is.
    const isSame = !result.ttlMs || !transport.caller || (await transport.caller()) === caller;
    this.#cache.set(key, result, generation, isSame ? caller : NOBODY);
    return result;
  }

  /** Every entry of a list, from every page. */
  list<T>(method: string, key: string, options?: RequestOptions): Promise<T[]> {
    return listAll(this, method, key, options);
  }

  /** A signal that aborts when the caller's does, or when the connection ends. */
  whileOpen(signal: AbortSignal | undefined): { signal: AbortSignal; release(): void } {
    const both = new AbortController();
    const abort = (): void => both.abort(signal?.reason);
    for (const source of [signal, this.connection.ended.signal]) {
      if (source?.aborted) both.abort(source.reason);
    }
    signal?.addEventListener("abort", abort);
    this.#waits.add(both);
    const release = (): void => {
      signal?.removeEventListener("abort", abort);
      this.#waits.delete(both);
    };
    return { signal: both.signal, release };
  }

  /** Before a stateless server is said to lack something, it is asked again. */
  async rediscover({ signal, timeoutMs }: RequestOptions): Promise<void> {
    if (!this.offers("server/discover")) return;
    const result = await this.request(
      "server/discover",
      {},
      { signal, timeoutMs, repeatable: true },
    );
    this.#agreement = rediscovered(this.description, result);
    this.tools.forget();
  }

  /** Whether an error asked for pages to be visited, and the user has agreed to them all. */
  async #visited(error: unknown, options: RequestOptions): Promise<boolean> {
    if (!(error instanceof PeerError) || error.code !== McpCode.UrlElicitationRequired)
      return false;
    const { signal, release } = this.whileOpen(options.signal);
    return visitPages(
      error.data,
      this.connection.options,
      this.description.features,
      signal,
    ).finally(release);
  }

  /**
   * Sends once, and once more if the session was gone, the user had to visit a page first, or the
   * stream died and the caller allows it.
   */
  async #send(method: string, params: JsonObject, options: SendOptions): Promise<JsonObject> {
    for (let repeated = false, mayHaveRun = false; ; repeated = true) {
      if (this.#reopening || this.connection.phase === "new") {
        await abortable(this.reopen(), options.signal);
      }
      let result: unknown;
      try {
        result = await this.connection.request(method, params, options);
      } catch (error) {
        const again =
          failedBy(error, "session") || (options.repeatable && failedBy(error, "network"));
        if (mayHaveRun) throw afterBegun(error);
        mayHaveRun = !failedBy(error, "session");
        if (!repeated && (again || (await this.#visited(error, options)))) continue;
        throw error;
      }
      if (isObject(result)) return result;
      throw malformed(method, "is not an object");
    }
  }

  /** The parameters that a retry adds. The state is opaque, and goes back exactly as it came. */
  async #answer(
    method: string,
    { inputRequests, requestState }: JsonObject,
    round: number,
    options: RequestOptions,
  ): Promise<JsonObject> {
    const { connection: link } = this;
    if (round > link.limits.rounds)
      throw malformed(method, `asks more rounds than ${limitText(link.limits, "rounds")}`);
    const asks = isObject(inputRequests) && Object.keys(inputRequests).length > 0;
    if (!asks && typeof requestState !== "string")
      throw malformed(method, "needs input, but has neither inputRequests nor requestState");
    const { signal, release } = this.whileOpen(options.signal);
    try {
      // State alone means "not yet", so the server gets a moment.
      if (!asks) await sleep(Math.min(backoffMs(round - 2), 1000), signal);
      const inputResponses = asks
        ? await answerAll(inputRequests, link.options, this.description.features, signal)
        : undefined;
      return { inputResponses, requestState };
    } finally {
      release();
    }
  }
}
