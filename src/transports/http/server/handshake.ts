// Streamable HTTP in the handshake era: `initialize` opens a session, which later requests name.
import { Sessions } from "../../../cluster/shared-sessions.js";
import { encode, type Decoded, type Id } from "../../../jsonrpc/codec.js";
import { principalOf, type Caller } from "../../../primitives/context.js";
import { featuresOf } from "../../../protocol/revisions.js";
import { serve } from "../../../session/server/dispatch.js";
import type { HeldSession } from "../../../session/server/held-session.js";
import { unsupportedVersion } from "../../../session/server/settings.js";
import type { Reply } from "../../../session/transport.js";
import { isPromise } from "../../../util/async.js";
import { accepts, addHeaders, deny, type HttpExchange } from "../../../util/http/exchange.js";
import { quote } from "../../../util/text.js";
import type { EndpointState } from "./endpoint-state.js";
import { HttpReply } from "./reply.js";
import { Streams } from "./streams.js";

const NO_SESSION =
  "The request has no Mcp-Session-Id. Send initialize first, or state a stateless revision in _meta and in MCP-Protocol-Version.";

/** Whether a body holds a well-formed request. */
export function holdsRequest(message: Decoded | Decoded[]): boolean {
  if (Array.isArray(message)) return message.some(holdsRequest);
  return message.kind === "request" && message.id !== null;
}

/** Serves the clients that open with a handshake. */
export class HandshakeRoute {
  readonly #sessions: Sessions;
  readonly #streams: Streams;

  constructor(private readonly site: EndpointState) {
    this.#sessions = new Sessions(site.core, site.table);
    this.#streams = new Streams(site, this.#sessions);
  }

  initialize(exchange: HttpExchange, caller: Caller, message: Decoded, text: string): void {
    const { site } = this;
    const held = this.#sessions.create(crypto.randomUUID(), principalOf(caller)?.id);
    const answer = new HttpReply(site, exchange, caller);
    const succeed = async (result: string): Promise<void> => {
      await this.#sessions.add(held);
      addHeaders(exchange, { "mcp-session-id": held.id });
      answer.end(result);
    };
    // The session's id goes in a header, so nothing may be sent before the answer.
    const reply: Reply = {
      send: () => false,
      end(result, error) {
        if (error || result === undefined) return answer.end(result, error);
        succeed(result).catch((thrown: unknown) => site.fail(exchange, thrown));
      },
    };
    serve(site.core, message, text, { reply, caller, session: held.session });
  }

  post(exchange: HttpExchange, caller: Caller, message: Decoded | Decoded[], text: string): void {
    const { site } = this;
    const id = !Array.isArray(message) && message.kind === "request" ? message.id : null;
    this.#within(exchange, caller, id, (held) => {
      const reply = new HttpReply(site, exchange, caller);
      reply.resumable = (stream) => this.#streams.forRequest(held, stream, id ?? undefined);
      reply.expectsAnswer = holdsRequest(message);
      if (id === null) reply.refusal = 400;
      const run = (): void =>
        serve(site.core, message, text, { reply, caller, session: held.session });
      if (id !== null || !site.core.store.shared) return run();
      return held.during(this.#sessions.forward(held, message)).then(run);
    });
  }

  get(exchange: HttpExchange, caller: Caller): void {
    if (!accepts(exchange, "text/event-stream"))
      return deny(exchange, 406, "A GET opens an event stream: accept text/event-stream.");
    this.#within(exchange, caller, null, (held) =>
      held.during(this.#streams.open(exchange, held, caller)),
    );
  }

  delete(exchange: HttpExchange, caller: Caller): void {
    this.#within(exchange, caller, null, async (held) => {
      await this.#sessions.end(held);
      exchange.respond(200);
    });
  }

  close(): void {
    this.#sessions.close();
    this.#streams.close();
  }

  /** Runs an action in the session that a request names, or refuses the request. */
  #within(
    exchange: HttpExchange,
    caller: Caller,
    id: Id | null,
    action: (held: HeldSession) => void | Promise<void>,
  ): void {
    const { site } = this;
    const { revisions } = site.core;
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
    const proceed = (held: HeldSession | undefined): void | Promise<void> =>
      held
        ? action(held)
        : deny(exchange, 404, "That session is unknown or has ended. Send initialize again.", id);
    const found = this.#sessions.find(sessionId, principalOf(caller)?.id);
    const outcome = isPromise(found) ? found.then(proceed) : proceed(found);
    outcome?.then(undefined, (thrown: unknown) => site.fail(exchange, thrown));
  }
}
