// One URL serves both eras, so each POST has to show which one it belongs to.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/transports/streamable-http#backward-compatibility
import { encode, type Decoded } from "../../../jsonrpc/codec.js";
import type { Caller } from "../../../protocol/caller.js";
import { unsupportedVersion } from "../../../protocol/errors.js";
import { featuresOf } from "../../../protocol/revisions.js";
import type { HttpExchange } from "../../../util/http/exchange.js";
import { isObject } from "../../../util/json/values.js";
import { textOf } from "../../../util/text.js";
import type { EndpointState } from "./endpoint-state.js";
import type { HandshakeRoute } from "./handshake.js";
import { serveStateless, statedVersion } from "./stateless.js";

/**
 * Passes a POST to the route of its era. An `initialize` that states no version in `_meta` opens a
 * session. A message with a stateless version, in its header or in `_meta`, is served without one.
 * All else needs `Mcp-Session-Id`. A server that speaks no revision with a handshake has no
 * `handshake`.
 */
export function routeByEra(
  endpoint: EndpointState,
  handshake: HandshakeRoute | undefined,
  exchange: HttpExchange,
  caller: Caller,
  message: Decoded | Decoded[],
): void {
  const { revisions } = endpoint.binding;
  const request = !Array.isArray(message) && message.kind === "request" ? message : undefined;
  const stated = statedVersion(message);
  if (request?.method === "initialize" && request.id !== null && stated === undefined) {
    if (handshake) return handshake.initialize(exchange, caller, request);
    const wanted = textOf(isObject(request.params) ? request.params.protocolVersion : undefined);
    const error = unsupportedVersion(wanted, revisions);
    return exchange.respond(400, encode({ kind: "error", id: request.id, error }));
  }
  const sessionId = exchange.header("mcp-session-id");
  const isStateless =
    revisions[0]?.era === "stateless" &&
    (featuresOf(exchange.header("mcp-protocol-version"))?.era === "stateless" ||
      (stated !== undefined && !(sessionId && featuresOf(stated)?.era === "handshake")));
  // A broken message gets its own error, and not one for the session that it lacks.
  const isBroken = !sessionId && !Array.isArray(message) && message.kind === "invalid";
  if (handshake && !isStateless && !isBroken) return handshake.post(exchange, caller, message);
  serveStateless(endpoint, exchange, caller, message);
}
