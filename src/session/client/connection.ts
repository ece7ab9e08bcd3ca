// A client's end of one transport. It sends single messages, and keeps the requests that wait for
// answers. Every request is a step of the lifecycle, so nothing is sent that the table forbids.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic#meta
import { encode, encodeRequest, type Message } from "../../jsonrpc/codec.js";
import { ErrorCode, RpcError } from "../../jsonrpc/errors.js";
import { nextPhase, takeStep, type LifecycleEvent, type Phase } from "../../protocol/lifecycle.js";
import { limitText, resolveLimits, type Limits } from "../../protocol/limits.js";
import { Meta, methodOf } from "../../protocol/methods.js";
import type { RevisionFeatures } from "../../protocol/revisions.js";
import type { Implementation, JsonSchema, LogLevel } from "../../protocol/types.js";
import { jsonFields, stringifyJson, stringifyWith } from "../../util/json/stringify.js";
import { exceedsBytes, isObject, type JsonObject } from "../../util/json/values.js";
import { messageOf } from "../../util/text.js";
import { VERSION } from "../../util/version.js";
import type { ClientExtension } from "../extension.js";
import { hasStreamPerRequest, type ClientTransport, type Outgoing } from "../transport.js";
import { ClientError } from "./errors.js";
import { InputResponder } from "./input-responder.js";
import type { BaseClientOptions } from "./options.js";
import { OpenRequest, OpenRequests } from "./requests.js";

/** How a request is sent, beyond what its caller can ask for. */
export type SendOptions = OpenRequest["options"] & {
  /** The input schema of the tool being called, from which HTTP makes its headers. */
  inputSchema?: JsonSchema;
  /** The revision to state, while none is agreed. */
  features?: RevisionFeatures;
  /** Whether to ask for progress. A relay does so only if its own caller has. */
  asksForProgress?: boolean;
  /** Gets the function that cancels the request, which costs much less than a signal does. */
  onSent?(cancel: () => void): void;
};

/**
 * What a stateless request states in `_meta`, as fields and as JSON text, and what that depends on.
 */
interface StatedSettings {
  features: RevisionFeatures;
  logLevel: LogLevel | undefined;
  fields: JsonObject;
  members: string;
}

const WARNINGS_PRINTED = 20;

/** A client's connection to its server. */
export class ClientConnection {
  readonly limits: Limits;
  readonly info: Implementation;
  readonly requests: OpenRequests;
  /** Aborts, with the reason, when the connection has ended for good. */
  readonly ended = new AbortController();
  /** The revision that is agreed. */
  features: RevisionFeatures | undefined;
  logLevel: LogLevel | undefined;
  /** Negotiation has succeeded at least once. */
  hasConnected = false;
  #phase: Phase = "new";
  /** Why the session or the server's process was last lost. */
  #loss: unknown;
  #stated: StatedSettings | undefined;
  #lastId = 0;
  #warnings = 0;
  readonly #waits = new Set<AbortController>();
  readonly #responders = new Map<RevisionFeatures, InputResponder>();

  constructor(
    readonly transport: ClientTransport,
    readonly options: BaseClientOptions,
    readonly extensions: ClientExtension[],
  ) {
    const { name = "mcp-tenon", version = VERSION } = options;
    const { title, description, icons, websiteUrl } = options;
    this.info = { name, version, title, description, icons, websiteUrl };
    this.limits = resolveLimits(options.limits);
    this.requests = new OpenRequests(this.limits, (request, reason) =>
      this.#cancel(request, reason),
    );
    this.logLevel = options.logLevel ?? (options.onLog && "info");
  }

  get phase(): Phase {
    return this.#phase;
  }

  /** Takes a step of the lifecycle. If a loss or the end has made it illegal, that is the error. */
  advance(event: LifecycleEvent): void {
    if (this.#phase === "closed") throw this.ended.signal.reason;
    if (this.#loss && !nextPhase(this.#phase, event)) throw this.#loss;
    this.#phase = takeStep(this.#phase, event);
    this.hasConnected ||= this.#phase === "ready" || this.#phase === "stateless";
  }

  /** The server has forgotten the session, or its process has gone, so negotiation starts over. */
  lose(reason: unknown): void {
    if (this.#phase === "new" || this.#phase === "closed") return;
    this.advance("lost");
    this.#loss = reason;
  }

  /** Ends the connection for good, and fails all that waits for it. */
  end(reason: Error): void {
    if (this.#phase === "closed") return;
    this.advance("close");
    this.ended.abort(reason);
    for (const wait of this.#waits) wait.abort(reason);
    this.requests.pending.failAll(reason);
  }

  async close(): Promise<void> {
    this.end(new ClientError("closed", "The client is closed."));
    await this.transport.close();
  }

  /** Gives what declares and answers input requests, by default under the agreed revision. */
  responder(features = this.features): InputResponder {
    if (!features) throw new RpcError(ErrorCode.InvalidRequest, "The handshake is not finished.");
    const responder =
      this.#responders.get(features) ?? new InputResponder(this.options, features, this.extensions);
    this.#responders.set(features, responder);
    return responder;
  }

  /** Sends an ordinary request, and gives its result as it came. */
  request(method: string, params: JsonObject, options: SendOptions = {}): Promise<unknown> {
    return this.sendRequest(method, params, options, "request");
  }

  /** Sends a request as a step of the lifecycle, or within a step that negotiation has taken. */
  sendRequest(
    method: string,
    params: JsonObject,
    options: SendOptions,
    event?: LifecycleEvent,
  ): Promise<unknown> {
    return new Promise((resolve, reject) => {
      if (event) this.advance(event);
      else this.ended.signal.throwIfAborted();
      options.signal?.throwIfAborted();
      const id = ++this.#lastId;
      const { features = this.features, inputSchema } = options;
      const row = methodOf(method, this.extensions);
      // A call always asks for progress, since progress renews its timeout.
      const { asksForProgress = options.onProgress ?? row?.mayRequireInput } = options;
      const progressToken = asksForProgress ? id : undefined;
      const json = this.#serialize(params, options.meta, progressToken, features);
      const text = this.#withinLimit(encodeRequest(id, method, json));
      const request = new OpenRequest(id, method, options, resolve, reject);
      this.requests.add(request);
      options.onSent?.(() => this.requests.cancel(request));
      const [revision, subjectField] = [features?.revision, row?.subjectField];
      void this.#send({ text, id, method, params, revision, subjectField, inputSchema });
    });
  }

  async notify(method: string, params?: JsonObject): Promise<void> {
    this.ended.signal.throwIfAborted();
    const text = this.#withinLimit(encode({ kind: "notification", method, params }));
    const subjectField = methodOf(method, this.extensions)?.subjectField;
    await this.#send({ text, method, params, revision: this.features?.revision, subjectField });
  }

  /** Answers a server's request, or a batch of them. */
  respond(response: Message | Message[]): void {
    const text = this.#withinLimit(encode(response));
    if (this.#phase !== "closed") void this.#send({ text, revision: this.features?.revision });
  }

  /** Runs a wait with a signal that aborts when the caller's does, or when the connection ends. */
  async whileOpen<T>(
    signal: AbortSignal | undefined,
    wait: (either: AbortSignal) => Promise<T>,
  ): Promise<T> {
    // `AbortSignal.any` would leave a trace of each wait on the connection's long-lived signal.
    const either = new AbortController();
    const abort = (): void => either.abort(signal?.reason);
    for (const source of [signal, this.ended.signal])
      if (source?.aborted) either.abort(source.reason);
    signal?.addEventListener("abort", abort);
    this.#waits.add(either);
    try {
      return await wait(either.signal);
    } finally {
      signal?.removeEventListener("abort", abort);
      this.#waits.delete(either);
    }
  }

  /** Calls a listener of the user's, whose failure must not cost the connection. */
  callListener<Args extends unknown[]>(listener?: (...args: Args) => unknown, ...args: Args): void {
    if (!listener) return;
    (async () => listener(...args))().catch((error: unknown) =>
      this.warning(`A listener threw: ${messageOf(error)}`),
    );
  }

  warning(text: string): void {
    const { options } = this;
    const print = (line: string): void => console.warn(`[${this.info.name}] ${line}`);
    if (options.onWarning) {
      (async () => options.onWarning?.(text))().catch((error: unknown) =>
        print(`${text} Then onWarning threw: ${messageOf(error)}`),
      );
    } else if (++this.#warnings <= WARNINGS_PRINTED)
      print(this.#warnings === WARNINGS_PRINTED ? `${text} Pass onWarning to hear more.` : text);
  }

  /**
   * Writes a request's parameters with their `_meta`, where a stateless request states its
   * settings.
   */
  #serialize(
    params: JsonObject,
    meta: JsonObject | undefined,
    progressToken: number | undefined,
    features: RevisionFeatures | undefined,
  ): string {
    const own = isObject(params._meta) ? { ...params._meta, ...meta } : meta;
    const settings = features?.era === "stateless" ? this.#settingsUnder(features) : undefined;
    if (own)
      return stringifyJson({ ...params, _meta: { ...settings?.fields, ...own, progressToken } });
    if (!settings && !progressToken) return stringifyJson(params);
    const _meta = settings
      ? stringifyWith({ progressToken }, settings.members)
      : stringifyJson({ progressToken });
    return stringifyWith(jsonFields(params), `"_meta":${_meta}`);
  }

  /**
   * Gives the settings that a stateless request states. They are kept as text too, because writing
   * them for each request costs about 15% more CPU in the benchmark's row `client-stdio-stateless`.
   */
  #settingsUnder(features: RevisionFeatures): StatedSettings {
    const { logLevel } = this;
    if (this.#stated?.features === features && this.#stated.logLevel === logLevel)
      return this.#stated;
    const fields = {
      [Meta.protocolVersion]: features.revision,
      [Meta.clientCapabilities]: this.responder(features).capabilities,
      [Meta.clientInfo]: this.info,
      [Meta.logLevel]: logLevel,
    };
    return (this.#stated = {
      features,
      logLevel,
      fields,
      members: stringifyJson(fields).slice(1, -1),
    });
  }

  #withinLimit(text: string): string {
    if (!exceedsBytes(text, this.limits.messageBytes)) return text;
    const limit = limitText(this.limits, "messageBytes");
    throw new ClientError("invalid", `The message is larger than ${limit}, and was not sent.`);
  }

  #send(message: Outgoing): void | Promise<void> {
    this.callListener(this.options.onTraffic, "client", message.text);
    return this.transport.send(message);
  }

  /** Tells the server that a request is no longer wanted, in the way that its revision expects. */
  #cancel({ id, method }: OpenRequest, reason: string): void {
    const dropCancels = hasStreamPerRequest(this.transport) && this.features?.dropCancels;
    const isOpening = method === "initialize" || !this.features;
    if (!dropCancels && !isOpening && this.#phase !== "new")
      this.notify("notifications/cancelled", { requestId: id, reason }).catch(() => {});
    this.transport.drop?.(id);
  }
}
