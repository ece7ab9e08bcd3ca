// A call that fails may have done its work all the same. The terminal and the page both say so.
import { RpcError } from "../jsonrpc/errors.js";
import { ClientError, hasBegun } from "../session/client/errors.js";
import { ValueError } from "../util/json/values.js";

/** What is said of a call whose fate is not known. */
export const UNCERTAIN = "The call may or may not have taken effect.";

/** The codes with which a server turns a request down before it does anything. */
const REFUSING_CODES = [-32700, -32600, -32601, -32602, -32020, -32022];
/** The statuses that say the same. A 408 or a 5xx may come from a proxy that gave up waiting. */
const REFUSING_STATUSES = [400, 401, 403, 404, 405, 406, 413, 415, 429];

/** Whether a tool may have run although its call ended in this error. */
export function mayHaveRun(error: unknown): boolean {
  if (hasBegun(error)) return true;
  if (error instanceof RpcError) return !REFUSING_CODES.includes(error.code);
  if (!(error instanceof ClientError)) return !(error instanceof ValueError);
  return error.kind !== "session" && !REFUSING_STATUSES.includes(error.status ?? 0);
}
