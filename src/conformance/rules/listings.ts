import { objects, writeJson, type JsonRecord } from "../../transcript/json.js";
import type { List } from "../../transcript/revisions.js";
import type { RecordedMessage } from "../../transcript/types.js";
import type { View } from "./view.js";

/** One pass through a paginated list, starting at its first page. */
export interface Listing {
  /** The requests for the pages. Each of them has a result. */
  pages: [RecordedMessage, ...RecordedMessage[]];
  /** Whether the last page has no `nextCursor`. */
  finished: boolean;
}

/** Returns the names, URIs or templates of the items on one page. */
export function keysOn({ result }: RecordedMessage, list: List): string[] {
  return objects(result?.[list.member]).map((item) => writeJson(item[list.key]));
}

/**
 * Returns the traversals of one list that the transcript shows, in the order in which they began.
 */
export function listingsOf(view: View, list: List): Listing[] {
  const listings: Listing[] = [];
  const awaiting = new Map<unknown, Map<unknown, Listing>>();
  for (const request of view.calls(list.method)) {
    const { session, params, result } = request;
    const byCursor = awaiting.get(session) ?? new Map<unknown, Listing>();
    awaiting.set(session, byCursor);
    let listing = byCursor.get(params.cursor);
    byCursor.delete(params.cursor);
    if (!result) continue;
    if (params.cursor === undefined) {
      listing = { pages: [request], finished: false };
      listings.push(listing);
    } else listing?.pages.push(request);
    if (!listing) continue;
    listing.finished = typeof result.nextCursor !== "string";
    if (!listing.finished) byCursor.set(result.nextCursor, listing);
  }
  return listings.sort((a, b) => a.pages[0].entry - b.pages[0].entry);
}

/** Returns the finished traversals of one list, each with its items' keys as listed and sorted. */
export function finishedListings(
  view: View,
  list: List,
): { first: RecordedMessage; order: string; set: string }[] {
  return listingsOf(view, list)
    .filter(({ finished }) => finished)
    .map(({ pages }) => {
      const keys = pages.flatMap((page) => keysOn(page, list));
      return { first: pages[0], order: keys.join(), set: keys.toSorted().join() };
    });
}

/** Returns every tool on every page of `tools/list`. */
export function listedTools(view: View): { tool: JsonRecord; page: RecordedMessage }[] {
  return view
    .calls("tools/list")
    .flatMap((page) => objects(page.result?.tools).map((tool) => ({ tool, page })));
}
