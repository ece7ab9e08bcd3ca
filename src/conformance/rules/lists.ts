import { asText, clip, dig, show, writeJson, type JsonRecord } from "../../transcript/json.js";
import { MADE_UP } from "../../transcript/made-up.js";
import { LIST_METHODS, MODERN, type List } from "../../transcript/revisions.js";
import type { RecordedMessage, RecordedSession } from "../../transcript/types.js";
import { isStream, shapeCheck } from "./common.js";
import { finishedListings, keysOn, listingsOf } from "./listings.js";
import { rulesOf, type Rule } from "./rule.js";
import { group, type View } from "./view.js";

/** After this many pages in a row with no new item, a list is taken to be endless. */
export const BARREN_PAGES = 50;

const changeOf = (list: List): string => `notifications/${list.capability}/list_changed`;

/** Returns the sessions in which the server announced that a list had changed. */
function toldOfChange(view: View, list: List): Set<RecordedSession> {
  return new Set(view.said(changeOf(list)).map(({ session }) => session));
}

/**
 * Returns the number of the entry after which the server could announce a change, if it ever could.
 */
function listeningSince(session: RecordedSession, list: List): number | undefined {
  if (session.stateless) {
    const wanted = `${list.capability}ListChanged`;
    return session.messages.find(
      ({ from, params }) => from === "server" && dig(params, "notifications", wanted),
    )?.entry;
  }
  if (session.connection.transport !== "http") return 0;
  return session.exchanges.find((one) => one.request.method === "GET" && isStream(one))?.entry;
}

/** Returns a check that no two items of a list have the same key. */
export function uniqueIn(list: List): Rule["check"] {
  return (view, verdict) => {
    for (const { pages } of listingsOf(view, list)) {
      const seen = new Set<string>();
      for (const page of pages) {
        const keys = keysOn(page, list);
        const twice = keys.find((key) => seen.size === seen.add(key).size);
        if (keys.length === 0) continue;
        verdict.expect(!twice, page, `each ${list.key} once`, `${clip(twice ?? "")} twice`);
      }
    }
  };
}

function takesArguments(definition: JsonRecord = {}): boolean {
  const { arguments: declared, inputSchema } = definition;
  const keywords = ["properties", "required", "$ref", "allOf", "anyOf", "oneOf"];
  return [declared, ...keywords.map((keyword) => dig(inputSchema, keyword))].some(
    (held) => held !== undefined && !["{}", "[]"].includes(writeJson(held)),
  );
}

/** Returns a check that a listed item is not refused with the same text as a nonexistent one. */
export function listedExist(list: List, method: string): Rule["check"] {
  const refusalOf = ({ error, result }: RecordedMessage): string =>
    writeJson(error?.message ?? (result?.isError === true && result.content));
  return (view, verdict) => {
    const uses = view.calls(method);
    const madeUp = uses.find(
      ({ params, error, result }) => params.name === MADE_UP.name && (error ?? result?.isError),
    );
    if (!madeUp || toldOfChange(view, list).size > 0) return;
    const words = refusalOf(madeUp).split(MADE_UP.name);
    const served = new Set(
      uses.filter(({ result }) => result && !result.isError).map(({ params }) => params.name),
    );
    for (const use of uses) {
      const { definition, params, error } = use;
      // An error that names no item may be about the arguments or input responses, if any.
      const plain =
        !takesArguments(definition) &&
        params.arguments &&
        !params.requestState &&
        !params.inputResponses;
      const sameWords = refusalOf(use) === words.join(asText(params.name));
      // For a prompt without arguments, this code can only refer to its name.
      const sameCode = method === "prompts/get" && error?.code === -32602;
      const unknown = !served.has(params.name) && (sameWords || (plain && sameCode));
      if (!definition || (unknown && words.length === 1 && !plain)) continue;
      verdict.expect(!unknown, use, `${show(params.name)} to be known`, undefined, madeUp.response);
    }
  };
}

/** Returns a check that the server announced each change that the transcript shows in a list. */
export function announcesChangesOf(list: List): Rule["check"] {
  return (view, verdict) => {
    const told = toldOfChange(view, list);
    for (const [session, walks] of group(
      finishedListings(view, list),
      (one) => one.first.session,
    )) {
      if (!dig(view.offered(session), list.capability, "listChanged")) continue;
      const listening = listeningSince(session, list) ?? Infinity;
      const [before, ...later] = walks.filter(({ first }) => first.entry > listening);
      const after = later.find(({ set }) => set !== before?.set);
      if (!before || !after) continue;
      const actual = "a changed list and no notification";
      verdict.expect(told.has(session), after.first, changeOf(list), actual, before.first.response);
    }
  };
}

/**
 * Returns a check that a list is the same on every connection, and that reading does not change it.
 */
export function sharedByAll(list: List): Rule["check"] {
  return (view, verdict) => {
    const walks = finishedListings(view, list);
    const wrote = view
      .calls("tools/call")
      .some(
        ({ definition }) => definition && dig(definition, "annotations", "readOnlyHint") !== true,
      );
    if (toldOfChange(view, list).size > 0 || wrote) return;
    // A list may change over time, but then the old list does not return on another connection.
    for (const [index, walk] of walks.entries()) {
      const [before, after] = [walks[index - 1], walks[index + 1]];
      if (!before || !after || walk.first.session === after.first.session) continue;
      const back = walks[index + 2];
      const differs = walk.set !== after.set;
      const returned =
        before.set === after.set ||
        (back?.first.session === walk.first.session && back.set === walk.set);
      if (differs && !returned) verdict.unsure("The list changed, perhaps with time.");
      else
        verdict.expect(!differs, after.first, clip(walk.set), clip(after.set), walk.first.response);
    }
  };
}

/**
 * Returns the client's requests for later pages, each with the request whose result had its cursor.
 */
function continuations(
  requests: RecordedMessage[],
): { request: RecordedMessage; given?: RecordedMessage }[] {
  return [...group(requests, ({ session }) => session).values()].flatMap((ofSession) => {
    const cursors = new Map<string, RecordedMessage>();
    return ofSession.flatMap((request) => {
      const { method, params, result } = request;
      const given = cursors.get(method + writeJson(params.cursor));
      if (typeof result?.nextCursor === "string")
        cursors.set(method + writeJson(result.nextCursor), request);
      return params.cursor === undefined ? [] : [{ request, given }];
    });
  });
}

const METHODS = LIST_METHODS.map(({ method }) => method);

/** The rules on pagination. */
export const paginationRules = rulesOf("pagination", {}, [
  {
    id: "pagination.ends",
    level: "must",
    says: "Following `nextCursor` leads to the end of the list.",
    check(view, verdict) {
      for (const list of LIST_METHODS) {
        for (const { pages, finished } of listingsOf(view, list)) {
          const [cursors, keys] = [new Set<unknown>(), new Set<string>()];
          let barren = 0;
          const stuck = pages.find((page) => {
            const known = keys.size;
            keysOn(page, list).forEach((key) => keys.add(key));
            barren = keys.size === known ? barren + 1 : 0;
            const repeated = cursors.size === cursors.add(page.result?.nextCursor).size;
            // A cursor that only names a position which the server holds may legitimately repeat.
            return !finished && ((repeated && barren > 0) || barren >= BARREN_PAGES);
          });
          if (pages.length === 1) continue;
          if (!finished && !stuck) verdict.unsure("A list was not followed to its end.");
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
    check(view, verdict) {
      for (const list of LIST_METHODS) {
        const told = toldOfChange(view, list);
        const pages = new Map<RecordedMessage, Map<unknown, string>>();
        for (const { request, given } of continuations(view.calls(list.method))) {
          if (!given || told.has(request.session)) continue;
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
    check(view, verdict) {
      for (const request of view.calls(...METHODS)) {
        if (request.params.cursor !== MADE_UP.cursor || request.error?.code === -32601) continue;
        verdict.expect(request.error?.code === -32602, request, "error -32602");
      }
    },
  },
  {
    id: "pagination.opaque-cursor",
    level: "must",
    side: "client",
    says: "A client sends a cursor back exactly as it was given.",
    check(view, verdict) {
      for (const { request, given } of continuations(view.said(...METHODS))) {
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
    check(view, verdict) {
      // Only a client that ran against the mock server is known to want the whole list.
      const staged = view.said(...METHODS).filter(({ session }) => session.connection.scene);
      for (const requests of group(staged, ({ session }) => session).values()) {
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
    check(view, verdict) {
      for (const requests of group(view.said(...METHODS), ({ session }) => session).values()) {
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
    check: shapeCheck("cache-hints"),
  },
  {
    id: "caching.same-scope",
    level: "must",
    says: "Every page of a list has the same `cacheScope`.",
    check(view, verdict) {
      for (const { pages } of LIST_METHODS.flatMap((list) => listingsOf(view, list))) {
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
