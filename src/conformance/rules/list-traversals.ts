import { objects, writeJson, type JsonRecord } from "../../transcript/json.js";
import type { ListMethod } from "../../transcript/revisions.js";
import type { RecordedMessage } from "../../transcript/types.js";
import type { RuleView } from "./view.js";

/** One pass through a paginated list, starting at its first page. */
export interface ListTraversal {
  /** The requests for the pages. Each of them has a result. */
  pages: [RecordedMessage, ...RecordedMessage[]];
  /** Whether the last page has no `nextCursor`. */
  finished: boolean;
}

/** Returns the names, URIs or templates of the items on one page. */
export function keysOn({ result }: RecordedMessage, list: ListMethod): string[] {
  return objects(result?.[list.member]).map((item) => writeJson(item[list.key]));
}

/**
 * Returns the traversals of one list that the transcript shows, in the order in which they began.
 */
export function traversalsOf(view: RuleView, list: ListMethod): ListTraversal[] {
  const traversals: ListTraversal[] = [];
  const awaiting = new Map<unknown, Map<unknown, ListTraversal>>();
  for (const request of view.answered(list.method)) {
    const { session, params, result } = request;
    const byCursor = awaiting.get(session) ?? new Map<unknown, ListTraversal>();
    awaiting.set(session, byCursor);
    let traversal = byCursor.get(params.cursor);
    byCursor.delete(params.cursor);
    if (!result) continue;
    if (params.cursor === undefined) {
      traversal = { pages: [request], finished: false };
      traversals.push(traversal);
    } else traversal?.pages.push(request);
    if (!traversal) continue;
    traversal.finished = typeof result.nextCursor !== "string";
    if (!traversal.finished) byCursor.set(result.nextCursor, traversal);
  }
  return traversals.sort((a, b) => a.pages[0].entry - b.pages[0].entry);
}

/** Returns the finished traversals of one list, each with its items' keys as listed and sorted. */
export function finishedTraversals(
  view: RuleView,
  list: ListMethod,
): { first: RecordedMessage; order: string; set: string }[] {
  return traversalsOf(view, list)
    .filter(({ finished }) => finished)
    .map(({ pages }) => {
      const keys = pages.flatMap((page) => keysOn(page, list));
      return { first: pages[0], order: keys.join(), set: keys.toSorted().join() };
    });
}

/** Returns every tool on every page of `tools/list`. */
export function listedTools(view: RuleView): { tool: JsonRecord; page: RecordedMessage }[] {
  return view
    .answered("tools/list")
    .flatMap((page) => objects(page.result?.tools).map((tool) => ({ tool, page })));
}
