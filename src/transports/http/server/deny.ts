import { encode, type Id } from "../../../jsonrpc/codec.js";
import { ErrorCode } from "../../../jsonrpc/errors.js";
import { limitText, type Limits } from "../../../protocol/limits.js";
import type { BodyRefusal } from "../../../util/http/body-reader.js";
import { addHeaders, type HttpExchange } from "../../../util/http/exchange.js";

/**
 * Refuses a request for a reason that belongs to HTTP, in words that a JSON-RPC client can show.
 */
export function deny(
  exchange: HttpExchange,
  status: number,
  message: string,
  id?: Id | null,
): void {
  const error = {
    code: status < 500 ? ErrorCode.InvalidRequest : ErrorCode.InternalError,
    message,
  };
  exchange.respond(status, encode({ kind: "error", id: id ?? undefined, error }));
}

/** Refuses a request that the server cannot take now, and invites the client to send it again. */
export function denyForNow(exchange: HttpExchange, message: string): void {
  addHeaders(exchange, { "retry-after": "1" });
  deny(exchange, 503, message);
}

/** Gives the function that refuses a request for its body. */
export function bodyRefusal(limits: Limits): BodyRefusal {
  const tooLarge = `The body is larger than ${limitText(limits, "messageBytes")}.`;
  const tooBusy = `The bodies being received are together larger than ${limitText(limits, "receivingBytes")}.`;
  return (exchange, status, reason = tooLarge) =>
    status === 503 ? denyForNow(exchange, tooBusy) : deny(exchange, status, reason);
}
