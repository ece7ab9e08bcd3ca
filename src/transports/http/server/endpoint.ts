// One URL for every revision: admit the request, find out who calls, read it, and pick its era.
import { decodeMessage, encode, refuseValue, type Decoded } from "../../../jsonrpc/codec.js";
import { principalOf, type Caller } from "../../../primitives/context.js";
import { featuresOf } from "../../../protocol/revisions.js";
import type { Server } from "../../../server.js";
import { unsupportedVersion } from "../../../session/server/settings.js";
import { waitAtMost } from "../../../util/async.js";
import { textBytes } from "../../../util/budget.js";
import { backlogOf, kindOf, type Backlog } from "../../../util/http/backlog.js";
import { mediaType } from "../../../util/http/body.js";
import { BodyReader } from "../../../util/http/body-reader.js";
import {
  accepts,
  addHeaders,
  deny,
  pathOf,
  type HttpExchange,
} from "../../../util/http/exchange.js";
import { isObject } from "../../../util/json/values.js";
import { textOf } from "../../../util/text.js";
import { EndpointState, urlOf } from "./endpoint-state.js";
import { HandshakeRoute } from "./handshake.js";
import { LegacyRoute, pipeIdOf } from "./legacy-sse.js";
import type { HttpOptions, Protection } from "./options.js";
import { OriginGuard } from "./origin-guard.js";
import { serveStateless, statedVersion } from "./stateless.js";

const NAMED = new Set(["tools/call", "prompts/get"]);

/** What a message asks for, as far as that decides the size of its answer. */
function subjectOf(message: Decoded | Decoded[]): string | undefined {
  if (Array.isArray(message)) return "batch";
  if (message.kind !== "request") return undefined;
  const name = isObject(message.params) ? message.params.name : undefined;
  return typeof name === "string" && NAMED.has(message.method) ? name : message.method;
}

/** A server's HTTP endpoint, on any runtime. */
export class Endpoint {
  readonly backlog: Backlog;
  readonly #site: EndpointState;
  readonly #gate: OriginGuard;
  readonly #intake: BodyReader;
  readonly #handshake: HandshakeRoute | undefined;
  readonly #legacy: LegacyRoute | undefined;
  #closing: Promise<void> | undefined;

  constructor({ core: core }: Server, options: HttpOptions, byAddress = false) {
    const site = (this.#site = new EndpointState(core, options));
    const shakesHands = core.revisions.some(({ era }) => era === "handshake");
    this.backlog = backlogOf(core);
    this.#gate = new OriginGuard(options, byAddress);
    this.#intake = new BodyReader(core.limits);
    this.#handshake = shakesHands ? new HandshakeRoute(site) : undefined;
    this.#legacy = shakesHands && options.legacySse ? new LegacyRoute(site) : undefined;
    core.serving = true;
    core.transports++;
  }

  /** Sooner or later the exchange is answered, exactly once. */
  handle(exchange: HttpExchange): void {
    const site = this.#site;
    if (!this.#gate.admits(exchange)) return;
    if (exchange.target.startsWith("/.well-known/")) return this.#wellKnown(exchange);
    if (!site.protection) return this.#route(exchange, "anonymous");
    this.#authenticate(exchange, site.protection).catch((thrown: unknown) =>
      site.fail(exchange, thrown),
    );
  }

  /**
   * Refuses new requests, and ends all streams. Running work gets `limits.drainMs` to finish, and
   * is then aborted and gets `limits.settleMs` to roll back.
   */
  close(): Promise<void> {
    const site = this.#site;
    const drain = async (): Promise<void> => {
      const idle = new Promise<void>((resolve) => (site.onIdle = resolve));
      for (const reply of site.running) reply.each("windDown");
      if (site.running.size > 0) await waitAtMost(site.core.limits.drainMs, idle);
      for (const reply of site.running) reply.each("abandon");
      this.#handshake?.close();
    };
    const close = async (): Promise<void> => {
      const { store, limits, work } = site.core;
      const deadline = performance.now() + limits.drainMs;
      const isLast = --site.core.transports === 0;
      await Promise.all([drain(), this.#legacy?.close()]);
      if (isLast) await work.stop("tasks", "drainMs", Math.max(deadline - performance.now(), 0));
      await work.settle();
      if (!store.shared) store.pause?.();
    };
    return (this.#closing ??= close());
  }

  #wellKnown(exchange: HttpExchange): void {
    const document = exchange.method === "GET" && this.#site.protection?.metadata(urlOf(exchange));
    if (document) exchange.respond(200, JSON.stringify(document));
    else deny(exchange, 404, `There is nothing at ${pathOf(exchange)}.`);
  }

  async #authenticate(exchange: HttpExchange, protection: Protection): Promise<void> {
    let verdict;
    try {
      verdict = await protection.authenticate(exchange.header("authorization"), urlOf(exchange));
    } catch (error) {
      return deny(exchange, 503, this.#site.core.report(error, "authentication"));
    }
    if ("principal" in verdict) return this.#route(exchange, verdict.principal);
    const { status, message, challenge } = verdict.denial;
    if (challenge) addHeaders(exchange, { "www-authenticate": challenge });
    deny(exchange, status, message);
  }

  #route(exchange: HttpExchange, caller: Caller): void {
    const { method } = exchange;
    if (method === "POST") return this.#post(exchange, caller);
    if (this.#closing) return this.#unavailable(exchange);
    const era = featuresOf(exchange.header("mcp-protocol-version"))?.era;
    const sessionId = exchange.header("mcp-session-id");
    if (this.#legacy && method === "GET" && !sessionId && era !== "stateless") {
      this.#legacy
        .get(exchange, caller)
        .catch((error: unknown) => this.#site.fail(exchange, error));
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
    // A page can send other types to any origin without asking first.
    if (mediaType(exchange.header("content-type")) !== "application/json")
      return deny(exchange, 415, "The Content-Type must be application/json.");
    if (!accepts(exchange, "application/json") && !accepts(exchange, "text/event-stream"))
      return deny(exchange, 406, "Accept must allow application/json or text/event-stream.");
    this.#intake.read(exchange, principalOf(caller)?.id, (text, flaw) =>
      this.#attempt(exchange, () => {
        this.#site.options.onTraffic?.("client", text);
        this.#message(exchange, caller, text, flaw);
      }),
    );
  }

  #attempt(exchange: HttpExchange, serve: () => void): void {
    try {
      serve();
    } catch (thrown) {
      this.#site.fail(exchange, thrown);
    }
  }

  /** Whether the server is full of unsent answers, some of them to requests like this one. */
  #mustWait(exchange: HttpExchange, caller: Caller, subject: string): boolean {
    return this.backlog.holdsBack((exchange.kind = kindOf(caller, subject)));
  }

  #wait(exchange: HttpExchange, caller: Caller, text: string, serve: () => void): void {
    const leave = this.backlog.wait(exchange.kind ?? "", () => {
      release();
      this.#attempt(exchange, serve);
    });
    const release = this.#intake.hold(exchange, principalOf(caller)?.id, textBytes(text), leave);
    exchange.onGone(release);
  }

  #message(exchange: HttpExchange, caller: Caller, text: string, flaw: string | undefined): void {
    const site = this.#site;
    const wait = (): void =>
      this.#wait(exchange, caller, text, () => this.#message(exchange, caller, text, flaw));
    const pipeId = this.#legacy && pipeIdOf(exchange);
    if (this.#legacy && pipeId !== undefined) {
      if (flaw) return deny(exchange, 400, `Invalid request: ${flaw}.`);
      if (this.#mustWait(exchange, caller, pipeId)) return wait();
      this.#legacy
        .post(exchange, caller, pipeId, text)
        .catch((e: unknown) => site.fail(exchange, e));
      return;
    }
    const decoded = decodeMessage(text, site.core.limits);
    const message = flaw ? refuseValue(decoded, flaw) : decoded;
    const subject = subjectOf(message);
    if (subject !== undefined && !this.#closing && this.#mustWait(exchange, caller, subject))
      return wait();
    const request = !Array.isArray(message) && message.kind === "request" ? message : undefined;
    // Answers and cancellations are still taken: running calls need them to finish.
    if (this.#closing && (request || Array.isArray(message))) return this.#unavailable(exchange);
    const stated = statedVersion(message);
    if (request?.method === "initialize" && request.id !== null && stated === undefined) {
      if (this.#handshake) return this.#handshake.initialize(exchange, caller, request, text);
      const wanted = textOf(isObject(request.params) ? request.params.protocolVersion : undefined);
      const error = unsupportedVersion(wanted, site.core.revisions);
      return exchange.respond(400, encode({ kind: "error", id: request.id, error }));
    }
    if (this.#handshake && !this.#standsAlone(exchange, message, stated))
      return this.#handshake.post(exchange, caller, message, text);
    serveStateless(site, exchange, caller, message, text);
  }

  /** Whether a message is served with no session: it is stateless, or too broken to need one. */
  #standsAlone(exchange: HttpExchange, message: Decoded | Decoded[], stated: unknown): boolean {
    const sessionId = exchange.header("mcp-session-id");
    if (!sessionId && !Array.isArray(message) && message.kind === "invalid") return true;
    if (this.#site.core.revisions[0]?.era === "handshake") return false;
    if (featuresOf(exchange.header("mcp-protocol-version"))?.era === "stateless") return true;
    return stated !== undefined && !(sessionId && featuresOf(stated)?.era === "handshake");
  }

  #unavailable(exchange: HttpExchange): void {
    addHeaders(exchange, { "retry-after": "1" });
    deny(exchange, 503, "The server is shutting down.");
  }
}
