import { mayUse } from "../../primitives/context.js";
import { pageOf } from "../../primitives/pagination.js";
import type { Registry } from "../../primitives/registry.js";
import type { RevisionFeatures } from "../../protocol/revisions.js";
import type { CacheHints } from "../../protocol/types.js";
import { knownFields, promptToWire, toolToWire } from "../../protocol/wire.js";
import { textBytes } from "../../util/budget.js";
import { stringify } from "../../util/json/stringify.js";
import type { ServerCall } from "./call.js";
import { HandlerContext } from "./context.js";
import { Serialized } from "./state.js";

/** A client can make up any number of cursors. */
const CACHED_BYTES = 16 * 1024 * 1024;

type Listed = { name: string; uri?: string; uriTemplate?: string };

/** The hints for a result, where the revision has them. What depends on the caller is never public. */
export function cacheHints(
  call: ServerCall,
  hints: CacheHints | undefined,
  dependsOnCaller: boolean,
): CacheHints {
  if (!call.settings.features.cacheHints) return { ttlMs: undefined, cacheScope: undefined };
  return {
    ttlMs: hints?.ttlMs ?? 0,
    cacheScope: (!dependsOnCaller && hints?.cacheScope) || "private",
  };
}

/** One page of a list. Only what is on it is converted. */
function page<T extends Listed>(
  call: ServerCall,
  field: string,
  all: readonly T[],
  toWire: (definition: T, features: RevisionFeatures) => object,
  dependsOnCaller = false,
): object {
  const { items, nextCursor } = pageOf(
    all,
    call.params.cursor,
    call.core.pageSize,
    (one) => one.uri ?? one.uriTemplate ?? one.name,
  );
  return {
    [field]: items.map((item) => toWire(item, call.settings.features)),
    nextCursor,
    ...cacheHints(call, call.core.options.cache, dependsOnCaller),
  };
}

/** A page that is the same for everyone, and so is serialized once. */
function shared(call: ServerCall, make: () => object): Serialized {
  const { core: core } = call;
  const key = `${call.settings.features.revision} ${call.method} ${stringify(call.params.cursor)}`;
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
export function listTools(call: ServerCall): object {
  call.core.schemas.preload();
  return shared(call, () => page(call, "tools", definitionsOf(call.core.tools), toolToWire));
}

/** Serves `prompts/list`. */
export function listPrompts(call: ServerCall): object {
  return shared(call, () => page(call, "prompts", definitionsOf(call.core.prompts), promptToWire));
}

function resourcesOf(call: ServerCall, templates: boolean): Listed[] {
  return definitionsOf(call.core.resources).filter((one) => "uriTemplate" in one === templates);
}

/** Serves `resources/templates/list`. */
export function listTemplates(call: ServerCall): object {
  return shared(call, () => page(call, "resourceTemplates", resourcesOf(call, true), knownFields));
}

/** Serves `resources/list`: the single resources, then what the templates' callbacks list. */
export async function listResources(call: ServerCall): Promise<object> {
  const listing = [...call.core.resources.entries.values()].filter((resource) => resource.list);
  if (listing.length === 0)
    return shared(call, () => page(call, "resources", resourcesOf(call, false), knownFields));
  const context = new HandlerContext(call);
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
