// Streamable HTTP in the handshake era: `initialize` opens a session, which later requests name.
// Spec: https://modelcontextprotocol.io/specification/2025-11-25/basic/transports#session-management
import { encode, type Decoded, type Id } from "../../../jsonrpc/codec.js";
import { principalOf, type Caller } from "../../../protocol/caller.js";
import { unsupportedVersion } from "../../../protocol/errors.js";
import { featuresOf } from "../../../protocol/revisions.js";
import type { HeldSession } from "../../../session/server/stores/held-session.js";
import type { SessionStore } from "../../../session/server/stores/session-store.js";
import type { HeaderSource, Reply } from "../../../session/transport.js";
import { andThen, isPromise } from "../../../util/async.js";
import { accepts, addHeaders, type HttpExchange } from "../../../util/http/exchange.js";
import { quote } from "../../../util/text.js";
import { deny } from "./deny.js";
import type { EndpointState } from "./endpoint-state.js";
import { HttpReply } from "./reply.js";
import { SessionStreams } from "./streams.js";

const NO_SESSION =
  "The request has no Mcp-Session-Id. Send initialize first, or state a stateless revision in _meta and in MCP-Protocol-Version.";

/** Whether a body holds a well-formed request. */
function holdsRequest(message: Decoded | Decoded[]): boolean {
  if (Array.isArray(message)) return message.some(holdsRequest);
  return message.kind === "request" && message.id !== null;
}

/** Serves the clients that open with a handshake. */
export class HandshakeRoute {
  readonly #sessions: SessionStore;
  readonly #streams: SessionStreams;

  constructor(private readonly endpoint: EndpointState) {
    this.#sessions = endpoint.stores.sessions;
    this.#streams = new SessionStreams(endpoint);
  }

  /** Serves `initialize` in a new session, which is kept only if the handshake succeeds. */
  initialize(exchange: HttpExchange, caller: Caller, message: Decoded): void {
    const { endpoint } = this;
    const session = this.#sessions.create(crypto.randomUUID(), principalOf(caller)?.id);
    const response = new HttpReply(endpoint, exchange, caller);
    const succeed = async (result: string): Promise<void> => {
      await this.#sessions.add(session);
      addHeaders(exchange, { "mcp-session-id": session.id });
      response.end(result);
    };
    // The session's id goes in a header, so nothing may be sent before the answer.
    const reply: Reply = {
      send: () => false,
      end(result, error) {
        if (error || result === undefined) return response.end(result, error);
        succeed(result).catch((thrown: unknown) => endpoint.fail(exchange, thrown));
      },
    };
    const headers: HeaderSource = () => exchange.headerEntries();
    endpoint.binding.serve(message, { reply, caller, headers, session });
  }

  post(exchange: HttpExchange, caller: Caller, message: Decoded | Decoded[]): void {
    const { endpoint } = this;
    const id = !Array.isArray(message) && message.kind === "request" ? message.id : null;
    this.#inSession(exchange, caller, id, (session) => {
      const reply = new HttpReply(endpoint, exchange, caller);
      // V8 keeps an arrow function that is assigned to a field until a full collection, and with it
      // the request. That costs about 40% more CPU in the benchmark's row `http-handshake`.
      reply.resumable = this.#streams.forRequest.bind(this.#streams, session, id);
      reply.expectsAnswer = holdsRequest(message);
      if (id === null) reply.refusalStatus = 400;
      const source = { reply, caller, headers: () => exchange.headerEntries(), session };
      const serve = (): void => endpoint.binding.serve(message, source);
      const forwarding = id === null && this.#sessions.forward?.(session, message);
      return forwarding ? session.during(forwarding).then(serve) : serve();
    });
  }

  get(exchange: HttpExchange, caller: Caller): void {
    if (!accepts(exchange, "text/event-stream"))
      return deny(exchange, 406, "A GET opens an event stream: accept text/event-stream.");
    this.#inSession(exchange, caller, null, (session) =>
      session.during(this.#streams.open(exchange, session, caller)),
    );
  }

  delete(exchange: HttpExchange, caller: Caller): void {
    this.#inSession(exchange, caller, null, async (session) => {
      await this.#sessions.end(session);
      exchange.respond(200);
    });
  }

  close(): void {
    this.#sessions.close();
    this.endpoint.stores.events.close();
  }

  /** Runs an action in the session that a request names, or refuses the request. */
  #inSession(
    exchange: HttpExchange,
    caller: Caller,
    id: Id | null,
    action: (session: HeldSession) => void | Promise<void>,
  ): void {
    const { revisions } = this.endpoint.binding;
    const version = exchange.header("mcp-protocol-version");
    const sessionId = exchange.header("mcp-session-id");
    if (version !== undefined && !featuresOf(version, revisions)) {
      // An error of the stateless era would tell a client not to fall back to the handshake.
      if (revisions[0]?.era === "handshake")
        return deny(exchange, 400, `Unsupported MCP-Protocol-Version ${quote(version)}.`, id);
      const error = unsupportedVersion(version, revisions);
      return exchange.respond(400, encode({ kind: "error", id: id ?? undefined, error }));
    }
    if (!sessionId) return deny(exchange, 400, NO_SESSION, id);
    const outcome = andThen(this.#sessions.find(sessionId, principalOf(caller)?.id), (session) =>
      session
        ? action(session)
        : deny(exchange, 404, "That session is unknown or has ended. Send initialize again.", id),
    );
    if (isPromise(outcome))
      outcome.then(undefined, (thrown: unknown) => this.endpoint.fail(exchange, thrown));
  }
}
