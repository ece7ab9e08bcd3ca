// All that a client knows about its server. A request passes `ClientSession.request`, which checks
// the capability and the cache, then `exchange`, which makes the rounds and resends, and then
// `ClientConnection`, which adds the id, `_meta` and a timeout. The response comes to `inbox.ts`.
import { methodOf, whyUnavailable, type Extension } from "../../protocol/methods.js";
import type { ListKind } from "../../protocol/types.js";
import { stringifyJson } from "../../util/json/stringify.js";
import { isObject, type JsonObject } from "../../util/json/values.js";
import { quote } from "../../util/text.js";
import type { ClientExtension } from "../extension.js";
import type { ClientTransport } from "../transport.js";
import { ClientConnection } from "./connection.js";
import { ClientError, malformed } from "./errors.js";
import { exchange, type ExchangeOptions } from "./exchange.js";
import { ClientInbox, type InboxListener } from "./inbox.js";
import { Negotiation, type ServerDescription } from "./negotiate.js";
import type { BaseClientOptions, RequestOptions } from "./options.js";
import { ResultCache } from "./result-cache.js";

/** Follows what happens to a session, to keep the client's subscriptions alive. */
export interface SessionObserver extends InboxListener {
  /** The session or connection is new, and knows nothing yet of what the client wants to hear. */
  onOpened(): Promise<void>;
}

/** This stands for the caller when it is not known whose result is being cached. */
const NOBODY = Symbol("nobody");

/** A client's session with its server, in either era. */
export class ClientSession {
  readonly connection: ClientConnection;
  observer: SessionObserver | undefined;
  /** Rises whenever the server's tools may have changed. */
  toolsVersion = 0;
  readonly #cache = new ResultCache();
  readonly #negotiation: Negotiation;
  #description: ServerDescription | undefined;
  #reopening: Promise<void> | undefined;

  constructor(
    transport: ClientTransport,
    options: BaseClientOptions,
    extensions: ClientExtension[],
  ) {
    this.connection = new ClientConnection(transport, options, extensions);
    this.#negotiation = new Negotiation(this.connection);
  }

  get description(): ServerDescription {
    if (!this.#description) throw new ClientError("closed", "The client is not connected.");
    return this.#description;
  }

  async open(): Promise<void> {
    const inbox = new ClientInbox(this.connection, {
      onNotification: (method, params) => this.observer?.onNotification(method, params),
      onGap: () => this.#description && this.observer?.onGap(),
      onSessionLost: () => this.observer?.onSessionLost(),
    });
    this.#description = await this.#negotiation.open(inbox);
    await this.observer?.onOpened();
  }

  /** Repeats the handshake if the server has forgotten the session. All callers share one try. */
  reopen(): Promise<void> | undefined {
    if (this.connection.phase !== "new") return this.#reopening;
    return (this.#reopening ??= this.#reopen().finally(() => (this.#reopening = undefined)));
  }

  /** Adds the methods of an extension that the client need not declare, unless it has them. */
  plug(extension: Extension): void {
    const { extensions } = this.connection;
    if (!extensions.some(({ id }) => id === extension.id))
      extensions.push({ ...extension, isDeclared: false });
  }

  /** Whether the server offers a method under the agreed revision. */
  offers(method: string): boolean {
    return !this.#whyUnavailable(method);
  }

  /** Forgets what was learned from a list, or from reading resources. */
  forget(what: ListKind | "resources/read"): void {
    this.#cache.forget(what);
    if (what === "tools") this.toolsVersion++;
  }

  /** Asks a stateless server again what it offers, since it may have gained capabilities. */
  async rediscover({ signal, timeoutMs }: RequestOptions): Promise<void> {
    if (!this.offers("server/discover")) return;
    const options = { signal, timeoutMs, repeatable: true };
    const { capabilities } = await this.request("server/discover", {}, options);
    if (isObject(capabilities)) this.#description = { ...this.description, capabilities };
    this.toolsVersion++;
  }

  /**
   * Gives a cached result if one is fresh. Otherwise it sends the request, and checks the result.
   */
  async request(
    method: string,
    params: JsonObject,
    options: ExchangeOptions = {},
  ): Promise<JsonObject> {
    const { connection } = this;
    const row = methodOf(method, connection.extensions);
    if (row?.isOffered && !this.offers(method)) await this.rediscover(options);
    const reason = this.#whyUnavailable(method);
    if (reason) throw new ClientError("unsupported", `${method} cannot be used, as ${reason}.`);

    const { features } = this.description;
    const { transport } = connection;
    const isCacheable = row?.cacheable && features.cacheHints && !options.meta;
    const key = isCacheable ? `${method} ${stringifyJson(params)}` : undefined;
    const caller = key && transport.credentialsKey ? await transport.credentialsKey() : undefined;
    const { generation } = this.#cache;
    const cached =
      key && !options.fresh && connection.phase !== "closed" && this.#cache.get(key, caller);
    if (cached) return cached;

    const { result, rounds } = await exchange(
      connection,
      () => this.reopen(),
      method,
      params,
      options,
    );
    const { resultType = "complete" } = features.era === "stateless" ? result : {};
    if (resultType !== "complete") {
      if (connection.extensions.some((one) => one.resultTypes?.get(method) === resultType))
        return result;
      throw malformed(method, `is of type ${quote(resultType)}`);
    }
    if (method === "tools/call") result.content ??= [];
    // Go writes an empty list as null, or leaves it out. `listAll` warns of that.
    const isEmptyList = method.endsWith("/list") && result[row?.resultList ?? ""] == null;
    if (row?.resultList && !isEmptyList && !Array.isArray(result[row.resultList]))
      throw malformed(method, `has no list "${row.resultList}"`);
    if (!key || rounds > 0) return result;
    // If the credentials changed while the request was under way, nobody knows whose result it is.
    const isSame =
      !result.ttlMs || !transport.credentialsKey || (await transport.credentialsKey()) === caller;
    this.#cache.set(key, result, generation, isSame ? caller : NOBODY);
    return result;
  }

  /**
   * A server may answer 404 to a request that restores a subscription, which reads as one more lost
   * session. After two such losses the client goes without, so that its other requests still work.
   */
  async #reopen(): Promise<void> {
    for (let losses = 0; losses === 0 || this.connection.phase === "new"; losses++) {
      this.#description = await this.#negotiation.handshake();
      if (losses === 2) {
        this.connection.warning(
          "Some notifications will not come: the server ends each session that asks for them.",
        );
        break;
      }
      await this.observer?.onOpened();
    }
    this.observer?.onGap();
  }

  #whyUnavailable(method: string): string | undefined {
    const { capabilities, features } = this.description;
    const row = methodOf(method, this.connection.extensions);
    return row && whyUnavailable(row, capabilities, features);
  }
}
