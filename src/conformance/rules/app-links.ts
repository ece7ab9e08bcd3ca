// Finds the views in a transcript. A resource is a view only if a tool links to it, because servers
// used `ui://` for other media types before the extension reserved it.
import { objects, type JsonRecord } from "../../transcript/json.js";
import type { RecordedMessage } from "../../transcript/types.js";
import { group } from "../../util/group.js";
import { hasUiMetadata, viewLinksOf } from "../app-metadata.js";
import { isComplete } from "./common.js";
import { audienceOf, listedTools } from "./list-traversals.js";
import type { RuleView } from "./view.js";

/** A read of a view that a tool had linked to. */
export interface ViewRead {
  uri: string;
  read: RecordedMessage;
  /** The latest request for a page of tools that had the link. */
  page: RecordedMessage;
  /** The items of the result that are the view: those with its URI or, if none has it, all. */
  contents: JsonRecord[];
  /** The view as `resources/list` has it, if it does. */
  listing?: ViewListing;
}

/** A view in a page of `resources/list`. */
export interface ViewListing {
  resource: JsonRecord;
  page: RecordedMessage;
}

/** Returns the listed tools that have metadata of the extension. */
export function toolsWithUi(view: RuleView): ReturnType<typeof listedTools> {
  return listedTools(view).filter(({ tool }) => hasUiMetadata(tool));
}

/** Returns the listings and the reads of views. Each client is judged by the links that it saw. */
export function linkedViews(view: RuleView): { listings: ViewListing[]; reads: ViewRead[] } {
  const found = { listings: [] as ViewListing[], reads: [] as ViewRead[] };
  const requests = view
    .answered("tools/list", "resources/list", "resources/read")
    .sort((a, b) => a.entry - b.entry);
  const clients = [...group(requests, ({ session }) => session).values()].flatMap((ofSession) => [
    ...group(ofSession, (request) => audienceOf(view, request)).values(),
  ]);
  for (const ofClient of clients) {
    const links = new Map<unknown, RecordedMessage>();
    const listings = new Map<unknown, ViewListing>();
    for (const request of ofClient) {
      const { method, params, result, error } = request;
      if (method === "tools/list")
        for (const link of objects(result?.tools).flatMap(viewLinksOf)) links.set(link, request);
      if (method === "resources/list")
        for (const resource of objects(result?.resources))
          listings.set(resource.uri, { resource, page: request });
      const page = method === "resources/read" && links.get(params.uri);
      if (!page || !(error ?? isComplete(request))) continue;
      const all = objects(result?.contents);
      const own = all.filter(({ uri }) => uri === params.uri);
      found.reads.push({
        uri: String(params.uri),
        read: request,
        page,
        contents: own.length > 0 ? own : all,
        listing: listings.get(params.uri),
      });
    }
    for (const [uri, listing] of listings) if (links.has(uri)) found.listings.push(listing);
  }
  return found;
}
