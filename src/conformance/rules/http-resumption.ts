// Spec: https://modelcontextprotocol.io/specification/2025-11-25/basic/transports#resumability-and-redelivery
import { idKey } from "../../transcript/envelope.js";
import { dig, show, writeJson } from "../../transcript/json.js";
import { SESSIONS, since } from "../../transcript/revisions.js";
import type { RecordedExchange, RecordedSession } from "../../transcript/types.js";
import { SCENARIO_NAMES } from "../scenario-names.js";
import { isRefused, isResumption, isStream } from "./common.js";
import { eventIds } from "./http.js";
import { rulesOf } from "./rule.js";

/** The stream on which an event was first sent, and the number of the entry at which it was. */
interface Origin {
  stream: RecordedExchange;
  entry: number;
}

/** A GET with `Last-Event-ID`. `from` is absent if no event of the session had that id. */
interface Resumption {
  exchange: RecordedExchange;
  named: string;
  from?: Origin;
}

/** Returns a session's resumptions, and where each of its events was first sent. */
function resumptionsOf({ exchanges }: RecordedSession): [Resumption[], Map<string, Origin>] {
  const origins = new Map<string, Origin>();
  const remember = (exchange: RecordedExchange, stream: RecordedExchange): void => {
    for (const { id, entry } of eventIds(exchange))
      if (!origins.has(id)) origins.set(id, { stream, entry });
  };
  for (const exchange of exchanges.filter((one) => !isResumption(one)))
    remember(exchange, exchange);
  const resumptions = exchanges.filter(isResumption).map((exchange) => {
    const named = exchange.request.headers["last-event-id"] ?? "";
    const from = origins.get(named);
    if (from) remember(exchange, from.stream);
    return { exchange, named, from };
  });
  return [resumptions, origins];
}

const tokenOn = ({ body }: RecordedExchange): string =>
  idKey(dig(body?.messages[0]?.params, "_meta", "progressToken"));
const carriesResponse = ({ frames }: RecordedExchange): boolean =>
  frames.some(({ messages }) => messages[0]?.kind === "response");

/** The rules on resuming a stream. */
export const httpResumptionRules = rulesOf("httpListening", { revisions: SESSIONS }, [
  {
    id: "http.replay-own-stream",
    level: "must",
    says: "A resumed stream replays nothing that was sent on another stream or in another session.",
    fix: "Store events by session and stream, and replay only those of the stream that the id names.",
    harm: "breaks",
    check({ sessions }, verdict) {
      for (const session of sessions.filter(({ id }) => id !== undefined)) {
        const [resumptions, origins] = resumptionsOf(session);
        for (const { exchange, from } of resumptions.filter((one) => isStream(one.exchange))) {
          for (const frame of exchange.frames) {
            const [message] = frame.messages;
            const origin = origins.get(frame.eventId ?? "");
            const isOthersEvent =
              origin &&
              origin.stream !== from?.stream &&
              origin.entry < frame.entry &&
              origin.stream.body;
            const isOthersProgress =
              message?.method === "notifications/progress" &&
              from?.stream.body &&
              idKey(message.params.progressToken) !== tokenOn(from.stream);
            // An id that was never given belongs to no stream, so no response can follow it.
            const isStrayResponse = message?.kind === "response" && !from;
            const holds = !isOthersEvent && !isOthersProgress && !isStrayResponse;
            verdict.expect(
              holds,
              frame,
              "only messages of the stream that was resumed",
              undefined,
              exchange,
            );
          }
        }
      }
    },
  },
  {
    id: "http.replay-after",
    level: "should",
    says: "A resumed stream replays only what came after the event that the client named.",
    fix: "Start the replay at the event after the one that the id names.",
    check({ sessions }, verdict) {
      for (const session of sessions) {
        const [resumptions, origins] = resumptionsOf(session);
        for (const { exchange, named, from } of resumptions) {
          for (const frame of exchange.frames) {
            const origin = origins.get(frame.eventId ?? "");
            if (!from || origin?.stream !== from.stream) continue;
            const actual = `the event ${show(frame.eventId)} again`;
            verdict.expect(
              origin.entry > from.entry,
              frame,
              `events after ${show(named)}`,
              actual,
              exchange,
            );
          }
        }
      }
    },
  },
  {
    id: "http.disconnect-not-cancellation",
    level: "should",
    says: "A request goes on when its stream is disconnected, and a resumed stream gets its result.",
    fix: "Let the handler run on when the socket closes, and store its events for the resumed stream.",
    check({ sessions }, verdict) {
      for (const session of sessions) {
        const [resumptions] = resumptionsOf(session);
        const replays = resumptions.some(({ exchange }) => carriesResponse(exchange));
        const latest = new Map(resumptions.map(({ exchange, from }) => [from?.stream, exchange]));
        for (const [stream, resumed] of latest) {
          const request = stream?.body?.messages[0];
          if (!request || stream.end?.from !== "client" || request.cancelled || !isStream(resumed))
            continue;
          // A server need not replay at all, and outside a check the call may still be running.
          if (!request.response && !(replays && request.frame.probe)) continue;
          const aborted =
            isRefused(request) &&
            /cancel|abort|disconnect/i.test(writeJson(request.response?.body));
          verdict.expect(
            request.response && !aborted,
            request,
            "its result on the resumed stream",
            request.response ? undefined : "none",
            resumed,
          );
        }
      }
    },
  },
  {
    id: "http.resumed-stream-goes-on",
    level: "should",
    says: "A resumed stream that stays open brings its request's response, and then ends.",
    fix: "After the replay, attach the new connection to the stream, and end it with the response.",
    check({ sessions }, verdict) {
      for (const session of sessions) {
        const [resumptions] = resumptionsOf(session);
        for (const { exchange, from } of resumptions) {
          const request = from?.stream.body?.messages[0];
          // If the response never came on any stream, the server does not redeliver, which it need not.
          if (!request?.response || !isStream(exchange) || from?.stream.end?.from !== "client")
            continue;
          const [expected, actual] = carriesResponse(exchange)
            ? ["the end of the stream after the response", "a stream that stayed open"]
            : ["the response on that stream", "it only after another resumption"];
          verdict.expect(!exchange.timeout, exchange, expected, actual, request);
        }
      }
    },
  },
  {
    id: "http.client-reconnects",
    level: "should",
    side: "client",
    revisions: since("2025-11-25", "2025-11-25"),
    says: "A client whose stream is closed before the response comes back with `Last-Event-ID`.",
    fix: "When a stream ends without its response, send a GET with `Last-Event-ID`, as often as it takes.",
    check({ sessions }, verdict) {
      const mocked = sessions.filter(
        ({ connection }) => connection.scene === SCENARIO_NAMES.brokenStream,
      );
      for (const { exchanges } of mocked) {
        const lastResumption = exchanges.findLast(isResumption)?.entry ?? -1;
        for (const broken of exchanges) {
          const { end, events, body } = broken;
          const awaitsResponse = (body ?? isResumption(broken)) && !carriesResponse(broken);
          if (end?.from !== "server" || !awaitsResponse || !events.some(({ id }) => id)) continue;
          verdict.expect(lastResumption > end.entry, end, "a GET that resumes it", "none", body);
        }
      }
    },
  },
  {
    id: "http.client-resumes",
    level: "must",
    side: "client",
    says: "A client that resumes a stream names its last event and, in 2025-11-25, first waits as `retry` says.",
    fix: "Keep the last event id and `retry` for each stream, and not for the session.",
    check({ sessions, revision }, verdict) {
      for (const { exchanges, connection } of sessions) {
        const carriers = new Map<
          string,
          { carrier: RecordedExchange; retry: number; last?: string }
        >();
        for (const exchange of exchanges) {
          const named = exchange.request.headers["last-event-id"];
          const broken = named === undefined ? undefined : carriers.get(named);
          // The time to wait holds for the rest of a stream, until the server gives another.
          const retry =
            exchange.events.findLast((one) => one.retry !== undefined)?.retry ?? broken?.retry ?? 0;
          const ids = eventIds(exchange);
          for (const { id } of ids)
            carriers.set(id, { carrier: exchange, retry, last: ids.at(-1)?.id });
          if (named === undefined) continue;
          const { end } = broken?.carrier ?? {};
          verdict.expect(broken, exchange, "the id of an event", show(named));
          if (!broken) continue;
          // Only the mock server knows that its stream was still open, and that all of it arrived.
          if (connection.scene) {
            const isOver = (end?.entry ?? Infinity) < exchange.entry;
            const expected = isOver
              ? `the last id of that stream, ${show(broken.last)}`
              : "an id of the stream that was closed";
            verdict.expect(isOver && named === broken.last, exchange, expected, show(named));
          }
          const waited = Math.round(exchange.time - (end?.time ?? -Infinity));
          const holds = revision < "2025-11-25" || waited >= broken.retry * 0.8;
          verdict.expect(holds, exchange, `a wait of ${broken.retry} ms`, `${waited} ms`);
        }
      }
    },
  },
]);
