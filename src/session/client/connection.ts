import { decodeMessage, encode, type Id, type Message } from "../../jsonrpc/codec.js";
import { step, type LifecycleEvent, type Phase } from "../../protocol/lifecycle.js";
import { limitText, resolveLimits, type Limits } from "../../protocol/limits.js";
import { Meta, METHODS } from "../../protocol/methods.js";
import type { RevisionFeatures } from "../../protocol/revisions.js";
import type { Implementation, JsonSchema, LogLevel } from "../../protocol/types.js";
import { parseJson } from "../../util/json/parse.js";
import { stringify } from "../../util/json/stringify.js";
import { exceedsBytes, isObject, type JsonObject } from "../../util/json/values.js";
import { messageOf } from "../../util/text.js";
import { VERSION } from "../../util/version.js";
import type { ClientTransport, Inbox, Outgoing } from "../transport.js";
import { ClientError } from "./errors.js";
import { Incoming } from "./incoming.js";
import { declaredCapabilities } from "./input-responses.js";
import type { ClientOptions } from "./options.js";
import { OpenRequest, OpenRequests } from "./requests.js";

/** How a request is sent, beyond what its caller can ask for. */
export type SendOptions = OpenRequest["options"] & {
  inputSchema?: JsonSchema;
  /** The revision to state, while none is agreed. */
  features?: RevisionFeatures;
};

/** What the rest of the client wants to know of. */
export interface LinkEvents {
  notified(method: string, params: JsonObject): void;
  stale(): void;
  sessionLost(): void;
}

const WARNINGS_PRINTED = 20;

/** A client's end of one transport: it sends single messages, and is where they come back. */
export class ClientConnection implements Inbox {
  readonly limits: Limits;
  readonly info: Implementation;
  readonly requests: OpenRequests;
  /** Aborts, with the reason, when the connection has ended for good. */
  readonly ended = new AbortController();
  phase: Phase = "new";
  features: RevisionFeatures | undefined;
  #logLevel: LogLevel | undefined;
  /** The members that end each stateless request's `_meta`, serialized once. */
  #terms: { features: RevisionFeatures; json: string } | undefined;
  #lastId = 0;
  #warnings = 0;
  #connected = false;
  readonly #incoming = new Incoming(this);

  constructor(
    readonly transport: ClientTransport,
    readonly options: ClientOptions,
    readonly events: LinkEvents,
  ) {
    const {
      name = "mcp-tenon",
      version = VERSION,
      title,
      description,
      icons,
      websiteUrl,
    } = options;
    this.info = { name, version, title, description, icons, websiteUrl };
    this.limits = resolveLimits(options.limits);
    this.requests = new OpenRequests(this.limits, (request, reason) =>
      this.#withdraw(request, reason),
    );
    this.#logLevel = options.logLevel ?? (options.onLog && "info");
  }

  get logLevel(): LogLevel | undefined {
    return this.#logLevel;
  }

  set logLevel(level: LogLevel | undefined) {
    this.#logLevel = level;
    this.#terms = undefined;
  }

  /** Takes a step of the lifecycle, if it is allowed now. */
  advance(event: LifecycleEvent): void {
    this.phase = step(this.phase, event) ?? this.phase;
    this.#connected ||= this.phase === "ready" || this.phase === "stateless";
  }

  /** Sends one request, and gives its result as it came. */
  request(method: string, params: JsonObject, options: SendOptions = {}): Promise<unknown> {
    return new Promise((resolve, reject) => {
      if (this.phase === "closed") throw this.ended.signal.reason;
      options.signal?.throwIfAborted();
      const id = ++this.#lastId;
      const features = options.features ?? this.features;
      const json = this.#withMeta(id, method, params, options, features);
      const text = `{"jsonrpc":"2.0","id":${id},"method":${JSON.stringify(method)},"params":${json}}`;
      this.#vetSize(text);
      this.requests.add(new OpenRequest(id, method, options, resolve, reject));
      const { inputSchema } = options;
      void this.#post({ text, method, params, id, revision: features?.revision, inputSchema });
    });
  }

  async notify(method: string, params?: JsonObject): Promise<void> {
    if (this.phase === "closed") throw this.ended.signal.reason;
    const text = encode({ kind: "notification", method, params });
    this.#vetSize(text);
    await this.#post({ text, method, params, revision: this.features?.revision });
  }

  /** Answers a server's request, or a batch of them. */
  respond(response: Message | Message[]): void {
    const text = encode(response);
    this.#vetSize(text);
    if (this.phase !== "closed") void this.#post({ text, revision: this.features?.revision });
  }

  /** Calls a listener of the user's, whose failure must not cost the connection. */
  tell<Args extends unknown[]>(listener?: (...args: Args) => unknown, ...args: Args): void {
    if (!listener) return;
    (async () => listener(...args))().catch((error: unknown) =>
      this.warning(`A listener threw: ${messageOf(error)}`),
    );
  }

  async close(): Promise<void> {
    this.#end(new ClientError("closed", "The client is closed."));
    await this.transport.close();
  }

  message(text: string): void {
    if (this.phase === "closed") return;
    this.tell(this.options.onTraffic, "server", text);
    this.#incoming.receive(decodeMessage(text, this.limits), text);
  }

  warning(text: string): void {
    if (this.options.onWarning) this.options.onWarning(text);
    else if (++this.#warnings <= WARNINGS_PRINTED) {
      const last = this.#warnings === WARNINGS_PRINTED ? " Pass onWarning to hear more." : "";
      console.warn(`[${this.info.name}] ${text}${last}`);
    }
  }

  failed(id: Id, error: Error): void {
    this.requests.pending.take(id)?.reject(error);
  }

  awaits(id: Id): boolean {
    return this.requests.pending.waiters.has(id);
  }

  withUser<T>(wait: () => Promise<T>): Promise<T> {
    return this.requests.withUser(wait);
  }

  stale(): void {
    this.events.stale();
  }

  sessionLost(): void {
    if (this.phase !== "ready") return;
    this.advance("lost");
    this.#incoming.withdrawAll(new ClientError("session", "The session has ended."));
    this.events.sessionLost();
  }

  closed(error: Error): void {
    if (this.phase === "closed") return;
    if (this.#connected) {
      this.#end(error);
      return this.tell(this.options.onClose, error);
    }
    this.advance("lost");
    this.requests.pending.failAll(error);
  }

  #end(error: Error): void {
    this.advance("close");
    this.ended.abort(error);
    this.requests.pending.failAll(error);
    this.#incoming.withdrawAll(error);
  }

  #vetSize(text: string): void {
    if (!exceedsBytes(text, this.limits.messageBytes)) return;
    const limit = limitText(this.limits, "messageBytes");
    throw new ClientError("invalid", `The message is larger than ${limit}, and was not sent.`);
  }

  #post(message: Outgoing): void | Promise<void> {
    this.tell(this.options.onTraffic, "client", message.text);
    return this.transport.send(message);
  }

  /** The parameters as JSON. Calls always ask for progress, since it renews their timeout. */
  #withMeta(
    id: number,
    method: string,
    params: JsonObject,
    { meta, onProgress }: SendOptions,
    features: RevisionFeatures | undefined,
  ): string {
    const own = isObject(params._meta) ? { ...params._meta, ...meta } : meta;
    const progressToken = onProgress || METHODS.get(method)?.asks ? id : undefined;
    const settings = features?.era === "stateless" ? this.#termsJson(features) : "";
    if (own) {
      const _meta = { ...(parseJson(`{${settings}}`) as JsonObject), ...own, progressToken };
      return stringify({ ...params, _meta });
    }
    const json = stringify(params);
    const members = progressToken ? `"progressToken":${id}${settings && ","}${settings}` : settings;
    if (!members) return json;
    return `${json.slice(0, -1)}${json === "{}" ? "" : ","}"_meta":{${members}}}`;
  }

  #termsJson(features: RevisionFeatures): string {
    if (this.#terms?.features !== features) {
      const json = stringify({
        [Meta.protocolVersion]: features.revision,
        [Meta.clientCapabilities]: declaredCapabilities(this.options, features),
        [Meta.clientInfo]: this.info,
        [Meta.logLevel]: this.#logLevel,
      });
      this.#terms = { features, json: json.slice(1, -1) };
    }
    return this.#terms.json;
  }

  #withdraw({ id, method }: OpenRequest, reason: string): void {
    const dropCancels = this.transport.drop && this.features?.dropCancels;
    const opening = method === "initialize" || !this.features;
    if (!dropCancels && !opening && this.phase !== "new") {
      this.notify("notifications/cancelled", { requestId: id, reason }).catch(() => {});
    }
    this.transport.drop?.(id);
  }
}
