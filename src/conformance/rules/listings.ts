import { objects, writeJson, type JsonRecord } from "../../transcript/json.js";
import type { List } from "../../transcript/revisions.js";
import type { RecordedMessage } from "../../transcript/types.js";
import type { View } from "./view.js";

/** One walk through a list, from its first page on. */
export interface Listing {
  /** The requests for its pages, each of which has a result. */
  pages: [RecordedMessage, ...RecordedMessage[]];
  /** Whether the last of them has no `nextCursor`. */
  finished: boolean;
}

/** The names, URIs or templates on one page. */
export function keysOn({ result }: RecordedMessage, list: List): string[] {
  return objects(result?.[list.member]).map((item) => writeJson(item[list.key]));
}

/** The walks through one list that the transcript shows, in the order in which they began. */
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

/** The finished walks through one list, each with its items' keys in order and as a set. */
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

/** Every tool on every page. */
export function listedTools(view: View): { tool: JsonRecord; page: RecordedMessage }[] {
  return view
    .calls("tools/list")
    .flatMap((page) => objects(page.result?.tools).map((tool) => ({ tool, page })));
}
