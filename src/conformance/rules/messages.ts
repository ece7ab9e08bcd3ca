// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic
import { idKey, isRecordedId } from "../../transcript/envelope.js";
import { dig, show } from "../../transcript/json.js";
import { isNonRpcBody } from "../../transcript/pair-transcript.js";
import { MODERN, since, STATELESS } from "../../transcript/revisions.js";
import type { RecordedMessage } from "../../transcript/types.js";
import { whereJsonBreaks } from "./cases.js";
import { hasPaddedNumeral } from "./http-headers.js";
import { knowsHeaders, shapeCheck, shapeOf } from "./common.js";
import { rulesOf } from "./rule.js";

/** The rules on what any message looks like, and on pairing requests with responses. */
export const messageRules = rulesOf("messages", { side: "both" }, [
  {
    id: "message.json",
    level: "must",
    says: "Every line on stdio, every message event and every JSON body is one JSON text.",
    fix: "Send all other output to stderr, and write each message whole, with its length counted in bytes.",
    harm: "breaks",
    check({ frames }, verdict) {
      for (const frame of frames.filter((sent) => !isNonRpcBody(sent))) {
        const actual = frame.value === undefined ? whereJsonBreaks(frame.text) : undefined;
        verdict.expect(frame.value !== undefined, frame, "a JSON-RPC message", actual);
      }
    },
  },
  {
    id: "message.utf8",
    level: "must",
    says: "Messages are encoded in UTF-8.",
    fix: "Set the output's encoding to UTF-8, whatever the locale is.",
    harm: "breaks",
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
    fix: "Build every message in one function, which adds `jsonrpc` and gives a response either a result or an error.",
    harm: "breaks",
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
    fix: "Write each message by itself, and not in an array.",
    harm: "breaks",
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
    id: "message.response-id",
    level: "must",
    says: "A response carries exactly the id of its request, and lacks one only if none was readable.",
    fix: "Copy the request's id as it is, with its type, and do not test it for truth.",
    harm: "breaks",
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
    fix: "Return after the first response, also on the paths for errors and timeouts.",
    harm: "breaks",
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
    fix: "Test whether the message has an `id` member before you answer it.",
    harm: "breaks",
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
    fix: "Take ids from one counter for the whole session.",
    harm: "breaks",
    check({ sessions, side, revision }, verdict) {
      for (const { messages } of sessions) {
        const used = new Map<string, RecordedMessage>();
        for (const request of messages) {
          if (request.from !== side || request.kind !== "request" || request.flaw) continue;
          if (request.frame.exchange?.request.headers["last-event-id"]) continue;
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
    fix: "Ask for input with an `input_required` result, and answer it in a retry.",
    harm: "breaks",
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
    fix: 'Add `resultType: "complete"` where results are sent.',
    harm: "breaks",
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
    fix: "Build the parameters from the types of the revision in use, and leave out members that are null.",
    harm: "breaks",
    check: shapeCheck("shape", ({ kind }) => kind !== "response"),
  },
  {
    id: "message.error-data",
    level: "must",
    side: "server",
    revisions: since("2025-11-25"),
    says: "An error whose code the protocol defines carries the `data` defined with it.",
    fix: "Fill in the `data` that the schema defines for that code.",
    check: shapeOf("error"),
  },
]);

/** The rules on which error codes may be used. */
export const errorCodeRules = rulesOf("errorCodes", { revisions: MODERN }, [
  {
    id: "errors.reserved-codes",
    level: "must",
    says: "No error has a retired code, or one from -32020 to -32099 that the spec does not define.",
    fix: "Choose the code by the request's revision: -32002 became -32602, and -32042 became `input_required`.",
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
    fix: "Compare a header with the body only after decoding it, whatever the case of its name, and use other codes for other errors.",
    harm: "breaks",
    check({ requests }, verdict) {
      for (const request of requests.filter(({ error }) => error)) {
        const code = request.error?.code;
        // A number that a header gives in another form has a rule of its own.
        if (code === -32020 && (!knowsHeaders(request) || hasPaddedNumeral(request))) continue;
        verdict.expect(code !== -32020 && code !== -32022, request, "a code that fits the cause");
      }
    },
  },
  {
    id: "errors.own-codes",
    level: "should",
    says: "An application's own error codes lie outside the range that JSON-RPC reserves.",
    fix: "Move your own codes outside -32768 to -32000.",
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
