// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic
import { idKey, isRecordedId } from "../../transcript/envelope.js";
import { dig, show } from "../../transcript/json.js";
import { isNonRpcBody } from "../../transcript/pair-transcript.js";
import { MODERN, since, STATELESS } from "../../transcript/revisions.js";
import type { RecordedMessage } from "../../transcript/types.js";
import { isDecided, knowsHeaders, shapeCheck, shapeOf } from "./common.js";
import { rulesOf } from "./rule.js";
import type { RuleView } from "./view.js";

/** Returns the reason why a missing response may not be a fault, if there is one. */
function reasonForNoResponse(
  request: RecordedMessage,
  view: RuleView,
  progressed: Set<string>,
): string | undefined {
  const { exchange, session } = request.frame;
  const { flaws, exits } = session.connection;
  const large = ["resources/read", "tools/call"].includes(request.method);
  if (large && flaws.some(({ flaw }) => flaw === "oversize")) {
    return "An answer was larger than the recorder's limit.";
  }
  if (progressed.has(idKey(dig(request.params, "_meta", "progressToken")))) {
    if (request.timeout ?? exchange?.timeout) return "A call was still making progress.";
  }
  const signal = exits[view.side]?.signal;
  if (!request.timeout && (signal === "SIGTERM" || signal === "SIGINT")) {
    return "The process was told to stop.";
  }
  const resumable =
    exchange?.frames.some(({ eventId }) => eventId) || exchange?.events.some(({ id }) => id);
  const resumed = request.timeout ?? exchange?.timeout;
  return resumable && !resumed && !session.stateless ? "A stream was not resumed." : undefined;
}

/** The rules on what any message looks like, and on pairing requests with responses. */
export const messageRules = rulesOf("messages", { side: "both" }, [
  {
    id: "message.json",
    level: "must",
    says: "Every line on stdio, every message event and every JSON body is one JSON text.",
    check({ frames }, verdict) {
      for (const frame of frames.filter((sent) => !isNonRpcBody(sent))) {
        const actual = frame.text.trim() === "" ? "a blank line" : undefined;
        verdict.expect(frame.value !== undefined, frame, "a JSON-RPC message", actual);
      }
    },
  },
  {
    id: "message.utf8",
    level: "must",
    says: "Messages are encoded in UTF-8.",
    check({ connections, frames, side }, verdict) {
      for (const flaw of connections.flatMap(({ flaws }) => flaws)) {
        if (flaw.from !== side || flaw.flaw !== "encoding") continue;
        verdict.expect(false, flaw, "UTF-8", "bytes that are not");
      }
      const framed = frames.find(({ session }) => session.connection.transport !== "other");
      if (framed) verdict.expect(true, framed, "UTF-8");
    },
  },
  {
    id: "message.envelope",
    level: "must",
    says: "Every message is a well-formed JSON-RPC 2.0 request, notification or response.",
    check({ sent }, verdict) {
      for (const message of sent) {
        verdict.expect(!message.flaw, message, "a well-formed message", message.flaw);
      }
    },
  },
  {
    id: "message.single",
    level: "must",
    revisions: since("2025-06-18"),
    says: "Messages are sent one at a time, never as a batch.",
    check({ frames }, verdict) {
      for (const frame of frames.filter(({ value }) => value !== undefined)) {
        const [first] = frame.messages;
        // A batch that answers a batch is judged by `jsonrpc.invalid-request`.
        if (isNonRpcBody(frame) || Array.isArray(first?.request?.frame.value)) continue;
        verdict.expect(!Array.isArray(frame.value), frame, "one message");
      }
    },
  },
  {
    id: "message.answered",
    level: "must",
    says: "Every request that is not cancelled gets a response.",
    check(view, verdict) {
      const progress = view.sentWith("notifications/progress");
      const progressed = new Set(progress.map(({ params }) => idKey(params.progressToken)));
      progressed.delete("");
      for (const request of view.requests) {
        const { response, cancelled, method, frame } = request;
        const timeout = request.timeout ?? frame.exchange?.timeout;
        const withdrawn = cancelled && cancelled.entry < (timeout?.entry ?? Infinity);
        if (!response && (withdrawn || method === "subscriptions/listen")) continue;
        const refused = (frame.exchange?.response?.status ?? 0) >= 400 && view.side === "server";
        if (!isDecided(request) && !refused) continue;
        const reason = response ? undefined : reasonForNoResponse(request, view, progressed);
        if (reason) verdict.inconclusive(reason);
        else verdict.expect(response, request, `a response to ${show(method)} with its id`);
      }
    },
  },
  {
    id: "message.response-id",
    level: "must",
    says: "A response carries exactly the id of its request, and lacks one only if none was readable.",
    check({ sent, received }, verdict) {
      const explained = new Set(received.flatMap(({ replies }) => replies));
      for (const response of sent.filter(({ kind }) => kind === "response")) {
        const refusal = (response.frame.exchange?.response?.status ?? 0) >= 400;
        const unread = response.id === undefined || response.id === null;
        const holds = response.request ?? (unread && (explained.has(response) || refusal));
        // An id such as 1.5 is the sender's fault, and may be echoed in the refusal.
        const echoed = !isRecordedId(response.id) && !unread && explained.has(response);
        verdict.expect(
          holds || echoed,
          response,
          "the id of a request",
          `the id ${show(response.id)}`,
        );
      }
    },
  },
  {
    id: "message.one-response",
    level: "must",
    says: "A request gets only one response.",
    check({ sent }, verdict) {
      for (const response of sent) {
        const first = response.kind === "response" && response.request?.response;
        // A resumed stream repeats what followed the event that the client named.
        if (!first || response.frame.exchange?.request.headers["last-event-id"]) continue;
        verdict.expect(first === response, response, "one response", "a second one", first);
      }
    },
  },
  {
    id: "message.notification-unanswered",
    level: "must",
    says: "A notification gets no response, even if its method is unknown.",
    check({ received }, verdict) {
      for (const frame of received) {
        const { messages, replies, exchange, value } = frame;
        const notifies = messages.every(({ kind, flaw }) => kind === "notification" && !flaw);
        if (!notifies || messages.length === 0) continue;
        // Over HTTP a server may reject a notification, and a batch may be refused as a whole.
        if ((exchange?.response?.status ?? 0) >= 400 || Array.isArray(value)) continue;
        verdict.expect(replies.length === 0, frame, "no response");
      }
    },
  },
  {
    id: "message.unique-id",
    level: "must",
    says: "A request's id is new to its session or, without sessions, unlike any still in flight.",
    check({ sessions, side, revision }, verdict) {
      for (const { messages } of sessions) {
        const used = new Map<string, RecordedMessage>();
        for (const request of messages) {
          if (request.from !== side || request.kind !== "request" || request.flaw) continue;
          const earlier = used.get(idKey(request.id));
          const { exchange } = earlier?.frame ?? {};
          const over = earlier?.response ?? earlier?.cancelled ?? exchange?.end;
          const free = revision === STATELESS && over && over.entry < request.entry;
          // A request that HTTP refused never reached the session, so its id may be used again.
          const resent = (exchange?.response?.status ?? 0) >= 400;
          const again = `the id ${show(request.id)} again`;
          verdict.expect(!earlier || free || resent, request, "a fresh id", again, earlier);
          used.set(idKey(request.id), request);
        }
      }
    },
  },
  {
    id: "message.direction",
    level: "must",
    revisions: MODERN,
    says: "A server sends no requests, and a client sends no responses.",
    check({ sent, side }, verdict) {
      const forbidden = side === "server" ? "request" : "response";
      for (const message of sent) {
        verdict.expect(message.kind !== forbidden, message, `no ${forbidden} from a ${side}`);
      }
    },
  },
  {
    id: "message.result-type",
    level: "must",
    side: "server",
    revisions: MODERN,
    says: "Every result has a `resultType` that the protocol or a declared extension defines.",
    check(view, verdict) {
      shapeCheck("result-type")(view, verdict);
      const known: unknown[] = ["complete", "input_required", "task"];
      for (const request of view.requests) {
        const type = request.result?.resultType;
        if (typeof type !== "string") continue;
        verdict.expect(known.includes(type), request, "a known resultType", show(type));
      }
    },
  },
  {
    id: "message.request-shape",
    level: "must",
    side: "client",
    says: "A client's requests and notifications have the parameters that their methods define.",
    check: shapeCheck("shape", ({ kind }) => kind !== "response"),
  },
  {
    id: "message.error-data",
    level: "must",
    side: "server",
    revisions: since("2025-11-25"),
    says: "An error whose code the protocol defines carries the `data` defined with it.",
    check: shapeOf("error"),
  },
]);

/** The rules on which error codes may be used. */
export const errorCodeRules = rulesOf("errorCodes", { revisions: MODERN }, [
  {
    id: "errors.reserved-codes",
    level: "must",
    says: "No error has a retired code, or one from -32020 to -32099 that the spec does not define.",
    check({ inRevision }, verdict) {
      for (const message of inRevision) {
        const code = dig(message.body, "error", "code");
        if (typeof code !== "number") continue;
        const forbidden = code === -32002 || (code <= -32023 && code >= -32099);
        verdict.expect(!forbidden, message, "a code that is in use or free", String(code));
      }
    },
  },
  {
    id: "errors.defined-meaning",
    level: "must",
    says: "The codes for a header mismatch and an unsupported version are used for nothing else.",
    check({ requests }, verdict) {
      for (const request of requests.filter(({ error }) => error)) {
        const code = request.error?.code;
        if (code === -32020 && !knowsHeaders(request)) continue;
        verdict.expect(code !== -32020 && code !== -32022, request, "a code that fits the cause");
      }
    },
  },
  {
    id: "errors.own-codes",
    level: "should",
    says: "An application's own error codes lie outside the range that JSON-RPC reserves.",
    check({ inRevision }, verdict) {
      for (const message of inRevision) {
        const code = dig(message.body, "error", "code");
        if (typeof code !== "number") continue;
        const standard = code === -32700 || (code >= -32603 && code <= -32600);
        const reserved = code >= -32768 && code <= -32100 && !standard;
        verdict.expect(!reserved, message, "a code outside -32768 to -32000", String(code));
      }
    },
  },
]);
