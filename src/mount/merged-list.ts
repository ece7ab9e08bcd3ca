// One list of a server's own entries and of those of the servers that are mounted on it.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/server/utilities/pagination
import { ErrorCode, isOwnError } from "../jsonrpc/errors.js";
import { isTemporaryCode } from "../protocol/errors.js";
import { limitText } from "../protocol/limits.js";
import type { CacheHints } from "../protocol/types.js";
import type { ServerCall } from "../session/server/call.js";
import { route } from "../session/server/pipeline.js";
import { listedIn, listKindOf, pageResult, type Listed } from "../session/server/registry/lists.js";
import { BoundedMap } from "../util/bounded-map.js";
import type { JsonObject } from "../util/json/values.js";
import { quote } from "../util/text.js";
import { MountedCall, serveMounted } from "./mounted-call.js";
import type { Mount, ServerNode } from "./tree.js";

/** What one server adds to the list. */
interface ListPart extends CacheHints {
  entries: Listed[];
}

/** Whether an error of middleware turns this caller away, rather than tells of a failure. */
function isRefusal(thrown: unknown): boolean {
  return (
    isOwnError(thrown) && thrown.code !== ErrorCode.InternalError && !isTemporaryCode(thrown.code)
  );
}

function partOf(method: string, result: object): ListPart {
  return { ...result, entries: listedIn(method, result) };
}

/** Gives a mounted server's pages. A registry gives one, but middleware may make more. */
async function pagesOf(call: ServerCall, mount: Mount): Promise<ListPart[]> {
  const { method, params, server } = call;
  const named = (one: Listed): Listed => ({
    ...one,
    name: mount.outerName(listKindOf(method), one.name),
  });
  const parts: ListPart[] = [];
  let cursor: unknown;
  let wasLetIn = false;
  try {
    do {
      if (parts.length === server.limits.pages)
        throw new Error(`A mounted list has more pages than ${limitText(server.limits, "pages")}.`);
      const inner = new MountedCall(call, mount, { ...params, cursor }, "copied");
      const result = await serveMounted(mount, inner, () => {
        wasLetIn = true;
        return route(mount.inner.state, inner);
      });
      const part = partOf(method, result);
      parts.push({ ...part, entries: part.entries.map(named) });
      cursor = (result as JsonObject).nextCursor;
    } while (cursor != null);
    return parts;
  } catch (thrown) {
    // A caller that may not use one server can still use the others.
    if (!wasLetIn && isRefusal(thrown)) return [{ entries: [] }];
    throw thrown;
  }
}

/** The names that have been reported as taken, for each mount. */
const reported = new WeakMap<Mount, BoundedMap<string, true>>();
const MOST_REPORTED = 1000;

/**
 * An upstream's names are not known when it is mounted, so a clash cannot be refused then. Its entry
 * is left out, since a request for that name would reach the other one.
 */
function withoutClashes(
  call: ServerCall,
  mount: Mount,
  parts: ListPart[],
  taken: Set<string>,
): ListPart[] {
  const list = listKindOf(call.method);
  if (list === "resources" || !mount.isRelayed) return parts;
  const known = reported.get(mount) ?? new BoundedMap<string, true>(MOST_REPORTED);
  reported.set(mount, known);
  const isFree = ({ name }: Listed): boolean => {
    if (mount.inner.ownerOf(list, mount.innerName(list, name) ?? name)) return true;
    if (!taken.has(name) && !mount.outer.ownerOf(list, name)) return Boolean(taken.add(name));
    const problem = `An upstream's ${quote(name)} is left out, as that name is taken. Use a prefix.`;
    if (!known.has(name)) call.server.report(new Error(problem), call.method);
    known.set(name, true);
    return false;
  };
  return parts.map((part) => ({ ...part, entries: part.entries.filter(isFree) }));
}

/** Serves a list request. The list is as fresh, and as public, as the least of its parts. */
export async function mergedList(call: ServerCall, node: ServerNode): Promise<object> {
  const { method, params } = call;
  const { registry, below } = node;
  const whole = new MountedCall(call, undefined, { ...params, cursor: undefined }, "shared");
  const own = partOf(method, await registry.list(whole));
  const offering = below.filter(({ inner }) => inner.registry.capabilities[listKindOf(method)]);
  const mounted = await Promise.all(offering.map((mount) => pagesOf(call, mount)));
  const taken = new Set<string>();
  const parts = [
    own,
    ...offering.flatMap((mount, at) => withoutClashes(call, mount, mounted[at] ?? [], taken)),
  ];
  return pageResult(
    call,
    parts.flatMap(({ entries }) => entries),
    registry.pageSize,
    {
      ttlMs: Math.min(...parts.map(({ ttlMs = 0 }) => ttlMs)),
      cacheScope: parts.every(({ cacheScope }) => cacheScope === "public") ? "public" : "private",
    },
  );
}
