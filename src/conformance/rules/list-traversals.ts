import { objects, writeJson, type JsonRecord } from "../../transcript/json.js";
import type { RecordedMessage } from "../../transcript/types.js";
import { group } from "../../util/group.js";
import { uiSettingsIn } from "../app-metadata.js";
import type { PagedList } from "../paged-lists.js";
import type { RuleView } from "./view.js";

/** One pass through a paginated list, starting at its first page. */
export interface ListTraversal {
  /** The requests for the pages. Each of them has a result. */
  pages: [RecordedMessage, ...RecordedMessage[]];
  /** Whether the last page has no `nextCursor`. */
  finished: boolean;
}

/** Returns the names, URIs or templates of the items on one page. */
export function keysOn({ result }: RecordedMessage, list: PagedList): string[] {
  return objects(result?.[list.member]).map((item) => writeJson(item[list.key]));
}

/** Returns a key for the page that a cursor names. Each directory has cursors of its own. */
export function pageKey({ method, params }: RecordedMessage, cursor: unknown): string {
  return writeJson([method, params.uri, cursor]);
}

/**
 * Returns a key that is the same for requests which must be shown the same lists. MCP Apps lets a
 * server choose its tools and resources by what the client declared of that extension.
 */
export function audienceOf(view: RuleView, request: RecordedMessage): string {
  return writeJson(uiSettingsIn(view.clientCapabilities(request)));
}

/**
 * Returns the traversals of one list that the transcript shows, in the order in which they began.
 */
export function traversalsOf(view: RuleView, list: PagedList): ListTraversal[] {
  const traversals: ListTraversal[] = [];
  const awaiting = new Map<unknown, Map<unknown, ListTraversal>>();
  for (const request of view.answered(list.method)) {
    const { session, params, result } = request;
    const byCursor = awaiting.get(session) ?? new Map<unknown, ListTraversal>();
    awaiting.set(session, byCursor);
    let traversal = byCursor.get(pageKey(request, params.cursor));
    byCursor.delete(pageKey(request, params.cursor));
    if (!result) continue;
    if (params.cursor === undefined) {
      traversal = { pages: [request], finished: false };
      traversals.push(traversal);
    } else traversal?.pages.push(request);
    if (!traversal) continue;
    traversal.finished = typeof result.nextCursor !== "string";
    if (!traversal.finished) byCursor.set(pageKey(request, result.nextCursor), traversal);
  }
  return traversals.sort((a, b) => a.pages[0].entry - b.pages[0].entry);
}

/**
 * Returns the finished traversals of one list, each with its items' keys as listed and sorted. They
 * come in groups, one for each audience, and only those of one group can be compared.
 */
export function comparableTraversals(
  view: RuleView,
  list: PagedList,
): { first: RecordedMessage; order: string; set: string }[][] {
  const traversals = traversalsOf(view, list)
    .filter(({ finished }) => finished)
    .map(({ pages }) => {
      const keys = pages.flatMap((page) => keysOn(page, list));
      return { first: pages[0], order: keys.join(), set: keys.toSorted().join() };
    });
  return [...group(traversals, ({ first }) => audienceOf(view, first)).values()];
}

/** Returns every tool on every page of `tools/list`. */
export function listedTools(view: RuleView): { tool: JsonRecord; page: RecordedMessage }[] {
  return view
    .answered("tools/list")
    .flatMap((page) => objects(page.result?.tools).map((tool) => ({ tool, page })));
}
