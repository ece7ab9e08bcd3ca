// One list of a server's own entries and of those of the servers that are mounted on it.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/server/utilities/pagination
import { ErrorCode, isOwnError } from "../jsonrpc/errors.js";
import { isTemporaryCode } from "../protocol/errors.js";
import { limitText } from "../protocol/limits.js";
import type { CacheHints } from "../protocol/types.js";
import type { ServerCall } from "../session/server/call.js";
import { route } from "../session/server/pipeline.js";
import { listedIn, listKindOf, pageResult, type Listed } from "../session/server/registry/lists.js";
import type { JsonObject } from "../util/json/values.js";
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

/** Serves a list request. The list is as fresh, and as public, as the least of its parts. */
export async function mergedList(call: ServerCall, node: ServerNode): Promise<object> {
  const { method, params } = call;
  const { registry, below } = node;
  const whole = new MountedCall(call, undefined, { ...params, cursor: undefined }, "shared");
  const own = partOf(method, await registry.list(whole));
  const offering = below.filter(({ inner }) => inner.registry.capabilities[listKindOf(method)]);
  const mounted = await Promise.all(offering.map((mount) => pagesOf(call, mount)));
  const parts = [own, ...mounted.flat()];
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
