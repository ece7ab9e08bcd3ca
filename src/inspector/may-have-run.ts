// A tool call that fails may still have done its work. The terminal and the page both say so.
import { RpcError } from "../jsonrpc/errors.js";
import { isRateLimitError } from "../protocol/errors.js";
import { ClientError, hasBegun } from "../session/client/errors.js";
import { ValueError } from "../util/json/values.js";

/** The sentence that is added to an error when nobody knows whether the tool ran. */
export const MAY_HAVE_RUN_NOTICE = "The call may or may not have taken effect.";

/** The error codes with which a server refuses a request before it does any work. */
const REFUSING_CODES = [-32700, -32600, -32601, -32602, -32020, -32022];
/**
 * The HTTP statuses with which a server refuses a request before it does any work. 408 and 5xx are
 * not among them, because they may come from a proxy that gave up waiting.
 */
const REFUSING_STATUSES = [400, 401, 403, 404, 405, 406, 413, 415, 429];

/** Whether a tool may have run although its call ended in this error. */
export function mayHaveRun(error: unknown): boolean {
  if (hasBegun(error)) return true;
  if (error instanceof RpcError)
    return !REFUSING_CODES.includes(error.code) && !isRateLimitError(error);
  if (!(error instanceof ClientError)) return !(error instanceof ValueError);
  return error.kind !== "session" && !REFUSING_STATUSES.includes(error.status ?? 0);
}
