import { storeCall } from "../cluster/records.js";
import { RpcError } from "../jsonrpc/errors.js";
import { McpCode } from "../protocol/errors.js";
import { isStringList } from "../util/json/values.js";
import { validateOptionNames } from "../util/options.js";
import type { Middleware } from "./middleware.js";

/** How many requests a caller may make. */
export interface RateLimitOptions {
  limit: number;
  windowMs: number;
  /** The methods that count. The default is `tools/call`. */
  methods?: readonly string[];
}

/**
 * Limits each principal, over all instances that share a store. Callers without one share a count.
 *
 * @example
 * server.use(rateLimit({ limit: 60, windowMs: 60_000 }));
 */
export function rateLimit({
  limit,
  windowMs,
  methods = ["tools/call"],
  ...others
}: RateLimitOptions): Middleware {
  validateOptionNames("rateLimit", others, ["limit", "windowMs", "methods"]);
  if (!isStringList(methods) || methods.length === 0) {
    throw new TypeError('rateLimit takes methods as a list, such as ["tools/call"].');
  }
  if (!Number.isInteger(limit) || !Number.isInteger(windowMs) || limit < 1 || windowMs < 1) {
    throw new RangeError("rateLimit needs a whole limit and windowMs, each 1 or more.");
  }
  return async ({ method, context, store }, next) => {
    if (!methods.includes(method)) return next();
    const key = `rate:${JSON.stringify([limit, windowMs, methods, context.principal?.id])}`;
    const { count, remainingMs } = await storeCall(store.increment(key, windowMs));
    if (count <= limit) return next();
    throw new RpcError(
      McpCode.LimitReached,
      `The rate limit of ${limit} requests in ${windowMs} ms is reached. Try again in ${remainingMs} ms.`,
      { retryAfterMs: remainingMs },
    );
  };
}
