import { mayUse } from "../../primitives/context.js";
import { pageOf } from "../../primitives/registry.js";
import type { CacheHints } from "../../protocol/model.js";
import { knownFields, promptToWire, toolToWire } from "../../protocol/wire.js";
import type { Call } from "./call.js";
import { RunContext } from "./context.js";
import { Serialized } from "./core.js";

/** A client can make up any number of cursors. */
const CACHED_PAGES = 1000;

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

function page(call: Call, field: string, all: readonly object[], dependsOnCaller: boolean): object {
  const { items, nextCursor } = pageOf(all, call.params.cursor, call.core.pageSize);
  return {
    [field]: items,
    nextCursor,
    ...cacheHints(call, call.core.options.cache, dependsOnCaller),
  };
}

/** A page that is the same for everyone, and so is serialized once. */
function sharedPage(call: Call, field: string, all: () => readonly object[]): Serialized {
  const { pages } = call.core;
  const key = `${call.terms.traits.revision} ${field} ${JSON.stringify(call.params.cursor)}`;
  let serialized = pages.get(key);
  if (!serialized) {
    serialized = new Serialized(JSON.stringify(page(call, field, all(), false)));
    if (pages.size >= CACHED_PAGES) pages.clear();
    pages.set(key, serialized);
  }
  return serialized;
}

/** Serves `tools/list`. Tools that need more scopes are listed too, so that a client can step up. */
export function listTools(call: Call): object {
  return sharedPage(call, "tools", () =>
    [...call.core.tools.entries.values()].map((tool) =>
      toolToWire(tool.definition, call.terms.traits),
    ),
  );
}

/** Serves `prompts/list`. */
export function listPrompts(call: Call): object {
  return sharedPage(call, "prompts", () =>
    [...call.core.prompts.entries.values()].map((prompt) =>
      promptToWire(prompt.definition, call.terms.traits),
    ),
  );
}

function definitions(call: Call, templates: boolean): object[] {
  return [...call.core.resources.entries.values()]
    .filter((resource) => Boolean(resource.template) === templates)
    .map((resource) => knownFields(resource.definition, call.terms.traits));
}

/** Serves `resources/templates/list`. */
export function listTemplates(call: Call): object {
  return sharedPage(call, "resourceTemplates", () => definitions(call, true));
}

/** Serves `resources/list`: the single resources, then what the templates' callbacks list. */
export async function listResources(call: Call): Promise<object> {
  const listing = [...call.core.resources.entries.values()].filter((resource) => resource.list);
  if (listing.length === 0) return sharedPage(call, "resources", () => definitions(call, false));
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
  const all = definitions(call, false).concat(
    listed.map((resource) => knownFields(resource, call.terms.traits)),
  );
  return page(call, "resources", all, true);
}
