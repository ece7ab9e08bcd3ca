// A server takes a request on only if there is memory for it, and shares that fairly among callers.
import type { Id } from "../../jsonrpc/codec.js";
import { RpcError } from "../../jsonrpc/errors.js";
import { principalOf } from "../../protocol/caller.js";
import { McpCode } from "../../protocol/errors.js";
import { limitText, type Limits } from "../../protocol/limits.js";
import { valueBytes } from "../../util/budget.js";
import type { Claim } from "../../util/running-work.js";
import type { RequestSource } from "./request-source.js";
import type { ServerState } from "./state.js";

/** What a request holds beside its parameters: promises, a signal, and perhaps a socket. */
const REQUEST_BYTES = 4096;
const LARGE_BYTES = 65_536;
/** Large anonymous requests have one share of the limit, so they cannot crowd out small ones. */
const LARGE_AND_ANONYMOUS = Symbol("large and anonymous");

/** Makes the refusal of a request that has not begun. */
export function noRoom(limits: Limits): RpcError {
  const message = `The requests that are running leave this caller no room within ${limitText(limits, "runningBytes")}.`;
  return new RpcError(McpCode.LimitReached, message);
}

/** Claims the memory that a request will hold, or throws. */
export function claimFor(
  { work, limits }: ServerState,
  source: RequestSource,
  message: { id?: Id | null; method: string; params?: unknown },
): Claim {
  const { caller, session } = source;
  // A handler gets a copy of its arguments. Any request within `messageBytes` fits if it is alone.
  const held = valueBytes(message.id) + valueBytes(message.method) + 2 * valueBytes(message.params);
  const bytes = Math.min(REQUEST_BYTES + held, limits.runningBytes);
  const anonymous = bytes > LARGE_BYTES ? LARGE_AND_ANONYMOUS : session;
  const claim = work.claim(caller === "anonymous" ? anonymous : principalOf(caller)?.id, bytes);
  if (!claim) throw noRoom(limits);
  return claim;
}
