// The messages that a model gets for a call that gave no result. They say that nothing was done
// only where that is certain, because a model that believes it will make the same change again.
import { ErrorCode, RpcError } from "../jsonrpc/errors.js";
import { isRateLimitError } from "../protocol/errors.js";
import { failedBy, hasBegun } from "../session/client/errors.js";
import { quote } from "../util/text.js";
import type { CatalogueTool } from "./catalogue.js";
import { NotRunningError } from "./upstream.js";

/** The error for a call that the host refused to send. Its message is written for the model. */
export class CallRefusedError extends Error {}

const UNCERTAIN = "It may or may not have taken effect. Check before you repeat a change.";

/** Returns the message for a call that was not sent because its server is down. */
export function notRunningMessage(server: string): string {
  return `The server ${quote(server)} is not running, so nothing was done. Try again later, or tell the user.`;
}

/**
 * Whether an error is a rate limit or a report of invalid arguments. These two say what to do next,
 * and need no warning that the call may have run. The code alone would not prove that: servers also
 * send -32602 for a bad answer to an input request, and for their own invalid output.
 */
function invitesRetry(error: RpcError): boolean {
  if (isRateLimitError(error)) return true;
  const { code, message } = error;
  return code === ErrorCode.InvalidParams && /\binvalid arguments for\b/i.test(message);
}

function describeHttpStatus(server: string, status: number | undefined, begun: boolean): string {
  const problem =
    status === 429 ? `${server} is busy` : `${server} did not accept this host's credentials`;
  if (begun) return `${problem}, and the call had already begun. ${UNCERTAIN}`;
  if (status === 429) return `${problem}, so nothing was done. Try again later.`;
  if (status === 401) return `${problem}, so nothing was done. Tell the user.`;
  // A handler may find half-way through that it lacks a scope.
  return `${problem} for this call. Tell the user. ${UNCERTAIN}`;
}

/**
 * Describes a failed call to the model. A crashed process's output and a server's URL are left out,
 * and go to `status()` instead.
 */
export function describeCallFailure(error: unknown, { upstream, tool }: CatalogueTool): string {
  if (error instanceof CallRefusedError) return error.message;
  if (error instanceof NotRunningError) return notRunningMessage(upstream.name);
  const server = `The server ${quote(upstream.name)}`;
  if (error instanceof RpcError) {
    const detail = upstream.maskSecrets(error.message);
    // The warning comes first, so that the budget cannot cut it off a long message.
    return invitesRetry(error) && !hasBegun(error)
      ? `${server} answered with an error: ${detail}`
      : `${server} ended the call with an error. ${UNCERTAIN} The error: ${detail}`;
  }
  if (failedBy(error, "closed")) return `${server} stopped during the call. ${UNCERTAIN}`;
  if (failedBy(error, "cancelled")) return `${server} cancelled the call. ${UNCERTAIN}`;
  upstream.recordError(error, `${tool.name} failed: `);
  if (failedBy(error, "timeout")) return `${server} did not answer in time. ${UNCERTAIN}`;
  if (failedBy(error, "invalid", "unsupported")) {
    // Some servers take their key as a part of the URL's path.
    const detail = error.message.replace(/^https?:\/\/\S+/, () => server);
    return `${upstream.maskSecrets(detail).slice(0, 2000)} ${UNCERTAIN}`;
  }
  if (failedBy(error, "http") && [401, 403, 429].includes(error.status ?? 0)) {
    return describeHttpStatus(server, error.status, hasBegun(error));
  }
  return `The call to the server ${quote(upstream.name)} broke off. ${UNCERTAIN}`;
}
