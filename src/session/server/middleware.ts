// The middleware step of the pipeline. Each layer wraps the rest, and sees the result in the form
// in which the client will get it.
import { ToolError, type RequestContext } from "../../primitives/context.js";
import { errorResult } from "../../primitives/tool-results.js";
import { principalOf } from "../../protocol/caller.js";
import { isPromise, type MaybePromise } from "../../util/async.js";
import { parseJson } from "../../util/json/parse.js";
import { copyJson, isPlainData, JsonText, stringifyJson } from "../../util/json/stringify.js";
import { copyTree, type JsonObject } from "../../util/json/values.js";
import type { Outcome } from "../provider.js";
import type { ServerCall } from "./call.js";
import { CallContext } from "./call-context.js";
import { completeResult } from "./complete-result.js";

/** A request, as middleware sees it. */
export interface PipelineRequest<Locals = object> {
  readonly method: string;
  /** The parameters are not validated yet. Changes made to them before `next` reach the handler. */
  readonly params: JsonObject;
  readonly context: RequestContext<Locals>;
}

/** Runs the rest of the work by calling `next`, and gives its result or another one. */
export type Wrapper = (next: () => Promise<JsonObject>) => MaybePromise<JsonObject>;

/** One layer around the rest of the pipeline. */
export type PipelineMiddleware = (
  request: PipelineRequest,
  next: () => Promise<JsonObject>,
  call: ServerCall,
) => MaybePromise<JsonObject>;

/** Serves a call through the layers, if there are any, and then through `route`. */
export function throughMiddleware(
  layers: readonly PipelineMiddleware[],
  call: ServerCall,
  route: () => Outcome,
): Outcome {
  return layers.length === 0 ? route() : throughLayers(layers, call, route);
}

async function throughLayers(
  layers: readonly PipelineMiddleware[],
  call: ServerCall,
  route: () => Outcome,
): Promise<object> {
  const { method, params } = call;
  const request = { method, params, context: new CallContext(call) };
  const wrappers = layers.map(
    (layer): Wrapper =>
      (next) =>
        layer(request, next, call),
  );
  let publicResult: string | undefined;
  const result = await throughWrappers(wrappers, call, async () => {
    // A handler may run again later, and must not see what middleware changes in the meantime.
    call.params = copyTree(params);
    call.snapshot = isPlainData(params) ? undefined : copyJson(params);
    const served = await untilCancelled(call, route);
    // Middleware may change a result in place, so it gets a copy of what others will get too.
    const isReused = method === "initialize" || call.row?.cacheable;
    const own = served instanceof JsonText ? parseJson(served.json) : isReused && copyJson(served);
    const result = (own || served) as JsonObject;
    if (result.cacheScope === "public") publicResult = stringifyJson(result);
    return result;
  });
  // Middleware that filters lists may do so by caller, even where it leaves this caller's whole.
  const isPrivate =
    publicResult !== undefined &&
    (principalOf(call.source.caller) ||
      call.dependsOnCaller ||
      stringifyJson(result) !== publicResult);
  return isPrivate ? { ...result, cacheScope: "private" } : result;
}

/**
 * Runs some work inside wrappers, of which the first is outermost. Each gets a valid result from
 * `next`, whatever the one inside it has returned.
 */
export function throughWrappers(
  wrappers: readonly Wrapper[],
  call: ServerCall,
  work: () => Promise<JsonObject>,
): Promise<JsonObject> {
  const enter = async (index: number): Promise<JsonObject> => {
    const wrapper = wrappers[index];
    if (!wrapper) return work();
    let given: JsonObject | undefined;
    try {
      const result = await wrapper(async () => (given = await enter(index + 1)));
      // A result may have been changed in place, so the last one is always looked at.
      return given && result === given && index > 0 ? result : completeResult(call, result, given);
    } catch (thrown) {
      if (!(thrown instanceof ToolError) || call.method !== "tools/call") throw thrown;
      return { ...errorResult(thrown.message) };
    }
  };
  return enter(0);
}

/** A handler may ignore its signal and never end, and middleware must still see its request end. */
function untilCancelled(call: ServerCall, route: () => Outcome): Outcome {
  if (call.done) throw call.signal.reason ?? new Error("The request has already been answered.");
  const outcome = route();
  if (!isPromise(outcome)) return outcome;
  call.claim.hold(outcome);
  return new Promise((resolve, reject) => {
    (call.root.onStopped ??= []).push(reject);
    outcome.then(resolve, reject);
  });
}
