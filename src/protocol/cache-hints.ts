// A server may say for how long, and for whom, a list or a resource can be kept.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/server/utilities/caching
import type { CacheHints } from "./types.js";

/** Throws unless cache hints are as the spec requires. */
export function validateCacheHints(hints: CacheHints = {}): void {
  const { ttlMs = 0, cacheScope = "private" } = hints;
  const isTime = Number.isSafeInteger(ttlMs) && ttlMs >= 0;
  if (typeof hints === "object" && isTime && ["public", "private"].includes(cacheScope)) return;
  throw new RangeError(
    'cache takes a whole ttlMs of 0 or more, and a cacheScope "public" or "private"',
  );
}

/** Fills in the hints for a result. A result that depends on the caller is never public. */
export function cacheHints(hints: CacheHints | undefined, dependsOnCaller: boolean): CacheHints {
  return {
    ttlMs: hints?.ttlMs ?? 0,
    cacheScope: (!dependsOnCaller && hints?.cacheScope) || "private",
  };
}
