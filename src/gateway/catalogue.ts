// The lists of one upstream. A caller's list request always goes upstream. The last answer is kept
// for the proxy's own use: a call needs its tool's definition, and a read needs to be routed.
import { METHODS } from "../protocol/methods.js";
import type { ListKind } from "../protocol/types.js";
import { listAll } from "../session/client/pagination.js";
import { listKindOf, type Listed } from "../session/server/registry/lists.js";
import type { JsonObject } from "../util/json/values.js";
import type { UpstreamConnection } from "./connection.js";

/** The field that names an entry, by the field of the result that holds the list. */
const KEYS: Record<string, "uri" | "uriTemplate" | undefined> = {
  resources: "uri",
  resourceTemplates: "uriTemplate",
};

/** A list as it last came. */
export interface KnownList {
  entries: Listed[];
  byName: ReadonlyMap<string, Listed>;
}

/** Gives the field that tells the entries of a list apart. */
export function keyFieldOf(method: string): "name" | "uri" | "uriTemplate" {
  return KEYS[METHODS.get(method)?.resultList ?? ""] ?? "name";
}

/** What is known of one upstream's lists. It outlasts a restart. */
export class UpstreamCatalogue {
  readonly #lists = new Map<string, KnownList & { version: number }>();
  readonly #loading = new Map<string, { version: number; done: Promise<KnownList> }>();
  readonly #versions = { tools: 0, prompts: 0, resources: 0 };

  /** Gives the last list, even if it has changed since. */
  last(method: string): KnownList | undefined {
    return this.#lists.get(method);
  }

  /** Gives the last list, unless it is known to have changed. */
  current(method: string): KnownList | undefined {
    const known = this.#lists.get(method);
    return known?.version === this.versionOf(method) ? known : undefined;
  }

  versionOf(method: string): number {
    return this.#versions[listKindOf(method)];
  }

  changed(list: ListKind): void {
    this.#versions[list]++;
  }

  /** Keeps a whole list, which was asked for at this version. */
  remember(method: string, entries: Listed[], version: number): KnownList {
    const key = keyFieldOf(method);
    const named = entries.filter((entry) => typeof entry?.[key] === "string");
    // If two entries have the same name, the first is the one that counts.
    const byName = new Map(named.toReversed().map((entry) => [entry[key] ?? "", entry]));
    const known = { entries: named, byName, version };
    if (version >= (this.#lists.get(method)?.version ?? 0)) this.#lists.set(method, known);
    return known;
  }

  /** Reads every page of a list. */
  async fetch(
    connection: UpstreamConnection,
    method: string,
    meta?: JsonObject,
  ): Promise<KnownList> {
    const version = this.versionOf(method);
    const options = { meta, fresh: true };
    return this.remember(
      method,
      await listAll(connection.session, method, keyFieldOf(method), options),
      version,
    );
  }

  /** Reads a list for the proxy's own use. Those who need it at the same time share one request. */
  load(connection: UpstreamConnection, method: string, meta?: JsonObject): Promise<KnownList> {
    const version = this.versionOf(method);
    let loading = this.#loading.get(method);
    if (loading?.version === version) return loading.done;
    const done = this.fetch(connection, method, meta).finally(() => {
      if (this.#loading.get(method) === loading) this.#loading.delete(method);
    });
    this.#loading.set(method, (loading = { version, done }));
    return done;
  }
}
