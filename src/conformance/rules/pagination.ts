// Spec: https://modelcontextprotocol.io/specification/2026-07-28/server/utilities/pagination
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/server/utilities/caching
import { show } from "../../transcript/json.js";
import { NONEXISTENT } from "../../transcript/nonexistent.js";
import { MODERN } from "../../transcript/revisions.js";
import type { RecordedMessage } from "../../transcript/types.js";
import { group } from "../../util/group.js";
import { PAGED_LISTS } from "../paged-lists.js";
import { isRateLimit, shapeCheck } from "./common.js";
import { keysOn, pageKey, traversalsOf } from "./list-traversals.js";
import { rulesOf } from "./rule.js";

/** After this many pages in a row with no new item, a list is taken to be endless. */
export const MAX_STALE_PAGES = 50;

/**
 * Returns the client's requests for later pages, each with the request whose result had its cursor.
 */
function continuations(
  requests: RecordedMessage[],
): { request: RecordedMessage; given?: RecordedMessage }[] {
  return [...group(requests, ({ session }) => session).values()].flatMap((ofSession) => {
    const cursors = new Map<string, RecordedMessage>();
    return ofSession.flatMap((request) => {
      const { params, result } = request;
      const given = cursors.get(pageKey(request, params.cursor));
      if (typeof result?.nextCursor === "string")
        cursors.set(pageKey(request, result.nextCursor), request);
      return params.cursor === undefined ? [] : [{ request, given }];
    });
  });
}

const METHODS = PAGED_LISTS.map(({ method }) => method);

/** The rules on pagination. */
export const paginationRules = rulesOf("pagination", {}, [
  {
    id: "pagination.ends",
    level: "must",
    says: "Following `nextCursor` leads to the end of the list.",
    fix: "Leave `nextCursor` out of the last page.",
    harm: "stops",
    check(view, verdict) {
      for (const list of PAGED_LISTS) {
        for (const { pages, finished } of traversalsOf(view, list)) {
          const [cursors, keys] = [new Set<unknown>(), new Set<string>()];
          let stalePages = 0;
          const stuck = pages.find((page) => {
            const known = keys.size;
            keysOn(page, list).forEach((key) => keys.add(key));
            stalePages = keys.size === known ? stalePages + 1 : 0;
            const repeated = cursors.size === cursors.add(page.result?.nextCursor).size;
            // A cursor that only names a position which the server holds may legitimately repeat.
            return !finished && ((repeated && stalePages > 0) || stalePages >= MAX_STALE_PAGES);
          });
          if (pages.length === 1) continue;
          if (!finished && !stuck) verdict.inconclusive("A list was not followed to its end.");
          else
            verdict.expect(
              !stuck,
              stuck ?? pages[0],
              "a last page",
              "pages that bring nothing new",
            );
        }
      }
    },
  },
  {
    id: "pagination.stable-cursor",
    level: "should",
    says: "A cursor that the server gave is accepted, and leads to the same page each time.",
    fix: "Encode the position in the cursor itself.",
    harm: "breaks",
    check(view, verdict) {
      for (const list of PAGED_LISTS) {
        const changes = view.sentWith(`notifications/${list.capability}/list_changed`);
        const firstChange = new Map(
          changes.toReversed().map(({ session, entry }) => [session, entry]),
        );
        const pages = new Map<RecordedMessage, Map<unknown, string>>();
        for (const { request, given } of continuations(view.answered(list.method))) {
          const answered = request.response?.entry ?? 0;
          if (!given || (firstChange.get(request.session) ?? Infinity) < answered) continue;
          const seen = pages.get(given) ?? new Map<unknown, string>();
          const keys = keysOn(request, list).join();
          const same = (seen.get(request.params.cursor) ?? keys) === keys;
          pages.set(given, seen.set(request.params.cursor, keys));
          verdict.expect(
            request.result && same,
            request,
            "the page that the cursor names",
            undefined,
            given.response,
          );
        }
      }
    },
  },
  {
    id: "pagination.invalid-cursor",
    level: "should",
    says: "A cursor that the server never gave gets error -32602.",
    fix: "Answer with -32602 when a cursor cannot be decoded, or when the list has no pages.",
    check(view, verdict) {
      for (const request of view.answered(...METHODS)) {
        if (request.params.cursor !== NONEXISTENT.cursor || request.error?.code === -32601)
          continue;
        verdict.expect(request.error?.code === -32602, request, "error -32602");
      }
      // An altered cursor may still mean something to the server, so only its refusal is judged.
      for (const { request, given } of continuations(view.answered(...METHODS))) {
        const { error, params } = request;
        if (given || !error || params.cursor === NONEXISTENT.cursor || isRateLimit(request))
          continue;
        verdict.expect(error.code === -32602, request, "error -32602");
      }
    },
  },
  {
    id: "pagination.opaque-cursor",
    level: "must",
    side: "client",
    says: "A client sends a cursor back exactly as it was given.",
    fix: "Send `nextCursor` back as the string that it is.",
    harm: "breaks",
    check(view, verdict) {
      for (const { request, given } of continuations(view.sentWith(...METHODS))) {
        verdict.expect(
          given,
          request,
          "a cursor that the server gave",
          show(request.params.cursor),
        );
      }
    },
  },
  {
    id: "pagination.client-follows",
    level: "should",
    side: "client",
    says: "A client that wants a whole list asks for the page after each `nextCursor`.",
    fix: "Ask for pages until one has no `nextCursor`, even after an empty one.",
    harm: "breaks",
    check(view, verdict) {
      // Only a client that ran against the mock server is known to want the whole list.
      const mocked = view.sentWith(...METHODS).filter(({ session }) => session.connection.scene);
      for (const requests of group(mocked, ({ session }) => session).values()) {
        for (const request of requests.filter(({ result }) => result?.nextCursor)) {
          const followed = request !== requests.at(-1);
          verdict.expect(
            followed,
            request,
            "a request for the next page",
            "none",
            request.response,
          );
        }
      }
    },
  },
  {
    id: "pagination.empty-cursor",
    level: "should",
    mustSince: "2026-07-28",
    side: "client",
    says: "A client that follows pages does not take an empty cursor for the end.",
    fix: "Test whether `nextCursor` is present, and not whether it is truthy.",
    check(view, verdict) {
      for (const requests of group(view.sentWith(...METHODS), ({ session }) => session).values()) {
        const followed = new Set(
          requests.filter(({ params }) => params.cursor === "").map(({ method }) => method),
        );
        for (const request of requests) {
          if (request.result?.nextCursor !== "" || request.params.cursor === undefined) continue;
          const expected = 'a request with the cursor ""';
          verdict.expect(followed.has(request.method), request, expected, "none", request.response);
        }
      }
    },
  },
]);

/** The rules on cache hints. */
export const cachingRules = rulesOf("caching", { revisions: MODERN }, [
  {
    id: "caching.hints",
    level: "must",
    says: "Discovery, lists and reads carry a `ttlMs` of 0 or more and a `cacheScope`.",
    fix: 'Add `ttlMs: 0` and `cacheScope: "private"` if the result should not be cached.',
    harm: "breaks",
    check: shapeCheck("cache-hints"),
  },
  {
    id: "caching.not-interim",
    level: "should",
    says: "`input_required` carries no cache hints.",
    fix: "Add the hints to complete results only.",
    check({ requests }, verdict) {
      for (const request of requests.filter(
        ({ result }) => result?.resultType === "input_required",
      )) {
        const { ttlMs, cacheScope } = request.result ?? {};
        verdict.expect(
          ttlMs === undefined && cacheScope === undefined,
          request,
          "no ttlMs and no cacheScope",
        );
      }
    },
  },
  {
    id: "caching.same-scope",
    level: "must",
    says: "Every page of a list has the same `cacheScope`.",
    fix: "Choose the scope for the list, and not for each page.",
    check(view, verdict) {
      for (const { pages } of PAGED_LISTS.flatMap((list) => traversalsOf(view, list))) {
        const [first, ...later] = pages;
        const scope = first.result?.cacheScope;
        for (const page of later) {
          const own = page.result?.cacheScope;
          verdict.expect(own === scope, page, show(scope), show(own), first.response);
        }
      }
    },
  },
]);
