import { isObject, type JsonObject } from "../../jsonrpc/json.js";
import type { MaybePromise } from "../../primitives/async.js";
import type { RequestContext } from "../../primitives/context.js";
import type { Store } from "../../store/store.js";
import type { Call } from "./call.js";
import { RunContext } from "./context.js";
import { Serialized } from "./core.js";

/** A request, as middleware sees it. */
export interface ServerRequest {
  readonly method: string;
  /** Not validated yet. Changes made to it before `next` reach the handler. */
  readonly params: JsonObject;
  readonly context: RequestContext;
  /** The server's store, for state that its instances share. */
  readonly store: Store;
}

/** Wraps every request. Return `next()`'s result or another; throw an `RpcError` to refuse. */
export type Middleware = (
  request: ServerRequest,
  next: () => Promise<JsonObject>,
) => MaybePromise<JsonObject>;

/** Serves a call through the server's middleware, the first added outermost. */
export async function throughMiddleware(
  call: Call,
  serve: (call: Call) => MaybePromise<object>,
): Promise<object> {
  const { middleware, store } = call.core;
  const request = {
    method: call.method,
    params: call.params,
    context: new RunContext(call),
    store,
  };
  let shared: string | undefined;
  const enter = async (index: number): Promise<JsonObject> => {
    const layer = middleware[index];
    if (layer) return layer(request, () => enter(index + 1));
    call.source = JSON.stringify({ params: call.params });
    const served = await serve(call);
    const result = (served instanceof Serialized ? JSON.parse(served.json) : served) as JsonObject;
    if (result.cacheScope === "public") shared = JSON.stringify(result);
    return result;
  };
  const result = await enter(0);
  if (!isObject(result))
    throw new TypeError("Middleware must return a result, such as the one from next().");
  // Middleware that filters lists may do so by caller, even where it leaves this caller's list whole.
  const personal =
    shared !== undefined && (request.context.principal || JSON.stringify(result) !== shared);
  return personal ? { ...result, cacheScope: "private" } : result;
}
