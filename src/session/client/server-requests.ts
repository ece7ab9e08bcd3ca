// The requests that a server of the handshake era sends to its client: pings, input requests, and
// those that the user has added with the option `methods`.
// Spec: https://modelcontextprotocol.io/specification/2025-11-25/basic/utilities/ping
// Spec: https://modelcontextprotocol.io/specification/2025-11-25/client/elicitation
import type { Id, Message } from "../../jsonrpc/codec.js";
import { ErrorCode, isOwnError } from "../../jsonrpc/errors.js";
import { McpCode } from "../../protocol/errors.js";
import { limitText } from "../../protocol/limits.js";
import { abortable } from "../../util/async.js";
import { valueBytes } from "../../util/budget.js";
import type { JsonObject } from "../../util/json/values.js";
import { messageOf, quote } from "../../util/text.js";
import type { ClientConnection } from "./connection.js";
import type { RequestOptions } from "./options.js";

/** Answers a server's requests, within the client's limits. */
export class ServerRequests {
  readonly #running = new Map<Id, AbortController>();
  #runningBytes = 0;

  constructor(private readonly connection: ClientConnection) {
    const { signal } = connection.ended;
    signal.addEventListener("abort", () => this.abortAll(signal.reason));
  }

  /** Gives the response to a request, or nothing if the request is cancelled first. */
  async serve(
    id: Id,
    method: string,
    params: JsonObject,
    within?: RequestOptions,
  ): Promise<Message | undefined> {
    if (method === "ping") return { kind: "result", id, result: {} };
    const bytes = valueBytes(params);
    const message = this.#whyNoRoom(id, bytes);
    if (message) return { kind: "error", id, error: { code: McpCode.LimitReached, message } };
    this.#runningBytes += bytes;
    const controller = new AbortController();
    this.#running.set(id, controller);
    try {
      const relayed = this.connection.options.relay?.onRequest(
        method,
        params,
        controller.signal,
        within,
      );
      const result = await (relayed ?? this.#answer(method, params, controller.signal));
      return { kind: "result", id, result };
    } catch (thrown) {
      return controller.signal.aborted ? undefined : this.#failure(id, method, thrown);
    } finally {
      this.#runningBytes -= bytes;
      if (this.#running.get(id) === controller) this.#running.delete(id);
    }
  }

  /** Sends a response or a batch of them. If that cannot be done, each request gets an error. */
  respond(response: Message | Message[]): void {
    try {
      this.connection.respond(response);
    } catch (unsendable) {
      for (const one of [response].flat())
        if ("id" in one)
          this.connection.respond(this.#failure(one.id ?? null, "a request", unsendable));
    }
  }

  cancel(id: Id): void {
    this.#running.get(id)?.abort(new DOMException("The server withdrew it.", "AbortError"));
  }

  abortAll(reason: unknown): void {
    for (const controller of this.#running.values()) controller.abort(reason);
    this.#running.clear();
  }

  #whyNoRoom(id: Id, bytes: number): string | undefined {
    const { limits } = this.connection;
    if (this.#running.size >= limits.inFlight || this.#running.has(id))
      return `That id is in use, or as many requests are open as ${limitText(limits, "inFlight")}.`;
    if (this.#runningBytes === 0 || this.#runningBytes + bytes <= limits.runningBytes)
      return undefined;
    return `The requests that are open hold as much as ${limitText(limits, "runningBytes")}.`;
  }

  async #answer(method: string, params: JsonObject, signal: AbortSignal): Promise<object> {
    const { options, requests } = this.connection;
    const custom = Object.hasOwn(options.methods ?? {}, method) && options.methods?.[method];
    if (custom) return (await abortable(Promise.resolve(custom(params, { signal })), signal)) ?? {};
    const responder = this.connection.responder();
    const request = responder.read({ method, params });
    return requests.withUser(() => responder.respond(request, signal));
  }

  /** Only an error that a callback chose to send reaches the server. */
  #failure(id: Id | null, method: string, thrown: unknown): Message {
    if (isOwnError(thrown)) return { kind: "error", id, error: thrown };
    this.connection.warning(`Answering ${quote(method)} failed: ${messageOf(thrown)}`);
    const error = { code: ErrorCode.InternalError, message: "The client could not answer." };
    return { kind: "error", id, error };
  }
}
