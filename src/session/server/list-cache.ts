// Most lists are the same for every caller until they change, so each page is converted and written
// once. Without that, the benchmark's row `list` takes about 11 times the CPU.
import { resultToWire } from "../../protocol/wire.js";
import { andThen } from "../../util/async.js";
import { BoundedMap } from "../../util/bounded-map.js";
import { textBytes } from "../../util/budget.js";
import { JsonText, stringifyJson } from "../../util/json/stringify.js";
import type { Outcome, Provider } from "../provider.js";
import type { ServerCall } from "./call.js";

/** A client can make up any number of cursors, so the cache is bounded. */
const CACHED_BYTES = 16 * 1024 * 1024;

/** Keeps the pages of a provider's lists as JSON text. */
export class ListCache {
  #pages = new BoundedMap<string, JsonText>(CACHED_BYTES);
  #version: number | undefined;

  /** Serves a list request, from the cache if the provider allows that. */
  list(provider: Provider, call: ServerCall): Outcome {
    const { method, params, settings } = call;
    const version = call.isPaged ? provider.listVersion?.(method) : undefined;
    if (version === undefined) return provider.list(call);
    if (version !== this.#version) this.#pages = new BoundedMap(CACHED_BYTES);
    this.#version = version;
    const pages = this.#pages;
    const key = `${settings.features.revision} ${method} ${stringifyJson(params.cursor)}`;
    const keep = (page: object): JsonText => {
      const text = new JsonText(stringifyJson(resultToWire(method, page, settings.features)));
      pages.set(key, text, textBytes(key) + textBytes(text.json));
      return text;
    };
    return pages.get(key) ?? andThen(provider.list(call), keep);
  }
}
