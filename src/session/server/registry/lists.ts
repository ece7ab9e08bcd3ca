// The four lists of a registry, a page at a time.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/server/utilities/pagination
import { invalidParams } from "../../../jsonrpc/errors.js";
import type { Registry } from "../../../primitives/registry.js";
import type { ResourceEntry } from "../../../primitives/resources.js";
import { cacheHints } from "../../../protocol/cache-hints.js";
import { mayUse } from "../../../protocol/caller.js";
import { METHODS } from "../../../protocol/methods.js";
import type { CacheHints, Resource } from "../../../protocol/types.js";
import { pageOf } from "../../../util/cursor.js";
import { quote } from "../../../util/text.js";
import type { Outcome } from "../../provider.js";
import type { ServerCall } from "../call.js";
import { CallContext } from "../call-context.js";

/** How lists are cut into pages, and for how long they stay fresh. */
export interface ListOptions {
  pageSize: number;
  cache: CacheHints | undefined;
}

type Listed = { name: string; uri?: string; uriTemplate?: string };
type Definitions = Registry<{ definition: Listed }>;

/** Gives the page that a list request asks for. */
export function listPage(
  call: ServerCall,
  registries: { tools: Definitions; prompts: Definitions; resources: Registry<ResourceEntry> },
  { pageSize, cache }: ListOptions,
): Outcome {
  const field = METHODS.get(call.method)?.resultList ?? "";
  const page = (all: Listed[], dependsOnCaller = false): object => {
    const nameOf = (one: Listed): string => one.uri ?? one.uriTemplate ?? one.name;
    const { cursor } = call.params;
    const { items, nextCursor } = pageOf(all, cursor, pageSize, nameOf) ?? {};
    if (!items)
      throw invalidParams(`Invalid cursor ${quote(cursor)}. Start the list again without one.`);
    return { [field]: items, nextCursor, ...cacheHints(cache, dependsOnCaller) };
  };
  // Tools that need more scopes than the caller has are listed too, so that a client can step up.
  if (field === "tools" || field === "prompts") return page(definitionsOf(registries[field]));
  const all = definitionsOf(registries.resources);
  if (field === "resourceTemplates") return page(all.filter((one) => one.uriTemplate));
  const single = all.filter((one) => !one.uriTemplate);
  const templates = [...registries.resources.entries.values()].filter(({ list }) => list);
  if (templates.length === 0) return page(single);
  return listedBy(templates, call).then((listed) => page(single.concat(listed), true));
}

function definitionsOf({ entries }: Definitions): Listed[] {
  return Array.from(entries.values(), ({ definition }) => definition);
}

/** Gives the resources that the `list` callbacks of templates show to this caller. */
async function listedBy(templates: ResourceEntry[], call: ServerCall): Promise<Resource[]> {
  const context = new CallContext(call);
  const allowed = templates.filter(({ scopes }) => mayUse(call.source.caller, scopes));
  const lists = await Promise.all(allowed.map(async (one) => (await one.list?.(context)) ?? []));
  const listed = lists.flat();
  if (listed.every((one) => typeof one?.uri === "string" && typeof one.name === "string"))
    return listed;
  throw new TypeError('Each resource that a "list" callback returns needs a "uri" and a "name".');
}
