// Spec: https://modelcontextprotocol.io/specification/2025-11-25/basic/lifecycle
import { HANDSHAKE, MODERN } from "../../transcript/revisions.js";
import type { RecordedMessage, RecordedSession } from "../../transcript/types.js";
import { isDecided, shapeOf } from "./common.js";
import { rulesOf } from "./rule.js";

const isInitialized = ({ method }: RecordedMessage): boolean =>
  method === "notifications/initialized";
/** Returns the messages that the client sent after the response to `initialize`. */
export function clientMessagesAfterHandshake({
  initialize,
  messages,
}: RecordedSession): RecordedMessage[] {
  const answered = initialize?.response?.entry ?? Infinity;
  return messages.filter(({ from, entry }) => from === "client" && entry > answered);
}

/** The rules on how a session begins. */
export const lifecycleRules = rulesOf("lifecycle", { revisions: HANDSHAKE }, [
  {
    id: "lifecycle.opens",
    level: "must",
    revisions: [...HANDSHAKE, ...MODERN],
    says: "A server answers `initialize` or `server/discover` in at least one revision.",
    fix: "Run the command by hand to see why it does not answer: a missing variable, another transport, or output that is not flushed.",
    harm: "stops",
    check({ requests, transcript }, verdict) {
      for (const request of requests.filter(isDecided)) {
        if (request.method !== "initialize" && request.method !== "server/discover") continue;
        verdict.expect(transcript.supported.size > 0, request, `a result for ${request.method}`);
      }
    },
  },
  {
    id: "lifecycle.initialize-result",
    level: "must",
    says: "The result of `initialize` gives a version, capabilities and the server's identity.",
    fix: "Return `protocolVersion`, `capabilities`, and a `serverInfo` with a name and a version.",
    harm: "breaks",
    check: shapeOf("initialize"),
  },
  {
    id: "lifecycle.server-waits",
    level: "should",
    says: "Until it is told `initialized`, a server asks nothing but `ping`.",
    fix: "Send the first request from the handler of `notifications/initialized`.",
    check({ sessions }, verdict) {
      for (const { messages, initialize } of sessions) {
        if (!initialize?.result) continue;
        const ready = messages.find(isInitialized)?.entry ?? Infinity;
        const early = messages.find(
          ({ from, kind, method, entry }) =>
            from === "server" && kind === "request" && method !== "ping" && entry < ready,
        );
        verdict.expect(!early, early ?? initialize, "no request before initialized");
      }
    },
  },
  {
    id: "lifecycle.initialize-first",
    level: "must",
    side: "client",
    says: "A client opens with `initialize`.",
    fix: "Send `initialize` on each new connection, before anything else.",
    harm: "breaks",
    check({ sessions }, verdict) {
      for (const { messages } of sessions) {
        const first = messages.find(({ from, method }) => from === "client" && method !== "ping");
        if (first) verdict.expect(first.method === "initialize", first, "initialize");
      }
    },
  },
  {
    id: "lifecycle.client-waits",
    level: "should",
    side: "client",
    says: "Until `initialize` is answered, a client asks nothing but `ping`.",
    fix: "Wait for the result of `initialize` before you release other requests.",
    check({ sessions }, verdict) {
      for (const { messages, initialize } of sessions) {
        const answered = initialize?.response?.entry;
        if (!initialize || answered === undefined) continue;
        const early = messages.find(
          ({ from, kind, method, entry }) =>
            from === "client" &&
            kind === "request" &&
            entry < answered &&
            !["initialize", "ping"].includes(method),
        );
        verdict.expect(!early, early ?? initialize, "no request before the answer to initialize");
      }
    },
  },
  {
    id: "lifecycle.initialized",
    level: "must",
    side: "client",
    says: "A client that goes on after `initialize` sends `notifications/initialized`.",
    fix: "Send the notification as soon as the result of `initialize` arrives.",
    harm: "breaks",
    check({ sessions }, verdict) {
      for (const session of sessions.filter(({ initialize }) => initialize?.result)) {
        const later = clientMessagesAfterHandshake(session);
        const work = later.find(({ kind, method }) => kind === "request" && method !== "ping");
        const notification = later.find(isInitialized);
        // Over HTTP a request may overtake the notification, so only stdio shows their order.
        const ordered = session.connection.transport === "stdio";
        const holds = notification && (!ordered || !work || notification.entry < work.entry);
        if (work) verdict.expect(holds, work, "notifications/initialized first");
      }
    },
  },
]);
