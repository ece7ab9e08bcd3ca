// Streamable HTTP in the stateless era: each POST stands alone, and its headers repeat its body.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/transports/streamable-http#server-validation
import { encode, type Decoded } from "../../../jsonrpc/codec.js";
import type { Caller } from "../../../protocol/caller.js";
import { Meta } from "../../../protocol/methods.js";
import type { RequestFacts } from "../../../session/server/request-source.js";
import type { HeaderSource } from "../../../session/transport.js";
import { accepts, type HttpExchange } from "../../../util/http/exchange.js";
import { isObject } from "../../../util/json/values.js";
import { headerMismatch, validateMcpHeaders } from "../mcp-headers.js";
import { deny } from "./deny.js";
import type { EndpointState } from "./endpoint-state.js";
import { HttpReply } from "./reply.js";

/** Gives the version that a message states in its `_meta`, if it states one. */
export function statedVersion(message: Decoded | Decoded[]): unknown {
  const params = "params" in message ? message.params : undefined;
  return isObject(params) && isObject(params._meta)
    ? params._meta[Meta.protocolVersion]
    : undefined;
}

/** Serves a POST that belongs to no session. */
export function serveStateless(
  endpoint: EndpointState,
  exchange: HttpExchange,
  caller: Caller,
  message: Decoded | Decoded[],
): void {
  const reply = new HttpReply(endpoint, exchange, caller);
  // Whatever is refused before the headers have been found right gets the status 400.
  reply.refusalStatus = 400;
  const validate = ({ method, params, headerParameters, subjectField }: RequestFacts): void => {
    validateMcpHeaders(exchange, method, params, headerParameters, subjectField);
    reply.refusalStatus = undefined;
  };
  const headers: HeaderSource = () => exchange.headerEntries();
  const isListen = "method" in message && message.method === "subscriptions/listen";
  const reauthenticate = isListen
    ? endpoint.reauthenticator(exchange, caller, () => reply.each("windDown"))
    : undefined;
  const source = { reply, caller, headers, reauthenticate, validate };
  if (Array.isArray(message)) return endpoint.binding.serve(message, source);
  if (isResponse(message))
    return deny(exchange, 400, "A response needs a session: a stateless server asks in results.");
  if (message.kind === "request" && message.id !== null) {
    const { id, method } = message;
    const stated = statedVersion(message);
    const header = exchange.header("mcp-protocol-version");
    if (typeof stated === "string" && header !== stated) {
      const error = headerMismatch("MCP-Protocol-Version", header, stated);
      return reply.end(encode({ kind: "error", id, error }), error);
    }
    if (method === "subscriptions/listen" && !accepts(exchange, "text/event-stream"))
      return deny(exchange, 406, "Listening needs a stream: accept text/event-stream.", id);
  }
  endpoint.binding.serve(message, source);
}

function isResponse(message: Decoded): boolean {
  return message.kind === "invalid" ? message.isResponse : !("method" in message);
}
