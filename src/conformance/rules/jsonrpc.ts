// Spec: https://www.jsonrpc.org/specification
import { NONEXISTENT } from "../../transcript/nonexistent.js";
import { since } from "../../transcript/revisions.js";
import type { Frame, RecordedMessage } from "../../transcript/types.js";
import { codeOf, expectError, isDecided, isRefusal, statusOf } from "./common.js";
import { httpIrregularity } from "./irregular.js";
import { rulesOf } from "./rule.js";
import { replyTo } from "./verdict.js";
import type { RuleView } from "./view.js";

/** Returns the other side's frames that `picks` selects, and that there was time to react to. */
function framesToReactTo(view: RuleView, picks: (frame: Frame) => boolean): Frame[] {
  const lastSent = new Map(view.frames.map(({ session, entry }) => [session, entry]));
  return view.received.filter((frame) => {
    const { exchange, session, entry, text } = frame;
    if (text.trim() === "" || !picks(frame)) return false;
    if (exchange && httpIrregularity(exchange, view.revision)) return false;
    const movedOn = (lastSent.get(session) ?? -1) > entry;
    return movedOn || exchange?.response !== undefined || session.connection.exits[view.side];
  });
}

/**
 * Whether a frame was refused with one of these codes, or with an HTTP 4xx and no JSON-RPC body.
 */
function isRefusedWith(frame: Frame, ...codes: number[]): boolean {
  if (!replyTo(frame)) return isRefusal(frame.exchange?.response?.status);
  return codes.some((code) => code === codeOf(frame));
}

const UNKNOWN_METHODS = [
  NONEXISTENT.method,
  `tools/${NONEXISTENT.name}`,
  "PING",
  "SERVER/DISCOVER",
];

const isUnparsable = ({ value }: Frame): boolean => value === undefined;
const isBatch = ({ value, messages }: Frame): boolean =>
  Array.isArray(value) && messages.length > 0;
const isValidRequest = ({ kind, flaw }: RecordedMessage): boolean => kind === "request" && !flaw;

/** The rules that come from JSON-RPC 2.0 itself. */
export const jsonRpcRules = rulesOf("jsonrpc", {}, [
  {
    id: "jsonrpc.parse-error",
    level: "should",
    says: "Text that is not JSON is refused with an error, not passed over in silence.",
    fix: "Catch the parser's exception, and answer with error -32700 and a null id.",
    check(view, verdict) {
      for (const frame of framesToReactTo(view, isUnparsable)) {
        const refused = codeOf(frame) !== undefined || isRefusal(frame.exchange?.response?.status);
        verdict.expect(refused, frame, "error -32700");
      }
    },
  },
  {
    id: "jsonrpc.parse-error-code",
    level: "should",
    says: "The error for text that is not JSON has the code -32700.",
    fix: "Give the parser's exception its own code, apart from the handler for other errors.",
    check(view, verdict) {
      for (const frame of framesToReactTo(view, isUnparsable).filter(replyTo)) {
        verdict.expect(codeOf(frame) === -32700, frame, "error -32700");
      }
    },
  },
  {
    id: "jsonrpc.invalid-request",
    level: "should",
    says: "JSON that is not a valid request in this revision is refused with error -32600.",
    fix: "Validate the envelope before dispatch, and answer with -32600 where it is now dropped or served.",
    check(view, verdict) {
      const isInvalid = (frame: Frame): boolean => {
        const [first] = frame.messages;
        if (isBatch(frame))
          return view.revision >= "2025-06-18" && frame.messages.some(isValidRequest);
        if (!first) return frame.value !== undefined;
        return first.flaw !== undefined && (first.kind === "request" || first.kind === "unknown");
      };
      for (const frame of framesToReactTo(view, isInvalid)) {
        const [first] = frame.messages;
        const codes = [-32600];
        // The batch is the sender's fault. Serving it is allowed if the reply is not a batch.
        if (isBatch(frame) && first?.response && !Array.isArray(first.response.frame.value))
          continue;
        if (first?.flaw?.startsWith("params")) codes.push(-32602);
        // Stateless HTTP headers cannot mirror a broken body, so either fault may be reported.
        if (frame.exchange && frame.session.stateless) codes.push(-32020, -32602);
        verdict.expect(isRefusedWith(frame, ...codes), frame, "error -32600");
      }
    },
  },
  {
    id: "jsonrpc.method-not-found",
    level: "must",
    side: "both",
    says: "A request for a method that does not exist gets error -32601.",
    fix: "Look the method up by its exact name before you validate its parameters, and default to -32601.",
    harm: "breaks",
    check: (view, verdict) => expectError(verdict, view.answered(...UNKNOWN_METHODS), -32601),
  },
  {
    id: "jsonrpc.invalid-params",
    level: "should",
    says: "A request whose parameters lack the shape that its method defines gets error -32602.",
    fix: "Validate the parameters before the handler runs, and map that failure to -32602.",
    check(view, verdict) {
      for (const request of view.irregular("params").filter(isDecided)) {
        const { frame, result, method } = request;
        // A server may ask again after a malformed input response, or may not have the method.
        if (result?.resultType === "input_required" || codeOf(request) === -32601) continue;
        // The tool's own code may be what reads the input responses.
        if (result?.isError === true && request.params.inputResponses !== undefined) continue;
        const codes = [-32602, -32600, ...(method === "resources/read" ? [-32002] : [])];
        if (frame.exchange && frame.session.stateless) codes.push(-32020);
        verdict.expect(isRefusedWith(frame, ...codes), request, `error -32602 for ${method}`);
      }
    },
  },
  {
    id: "jsonrpc.batch",
    level: "must",
    side: "both",
    revisions: since("2025-03-26", "2025-03-26"),
    says: "Each request in a batch is answered, and a batch of notifications gets no answer.",
    fix: "Accept an array of messages under 2025-03-26, or stop agreeing to that revision.",
    check(view, verdict) {
      for (const request of view.irregular("batch").filter(isDecided)) {
        // Over HTTP, a server may refuse a notification that it cannot accept, and the batch with it.
        const notifies = request.frame.messages.some(({ kind }) => kind === "notification");
        if (notifies && isRefusal(statusOf(request))) continue;
        verdict.expect(request.response, request, "a response to each request of the batch");
      }
      for (const frame of framesToReactTo(view, isBatch)) {
        const { messages, replies } = frame;
        if (messages.some(({ flaw }) => flaw) || !messages.some(({ id }) => id === undefined))
          continue;
        const [stray] = replies;
        verdict.expect(!stray, stray ?? frame, "nothing in answer to a notification");
      }
      for (const frame of view.frames.filter(({ value }) => Array.isArray(value))) {
        verdict.expect(frame.messages.length > 0, frame, "nothing at all", "an empty array");
      }
    },
  },
  {
    id: "jsonrpc.batch-initialize",
    level: "must",
    side: "client",
    revisions: since("2025-03-26", "2025-03-26"),
    says: "`initialize` is never part of a batch.",
    fix: "Send `initialize` by itself, and start to batch after its response.",
    check(view, verdict) {
      for (const request of view.sentWith("initialize")) {
        verdict.expect(!Array.isArray(request.frame.value), request, "initialize on its own");
      }
    },
  },
]);
