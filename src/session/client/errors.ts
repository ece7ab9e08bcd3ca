import { PeerError } from "../../jsonrpc/errors.js";
import { isTemporaryCode } from "../../protocol/errors.js";

/** Why a request failed, when the server did not answer it with an error of its own. */
export type ClientErrorKind =
  /** No answer came in time. */
  | "timeout"
  /** The connection has ended for good. */
  | "closed"
  /** The server could not be reached, or the stream died. The request may have run. */
  | "network"
  /** An HTTP status with no JSON-RPC answer. */
  | "http"
  /** The server has forgotten the session. The request did not run. */
  | "session"
  /** The server lacks the capability, or shares no revision with this client. */
  | "unsupported"
  /** A message broke the protocol, a schema or a limit. */
  | "invalid"
  /** The server cancelled the task. */
  | "cancelled";

/** A failure that the client found by itself. An error that the server sent is an `RpcError`. */
export class ClientError extends Error {
  override name = "ClientError";
  /** The HTTP status, if one was the cause. */
  readonly status: number | undefined;

  constructor(
    readonly kind: ClientErrorKind,
    message: string,
    options?: { status?: number; cause?: unknown },
  ) {
    super(message, options);
    this.status = options?.status;
  }
}

/** Makes the error for an answer that breaks the protocol or a limit. */
export function malformed(method: string, problem: string): ClientError {
  return new ClientError("invalid", `The server's answer to ${method} ${problem}.`);
}

/** Whether something thrown is a client error of one of these kinds. */
export function failedBy(error: unknown, ...kinds: ClientErrorKind[]): error is ClientError {
  return error instanceof ClientError && kinds.includes(error.kind);
}

/**
 * Whether a failure may pass by itself: the network failed, or the server is busy or restarting. It
 * does not say whether the request is safe to send again, which only its sender knows.
 */
export function isRetryable(error: unknown): boolean {
  if (error instanceof PeerError) return isTemporaryCode(error.code);
  if (!failedBy(error, "http")) return failedBy(error, "network");
  const { status = 0 } = error;
  return status === 408 || status === 429 || status >= 500;
}

const begun = new WeakSet<object>();

/** Notes that an error came after the server had begun the work, and gives it back. */
export function markAsBegun<T>(error: T): T {
  if (error instanceof Error) begun.add(error);
  return error;
}

/**
 * Whether an error came after the server had begun the work, as in a later round of input or on a
 * second try. Whatever its kind or code says, the call may then have taken effect.
 */
export function hasBegun(error: unknown): boolean {
  return error instanceof Error && begun.has(error);
}
