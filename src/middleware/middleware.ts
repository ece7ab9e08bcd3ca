// Middleware as users write it. This file adds to the core's request what the core does not know.
import type { Store } from "../cluster/store.js";
import { wrapTaskOf } from "../extensions/tasks/call-as-task.js";
import { MountedCall } from "../mount/mounted-call.js";
import type { ServerCall } from "../session/server/call.js";
import type { PipelineMiddleware, PipelineRequest, Wrapper } from "../session/server/middleware.js";
import type { MaybePromise } from "../util/async.js";
import type { JsonObject } from "../util/json/values.js";

/** A request, as middleware sees it. */
export interface ServerRequest<Locals = object> extends PipelineRequest<Locals> {
  /** The server's store, for state that its instances share. */
  readonly store: Store;
  /**
   * The server has made this request itself, to learn what the caller may see, and nobody gets the
   * result. Treat it like the caller's own, but do not count it against them.
   */
  readonly isAccessCheck: boolean;
  /**
   * If this call becomes a task, `next()` gives only the task's id. This wraps the task's work too.
   *
   * @example
   * server.use(({ wrapTask }, next) => {
   *   wrapTask(translateErrors);
   *   return translateErrors(next);
   * });
   */
  wrapTask(wrapper: Wrapper): void;
  /** @internal Whether an exception from `next()` will reach the client as a tool error. */
  isToolError?(thrown: unknown): boolean;
  /** @internal Tells the mounted servers of one server apart. */
  readonly mountPath?: string;
}

/**
 * Wraps every request. Return the result of `next()` or another one, or throw an `RpcError` to
 * refuse the request. `next()` rejects if the request fails or is cancelled, with the very
 * exception that the handler threw. A `ToolError` in a call of a tool is a result with `isError`.
 */
export type Middleware<Locals = object> = (
  request: ServerRequest<Locals>,
  next: () => Promise<JsonObject>,
) => MaybePromise<JsonObject>;

/** Makes a layer of the pipeline from a user's middleware. */
export function layerOf(
  middleware: Middleware,
  storeFor: (call: ServerCall) => Store,
): PipelineMiddleware {
  return (request, next, call) => {
    const added: Omit<ServerRequest, keyof PipelineRequest> = {
      store: storeFor(call),
      isAccessCheck: call.source.accessCheck !== undefined,
      wrapTask: (wrapper) => wrapTaskOf(call, wrapper),
      isToolError: (thrown) => call.isToolError(thrown),
      mountPath: call instanceof MountedCall ? call.path : undefined,
    };
    return middleware(Object.assign(request, added), next);
  };
}
