// One URL serves every revision. The endpoint checks a request's origin, finds out who is calling,
// and reads the body. `era.ts` then passes the message to `stateless.ts` or `handshake.ts`, unless
// it is for `http-sse.ts`. Each of those hands it to the server's pipeline.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/transports/streamable-http
import { decodeMessage, refuseValue, type Decoded } from "../../../jsonrpc/codec.js";
import { principalOf, type Caller } from "../../../protocol/caller.js";
import { featuresOf } from "../../../protocol/revisions.js";
import type { Servable } from "../../../session/server/binding.js";
import { textBytes } from "../../../util/budget.js";
import { Backlog } from "../../../util/http/backlog.js";
import { mediaType } from "../../../util/http/body.js";
import { BodyReader } from "../../../util/http/body-reader.js";
import {
  accepts,
  addHeaders,
  pathOf,
  urlOf,
  type HttpExchange,
} from "../../../util/http/exchange.js";
import { isObject } from "../../../util/json/values.js";
import { bodyRefusal, deny, denyForNow } from "./deny.js";
import { backlogKeyOf, EndpointState, type Authenticator } from "./endpoint-state.js";
import { routeByEra } from "./era.js";
import { HandshakeRoute } from "./handshake.js";
import { connectionIdOf, HttpSseRoute } from "./http-sse.js";
import type { HttpOptions } from "./options.js";
import { OriginGuard } from "./origin-guard.js";

const SHUTTING_DOWN = "The server is shutting down.";
const NAMED = new Set(["tools/call", "prompts/get"]);

/** Names what a message asks for, as far as that decides the size of its answer. */
function requestKindOf(message: Decoded | Decoded[]): string | undefined {
  if (Array.isArray(message)) return "batch";
  if (message.kind !== "request") return undefined;
  const name = isObject(message.params) ? message.params.name : undefined;
  return typeof name === "string" && NAMED.has(message.method) ? name : message.method;
}

/** A server has one backlog, however many endpoints it has. */
const backlogs = new WeakMap<Servable, Backlog>();

/** A server's HTTP endpoint, on any runtime. `Args` is what an `auth` function is called with. */
export class Endpoint<Args extends unknown[]> {
  readonly backlog: Backlog;
  readonly state: EndpointState;
  readonly #originGuard: OriginGuard;
  readonly #bodies: BodyReader;
  readonly #handshake: HandshakeRoute | undefined;
  readonly #httpSse: HttpSseRoute | undefined;
  #closing: Promise<void> | undefined;

  /** `byAddress` lets in a `Host` that is an IP address. */
  constructor(server: Servable, options: HttpOptions<Args>, byAddress = false) {
    this.#originGuard = new OriginGuard(options, byAddress);
    const state = (this.state = new EndpointState(server, options));
    const { limits, revisions } = state.binding;
    const hasSessions = revisions.some(({ era }) => era === "handshake");
    this.backlog = backlogs.get(server) ?? new Backlog(limits.unsentBytes);
    backlogs.set(server, this.backlog);
    this.#bodies = new BodyReader(limits, bodyRefusal(limits));
    this.#handshake = hasSessions ? new HandshakeRoute(state) : undefined;
    this.#httpSse = hasSessions && options.legacySse ? new HttpSseRoute(state) : undefined;
  }

  /** Serves one HTTP request, which is answered exactly once. */
  handle(exchange: HttpExchange, args: Args): void {
    const { state } = this;
    if (!this.#originGuard.admits(exchange)) return;
    if (exchange.target.startsWith("/.well-known/")) return this.#wellKnown(exchange);
    exchange.handlerArgs = args;
    if (!state.authenticator) return this.#route(exchange, "anonymous");
    this.#authenticate(exchange, state.authenticator).catch((thrown: unknown) =>
      state.fail(exchange, thrown),
    );
  }

  /**
   * Refuses new requests, and ends all streams. Running work gets `limits.drainMs` to finish, and
   * is then aborted and gets `limits.settleMs` to roll back.
   */
  close(): Promise<void> {
    const { state } = this;
    const drain = async (): Promise<void> => {
      await state.drain();
      this.#handshake?.close();
    };
    return (this.#closing ??= state.binding.close(() =>
      Promise.all([drain(), this.#httpSse?.close()]),
    ));
  }

  #wellKnown(exchange: HttpExchange): void {
    const { protection, address } = this.state;
    const document = exchange.method === "GET" && protection?.metadata(urlOf(exchange), address);
    if (document) exchange.respond(200, JSON.stringify(document));
    else deny(exchange, 404, `There is nothing at ${pathOf(exchange)}.`);
  }

  async #authenticate(exchange: HttpExchange, authenticator: Authenticator): Promise<void> {
    let verdict;
    try {
      verdict = await authenticator(exchange, false);
    } catch (error) {
      return deny(exchange, 503, this.state.binding.report(error, "authentication"));
    }
    if ("principal" in verdict) return this.#route(exchange, verdict.principal);
    const { status, message, challenge, headers } = verdict.denial;
    if (headers) addHeaders(exchange, headers);
    if (challenge) addHeaders(exchange, { "www-authenticate": challenge });
    deny(exchange, status, message);
  }

  #route(exchange: HttpExchange, caller: Caller): void {
    const { method } = exchange;
    if (method === "POST") return this.#post(exchange, caller);
    if (this.#closing) return denyForNow(exchange, SHUTTING_DOWN);
    const era = featuresOf(exchange.header("mcp-protocol-version"))?.era;
    const sessionId = exchange.header("mcp-session-id");
    if (this.#httpSse && method === "GET" && !sessionId && era !== "stateless") {
      this.#httpSse
        .get(exchange, caller)
        .catch((error: unknown) => this.state.fail(exchange, error));
      return;
    }
    const inSession = era === "handshake" || (sessionId && era !== "stateless");
    const handshake = inSession ? this.#handshake : undefined;
    if (handshake && method === "GET") {
      if (this.#mustWait(exchange, caller, "GET"))
        return this.#wait(exchange, caller, "", () => this.#route(exchange, caller));
      return handshake.get(exchange, caller);
    }
    if (handshake && method === "DELETE") return handshake.delete(exchange, caller);
    addHeaders(exchange, { allow: handshake ? "GET, POST, DELETE" : "POST" });
    deny(exchange, 405, "This is an MCP endpoint. POST a JSON-RPC message to it.");
  }

  #post(exchange: HttpExchange, caller: Caller): void {
    // A browser sends forms and text to any origin without a CORS preflight, but not JSON.
    if (mediaType(exchange.header("content-type")) !== "application/json")
      return deny(exchange, 415, "The Content-Type must be application/json.");
    if (!accepts(exchange, "application/json") && !accepts(exchange, "text/event-stream"))
      return deny(exchange, 406, "Accept must allow application/json or text/event-stream.");
    this.#bodies.read(exchange, principalOf(caller)?.id, (text, parserProblem) =>
      this.#attempt(exchange, () => {
        this.state.options.onTraffic?.("client", text);
        this.#message(exchange, caller, text, parserProblem);
      }),
    );
  }

  #attempt(exchange: HttpExchange, serve: () => void): void {
    try {
      serve();
    } catch (thrown) {
      this.state.fail(exchange, thrown);
    }
  }

  /** Whether the server is full of unsent answers, of which some are to requests like this one. */
  #mustWait(exchange: HttpExchange, caller: Caller, kind: string): boolean {
    return this.backlog.holdsBack((exchange.kind = backlogKeyOf(caller, kind)));
  }

  #wait(exchange: HttpExchange, caller: Caller, text: string, serve: () => void): void {
    const leave = this.backlog.wait(exchange.kind ?? "", () => {
      release();
      this.#attempt(exchange, serve);
    });
    const release = this.#bodies.hold(exchange, principalOf(caller)?.id, textBytes(text), leave);
    exchange.onGone(release);
  }

  #message(
    exchange: HttpExchange,
    caller: Caller,
    text: string,
    parserProblem: string | undefined,
  ): void {
    const { state } = this;
    const wait = (): void =>
      this.#wait(exchange, caller, text, () =>
        this.#message(exchange, caller, text, parserProblem),
      );
    const connectionId = this.#httpSse && connectionIdOf(exchange);
    if (this.#httpSse && connectionId !== undefined) {
      if (parserProblem) return deny(exchange, 400, `Invalid request: ${parserProblem}.`);
      if (this.#mustWait(exchange, caller, connectionId)) return wait();
      this.#httpSse
        .post(exchange, caller, connectionId, text)
        .catch((e: unknown) => state.fail(exchange, e));
      return;
    }
    const decoded = decodeMessage(text, state.binding.limits);
    const message = parserProblem ? refuseValue(decoded, parserProblem) : decoded;
    const kind = requestKindOf(message);
    if (kind !== undefined && !this.#closing && this.#mustWait(exchange, caller, kind))
      return wait();
    // Responses and cancellations are still taken, since running calls need them to finish.
    if (this.#closing && kind !== undefined) return denyForNow(exchange, SHUTTING_DOWN);
    routeByEra(state, this.#handshake, exchange, caller, message);
  }
}
