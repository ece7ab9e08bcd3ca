// Spec: https://modelcontextprotocol.io/specification/2025-11-25/basic/transports
import { show } from "../../transcript/json.js";
import { MODERN, SESSIONS } from "../../transcript/revisions.js";
import type { EntryPosition, RecordedExchange, RecordedSession } from "../../transcript/types.js";
import { isGuessable, isRefusal, isResumption, isStream, statusIn } from "./common.js";
import { regularExchanges } from "./http.js";
import { httpIrregularity, type Irregularity } from "./irregular.js";
import { rulesOf } from "./rule.js";
import type { RuleView } from "./view.js";

const isModernOnly = ({ transcript }: RuleView): boolean => transcript.supported.size === 1;

/** Returns the exchanges with an irregularity, except those of a method that the server lacks. */
function sentWith(view: RuleView, irregularity: Irregularity): RecordedExchange[] {
  const allowed = new Map([
    ["POST", true],
    ["GET", regularExchanges(view, "GET").some(isStream)],
    ["DELETE", view.sessions.some(({ deleted }) => deleted)],
  ]);
  return view.exchanges.filter(
    (one) =>
      allowed.get(one.request.method) &&
      (one.response ?? one.timeout) &&
      httpIrregularity(one, view.revision) === irregularity,
  );
}

/** Returns the sessions that were given an id, each with the response that gave it. */
function sessionsWithId({
  sessions,
}: RuleView): { session: RecordedSession; id: string; head: EntryPosition }[] {
  return sessions.flatMap((session) => {
    const head = session.initialize?.frame.exchange?.response;
    return session.id === undefined || !head ? [] : [{ session, id: session.id, head }];
  });
}

/** The rules on sessions. */
export const httpSessionRules = rulesOf("httpSessions", { revisions: SESSIONS }, [
  {
    id: "session.id-characters",
    level: "must",
    says: "A session id has only visible ASCII characters.",
    fix: "Use a UUID or base64url for the id.",
    harm: "breaks",
    check(view, verdict) {
      for (const { id, head } of sessionsWithId(view)) {
        verdict.expect(/^[!-~]+$/.test(id), head, "characters from 0x21 to 0x7E", show(id));
      }
    },
  },
  {
    id: "session.id-unguessable",
    level: "should",
    says: "Session ids are too long and too unlike each other to be guessed.",
    fix: "Take the id from a secure random source, such as a version 4 UUID.",
    check(view, verdict) {
      let previous: string | undefined;
      for (const { id, head } of sessionsWithId(view)) {
        verdict.expect(!isGuessable(id, previous), head, "a random id", show(id));
        previous = id;
      }
    },
  },
  {
    id: "session.id-missing",
    level: "should",
    says: "A request that is refused for lack of a session id gets status 400.",
    fix: "Answer with 400 when the header is absent, and with 404 when its id is unknown.",
    check(view, verdict) {
      const missing = sentWith(view, "session-missing");
      const isOptional = missing.some(
        (one) => statusIn(one) === 200 && one.body?.messages[0]?.result,
      );
      for (const exchange of missing) {
        // A GET without a session may be taken for that of a stateless client, or of one of HTTP+SSE.
        const opensSse = exchange.events.some(({ event }) => event === "endpoint");
        if (exchange.request.method === "GET" && (statusIn(exchange) === 405 || opensSse)) continue;
        if (isOptional) {
          verdict.inconclusive("The server gives session ids but does not require them.");
        } else verdict.expect(statusIn(exchange) === 400, exchange, "HTTP 400");
      }
    },
  },
  {
    id: "session.delete",
    level: "should",
    says: "A DELETE ends the session or gets status 405.",
    fix: "End the session on DELETE, or answer with 405.",
    check(view, verdict) {
      for (const exchange of regularExchanges(view, "DELETE")) {
        const status = statusIn(exchange) ?? 0;
        if (exchange.session.id === undefined) continue;
        verdict.expect(status < 300 || status === 405, exchange, "success or HTTP 405");
      }
      for (const exchange of view.exchanges) {
        if (exchange.request.method === "DELETE" && exchange.timeout && !exchange.response)
          verdict.expect(false, exchange, "success or HTTP 405");
      }
    },
  },
  {
    id: "session.ended",
    level: "must",
    says: "A request in a session that has ended gets status 404.",
    fix: "Answer an id that is not in your table with 404, which tells a client to start again.",
    harm: "breaks",
    check(view, verdict) {
      for (const exchange of sentWith(view, "session-ended")) {
        verdict.expect(
          statusIn(exchange) === 404,
          exchange,
          "HTTP 404",
          undefined,
          exchange.session.deleted,
        );
      }
    },
  },
  {
    id: "session.unknown",
    level: "should",
    says: "A server that requires or ends sessions refuses a session id that it never gave.",
    fix: "Look the id up on every request, whatever its HTTP method, and answer with 404.",
    check(view, verdict) {
      const refused = sentWith(view, "session-missing").filter((one) => isRefusal(statusIn(one)));
      const required = new Set(refused.map(({ session }) => session));
      for (const exchange of sentWith(view, "session-unknown")) {
        if (!exchange.session.deleted && !required.has(exchange.session)) continue;
        verdict.expect(isRefusal(statusIn(exchange)), exchange, "HTTP 404");
      }
    },
  },
  {
    id: "session.none-stateless",
    level: "should",
    revisions: MODERN,
    says: "A stateless request is given no session id, and a server without sessions ignores one.",
    fix: "Neither read nor write `Mcp-Session-Id` for a stateless request.",
    check(view, verdict) {
      for (const request of [...view.requests, ...view.irregular("session-headers")]) {
        const { exchange } = request.frame;
        if (!exchange?.response) continue;
        const carried = "mcp-session-id" in exchange.request.headers || isResumption(exchange);
        if (carried && !isModernOnly(view)) continue;
        const given = exchange.response.headers["mcp-session-id"];
        verdict.expect(
          given === undefined,
          exchange.response,
          "no session id",
          show(given),
          request,
        );
        if (carried)
          verdict.expect(!isRefusal(statusIn(exchange)), exchange, "the header to be ignored");
      }
    },
  },
  {
    id: "session.no-get-or-delete",
    level: "should",
    revisions: MODERN,
    says: "A server without sessions meets GET and DELETE with status 405.",
    fix: "Answer every HTTP method but POST with 405.",
    check(view, verdict) {
      if (!isModernOnly(view)) return;
      for (const exchange of [
        ...regularExchanges(view, "GET"),
        ...regularExchanges(view, "DELETE"),
      ]) {
        if (exchange.request.url.includes("/.well-known/")) continue;
        verdict.expect(statusIn(exchange) === 405, exchange, "HTTP 405");
      }
    },
  },
  {
    id: "session.client-sends-id",
    level: "must",
    side: "client",
    says: "A client sends its session id with every later request, and none with `initialize`.",
    fix: "Send the id exactly as it came, on every HTTP method, and forget it before a new `initialize`.",
    harm: "breaks",
    check(view, verdict) {
      for (const session of view.sessions) {
        const given = session.initialize?.frame.exchange?.response?.entry ?? Infinity;
        for (const exchange of session.initialize ? session.exchanges : []) {
          const due = exchange.entry < given ? undefined : session.id;
          const sent = exchange.request.headers["mcp-session-id"];
          if (exchange.request.url.includes("/.well-known/")) continue;
          verdict.expect(sent === due, exchange, `the session id ${show(due)}`, show(sent));
        }
      }
    },
  },
  {
    id: "session.client-starts-anew",
    level: "must",
    side: "client",
    says: "A client that is told 404 for its session starts a new one.",
    fix: "On a 404, drop the session id, shake hands again and repeat the request.",
    harm: "breaks",
    check(view, verdict) {
      for (const { session } of sessionsWithId(view)) {
        const posts = session.exchanges.filter(({ request }) => request.method === "POST");
        const notFound = posts.find((one) => statusIn(one) === 404)?.response;
        if (!notFound) continue;
        const restarted = session.connection.sessions.at(-1) !== session;
        const persisted = posts.find(({ entry }) => entry > notFound.entry);
        // Only a client that ran against the mock server is known to have had more to do.
        if (!restarted && !persisted && !session.connection.scene) {
          verdict.inconclusive("The client went no further when its session ended.");
        } else {
          const actual = persisted ? "the old session again" : "none";
          verdict.expect(restarted, persisted ?? notFound, "a new initialize", actual, notFound);
        }
      }
    },
  },
  {
    id: "session.client-deletes",
    level: "should",
    side: "client",
    says: "A client ends a session that it no longer needs with DELETE.",
    fix: "Send DELETE when you close the client.",
    check(view, verdict) {
      for (const { session, head } of sessionsWithId(view)) {
        const exit = session.connection.exits.client;
        const { exchanges } = session;
        if (
          exit?.code !== 0 ||
          exchanges.length < 2 ||
          exchanges.some((one) => statusIn(one) === 404)
        )
          continue;
        verdict.expect(
          exchanges.some(({ request }) => request.method === "DELETE"),
          exit,
          "a DELETE",
          "an exit without one",
          head,
        );
      }
    },
  },
]);
