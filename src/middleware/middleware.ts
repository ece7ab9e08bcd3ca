import type { Store } from "../cluster/store.js";
import type { PipelineRequest } from "../session/server/middleware.js";
import type { MaybePromise } from "../util/async.js";
import type { JsonObject } from "../util/json/values.js";

/** A request, as middleware sees it. */
export interface ServerRequest extends PipelineRequest {
  /** The server's store, for state that its instances share. */
  readonly store: Store;
}

/**
 * Wraps every request. Return the result of `next()` or another one, or throw an `RpcError` to
 * refuse the request. `next()` rejects if the request fails or is cancelled.
 */
export type Middleware = (
  request: ServerRequest,
  next: () => Promise<JsonObject>,
) => MaybePromise<JsonObject>;
