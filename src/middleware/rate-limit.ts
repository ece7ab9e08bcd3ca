import { storeCall } from "../cluster/records.js";
import { RpcError } from "../jsonrpc/errors.js";
import { McpCode } from "../protocol/errors.js";
import type { MaybePromise } from "../util/async.js";
import { digest } from "../util/encoding.js";
import { isStringList } from "../util/json/values.js";
import { validateOptionNames } from "../util/options.js";
import type { Middleware, ServerRequest } from "./middleware.js";

/** How many requests a caller may make. */
export interface RateLimitOptions<Locals = object> {
  limit: number;
  windowMs: number;
  /** The methods that count. The default is `tools/call`. */
  methods?: readonly string[];
  /** Requests with the same key share a count. Without a key, the principal's id is used. */
  key?: (request: ServerRequest<Locals>) => MaybePromise<string | number | null | undefined>;
}

/**
 * Limits each principal, over all instances that share a store. Callers without one share a count.
 *
 * @example
 * server.use(rateLimit({ limit: 60, windowMs: 60_000 }));
 */
export function rateLimit<Locals = object>({
  limit,
  windowMs,
  methods = ["tools/call"],
  key,
  ...others
}: RateLimitOptions<Locals>): Middleware<Locals> {
  validateOptionNames("rateLimit", others, ["limit", "windowMs", "methods", "key"]);
  if (key !== undefined && typeof key !== "function")
    throw new TypeError("rateLimit takes key as a function of the request.");
  if (!isStringList(methods) || methods.length === 0) {
    throw new TypeError('rateLimit takes methods as a list, such as ["tools/call"].');
  }
  if (!Number.isInteger(limit) || !Number.isInteger(windowMs) || limit < 1 || windowMs < 1) {
    throw new RangeError("rateLimit needs a whole limit and windowMs, each 1 or more.");
  }
  /** A client may choose the key, as in a header. Its digest is short, and shows no API key. */
  const partyOf = async (request: ServerRequest<Locals>): Promise<unknown> => {
    const chosen = (await key?.(request)) ?? undefined;
    if (chosen === undefined) return request.context.principal?.id;
    if (typeof chosen === "string" || typeof chosen === "number")
      return { key: await digest(String(chosen)) };
    throw new TypeError("The key of rateLimit must give a string, a number or nothing.");
  };
  return async (request, next) => {
    const { method, store, mountPath, isAccessCheck } = request;
    if (isAccessCheck || !methods.includes(method)) return next();
    const counter = JSON.stringify([limit, windowMs, methods, await partyOf(request)]);
    const { count, remainingMs } = await storeCall(
      store.increment(`rate:${counter}${mountPath ?? ""}`, windowMs),
    );
    if (count <= limit) return next();
    throw new RpcError(
      McpCode.LimitReached,
      `The rate limit of ${limit} requests in ${windowMs} ms is reached. Try again in ${remainingMs} ms.`,
      { retryAfterMs: remainingMs },
    );
  };
}
