// The errors of JSON-RPC 2.0.
// Spec: https://www.jsonrpc.org/specification#error_object

/** The error codes that JSON-RPC 2.0 defines. */
export const ErrorCode = {
  ParseError: -32700,
  InvalidRequest: -32600,
  MethodNotFound: -32601,
  InvalidParams: -32602,
  InternalError: -32603,
} as const;

/** The `error` member of a response. */
export interface ErrorObject {
  code: number;
  message: string;
  data?: unknown;
}

/**
 * A JSON-RPC error. Throw one to answer with it. You catch one when the peer has answered with it.
 *
 * @example
 * throw new RpcError(ErrorCode.InvalidParams, "There is no such ticket.");
 */
export class RpcError extends Error implements ErrorObject {
  override name = "RpcError";

  constructor(
    readonly code: number,
    message: string,
    readonly data?: unknown,
  ) {
    super(message);
  }
}

/** An error that came from a peer. If a handler lets one escape, it is not sent on as its own. */
export class PeerError extends RpcError {}

/** Makes the error for a request whose parameters are wrong. */
export function invalidParams(message: string, data?: unknown): RpcError {
  return new RpcError(ErrorCode.InvalidParams, message, data);
}

/** Makes the error for a request that breaks the rules of JSON-RPC or of its session. */
export function invalidRequest(reason: string): RpcError {
  return new RpcError(ErrorCode.InvalidRequest, `Invalid request: ${reason}.`);
}

/** Whether an exception is a JSON-RPC error that this side chose to send. */
export function isOwnError(thrown: unknown): thrown is RpcError {
  return thrown instanceof RpcError && !(thrown instanceof PeerError);
}
