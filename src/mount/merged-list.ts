// One list of a server's own entries and of those of the servers that are mounted on it.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/server/utilities/pagination
import type { ServerCall } from "../session/server/call.js";
import {
  joinListParts,
  listKindOf,
  listPartOf,
  pageResult,
  type Listed,
  type ListPart,
} from "../session/server/registry/lists.js";
import { BoundedMap } from "../util/bounded-map.js";
import { quote } from "../util/text.js";
import { MountedCall } from "./mounted-call.js";
import { mountedPages } from "./mounted-list.js";
import type { Mount, ServerNode } from "./tree.js";

/** Gives what a mounted server adds to a list, under the names that it has there. */
async function mountedPart(call: ServerCall, mount: Mount): Promise<ListPart> {
  const named = (one: Listed): Listed => ({
    ...one,
    name: mount.outerName(listKindOf(call.method), one.name),
  });
  const part = joinListParts(await mountedPages(call, mount));
  const entries = mount.outer.state.extensions.reduce(
    (all, extension) => extension.onMountedList?.(call, mount, all) ?? all,
    part.entries.map(named),
  );
  return { ...part, entries };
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
  part: ListPart,
  taken: Set<string>,
): ListPart {
  const list = listKindOf(call.method);
  if (list === "resources" || !mount.isRelayed) return part;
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
  return { ...part, entries: part.entries.filter(isFree) };
}

/** Serves a list request. */
export async function mergedList(call: ServerCall, node: ServerNode): Promise<object> {
  const { method, params } = call;
  const { registry, below } = node;
  const whole = new MountedCall(call, undefined, { ...params, cursor: undefined }, "shared");
  const own = listPartOf(call, await registry.list(whole));
  const offering = below.filter(({ inner }) => inner.registry.capabilities[listKindOf(method)]);
  const mounted = await Promise.all(offering.map((mount) => mountedPart(call, mount)));
  const taken = new Set<string>();
  const { entries, ...hints } = joinListParts([
    own,
    ...offering.map((mount, at) => withoutClashes(call, mount, mounted[at] as ListPart, taken)),
  ]);
  return pageResult(call, entries, registry.pageSize, hints);
}
