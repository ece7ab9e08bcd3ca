// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/transports/streamable-http
import { idKey } from "../../transcript/envelope.js";
import { dig, show } from "../../transcript/json.js";
import {
  MODERN,
  SESSIONS,
  since,
  SPEC_REVISIONS,
  STATELESS,
  STREAMABLE,
} from "../../transcript/revisions.js";
import type { RecordedExchange, RecordedMessage } from "../../transcript/types.js";
import { isRefusal, isResumption, isStream, responseMediaType } from "./common.js";
import { httpIrregularity, isBusy, isForeign } from "./irregular.js";
import { rulesOf } from "./rule.js";
import type { RuleView } from "./view.js";

/** Returns the regular exchanges with this HTTP method that got a response. */
export function regularExchanges(view: RuleView, method: string): RecordedExchange[] {
  return view.exchanges.filter(
    (one) => one.request.method === method && one.response && !httpIrregularity(one, view.revision),
  );
}

/** Returns the regular, uncancelled requests that came by Streamable HTTP, with their exchanges. */
function posted({
  requests,
}: RuleView): { request: RecordedMessage; exchange: RecordedExchange }[] {
  return requests.flatMap((request) => {
    const { exchange, session } = request.frame;
    const overHttp = session.connection.transport === "http" && exchange?.response;
    return overHttp && !request.cancelled ? [{ request, exchange }] : [];
  });
}

function accepts({ request }: RecordedExchange, type: string): boolean {
  return request.headers.accept?.toLowerCase().includes(type) ?? false;
}

/** Returns the ids of a stream's events, in order. */
export function eventIds({
  events,
  frames,
}: RecordedExchange): { entry: number; time: number; id: string }[] {
  const all = [...events, ...frames.map((frame) => ({ ...frame, id: frame.eventId }))];
  return all
    .flatMap(({ entry, time, id }) => (id ? [{ entry, time, id }] : []))
    .sort((a, b) => a.entry - b.entry);
}

/** The rule on `Origin`. */
export const httpSecurityRules = rulesOf("httpSecurity", { revisions: SPEC_REVISIONS }, [
  {
    id: "http.origin",
    level: "must",
    says: "A request from a foreign `Origin` is refused: from 2025-11-25 on, with status 403.",
    fix: "Compare `Origin` exactly with a list of allowed origins, for every HTTP method; most SDKs have an option for it.",
    check({ sessions, revision }, verdict) {
      const exact = revision >= "2025-11-25";
      for (const exchange of sessions.flatMap(({ exchanges }) => exchanges).filter(isForeign)) {
        const status = exchange.response?.status;
        // These refusals come before the check of `Origin`, so they show nothing about it.
        if (status === undefined || [401, 405].includes(status) || isBusy(status)) continue;
        const holds = exact ? status === 403 : isRefusal(status);
        verdict.expect(holds, exchange, exact ? "HTTP 403" : "an HTTP refusal");
      }
    },
  },
]);

/** The rules on POST requests and their responses. */
export const httpSendingRules = rulesOf("httpSending", { revisions: STREAMABLE }, [
  {
    id: "http.notification-accepted",
    level: "must",
    says: "A notification or response is met with status 202 and no body, or with an error status.",
    fix: "End the response with 202 and no body when the message is not a request.",
    harm: "breaks",
    check(view, verdict) {
      const hung = view.exchanges.filter(({ timeout, response }) => timeout && !response);
      for (const exchange of [...regularExchanges(view, "POST"), ...hung]) {
        const sent = exchange.body?.messages ?? [];
        if (sent.length === 0 || sent.some(({ kind, flaw }) => kind === "request" || flaw))
          continue;
        const status = exchange.response?.status ?? 0;
        const accepted = status === 202 && exchange.frames.length === 0;
        // The handshake cannot be completed unless `notifications/initialized` is accepted.
        const refusable = sent[0]?.method !== "notifications/initialized";
        const actual = status
          ? `HTTP ${status}${exchange.frames.length > 0 ? " with a body" : ""}`
          : undefined;
        verdict.expect(
          accepted || (refusable && status >= 400),
          exchange,
          "HTTP 202 with no body",
          actual,
        );
      }
    },
  },
  {
    id: "http.content-type",
    level: "must",
    says: "A request is answered as `application/json` or as `text/event-stream`.",
    fix: "Set `Content-Type` on every response that carries a message.",
    harm: "breaks",
    check(view, verdict) {
      for (const { request, exchange } of posted(view)) {
        if (!request.response && (exchange.response?.status ?? 0) >= 300) continue;
        const type = responseMediaType(exchange);
        const holds = type === "application/json" || type === "text/event-stream";
        const actual = `HTTP ${exchange.response?.status} with the type ${show(type)}`;
        verdict.expect(holds, exchange, "one of the two types", actual);
      }
    },
  },
  {
    id: "http.success-status",
    level: "should",
    says: "A result comes with status 200, and what is not JSON-RPC is not met with 202.",
    fix: "Use 200 for results, and 400 for a body that cannot be read.",
    check(view, verdict) {
      for (const { exchange } of posted(view).filter(({ request }) => request.result)) {
        verdict.expect(exchange.response?.status === 200, exchange, "HTTP 200");
      }
      for (const exchange of regularExchanges(view, "POST")) {
        if (!exchange.body || exchange.body.value !== undefined) continue;
        verdict.expect(exchange.response?.status !== 202, exchange, "an error status");
      }
    },
  },
  {
    id: "http.own-stream",
    level: "must",
    says: "A response travels on its request's POST or on a resumption of it, never on another stream.",
    fix: "Keep the HTTP response with its request, and do not look it up by an id that clients share.",
    harm: "breaks",
    check({ sessions, exchanges }, verdict) {
      const origins = new Map(
        sessions.map((session) => [session, new Map<string, RecordedExchange>()]),
      );
      for (const exchange of exchanges) {
        const known = origins.get(exchange.session);
        const resumed = exchange.request.headers["last-event-id"];
        const stream = resumed === undefined ? exchange : known?.get(resumed);
        if (!stream) continue;
        for (const { id } of eventIds(exchange)) if (!known?.has(id)) known?.set(id, stream);
        for (const message of exchange.frames.flatMap(({ messages }) => messages)) {
          if (message.kind !== "response" || !message.request) continue;
          const holds = message.request.frame.exchange === stream;
          verdict.expect(holds, message, "the stream of its request", "another stream", exchange);
        }
      }
    },
  },
  {
    id: "http.stream-ends",
    level: "should",
    says: "An event stream ends once it has carried the response.",
    fix: "End the HTTP response after you have written the JSON-RPC response.",
    check(view, verdict) {
      for (const { request, exchange } of posted(view)) {
        const outcome = exchange.timeout ?? (exchange.end?.from === "server" && exchange.end);
        if (!isStream(exchange) || !request.response || !outcome) continue;
        // A timeout before the response was a wait for the response, and not for the stream's end.
        if (outcome.entry < request.response.entry) continue;
        verdict.expect(
          !exchange.timeout,
          exchange,
          "the end of the stream",
          "a stream that stayed open",
        );
      }
    },
  },
  {
    id: "http.stream-primed",
    level: "should",
    revisions: since("2025-11-25", "2025-11-25"),
    says: "A stream whose events have ids opens with an event that has an id and no data.",
    fix: "Write an event with an id and empty data as soon as the stream opens.",
    check(view, verdict) {
      for (const { request, exchange } of posted(view)) {
        const [first] = eventIds(exchange);
        // Until `initialize` is answered, the client may be an old one that fails on an empty
        // event.
        if (!first || request.method === "initialize") continue;
        const primed = first.entry < (exchange.frames[0]?.entry ?? Infinity);
        verdict.expect(primed, first, "an event with no data first", "a message", exchange.body);
      }
    },
  },
  {
    id: "http.retry-before-closing",
    level: "should",
    revisions: SESSIONS,
    says: "A stream stays open until its response or, from 2025-11-25 on, says `retry` first.",
    fix: "Keep the stream open until the response, or send `retry` before you close it.",
    harm: "breaks",
    check(view, verdict) {
      for (const { request, exchange } of posted(view)) {
        if (!isStream(exchange) || exchange.end?.from !== "server" || exchange.end.error) continue;
        const carried = request.response?.frame.exchange === exchange;
        // A client that deletes its session has given up the requests that were running.
        if (!carried && (exchange.session.deleted?.entry ?? Infinity) < exchange.end.entry)
          continue;
        const polls =
          view.revision === "2025-11-25" &&
          exchange.events.some(({ retry }) => retry !== undefined);
        verdict.expect(
          carried || polls,
          exchange.end,
          "the response",
          "the end of the stream",
          request,
        );
      }
    },
  },
  {
    id: "http.unbuffered",
    level: "should",
    revisions: MODERN,
    says: "An event stream has the header `X-Accel-Buffering: no`.",
    fix: "Set that header on event streams, so that a proxy does not hold events back.",
    check(view, verdict) {
      for (const { exchange } of posted(view).filter((one) => isStream(one.exchange))) {
        const header = exchange.response?.headers["x-accel-buffering"];
        verdict.expect(
          header?.toLowerCase() === "no",
          exchange.response ?? exchange,
          '"no"',
          show(header),
          exchange.body,
        );
      }
    },
  },
  {
    id: "http.related-notifications",
    level: "should",
    mustSince: STATELESS,
    says: "Progress travels on the stream of its own request.",
    fix: "Send progress through the request's own context, and not through the session or a shared variable.",
    check(view, verdict) {
      for (const notification of view.sentWith("notifications/progress")) {
        const { exchange, session } = notification.frame;
        if (!exchange || session.connection.transport !== "http" || isResumption(exchange))
          continue;
        const [request, ...batch] = exchange.body?.messages ?? [];
        if (!request) verdict.expect(false, notification, "its request's stream", "the GET stream");
        if (!request || batch.length > 0) continue;
        const own = idKey(dig(request.params, "_meta", "progressToken"));
        verdict.expect(
          own === idKey(notification.params.progressToken),
          notification,
          "that request's token",
          undefined,
          request,
        );
      }
    },
  },
  {
    id: "http.client-accepts",
    level: "must",
    side: "client",
    says: "A POST carries JSON and accepts both JSON and event streams; a GET accepts event streams.",
    fix: "Send `Accept: application/json, text/event-stream` and `Content-Type: application/json`.",
    harm: "breaks",
    check({ exchanges }, verdict) {
      for (const exchange of exchanges) {
        const { method, headers, url } = exchange.request;
        if ((method !== "POST" && method !== "GET") || url.includes("/.well-known/")) continue;
        const json =
          accepts(exchange, "application/json") && headers["content-type"]?.includes("json");
        const holds = accepts(exchange, "text/event-stream") && (method === "GET" || json);
        const actual = `Accept ${show(headers.accept)}, Content-Type ${show(headers["content-type"])}`;
        verdict.expect(holds, exchange, "those types", actual);
      }
    },
  },
]);
