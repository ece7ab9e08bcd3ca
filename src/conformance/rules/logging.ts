// Spec: https://modelcontextprotocol.io/specification/2026-07-28/server/utilities/logging
import { dig, show } from "../../transcript/json.js";
import { META, MODERN, SPEC_LOG_LEVELS } from "../../transcript/revisions.js";
import type { RecordedMessage, RecordedSession } from "../../transcript/types.js";
import { expectError, shapeOf } from "./common.js";
import { rulesOf } from "./rule.js";
import { confirmedCancellations, isAfter } from "./utilities.js";

/** A log message, with the rank of the least severe level that was asked for, or -1 for none. */
interface Logged {
  notification: RecordedMessage;
  wanted: number;
}

const rank = (level: unknown): number => SPEC_LOG_LEVELS.indexOf(level);
/**
 * Returns the rank of the level that a request asked for, or -1 for none. An invalid level has its
 * own rule, and counts here as the lowest level.
 */
function requestedRank(request?: RecordedMessage): number {
  const level = dig(request?.params, "_meta", META.logLevel);
  return level === undefined ? -1 : Math.max(rank(level), 0);
}

const isLog = ({ from, method }: RecordedMessage): boolean =>
  from === "server" && method === "notifications/message";

function statelessLogs(session: RecordedSession): Logged[] {
  const cancelled = [...confirmedCancellations(session, "server")].filter(
    ([{ response }]) => !response,
  );
  let ended = 0;
  const inFlight = SPEC_LOG_LEVELS.map(() => 0);
  const count = (request: RecordedMessage | undefined, change: number): void => {
    const level = requestedRank(request);
    if (level >= 0) inFlight[level] = (inFlight[level] ?? 0) + change;
  };
  return session.messages.flatMap((message) => {
    const { kind, request, frame } = message;
    if (kind === "request") count(message, 1);
    else if (kind === "response" && request?.response === message) count(request, -1);
    if (!isLog(message)) return [];
    for (let next = cancelled[ended]; next && isAfter(message, next[1]); next = cancelled[++ended])
      count(next[0], -1);
    // HTTP shows which request a message belongs to. On stdio it may be any that is in flight.
    const [own] = frame.exchange?.body?.messages ?? [];
    const open = (own?.response?.entry ?? Infinity) > message.entry;
    const wanted = own
      ? open
        ? requestedRank(own)
        : -1
      : inFlight.findIndex((requests) => requests > 0);
    return [{ notification: message, wanted }];
  });
}

function sessionLogs({ messages, connection, id }: RecordedSession): Logged[] {
  // Without a session, an HTTP server has nowhere to keep a level.
  if (connection.transport === "http" && id === undefined) return [];
  let wanted = -1;
  let agreed = -1;
  return messages.flatMap((message) => {
    const { kind, method, request, from } = message;
    // While the level is being changed, either one may apply. The next request uses the new one.
    if (from === "client" && kind === "request") wanted = agreed;
    if (method === "logging/setLevel") {
      wanted = -1;
      agreed = request?.result ? rank(request.params.level) : -1;
    }
    return isLog(message) ? [{ notification: message, wanted }] : [];
  });
}

/** The rules on log messages. */
export const loggingRules = rulesOf("logging", {}, [
  {
    id: "logging.shape",
    level: "must",
    says: "A log message has one of the eight levels, and data.",
    fix: "Map your logger's levels to those of the spec, such as `warn` to `warning`.",
    harm: "breaks",
    check: shapeOf("notifications/message", "logging/setLevel"),
  },
  {
    id: "logging.declared",
    level: "must",
    says: "A server that sends log messages declares `logging`.",
    fix: "Declare `logging`, or write the log to stderr.",
    check(view, verdict) {
      for (const notification of view.sentWith("notifications/message")) {
        const offered = view.serverCapabilities(notification.session);
        if (offered)
          verdict.expect(dig(offered, "logging"), notification, 'the capability "logging"');
      }
    },
  },
  {
    id: "logging.level",
    level: "should",
    says: "A server sends no log message below the level that the client asked for.",
    fix: "Keep the level for each session or request, and compare ranks and not names.",
    check({ sessions }, verdict) {
      const logs = sessions.flatMap((one) =>
        one.stateless ? statelessLogs(one) : sessionLogs(one),
      );
      for (const { notification, wanted } of logs) {
        const { level } = notification.params;
        if (wanted === -1 || rank(level) === -1) continue;
        verdict.expect(
          rank(level) >= wanted,
          notification,
          `${show(SPEC_LOG_LEVELS[wanted])} or above`,
          show(level),
        );
      }
    },
  },
  {
    id: "logging.requested",
    level: "must",
    revisions: MODERN,
    says: "A server logs only for a request that gave a level, and only until it is answered or cancelled.",
    fix: "Read the level from the request that is being served, and send nothing if it has none.",
    check({ sessions }, verdict) {
      for (const { notification, wanted } of sessions.flatMap(statelessLogs)) {
        verdict.expect(wanted >= 0, notification, "no log message");
      }
    },
  },
  {
    id: "logging.invalid-level",
    level: "should",
    says: "A log level that does not exist gets error -32602.",
    fix: "Look the level up, exactly as it is written, among the eight of the spec.",
    check(view, verdict) {
      const requests = view.irregular("log-level");
      const logs = requests.filter(({ session }) =>
        dig(view.serverCapabilities(session), "logging"),
      );
      expectError(verdict, logs, -32602);
    },
  },
]);
