import { show } from "../json.js";
import type { Exchange, Frame, Placed, Session } from "../model.js";
import { MODERN, REVISIONS, SESSIONS } from "../revisions.js";
import { isGuessable, isRefusal, isStream } from "./common.js";
import { eventIds, plainExchanges } from "./http.js";
import { httpIrregularity, type Irregularity } from "./irregular.js";
import { rulesOf } from "./rule.js";
import type { View } from "./view.js";

/** Two copies of a notification this close together are one broadcast, not two events. */
const SAME_MOMENT_MS = 20;

const statusIn = ({ response }: Exchange): number | undefined => response?.status;
const isResumption = ({ request }: Exchange): boolean => "last-event-id" in request.headers;
const isModernOnly = ({ all }: View): boolean => all.spoken.size === 1;

function postsWith(view: View, way: Irregularity): Exchange[] {
  return view.exchanges.filter(
    (one) =>
      one.request.method === "POST" && one.response && httpIrregularity(one, view.revision) === way,
  );
}

/** The sessions that were given an id, with the response that gave it. */
function identified({ sessions }: View): { session: Session; id: string; head: Placed }[] {
  return sessions.flatMap((session) => {
    const head = session.initialize?.frame.exchange?.response;
    return session.id === undefined || !head ? [] : [{ session, id: session.id, head }];
  });
}

/** The rules on GET streams and on resuming. */
export const httpListeningRules = rulesOf("httpListening", { revisions: SESSIONS }, [
  {
    id: "http.get",
    level: "must",
    says: "A GET opens an event stream or gets status 405.",
    check(view, verdict) {
      const listening = new Set<Session>();
      for (const exchange of plainExchanges(view, "GET")) {
        if (isResumption(exchange) || exchange.request.url.includes("/.well-known/")) continue;
        // A server may keep to one stream for each session.
        if (listening.has(exchange.session) && isRefusal(statusIn(exchange))) continue;
        if (isStream(exchange)) listening.add(exchange.session);
        verdict.expect(
          isStream(exchange) || statusIn(exchange) === 405,
          exchange,
          "a stream or HTTP 405",
        );
      }
    },
  },
  {
    id: "http.no-broadcast",
    level: "must",
    says: "A message is sent on one stream only.",
    check({ sessions }, verdict) {
      for (const { frames, connection } of sessions) {
        const seen = new Map<string, Frame>();
        for (const frame of connection.transport === "http" ? frames : []) {
          const {
            exchange,
            messages: [message],
          } = frame;
          if (frame.from !== "server" || !exchange || isResumption(exchange) || !message?.method)
            continue;
          if (message.kind === "response") continue;
          const twin = seen.get(frame.text);
          seen.set(frame.text, frame);
          // Two calls may each log the same words, but two idle streams have no reason to.
          const idle = [exchange, twin?.exchange].every((one) => one?.request.method === "GET");
          const unique = message.kind === "request" || message.method === "notifications/progress";
          const copy =
            twin &&
            twin.exchange !== exchange &&
            (unique || (idle && frame.time - twin.time < SAME_MOMENT_MS));
          const reused =
            message.method === "notifications/progress" &&
            twin?.exchange?.end &&
            twin.exchange.end.entry < exchange.entry;
          verdict.expect(!copy || reused, frame, "one copy", "a second, on another stream", twin);
        }
      }
    },
  },
  {
    id: "http.unique-event-ids",
    level: "must",
    says: "Event ids are unique across all the streams of a session.",
    check({ sessions }, verdict) {
      for (const { exchanges } of sessions.filter(({ id }) => id !== undefined)) {
        const seen = new Map<string, Placed>();
        for (const event of exchanges.filter((one) => !isResumption(one)).flatMap(eventIds)) {
          verdict.expect(
            !seen.has(event.id),
            event,
            "a new id",
            `${show(event.id)} again`,
            seen.get(event.id),
          );
          seen.set(event.id, event);
        }
      }
    },
  },
  {
    id: "http.client-resumes",
    level: "must",
    side: "client",
    says: "A client that resumes a stream names its last event, and first waits as `retry` says.",
    check({ sessions }, verdict) {
      for (const { exchanges } of sessions) {
        const streams = new Map<string, Exchange>();
        for (const exchange of exchanges) {
          const named = exchange.request.headers["last-event-id"];
          const broken = named === undefined ? undefined : streams.get(named);
          for (const { id } of eventIds(exchange)) streams.set(id, exchange);
          if (named === undefined) continue;
          const retry = broken?.events.findLast((event) => event.retry !== undefined)?.retry ?? 0;
          const waited = Math.round(exchange.time - (broken?.end?.time ?? -Infinity));
          const expected = broken ? `a wait of ${retry} ms` : "the id of an event";
          verdict.expect(
            broken && waited >= retry * 0.8,
            exchange,
            expected,
            broken ? `${waited} ms` : show(named),
          );
        }
      }
    },
  },
]);

/** The rules on sessions. */
export const httpSessionRules = rulesOf("httpSessions", { revisions: SESSIONS }, [
  {
    id: "session.id-characters",
    level: "must",
    says: "A session id has only visible ASCII characters.",
    check(view, verdict) {
      for (const { id, head } of identified(view)) {
        verdict.expect(/^[!-~]+$/.test(id), head, "characters from 0x21 to 0x7E", show(id));
      }
    },
  },
  {
    id: "session.id-unguessable",
    level: "should",
    says: "Session ids are too long and too unlike each other to be guessed.",
    check(view, verdict) {
      let previous: string | undefined;
      for (const { id, head } of identified(view)) {
        verdict.expect(!isGuessable(id, previous), head, "a random id", show(id));
        previous = id;
      }
    },
  },
  {
    id: "session.id-missing",
    level: "should",
    says: "A request that is refused for lack of a session id gets status 400.",
    check(view, verdict) {
      for (const exchange of postsWith(view, "session-missing")) {
        if (statusIn(exchange) === 200 && exchange.body?.messages[0]?.result) {
          verdict.unsure("The server gives session ids but does not require them.");
        } else verdict.expect(statusIn(exchange) === 400, exchange, "HTTP 400");
      }
    },
  },
  {
    id: "session.delete",
    level: "should",
    says: "A DELETE ends the session or gets status 405.",
    check(view, verdict) {
      for (const exchange of plainExchanges(view, "DELETE")) {
        const status = statusIn(exchange) ?? 0;
        if (exchange.session.id === undefined) continue;
        verdict.expect(status < 300 || status === 405, exchange, "success or HTTP 405");
      }
    },
  },
  {
    id: "session.ended",
    level: "must",
    says: "A request in a session that has ended gets status 404.",
    check(view, verdict) {
      for (const exchange of postsWith(view, "session-ended")) {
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
    says: "A server that ends sessions refuses a session id that it never gave.",
    check(view, verdict) {
      for (const exchange of postsWith(view, "session-unknown")) {
        if (exchange.session.deleted)
          verdict.expect(isRefusal(statusIn(exchange)), exchange, "HTTP 404");
      }
    },
  },
  {
    id: "session.none-stateless",
    level: "should",
    revisions: MODERN,
    says: "A stateless request is given no session id, and a server without sessions ignores one.",
    check(view, verdict) {
      for (const request of view.requests) {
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
    check(view, verdict) {
      if (!isModernOnly(view)) return;
      for (const exchange of [...plainExchanges(view, "GET"), ...plainExchanges(view, "DELETE")]) {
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
    check(view, verdict) {
      for (const { session, id } of identified(view)) {
        for (const exchange of session.exchanges) {
          const due = session.initialize?.frame.exchange === exchange ? undefined : id;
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
    says: "A client that is told 404 for its session starts a new one before it goes on.",
    check(view, verdict) {
      for (const { session } of identified(view)) {
        const posts = session.exchanges.filter(({ request }) => request.method === "POST");
        const told = posts.find((one) => statusIn(one) === 404)?.response;
        if (!told) continue;
        const anew = session.connection.sessions.at(-1) !== session;
        const persisted = posts.find(({ entry }) => entry > told.entry);
        if (!anew && !persisted) verdict.unsure("The client gave up when its session ended.");
        else
          verdict.expect(
            anew,
            persisted ?? told,
            "a new initialize",
            "the old session again",
            told,
          );
      }
    },
  },
  {
    id: "session.client-deletes",
    level: "should",
    side: "client",
    says: "A client ends a session that it no longer needs with DELETE.",
    check(view, verdict) {
      for (const { session, head } of identified(view)) {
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

/** The rule of the HTTP+SSE transport. */
export const httpSseRules = rulesOf("httpSse", { revisions: REVISIONS.slice(0, -1) }, [
  {
    id: "sse.endpoint",
    level: "must",
    says: "A stream of the HTTP+SSE transport opens with an `endpoint` event that holds a URI.",
    check({ sessions }, verdict) {
      for (const { connection, exchanges } of sessions) {
        for (const exchange of connection.transport === "sse" ? exchanges : []) {
          if (exchange.request.method !== "GET" || !isStream(exchange)) continue;
          const endpoint = exchange.events.find(({ event, data }) => event === "endpoint" && data);
          if (!endpoint && !exchange.timeout && exchange.end?.from !== "server") continue;
          const first = endpoint && endpoint.entry < (exchange.frames[0]?.entry ?? Infinity);
          verdict.expect(first, exchange, "an endpoint event first");
        }
      }
    },
  },
]);
