// Spec: https://modelcontextprotocol.io/specification/2025-11-25/basic/transports
import { show } from "../../transcript/json.js";
import { SESSIONS, SPEC_REVISIONS } from "../../transcript/revisions.js";
import type { EntryPosition, Frame, RecordedSession } from "../../transcript/types.js";
import { isRefusal, isResumption, isStream, statusIn } from "./common.js";
import { eventIds, regularExchanges } from "./http.js";
import { rulesOf } from "./rule.js";

/** Two copies of a notification that arrive within this time count as one broadcast. */
const SAME_MOMENT_MS = 20;

/** The rules on GET streams and on event ids. */
export const httpListeningRules = rulesOf("httpListening", { revisions: SESSIONS }, [
  {
    id: "http.get",
    level: "must",
    says: "A GET opens an event stream or gets status 405.",
    fix: "Answer GET with 405 if you offer no stream.",
    harm: "breaks",
    check(view, verdict) {
      const listening = new Set<RecordedSession>();
      for (const exchange of regularExchanges(view, "GET")) {
        if (isResumption(exchange) || exchange.request.url.includes("/.well-known/")) continue;
        // A server may allow only one GET stream for each session.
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
    fix: "Choose one stream for each message.",
    harm: "breaks",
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
          const counterpart = seen.get(frame.text);
          seen.set(frame.text, frame);
          // Two calls may each log the same text, but two GET streams have no reason to.
          const idle = [exchange, counterpart?.exchange].every(
            (one) => one?.request.method === "GET",
          );
          const unique = message.kind === "request" || message.method === "notifications/progress";
          const copy =
            counterpart &&
            counterpart.exchange !== exchange &&
            (unique || (idle && frame.time - counterpart.time < SAME_MOMENT_MS));
          const reused =
            message.method === "notifications/progress" &&
            counterpart?.exchange?.end &&
            counterpart.exchange.end.entry < exchange.entry;
          verdict.expect(
            !copy || reused,
            frame,
            "one copy",
            "a second, on another stream",
            counterpart,
          );
        }
      }
    },
  },
  {
    id: "http.unique-event-ids",
    level: "must",
    says: "Event ids are unique across all the streams of a session.",
    fix: "Build each event id from the stream's id and a counter.",
    harm: "breaks",
    check({ sessions }, verdict) {
      for (const { exchanges } of sessions.filter(({ id }) => id !== undefined)) {
        const seen = new Map<string, EntryPosition>();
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
]);

/** The rule of the HTTP+SSE transport. */
export const httpSseRules = rulesOf("httpSse", { revisions: SPEC_REVISIONS.slice(0, -1) }, [
  {
    id: "sse.endpoint",
    level: "must",
    says: "A stream of the HTTP+SSE transport opens with an `endpoint` event that holds a URI.",
    fix: "Write the `endpoint` event as soon as the stream opens.",
    harm: "breaks",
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
