// Spec: https://modelcontextprotocol.io/specification/2025-11-25/basic/utilities/ping
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/patterns/progress
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/patterns/cancellation
import { idKey } from "../../transcript/envelope.js";
import type { Side } from "../../transcript/format.js";
import { dig, members, show } from "../../transcript/json.js";
import { compareNumbers, isNumber } from "../../transcript/numbers.js";
import { HANDSHAKE, MODERN } from "../../transcript/revisions.js";
import type { RecordedMessage, RecordedSession } from "../../transcript/types.js";
import { SCENARIO_NAMES } from "../scenario-names.js";
import { shapeOf } from "./common.js";
import { rulesOf } from "./rule.js";
import type { RuleView } from "./view.js";

/** Output that was already in transit may arrive this long after its sender has stopped sending. */
const IN_TRANSIT_MS = 25;
/** Two HTTP streams are not ordered, so a message on one may trail the other by this much. */
const ACROSS_STREAMS_MS = 500;

/** A cancellation that comes within this time after the response may have crossed it. */
const CROSSING_MS = 2000;

const tokenOf = ({ params }: RecordedMessage): unknown => dig(params, "_meta", "progressToken");

/** Returns each progress notification of the judged side, with the request that gave its token. */
function progressOf({
  sessions,
  side,
}: RuleView): { notification: RecordedMessage; request?: RecordedMessage }[] {
  return sessions.flatMap(({ messages }) => {
    const tokens = new Map<string, RecordedMessage>();
    return messages.flatMap((message) => {
      if (message.from !== side) {
        if (tokenOf(message) !== undefined) tokens.set(idKey(tokenOf(message)), message);
        return [];
      }
      if (message.method !== "notifications/progress") return [];
      if (message.frame.exchange?.request.headers["last-event-id"]) return [];
      const key = idKey(message.params.progressToken);
      const [own] = message.frame.exchange?.body?.messages ?? [];
      return [
        {
          notification: message,
          request: own && idKey(tokenOf(own)) === key ? own : tokens.get(key),
        },
      ];
    });
  });
}

/**
 * Maps each cancelled request to the first response to a later request. That response proves that
 * the peer had read the cancellation. An earlier message proves nothing, because it may have
 * crossed the cancellation in transit.
 */
export function confirmedCancellations(
  { messages }: RecordedSession,
  side: Side,
): Map<RecordedMessage, RecordedMessage> {
  const confirmed = new Map<RecordedMessage, RecordedMessage>();
  const waiting: RecordedMessage[] = [];
  let next = 0;
  for (const message of messages) {
    const { from, kind, method, request } = message;
    if (from !== side && method === "notifications/cancelled" && request) {
      if ((request.response?.entry ?? Infinity) > message.entry) waiting.push(message);
    } else if (from === side && kind === "response" && request) {
      for (; (waiting[next]?.entry ?? Infinity) < request.entry; next++) {
        const target = waiting[next]?.request;
        if (target) confirmed.set(target, message);
      }
    }
  }
  return confirmed;
}

/**
 * Whether a message came clearly after `marker`, allowing for output that was already in transit.
 */
export function isAfter(message: RecordedMessage | undefined, marker: RecordedMessage): boolean {
  if (!message || message.entry < marker.entry) return false;
  return marker.time === 0 || message.time - marker.time > IN_TRANSIT_MS;
}

/** The rules on `ping`. */
export const pingRules = rulesOf("ping", { side: "both", revisions: HANDSHAKE }, [
  {
    id: "ping.empty-result",
    level: "must",
    says: "`ping` is answered with an empty result.",
    fix: "Answer `ping` with `{}` at any time, even during the handshake.",
    harm: "breaks",
    check(view, verdict) {
      for (const request of view.answered("ping")) {
        const empty = members(request.result).every(
          ([name]) => name === "_meta" || name === "resultType",
        );
        verdict.expect(request.result && empty, request, "the result {}");
      }
    },
  },
  {
    id: "ping.prompt",
    level: "must",
    side: "server",
    says: "`ping` is answered promptly, even while the server waits for an answer of its own.",
    fix: "Go on reading and dispatching messages while a handler waits.",
    harm: "stops",
    check({ sessions }, verdict) {
      for (const { messages } of sessions) {
        let waiting: RecordedMessage | undefined;
        for (const message of messages.filter(({ kind }) => kind === "request")) {
          const { from, method, response, entry, frame } = message;
          if (from === "server") waiting = message;
          if (
            from === "server" ||
            method !== "ping" ||
            !response ||
            (waiting?.response?.entry ?? 0) < entry
          )
            continue;
          const timeout = message.timeout ?? frame.exchange?.timeout;
          const wasBlocked =
            timeout &&
            timeout.entry < response.entry &&
            Number(waiting?.response?.entry) < response.entry;
          verdict.expect(
            !wasBlocked,
            message,
            "a response at once",
            "one only after the server's own request was answered",
            waiting,
          );
        }
      }
    },
  },
]);

/** The rules on progress. */
export const progressRules = rulesOf("progress", { side: "both" }, [
  {
    id: "progress.shape",
    level: "must",
    side: "server",
    says: "A progress notification has a token and a number, and its other fields have their types.",
    fix: "Send `progress` and `total` as numbers, with the request's token.",
    harm: "breaks",
    check: shapeOf("notifications/progress"),
  },
  {
    id: "progress.token",
    level: "must",
    says: "Progress is reported only under a token that a request gave.",
    fix: "Report progress only if the request has a token, and copy that token with its type.",
    harm: "breaks",
    check(view, verdict) {
      for (const { notification, request } of progressOf(view)) {
        const actual = `the token ${show(notification.params.progressToken)}`;
        verdict.expect(request, notification, "the token of a request", actual);
      }
    },
  },
  {
    id: "progress.increases",
    level: "must",
    says: "Progress rises with every notification.",
    fix: "Keep the token and the count with each request, and skip a value that has not risen.",
    check(view, verdict) {
      const latest = new Map<RecordedMessage, RecordedMessage>();
      for (const { notification, request } of progressOf(view)) {
        if (!request) continue;
        const previous = latest.get(request);
        const [before, now] = [previous?.params.progress, notification.params.progress];
        latest.set(request, notification);
        if (!isNumber(before) || !isNumber(now)) continue;
        const rises = compareNumbers(now, before) > 0;
        verdict.expect(rises, notification, `more than ${before}`, String(now), previous);
      }
    },
  },
  {
    id: "progress.stops",
    level: "must",
    says: "Progress stops once the request is answered.",
    fix: "Stop the timer or the worker before you send the response.",
    check(view, verdict) {
      for (const { notification, request } of progressOf(view)) {
        const response = request?.response;
        if (!response || request.result?.task) continue;
        const ordered = notification.frame.exchange === response.frame.exchange;
        const late = ordered
          ? notification.entry > response.entry
          : notification.time > response.time + ACROSS_STREAMS_MS;
        verdict.expect(!late, notification, "no progress after the response", undefined, response);
      }
    },
  },
  {
    id: "progress.unique-token",
    level: "must",
    says: "No two requests in flight share a progress token.",
    fix: "Use the request's id as its token.",
    check({ sessions, side }, verdict) {
      for (const { messages } of sessions) {
        const used = new Map<string, RecordedMessage>();
        for (const request of messages) {
          if (request.from !== side || tokenOf(request) === undefined) continue;
          const earlier = used.get(idKey(tokenOf(request)));
          const over = earlier?.response ?? earlier?.cancelled ?? earlier?.frame.exchange?.end;
          const free = !earlier || (over && over.entry < request.entry);
          verdict.expect(free, request, "a token of its own", show(tokenOf(request)), earlier);
          used.set(idKey(tokenOf(request)), request);
        }
      }
    },
  },
  {
    id: "progress.no-flood",
    level: "should",
    side: "server",
    says: "A server limits how fast it sends, and does not flood its client.",
    fix: "Throttle notifications, and send at most a few each second.",
    harm: "breaks",
    check({ connections, frames }, verdict) {
      for (const flaw of connections.flatMap(({ flaws }) => flaws)) {
        if (flaw.from !== "server" || flaw.flaw !== "flood") continue;
        verdict.expect(false, flaw, "a bounded amount of output", "more than the recorder's limit");
      }
      if (frames[0]) verdict.expect(true, frames[0], "a bounded amount of output");
    },
  },
]);

/** The rules on cancellation. */
export const cancellationRules = rulesOf("cancellation", {}, [
  {
    id: "cancel.no-response",
    level: "should",
    mustSince: "2026-07-28",
    says: "Once a server has read a cancellation, it sends nothing more for that request.",
    fix: "Once a request is cancelled, drop its progress and its response; note that 0 is a valid id.",
    check(view, verdict) {
      const lastProgress = new Map(
        progressOf(view).map(({ request, notification }) => [request, notification]),
      );
      for (const session of view.sessions) {
        // A POST must get some response, and a stateless one is cancelled by closing it.
        if (session.connection.transport === "http") continue;
        for (const [request, confirmation] of confirmedCancellations(session, "server")) {
          const { method, response, error, cancelled } = request;
          if (method === "subscriptions/listen") continue;
          const obeyed = error && /cancel|abort/i.test(show(error.message));
          // Only the stateless revision forbids a server to ignore a cancellation.
          // A server that withholds the response has not ignored it, and has to stop its progress too.
          const binding =
            session.stateless || !response ? [response, lastProgress.get(request)] : [];
          const late = obeyed
            ? response
            : binding.find((message) => isAfter(message, confirmation));
          if (late || !response)
            verdict.expect(!late, late ?? confirmation, "silence", undefined, cancelled);
          else
            verdict.inconclusive(
              "The response may have crossed the cancellation, or the call be one that cannot be cancelled.",
            );
        }
      }
    },
  },
  {
    id: "cancel.target",
    level: "must",
    side: "both",
    says: "A cancellation names a request of its sender that is still in progress, and never `initialize`.",
    fix: "Stop listening for the abort signal once the response has come.",
    check(view, verdict) {
      for (const notification of view.sentWith("notifications/cancelled")) {
        // A stateless server's cancellation has a rule of its own, and a task needs no id.
        const exempt = view.side === "server" && notification.session.stateless;
        if (exempt || notification.params.requestId === undefined) continue;
        const { request, session, time } = notification;
        const answered = request?.response?.time ?? Infinity;
        // The mock server answers a tool's request at once, so no client has reason to give it up.
        const isLate =
          session.connection.scene && session.connection.scene !== SCENARIO_NAMES.slowCall
            ? request?.method.startsWith("tools/") && answered <= time
            : time - answered > CROSSING_MS;
        const holds = request && request.method !== "initialize" && !isLate;
        verdict.expect(holds, notification, "the id of a request that may be cancelled");
      }
    },
  },
  {
    id: "cancel.by-server",
    level: "must",
    revisions: MODERN,
    says: "A server sends a cancellation only to end a subscription.",
    fix: "Answer a request that you give up with an error.",
    check(view, verdict) {
      const listens = view.requests.filter(({ method }) => method === "subscriptions/listen");
      const ids = new Set(listens.map(({ id }) => idKey(id)));
      for (const notification of view.sentWith("notifications/cancelled")) {
        verdict.expect(
          ids.has(idKey(notification.params.requestId)),
          notification,
          "the id of a subscription",
        );
      }
    },
  },
]);
