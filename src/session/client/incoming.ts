// What a client does with each message from its server.
import { isId, type Decoded, type Id, type Invalid, type Message } from "../../jsonrpc/codec.js";
import { ErrorCode, PeerError, RpcError, type ErrorObject } from "../../jsonrpc/errors.js";
import { limitText } from "../../protocol/limits.js";
import { McpCode, Meta } from "../../protocol/methods.js";
import { isLogLevel } from "../../protocol/types.js";
import { abortable } from "../../util/async.js";
import { valueBytes } from "../../util/budget.js";
import { isObject, type JsonObject } from "../../util/json/values.js";
import { messageOf, printableLine, quote } from "../../util/text.js";
import type { ClientConnection } from "./connection.js";
import { ClientError } from "./errors.js";
import { answer, readQuestion } from "./input-responses.js";
import type { OpenRequest } from "./requests.js";

/** Sorts a server's messages into answers, notifications and questions. */
export class Incoming {
  /** The server's requests that are being answered. */
  readonly #answering = new Map<Id, AbortController>();

  #answeringBytes = 0;

  constructor(private readonly connection: ClientConnection) {}

  receive(decoded: Decoded | Decoded[], text: string): void {
    if (!Array.isArray(decoded)) {
      void this.#take(decoded, text)?.then((response) => response && this.#respond(response));
      return;
    }
    void Promise.all(decoded.map((message) => this.#take(message, text))).then((all) => {
      const responses = all.filter((response) => response !== undefined);
      if (responses.length > 0) this.#respond(responses);
    });
  }

  withdrawAll(reason: Error): void {
    for (const controller of this.#answering.values()) controller.abort(reason);
    this.#answering.clear();
  }

  /** Gives the response, if the message needs one. */
  #take(message: Decoded, text: string): Promise<Message | undefined> | undefined {
    const { connection: link } = this;
    if (message.kind === "invalid") return this.#invalid(message, text);
    if (message.kind === "result" || message.kind === "error") {
      // An answer that nobody waits for is normal after a cancellation.
      if (!link.requests.pending.settle(message) && message.kind === "error" && message.id == null)
        this.#unaddressed(message.error);
      return undefined;
    }
    const params = isObject(message.params) ? message.params : {};
    if (message.kind === "notification") this.#notified(message.method, params);
    else if (link.phase === "stateless" || message.id === null) {
      link.warning(`The server sent a request that cannot be answered: ${printableLine(text)}`);
    } else return this.#serve(message.id, message.method, params);
    return undefined;
  }

  #invalid({ id, error, isResponse }: Invalid, text: string): Promise<Message> | undefined {
    const { connection: link } = this;
    if (isResponse && id !== null && link.awaits(id)) {
      link.failed(id, new ClientError("invalid", `The server's answer is wrong. ${error.message}`));
      return undefined;
    }
    link.warning(`The server sent something that is not a message: ${printableLine(text)}`);
    const meantAsRequest = !isResponse && id !== null && text.includes('"method"');
    if (!meantAsRequest || link.phase === "stateless") return undefined;
    return Promise.resolve({ kind: "error", id, error });
  }

  /** An error with no id. While the probe is the only request, it can mean no other. */
  #unaddressed({ code, message, data }: ErrorObject): void {
    const { connection: link } = this;
    if (link.phase === "probing") link.requests.pending.failAll(new PeerError(code, message, data));
    else link.warning(`The server reported an error for no request: ${printableLine(message)}`);
  }

  #open(id: unknown): OpenRequest | undefined {
    return isId(id) ? this.connection.requests.pending.waiters.get(id) : undefined;
  }

  #notified(method: string, params: JsonObject): void {
    const { connection: link } = this;
    if (method === "notifications/progress") this.#progress(params);
    else if (method === "notifications/cancelled") this.#cancelled(params.requestId);
    else if (method === "notifications/message" && isLogLevel(params.level)) {
      const logger = typeof params.logger === "string" ? params.logger : undefined;
      link.tell(link.options.onLog, { level: params.level, data: params.data, logger });
    } else if (method === "notifications/subscriptions/acknowledged") {
      const request = this.#open(isObject(params._meta) && params._meta[Meta.subscriptionId]);
      if (request?.options.onAcknowledged) {
        clearTimeout(request.timer);
        request.options.onAcknowledged(params.notifications);
      }
    } else link.events.notified(method, params);
    link.tell(link.options.onNotification, method, params);
  }

  #progress({ progressToken, progress, total, message }: JsonObject): void {
    const request = this.#open(progressToken);
    if (!request || typeof progress !== "number") return;
    request.renewedAt = performance.now();
    this.connection.tell(request.options.onProgress, {
      progress,
      ...(typeof total === "number" && { total }),
      ...(typeof message === "string" && { message }),
    });
  }

  /** A handshake server cancels its own requests. A stateless one can only end our listening. */
  #cancelled(id: unknown): void {
    if (!isId(id)) return;
    if (this.connection.phase !== "stateless") {
      this.#answering.get(id)?.abort(new DOMException("The server withdrew it.", "AbortError"));
    } else if (this.#open(id)?.options.onAcknowledged) {
      this.connection.requests.pending.take(id)?.resolve({});
    }
  }

  async #serve(id: Id, method: string, params: JsonObject): Promise<Message | undefined> {
    const { connection: link } = this;
    if (method === "ping") return { kind: "result", id, result: {} };
    if (this.#answering.size >= link.limits.inFlight || this.#answering.has(id)) {
      const limit = limitText(link.limits, "inFlight");
      const message = `That id is in use, or as many requests are open as ${limit}.`;
      return { kind: "error", id, error: { code: McpCode.LimitReached, message } };
    }
    const bytes = valueBytes(params);
    if (this.#answeringBytes > 0 && this.#answeringBytes + bytes > link.limits.runningBytes) {
      const message = `The requests that are open hold as much as ${limitText(link.limits, "runningBytes")}.`;
      return { kind: "error", id, error: { code: McpCode.LimitReached, message } };
    }
    this.#answeringBytes += bytes;
    const controller = new AbortController();
    this.#answering.set(id, controller);
    try {
      return { kind: "result", id, result: await this.#answer(method, params, controller.signal) };
    } catch (thrown) {
      return controller.signal.aborted ? undefined : this.#failure(id, method, thrown);
    } finally {
      this.#answeringBytes -= bytes;
      if (this.#answering.get(id) === controller) this.#answering.delete(id);
    }
  }

  async #answer(method: string, params: JsonObject, signal: AbortSignal): Promise<object> {
    const { connection: link } = this;
    const { options, features } = link;
    const custom = Object.hasOwn(options.methods ?? {}, method) && options.methods?.[method];
    if (custom) return (await abortable(Promise.resolve(custom(params, { signal })), signal)) ?? {};
    if (!features) throw new RpcError(ErrorCode.InvalidRequest, "The handshake is not finished.");
    const question = readQuestion({ method, params }, options, features);
    return link.withUser(() => answer(question, options, features, signal));
  }

  /** Only an error that a callback chose to send reaches the server. */
  #failure(id: Id | null, method: string, thrown: unknown): Message {
    if (thrown instanceof RpcError && !(thrown instanceof PeerError))
      return { kind: "error", id, error: thrown };
    this.connection.warning(`Answering ${quote(method)} failed: ${messageOf(thrown)}`);
    const error = { code: ErrorCode.InternalError, message: "The client could not answer." };
    return { kind: "error", id, error };
  }

  #respond(response: Message | Message[]): void {
    try {
      this.connection.respond(response);
    } catch (unsendable) {
      for (const one of [response].flat()) {
        if ("id" in one)
          this.connection.respond(this.#failure(one.id ?? null, "a request", unsendable));
      }
    }
  }
}
