// The errors for a tool, a prompt or a resource that a caller does not have. They are the same
// whether it does not exist or is hidden.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/server/tools#error-handling
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/server/resources#error-handling
import { ErrorCode, RpcError } from "../../jsonrpc/errors.js";
import type { RevisionFeatures } from "../../protocol/revisions.js";
import { quote } from "../../util/text.js";

/** The server has nothing by this name or URI for this caller. */
export class NotFound extends RpcError {
  /** Why a resource was not found. The client is never told this. */
  reason: "unregistered" | "hidden" | "handler" = "unregistered";
  /** What was asked for, if a like name may be suggested. */
  wanted: { noun: string; name: string } | undefined;
}

/** Makes the error for a tool, a prompt or a template that is not known. */
export function unknownName(noun: string, name: string): NotFound {
  const error = new NotFound(ErrorCode.InvalidParams, `Unknown ${noun} ${quote(name)}.`);
  return Object.assign(error, { wanted: { noun, name } });
}

/** Makes the error for a resource that is not known, or whose handler has found nothing. */
export function resourceNotFound(
  uri: string,
  features: RevisionFeatures,
  reason: NotFound["reason"],
): NotFound {
  const message = `Resource not found: ${quote(uri)}.`;
  const error = new NotFound(features.resourceNotFound, message, { uri });
  return Object.assign(error, { reason });
}
