// What a client does with all that its transport delivers. A response settles the request that
// waits for it, a notification goes to its listener, and a request goes to `ServerRequests`.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic#messages
import {
  decodeMessage,
  isId,
  refuseUnread,
  type Decoded,
  type Id,
  type Invalid,
  type Message,
} from "../../jsonrpc/codec.js";
import { ErrorCode, PeerError, type ErrorObject } from "../../jsonrpc/errors.js";
import type { PendingRequests } from "../../jsonrpc/pending.js";
import type { Limits } from "../../protocol/limits.js";
import { Meta } from "../../protocol/methods.js";
import { isLogLevel } from "../../protocol/types.js";
import { isObject, type JsonObject } from "../../util/json/values.js";
import { printableLine } from "../../util/text.js";
import type { Inbox } from "../transport.js";
import type { ClientConnection } from "./connection.js";
import { ClientError } from "./errors.js";
import type { RequestOptions } from "./options.js";
import type { OpenRequest } from "./requests.js";
import { ServerRequests } from "./server-requests.js";

/** What the rest of the client wants to hear from its inbox. */
export interface InboxListener {
  /** Gets the notifications that concern no single request. */
  onNotification(method: string, params: JsonObject): void;
  /** Notifications may have been missed, so everything counts as changed. */
  onGap(): void;
  onSessionLost(): void;
}

/** Where a client's transport delivers. */
export class ClientInbox implements Inbox {
  readonly limits: Limits;
  readonly #pending: PendingRequests<OpenRequest>;
  readonly #serverRequests: ServerRequests;

  constructor(
    private readonly connection: ClientConnection,
    private readonly listener: InboxListener,
  ) {
    this.limits = connection.limits;
    this.#pending = connection.requests.pending;
    this.#serverRequests = new ServerRequests(connection);
  }

  message(text: string, streamOf?: Id): void {
    const { connection } = this;
    if (connection.phase === "closed") return;
    connection.callListener(connection.options.onTraffic, "server", text);
    const decoded = decodeMessage(text, this.limits);
    if (!Array.isArray(decoded)) {
      void this.#take(decoded, text, streamOf)?.then(
        (one) => one && this.#serverRequests.respond(one),
      );
      return;
    }
    void Promise.all(decoded.map((message) => this.#take(message, text, streamOf))).then((all) => {
      const responses = all.filter((response) => response !== undefined);
      if (responses.length > 0) this.#serverRequests.respond(responses);
    });
  }

  caughtUp(): Promise<void> | undefined {
    return this.connection.options.relay?.caughtUp();
  }

  warning(text: string): void {
    this.connection.warning(text);
  }

  failed(id: Id, error: Error): void {
    this.#pending.take(id)?.reject(error);
  }

  awaits(id: Id): boolean {
    return this.#pending.waiters.has(id);
  }

  withUser<T>(wait: () => Promise<T>): Promise<T> {
    return this.connection.requests.withUser(wait);
  }

  stale(): void {
    this.listener.onGap();
  }

  async ping(): Promise<void> {
    await this.connection.request("ping", {}).catch(() => {});
  }

  sessionLost(): void {
    if (this.connection.phase !== "ready") return;
    const error = new ClientError("session", "The session has ended.");
    this.connection.lose(error);
    this.#serverRequests.abortAll(error);
    this.listener.onSessionLost();
  }

  closed(error: Error): void {
    const { connection } = this;
    if (connection.phase === "closed") return;
    if (connection.hasConnected) {
      connection.end(error);
      return connection.callListener(connection.options.onClose, error);
    }
    // While the era is being found, the end is no more than a failed attempt.
    connection.lose(error);
    this.#pending.failAll(error);
  }

  /** Takes one message, and gives the response if it needs one. */
  #take(message: Decoded, text: string, streamOf?: Id): Promise<Message | undefined> | undefined {
    if (message.kind === "invalid") return this.#onInvalid(message, text);
    if (message.kind === "result" || message.kind === "error") {
      // Our ids are numbers, and some servers keep every id as a string.
      if (typeof message.id === "string" && /^\d{1,15}$/.test(message.id))
        message.id = Number(message.id);
      // An answer that nobody waits for is normal after a cancellation.
      if (!this.#pending.settle(message) && message.kind === "error" && message.id == null)
        this.#onErrorWithoutId(message.error);
      return undefined;
    }
    const params = isObject(message.params) ? message.params : {};
    const within = this.#requestWith(params.progressToken ?? streamOf)?.options;
    if (message.kind === "notification") this.#onNotification(message.method, params, within);
    else if (this.connection.phase === "stateless" || message.id === null)
      this.warning(`The server sent a request that cannot be answered: ${printableLine(text)}`);
    else return this.#serverRequests.serve(message.id, message.method, params, within);
    return undefined;
  }

  #onInvalid({ id, error, isResponse }: Invalid, text: string): Promise<Message> | undefined {
    if (isResponse && id !== null && this.awaits(id)) {
      // A bound such as 9999999999999999.99 in one schema must not cost a whole list.
      const isList = this.#requestWith(id)?.method.endsWith("/list");
      const rounded = isList ? decodeMessage(text, this.limits, "rounding") : [];
      if (!Array.isArray(rounded) && rounded.kind === "result")
        return void this.#pending.settle(rounded);
      this.failed(id, new ClientError("invalid", `The server's answer is wrong. ${error.message}`));
      return undefined;
    }
    this.warning(`The server sent something that is not a message: ${printableLine(text)}`);
    if (error.code === ErrorCode.ParseError) this.#failUnreadable(text);
    const isMeantAsRequest = !isResponse && id !== null && text.includes('"method"');
    if (!isMeantAsRequest || this.connection.phase === "stateless") return undefined;
    return Promise.resolve({ kind: "error", id, error });
  }

  /** A whole answer that is not JSON, such as one with Python's NaN in it, is all that will come. */
  #failUnreadable(text: string): void {
    const { id, isResponse } = refuseUnread("", text, text);
    if (id === null || !isResponse || !text.trimEnd().endsWith("}")) return;
    const hint = /[:,[] ?-?(NaN|Infinity)\b/.test(text) ? " JSON has no NaN or Infinity." : "";
    this.failed(id, new ClientError("invalid", `The server's answer is not JSON.${hint}`));
  }

  /** While `server/discover` is the only request, an error without an id can mean no other. */
  #onErrorWithoutId({ code, message, data }: ErrorObject): void {
    if (this.connection.phase === "probing")
      this.#pending.failAll(new PeerError(code, message, data));
    else this.warning(`The server reported an error for no request: ${printableLine(message)}`);
  }

  #requestWith(id: unknown): OpenRequest | undefined {
    return isId(id) ? this.#pending.waiters.get(id) : undefined;
  }

  #onNotification(method: string, params: JsonObject, within?: RequestOptions): void {
    const { connection } = this;
    const { onLog, onNotification, relay } = connection.options;
    if (method === "notifications/progress") this.#onProgress(params);
    else if (method === "notifications/cancelled") this.#onCancelled(params.requestId);
    else if (method === "notifications/message" && isLogLevel(params.level)) {
      const logger = typeof params.logger === "string" ? params.logger : undefined;
      connection.callListener(onLog, { level: params.level, data: params.data, logger });
    } else if (method === "notifications/subscriptions/acknowledged") {
      const request = this.#requestWith(
        isObject(params._meta) && params._meta[Meta.subscriptionId],
      );
      if (request?.options.onAcknowledged) {
        // A subscription has no deadline once it is acknowledged.
        clearTimeout(request.timer);
        request.options.onAcknowledged(params.notifications);
      }
    } else this.listener.onNotification(method, params);
    connection.callListener(onNotification, method, params);
    relay?.onNotification(method, params, within);
  }

  #onProgress({ progressToken, progress, total, message }: JsonObject): void {
    const request = this.#requestWith(progressToken);
    if (!request || typeof progress !== "number") return;
    request.renewedAt = performance.now();
    this.connection.callListener(request.options.onProgress, {
      progress,
      ...(typeof total === "number" && { total }),
      ...(typeof message === "string" && { message }),
    });
  }

  /** A handshake server cancels its own requests. A stateless one can only end a subscription. */
  #onCancelled(id: unknown): void {
    if (!isId(id)) return;
    if (this.connection.phase !== "stateless") this.#serverRequests.cancel(id);
    else if (this.#requestWith(id)?.options.onAcknowledged) this.#pending.take(id)?.resolve({});
  }
}
