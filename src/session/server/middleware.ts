import type { Store } from "../../cluster/store.js";
import type { RequestContext } from "../../primitives/context.js";
import { METHODS } from "../../protocol/methods.js";
import { isPromise, type MaybePromise } from "../../util/async.js";
import { parseJson } from "../../util/json/parse.js";
import { copyJson, stringify } from "../../util/json/stringify.js";
import { isObject, type JsonObject } from "../../util/json/values.js";
import type { ServerCall } from "./call.js";
import { HandlerContext } from "./context.js";
import { Serialized } from "./state.js";

/** A request, as middleware sees it. */
export interface ServerRequest {
  readonly method: string;
  /** Not validated yet. Changes made to it before `next` reach the handler. */
  readonly params: JsonObject;
  readonly context: RequestContext;
  /** The server's store, for state that its instances share. */
  readonly store: Store;
}

/**
 * Wraps every request. Return `next()`'s result or another; throw an `RpcError` to refuse.
 * `next()` rejects if the request fails or is cancelled.
 */
export type Middleware = (
  request: ServerRequest,
  next: () => Promise<JsonObject>,
) => MaybePromise<JsonObject>;

/** A handler may ignore its signal and never end, and middleware must still see its request end. */
function whileWanted(
  call: ServerCall,
  serve: (call: ServerCall) => MaybePromise<object>,
): MaybePromise<object> {
  if (call.done) throw call.signal.reason ?? new Error("The request has already been answered.");
  const outcome = serve(call);
  if (!isPromise(outcome)) return outcome;
  call.claim.hold(outcome);
  return new Promise((resolve, reject) => {
    // A tool's timeout aborts too, but that request still has an answer coming.
    call.signal.addEventListener("abort", () => call.done && reject(call.signal.reason));
    outcome.then(resolve, reject);
  });
}

/** Middleware may change a result in place, so what other callers will get too is copied for it. */
function ownResult({ method }: ServerCall, served: object): JsonObject {
  if (served instanceof Serialized) return parseJson(served.json) as JsonObject;
  const isShared = method === "initialize" || METHODS.get(method)?.cacheable;
  return (isShared ? copyJson(served) : served) as JsonObject;
}

/** Serves a call through the server's middleware, the first added outermost. */
export async function throughMiddleware(
  call: ServerCall,
  serve: (call: ServerCall) => MaybePromise<object>,
): Promise<object> {
  const { middleware, store } = call.core;
  const request = {
    method: call.method,
    params: call.params,
    context: new HandlerContext(call),
    store,
  };
  let shared: string | undefined;
  const enter = async (index: number): Promise<JsonObject> => {
    const layer = middleware[index];
    if (layer) return layer(request, () => enter(index + 1));
    call.source = stringify({ params: call.params });
    const served = await whileWanted(call, serve);
    const result = ownResult(call, served);
    if (result.cacheScope === "public") shared = stringify(result);
    return result;
  };
  const result = await enter(0);
  if (!isObject(result))
    throw new TypeError("Middleware must return a result, such as the one from next().");
  // Middleware that filters lists may do so by caller, even where it leaves this caller's list whole.
  const personal =
    shared !== undefined && (request.context.principal || stringify(result) !== shared);
  return personal ? { ...result, cacheScope: "private" } : result;
}
