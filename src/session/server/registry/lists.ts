// The four lists of a registry, a page at a time.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/server/utilities/pagination
import { invalidParams } from "../../../jsonrpc/errors.js";
import type { AccessOptions } from "../../../primitives/context.js";
import type { Registry } from "../../../primitives/registry.js";
import type { ResourceEntry } from "../../../primitives/resources.js";
import { cacheHints } from "../../../protocol/cache-hints.js";
import { mayUse } from "../../../protocol/caller.js";
import { METHODS } from "../../../protocol/methods.js";
import type { CacheHints, ListKind, Resource } from "../../../protocol/types.js";
import { andThen } from "../../../util/async.js";
import { pageOf } from "../../../util/cursor.js";
import type { JsonObject } from "../../../util/json/values.js";
import { quote } from "../../../util/text.js";
import type { Outcome } from "../../provider.js";
import type { ServerCall } from "../call.js";
import { CallContext } from "../call-context.js";
import { visibleEntries } from "./visibility.js";

/** How lists are cut into pages, and for how long they stay fresh. */
export interface ListOptions {
  pageSize: number;
  cache: CacheHints | undefined;
}

/** An entry of any of the four lists. */
export interface Listed {
  name: string;
  uri?: string;
  uriTemplate?: string;
}

type Entries = Pick<Registry<AccessOptions & { definition: Listed }>, "entries">;

interface Registries {
  tools: Entries;
  prompts: Entries;
  resources: Pick<Registry<ResourceEntry>, "entries">;
  hides(list: ListKind): boolean;
}

/** Gives the kind of list that a list method asks for. */
export function listKindOf(method: string): ListKind {
  return method.split("/")[0] as ListKind;
}

/** Gives the entries in the result of a list method. */
export function listedIn(method: string, result: object): Listed[] {
  return (result as JsonObject)[METHODS.get(method)?.resultList ?? ""] as Listed[];
}

/** Some of the entries of a list, and how long they stay fresh. */
export interface ListPart<Entry = Listed> extends CacheHints {
  entries: Entry[];
}

/** Reads the result of a list request as a part of a longer list. */
export function listPartOf({ row }: ServerCall, result: object): ListPart {
  const { ttlMs, cacheScope } = result as CacheHints;
  return { ttlMs, cacheScope, entries: (result as JsonObject)[row?.resultList ?? ""] as Listed[] };
}

/** Joins parts into one list, which is as fresh, and as public, as the least of them. */
export function joinListParts<Entry>(parts: readonly ListPart<Entry>[]): ListPart<Entry> {
  return {
    entries: parts.flatMap(({ entries }) => entries),
    ttlMs: parts.length === 0 ? 0 : Math.min(...parts.map(({ ttlMs = 0 }) => ttlMs)),
    cacheScope: parts.every(({ cacheScope }) => cacheScope === "public") ? "public" : "private",
  };
}

/** Gives what tells an entry from the others in its list. */
export function listedName({ uri, uriTemplate, name = "" }: Partial<Listed>): string {
  return uri ?? uriTemplate ?? name;
}

/** Makes the result of a list request: the page of these entries that it asks for. */
export function pageResult(
  call: ServerCall,
  all: readonly (Listed | { uri: string })[],
  pageSize: number,
  hints: CacheHints,
): object {
  const { cursor } = call.params;
  const page = pageOf(all, cursor, call.isPaged ? pageSize : Infinity, listedName);
  if (!page)
    throw invalidParams(`Invalid cursor ${quote(cursor)}. Start the list again without one.`);
  const field = call.row?.resultList ?? "";
  return { [field]: page.items, nextCursor: page.nextCursor, ...hints };
}

/** Gives the page of a registry's list that a request asks for. */
export function listPage(
  call: ServerCall,
  registries: Registries,
  { pageSize, cache }: ListOptions,
): Outcome {
  const field = call.row?.resultList;
  const list = listKindOf(call.method);
  const page = (all: Listed[], dependsOnCaller = registries.hides(list)): object =>
    pageResult(call, all, pageSize, cacheHints(cache, dependsOnCaller));
  // Tools that need more scopes than the caller has are listed too, so that a client can step up.
  if (list !== "resources")
    return andThen(visibleEntries(registries[list], call), (all) => page(definitionsOf(all)));
  return andThen(visibleEntries(registries.resources, call), (entries) => {
    const all = definitionsOf(entries);
    if (field === "resourceTemplates") return page(all.filter((one) => one.uriTemplate));
    const single = all.filter((one) => !one.uriTemplate);
    const templates = entries.filter((one) => one.list);
    if (templates.length === 0) return page(single);
    return listedBy(templates, call).then((listed) => page(single.concat(listed), true));
  });
}

function definitionsOf(entries: { definition: Listed }[]): Listed[] {
  return entries.map(({ definition }) => definition);
}

/** Gives the resources that the `list` callbacks of templates show to this caller. */
async function listedBy(templates: ResourceEntry[], call: ServerCall): Promise<Resource[]> {
  const context = new CallContext(call);
  const allowed = templates.filter(({ scopes }) => mayUse(call.source.caller, scopes));
  const listing = allowed.map(async (one) => (await one.list?.(context)) ?? []);
  // One callback may fail while the others are still at work.
  call.claim.hold(Promise.allSettled(listing));
  const listed = (await Promise.all(listing)).flat();
  if (listed.every((one) => typeof one?.uri === "string" && typeof one.name === "string"))
    return listed;
  throw new TypeError('Each resource that a "list" callback returns needs a "uri" and a "name".');
}
