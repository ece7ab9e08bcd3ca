import type { JsonObject } from "../../jsonrpc/json.js";

const CACHED_CHARS = 16 * 1024 * 1024;
/** What an entry costs beyond its text. */
const OVERHEAD = 256;

/** Results that the server said stay fresh. They are kept as text, so no caller can change one. */
export class ResultCache {
  /** Rises with each invalidation: a result that was on its way meanwhile may be out of date. */
  generation = 0;
  readonly #entries = new Map<string, { json: string; expires: number }>();
  #chars = 0;

  get(key: string): JsonObject | undefined {
    const entry = this.#entries.get(key);
    if (entry && entry.expires > performance.now()) return JSON.parse(entry.json) as JsonObject;
    this.#delete(key);
    return undefined;
  }

  set(key: string, result: JsonObject, generation: number): void {
    this.#delete(key);
    const { ttlMs } = result;
    if (typeof ttlMs !== "number" || ttlMs <= 0 || generation !== this.generation) return;
    const json = JSON.stringify(result);
    this.#entries.set(key, { json, expires: performance.now() + ttlMs });
    this.#chars += key.length + json.length + OVERHEAD;
    if (this.#chars <= CACHED_CHARS) return;
    for (const oldest of this.#entries.keys()) {
      if (this.#chars > CACHED_CHARS / 2) this.#delete(oldest);
    }
  }

  /** Forgets the results whose keys, which begin with the method, begin like this. */
  forget(prefix = ""): void {
    this.generation++;
    for (const key of this.#entries.keys()) if (key.startsWith(prefix)) this.#delete(key);
  }

  #delete(key: string): void {
    const entry = this.#entries.get(key);
    if (entry) this.#chars -= key.length + entry.json.length + OVERHEAD;
    this.#entries.delete(key);
  }
}
