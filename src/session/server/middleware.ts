// The middleware step of the pipeline. Each layer wraps the rest, and sees the result in the form
// in which the client will get it.
import type { RequestContext } from "../../primitives/context.js";
import { METHODS } from "../../protocol/methods.js";
import { isPromise, type MaybePromise } from "../../util/async.js";
import { parseJson } from "../../util/json/parse.js";
import { copyJson, isPlainData, JsonText, stringifyJson } from "../../util/json/stringify.js";
import { copyTree, isObject, type JsonObject } from "../../util/json/values.js";
import type { Outcome } from "../provider.js";
import type { ServerCall } from "./call.js";
import { CallContext } from "./call-context.js";

/** A request, as middleware sees it. */
export interface PipelineRequest {
  readonly method: string;
  /** The parameters are not validated yet. Changes made to them before `next` reach the handler. */
  readonly params: JsonObject;
  readonly context: RequestContext;
}

/** One layer around the rest of the pipeline. */
export type PipelineMiddleware = (
  request: PipelineRequest,
  next: () => Promise<JsonObject>,
) => MaybePromise<JsonObject>;

/** Serves a call through the layers, and then through `route`. */
export async function throughMiddleware(
  layers: readonly PipelineMiddleware[],
  call: ServerCall,
  route: () => Outcome,
): Promise<object> {
  const { method, params } = call;
  const request = { method, params, context: new CallContext(call) };
  let publicResult: string | undefined;
  const enter = async (index: number): Promise<JsonObject> => {
    const layer = layers[index];
    if (layer) return layer(request, () => enter(index + 1));
    // A handler may run again later, and must not see what middleware changes in the meantime.
    call.params = copyTree(params);
    call.snapshot = isPlainData(params) ? undefined : copyJson(params);
    const served = await untilCancelled(call, route);
    // Middleware may change a result in place, so it gets a copy of what others will get too.
    const isReused = method === "initialize" || METHODS.get(method)?.cacheable;
    const own = served instanceof JsonText ? parseJson(served.json) : isReused && copyJson(served);
    const result = (own || served) as JsonObject;
    if (result.cacheScope === "public") publicResult = stringifyJson(result);
    return result;
  };
  const result = await enter(0);
  if (!isObject(result))
    throw new TypeError("Middleware must return a result, such as the one from next().");
  // Middleware that filters lists may do so by caller, even where it leaves this caller's whole.
  const isPrivate =
    publicResult !== undefined &&
    (request.context.principal || stringifyJson(result) !== publicResult);
  return isPrivate ? { ...result, cacheScope: "private" } : result;
}

/** A handler may ignore its signal and never end, and middleware must still see its request end. */
function untilCancelled(call: ServerCall, route: () => Outcome): Outcome {
  if (call.done) throw call.signal.reason ?? new Error("The request has already been answered.");
  const outcome = route();
  if (!isPromise(outcome)) return outcome;
  call.claim.hold(outcome);
  return new Promise((resolve, reject) => {
    // A tool's timeout aborts the signal too, but that request still has an answer coming.
    call.signal.addEventListener("abort", () => call.done && reject(call.signal.reason));
    outcome.then(resolve, reject);
  });
}
