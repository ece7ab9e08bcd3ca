// Reads a list of one mounted server, through its middleware.
import { ErrorCode, isOwnError } from "../jsonrpc/errors.js";
import { isTemporaryCode } from "../protocol/errors.js";
import { limitText } from "../protocol/limits.js";
import type { ServerCall } from "../session/server/call.js";
import { route } from "../session/server/pipeline.js";
import { listPartOf, type ListPart } from "../session/server/registry/lists.js";
import type { JsonObject } from "../util/json/values.js";
import { MountedCall, serveMounted, type MountTarget } from "./mounted-call.js";

/** Whether an error of middleware turns this caller away, rather than tells of a failure. */
function isRefusal(thrown: unknown): boolean {
  return (
    isOwnError(thrown) && thrown.code !== ErrorCode.InternalError && !isTemporaryCode(thrown.code)
  );
}

/** Gives a mounted server's pages. A registry gives one, but middleware may make more. */
export async function mountedPages(call: ServerCall, mount: MountTarget): Promise<ListPart[]> {
  const { params, server } = call;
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
      parts.push(listPartOf(call, result));
      cursor = (result as JsonObject).nextCursor;
    } while (cursor != null);
    return parts;
  } catch (thrown) {
    // A caller that may not use one server can still use the others.
    if (!wasLetIn && isRefusal(thrown)) return [{ entries: [] }];
    throw thrown;
  }
}
