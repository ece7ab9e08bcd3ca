import { stringify } from "../../jsonrpc/stringify.js";
import { textBytes } from "../../primitives/budget.js";
import { mayUse } from "../../primitives/context.js";
import { pageOf } from "../../primitives/pagination.js";
import type { Registry } from "../../primitives/registry.js";
import type { CacheHints } from "../../protocol/model.js";
import type { Traits } from "../../protocol/revisions.js";
import { knownFields, promptToWire, toolToWire } from "../../protocol/wire.js";
import type { Call } from "./call.js";
import { RunContext } from "./context.js";
import { Serialized } from "./core.js";

/** A client can make up any number of cursors. */
const CACHED_BYTES = 16 * 1024 * 1024;

type Listed = { name: string; uri?: string; uriTemplate?: string };

/** The hints for a result, where the revision has them. What depends on the caller is never public. */
export function cacheHints(
  call: Call,
  hints: CacheHints | undefined,
  dependsOnCaller: boolean,
): CacheHints {
  if (!call.terms.traits.cacheHints) return { ttlMs: undefined, cacheScope: undefined };
  return {
    ttlMs: hints?.ttlMs ?? 0,
    cacheScope: (!dependsOnCaller && hints?.cacheScope) || "private",
  };
}

/** One page of a list. Only what is on it is converted. */
function page<T extends Listed>(
  call: Call,
  field: string,
  all: readonly T[],
  toWire: (definition: T, traits: Traits) => object,
  dependsOnCaller = false,
): object {
  const { items, nextCursor } = pageOf(
    all,
    call.params.cursor,
    call.core.pageSize,
    (one) => one.uri ?? one.uriTemplate ?? one.name,
  );
  return {
    [field]: items.map((item) => toWire(item, call.terms.traits)),
    nextCursor,
    ...cacheHints(call, call.core.options.cache, dependsOnCaller),
  };
}

/** A page that is the same for everyone, and so is serialized once. */
function shared(call: Call, make: () => object): Serialized {
  const { core } = call;
  const key = `${call.terms.traits.revision} ${call.method} ${stringify(call.params.cursor)}`;
  let serialized = core.pages.get(key);
  if (!serialized) {
    serialized = new Serialized(stringify(make()));
    if (core.pages.size === 0 || core.pageBytes > CACHED_BYTES) {
      core.pages.clear();
      core.pageBytes = 0;
    }
    core.pages.set(key, serialized);
    core.pageBytes += textBytes(key) + textBytes(serialized.json);
  }
  return serialized;
}

function definitionsOf<T>({ entries }: Registry<{ definition: T }>): T[] {
  return Array.from(entries.values(), (entry) => entry.definition);
}

/** Serves `tools/list`. Tools that need more scopes are listed too, so that a client can step up. */
export function listTools(call: Call): object {
  call.core.schemas.preload();
  return shared(call, () => page(call, "tools", definitionsOf(call.core.tools), toolToWire));
}

/** Serves `prompts/list`. */
export function listPrompts(call: Call): object {
  return shared(call, () => page(call, "prompts", definitionsOf(call.core.prompts), promptToWire));
}

function resourcesOf(call: Call, templates: boolean): Listed[] {
  return definitionsOf(call.core.resources).filter((one) => "uriTemplate" in one === templates);
}

/** Serves `resources/templates/list`. */
export function listTemplates(call: Call): object {
  return shared(call, () => page(call, "resourceTemplates", resourcesOf(call, true), knownFields));
}

/** Serves `resources/list`: the single resources, then what the templates' callbacks list. */
export async function listResources(call: Call): Promise<object> {
  const listing = [...call.core.resources.entries.values()].filter((resource) => resource.list);
  if (listing.length === 0)
    return shared(call, () => page(call, "resources", resourcesOf(call, false), knownFields));
  const context = new RunContext(call);
  const allowed = listing.filter((resource) => mayUse(call.arrival.caller, resource.scopes));
  const listed = (
    await Promise.all(allowed.map(async (resource) => (await resource.list?.(context)) ?? []))
  ).flat();
  if (
    listed.some(
      (resource) => typeof resource?.uri !== "string" || typeof resource.name !== "string",
    )
  ) {
    throw new TypeError('Each resource that a "list" callback returns needs a "uri" and a "name".');
  }
  return page(call, "resources", resourcesOf(call, false).concat(listed), knownFields, true);
}
