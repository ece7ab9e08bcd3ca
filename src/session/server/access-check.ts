// What a caller may see is decided by the user's own code: middleware, `visible`, scopes and the
// handler of a resource. When the server has to know, it makes a request on the caller's behalf,
// through the whole pipeline, and sends the result to nobody. It does so before it tells a caller
// of a change, and before it suggests a name.
import { ErrorCode, isOwnError, RpcError } from "../../jsonrpc/errors.js";
import { ToolError } from "../../primitives/context.js";
import { principalOf, type Caller } from "../../protocol/caller.js";
import { CapabilityError, isTemporaryCode, McpCode } from "../../protocol/errors.js";
import { limitText } from "../../protocol/limits.js";
import { isInterim } from "../../protocol/wire.js";
import { andThen, isPromise, unref, type MaybePromise } from "../../util/async.js";
import type { JsonObject } from "../../util/json/values.js";
import { suggest } from "../../util/text.js";
import type { Reply } from "../transport.js";
import { claimFor } from "./admission.js";
import { ServerCall } from "./call.js";
import type { RequestSource } from "./request-source.js";
import type { Change, ListChange } from "./changes.js";
import { NotFound } from "./not-found.js";
import { routeThroughMiddleware } from "./pipeline.js";
import { listedIn, listedName } from "./registry/lists.js";
import { isVisible } from "./registry/visibility.js";
import type { RequestSettings } from "./settings.js";
import type { ServerState } from "./state.js";
import { requesterOf, type Access, type Requester } from "./subscriber.js";

const NOWHERE: Reply = { send: () => false, end() {} };

const LIST_OF: Record<string, string> = {
  tool: "tools/list",
  prompt: "prompts/list",
  resource: "resources/templates/list",
};

/** Serves a request that the caller has not made, within `limits.requestMs`. */
function onBehalfOf(
  state: ServerState,
  { caller, headers, meta, session }: Requester & Pick<RequestSource, "session">,
  settings: RequestSettings,
  { method, params }: { method: string; params: JsonObject },
  accessCheck: RequestSource["accessCheck"] = {},
): MaybePromise<JsonObject> {
  const source = { reply: NOWHERE, caller, headers, session, accessCheck };
  const claim = claimFor(state, source, { method, params });
  const id = "access-check";
  const call = (claim.work = new ServerCall(
    state,
    id,
    method,
    params,
    meta,
    settings,
    source,
    claim,
  ));
  try {
    const outcome = routeThroughMiddleware(state, call);
    if (!isPromise(outcome)) return outcome as JsonObject;
    claim.hold(outcome);
    return new Promise((resolve, reject) => {
      const giveUp = (): void => {
        const message = `An access check outlasted ${limitText(state.limits, "requestMs")}.`;
        state.report(new Error(message), method);
        reject(new RpcError(McpCode.Unavailable, message));
        call.cancel();
      };
      const timer = unref(setTimeout(giveUp, state.limits.requestMs));
      void outcome.then(resolve as () => void, reject).then(() => clearTimeout(timer));
    });
  } finally {
    claim.release();
  }
}

/** The one client of a stdio server is trusted with every resource, unless some are hidden. */
export function needsCheck(state: ServerState, change: Change, requester: Requester): boolean {
  if (change.list) return Boolean(change.guards ?? requester.reauthenticate);
  const isTrusted = requester.caller === "local" && !requester.headers;
  return !isTrusted || state.provider.hides("resources");
}

/** Finds out whether a requester may hear of a change. */
export async function checkAccess(
  state: ServerState,
  change: Change,
  known: Requester,
  settings: RequestSettings,
): Promise<Access> {
  let caller: Caller | undefined;
  try {
    caller = known.reauthenticate ? await known.reauthenticate(known.caller) : known.caller;
  } catch (error) {
    state.report(error, "authentication");
    // The check of a list is not repeated, and a client that missed its notice would keep an old list.
    if (!change.list) return "declined";
    caller = known.caller;
  }
  if (!caller) return "refused";
  const requester = { ...known, caller };
  return change.list
    ? checkListChange(state, change, requester, settings)
    : checkRead(state, change, requester, settings);
}

async function checkRead(
  state: ServerState,
  change: Change,
  requester: Requester,
  settings: RequestSettings,
): Promise<Access> {
  // A handler that asks a question has not decided yet, and may still turn a principal down.
  const ifAsked = change.principals || !principalOf(requester.caller) ? "granted" : "refused";
  try {
    const read = { method: "resources/read", params: { uri: change.relayed?.uri ?? change.uri } };
    const check = { relay: change.relayed && (true as const) };
    const result = await onBehalfOf(state, requester, settings, read, check);
    return isInterim(result) ? ifAsked : "granted";
  } catch (thrown) {
    if (thrown instanceof CapabilityError) return ifAsked;
    if (thrown instanceof NotFound) return thrown.reason === "hidden" ? "refused" : "gone";
    if (thrown instanceof ToolError) return "declined";
    if (!isOwnError(thrown)) {
      state.report(thrown, "an access check");
      // A handler that fails may have looked for what was deleted, as `readFile` does.
      return "gone";
    }
    const isMissing =
      thrown.code === McpCode.ResourceNotFound ||
      (thrown.code === ErrorCode.InvalidParams && Object(thrown.data).uri === change.uri);
    if (isMissing) return "gone";
    return isTemporaryCode(thrown.code) ? "unknown" : "refused";
  }
}

/** Asks each guard at the point where its registry makes the list, so that it has its locals. */
async function checkListChange(
  state: ServerState,
  { list, guards }: ListChange,
  requester: Requester,
  settings: RequestSettings,
): Promise<Access> {
  if (!guards) return "granted";
  let isSeen = false;
  const request = { method: `${list}/list`, params: {} };
  try {
    await onBehalfOf(state, requester, settings, request, {
      async onList(provider, context) {
        for (const guard of guards)
          isSeen ||= guard.provider === provider && (await isVisible(guard, context, state));
      },
    });
  } catch {
    // The caller's own list request would fail too, and the operator hears of it then.
  }
  return isSeen ? "granted" : "refused";
}

/** Gives the whole of a list, as the caller of a request would see it. */
export function listOnBehalfOf(
  state: ServerState,
  call: ServerCall,
  method: string,
): MaybePromise<JsonObject> {
  const requester = { ...requesterOf(call), session: call.source.session };
  return onBehalfOf(state, requester, call.settings, { method, params: {} });
}

/** Throws if middleware would refuse the caller of a request a resource of this relay's upstream. */
export async function checkRelayedRead(
  state: ServerState,
  call: ServerCall,
  uri: string,
  relay: object,
): Promise<void> {
  const read = { method: "resources/read", params: { uri } };
  await onBehalfOf(state, requesterOf(call), call.settings, read, { relay });
}

/** Adds to an error the nearest of the names that a list would show to this caller. */
export function withSuggestion(
  state: ServerState,
  call: ServerCall,
  { code, message, wanted }: NotFound,
): MaybePromise<RpcError> {
  const method = LIST_OF[wanted?.noun ?? ""] ?? "";
  const plain = (): RpcError => new RpcError(code, message);
  const helpful = (result: JsonObject): RpcError => {
    const listed = listedIn(method, result);
    return new RpcError(code, message + suggest(wanted?.name, listed.map(listedName)));
  };
  const list = (): MaybePromise<JsonObject> => listOnBehalfOf(state, call, method);
  try {
    // The middleware may wait for the very lock or connection that this request still holds.
    const error = andThen(andThen(call.claim.runDeferred(), list), helpful);
    return isPromise(error) ? error.then(undefined, plain) : error;
  } catch {
    return plain();
  }
}
