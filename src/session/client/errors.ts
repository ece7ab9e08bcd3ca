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

/** Whether something thrown is a client error of one of these kinds. */
export function failedBy(error: unknown, ...kinds: ClientErrorKind[]): error is ClientError {
  return error instanceof ClientError && kinds.includes(error.kind);
}
