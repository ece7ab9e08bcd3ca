// The client's side of cache hints.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/server/utilities/caching
import { BoundedMap } from "../../util/bounded-map.js";
import { textBytes } from "../../util/budget.js";
import { parseJson } from "../../util/json/parse.js";
import { stringifyJson } from "../../util/json/stringify.js";
import type { JsonObject } from "../../util/json/values.js";

const CACHED_BYTES = 16 * 1024 * 1024;
/** What an entry costs beyond its text. */
const OVERHEAD = 256;

interface Entry {
  json: string;
  expires: number;
  isPublic: boolean;
  caller: unknown;
}

/**
 * Results that the server said stay fresh. They are kept as text, so no caller can change one. A
 * private result belongs to the credentials that fetched it, and is never given under others.
 */
export class ResultCache {
  /**
   * This rises with each invalidation. A result that was on its way meanwhile may be out of date.
   */
  generation = 0;
  readonly #entries = new BoundedMap<string, Entry>(CACHED_BYTES);

  get(key: string, caller: unknown): JsonObject | undefined {
    const entry = this.#entries.get(key);
    if (entry && entry.expires > performance.now() && (entry.isPublic || entry.caller === caller))
      return parseJson(entry.json) as JsonObject;
    this.#entries.delete(key);
    return undefined;
  }

  set(key: string, result: JsonObject, generation: number, caller: unknown): void {
    this.#entries.delete(key);
    const { ttlMs, cacheScope } = result;
    if (typeof ttlMs !== "number" || ttlMs <= 0 || generation !== this.generation) return;
    const json = stringifyJson(result);
    const bytes = textBytes(key) + textBytes(json) + OVERHEAD;
    const expires = performance.now() + ttlMs;
    this.#entries.set(key, { json, expires, isPublic: cacheScope === "public", caller }, bytes);
  }

  /** Forgets the results whose keys have this prefix. A key begins with its method. */
  forget(prefix = ""): void {
    this.generation++;
    for (const key of this.#entries.keys()) if (key.startsWith(prefix)) this.#entries.delete(key);
  }
}
