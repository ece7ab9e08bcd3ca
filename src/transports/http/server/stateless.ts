// Streamable HTTP in the stateless era: each POST stands alone, and its headers repeat its body.
import type { Decoded, Message } from "../../../jsonrpc/codec.js";
import { RpcError } from "../../../jsonrpc/errors.js";
import type { Caller } from "../../../primitives/context.js";
import { Meta } from "../../../protocol/methods.js";
import { refuse, serve } from "../../../session/server/dispatch.js";
import { statedSettings } from "../../../session/server/settings.js";
import type { ServerState } from "../../../session/server/state.js";
import { accepts, deny, type HttpExchange } from "../../../util/http/exchange.js";
import { isObject } from "../../../util/json/values.js";
import { headerMismatch, validateMcpHeaders } from "../mcp-headers.js";
import type { EndpointState } from "./endpoint-state.js";
import { HttpReply } from "./reply.js";

/** The version that a message states in its `_meta`, if it states one. */
export function statedVersion(message: Decoded | Decoded[]): unknown {
  const params = "params" in message ? message.params : undefined;
  return isObject(params) && isObject(params._meta)
    ? params._meta[Meta.protocolVersion]
    : undefined;
}

/** Throws for what the spec refuses with 400. */
function vet(
  core: ServerState,
  exchange: HttpExchange,
  request: Extract<Message, { kind: "request" }>,
): void {
  const { method } = request;
  const params = isObject(request.params) ? request.params : {};
  const stated = statedVersion(request);
  const header = exchange.header("mcp-protocol-version");
  if (typeof stated === "string" && header !== stated)
    throw headerMismatch("MCP-Protocol-Version", header, stated);
  statedSettings(isObject(params._meta) ? params._meta : {}, core.revisions);
  const tool = method === "tools/call" ? core.tools.entries.get(params.name as string) : undefined;
  validateMcpHeaders(exchange, method, params, tool?.mirrored ?? []);
}

/** Serves a POST that belongs to no session. */
export function serveStateless(
  site: EndpointState,
  exchange: HttpExchange,
  caller: Caller,
  message: Decoded | Decoded[],
  text: string,
): void {
  const reply = new HttpReply(site, exchange, caller);
  const arrival = { reply, caller, session: undefined };
  reply.refusal = 400;
  if (!Array.isArray(message) && message.kind === "request" && message.id !== null) {
    try {
      vet(site.core, exchange, message);
    } catch (error) {
      if (error instanceof RpcError) return refuse(arrival, message.id, error);
      throw error;
    }
    if (message.method === "subscriptions/listen" && !accepts(exchange, "text/event-stream"))
      return deny(exchange, 406, "Listening needs a stream: accept text/event-stream.", message.id);
    reply.refusal = undefined;
  } else if (!Array.isArray(message) && message.kind !== "notification" && isResponse(message)) {
    return deny(exchange, 400, "A response needs a session: a stateless server asks in results.");
  }
  serve(site.core, message, text, arrival);
}

function isResponse(message: Decoded): boolean {
  return message.kind === "invalid" ? message.isResponse : message.kind !== "request";
}
