import { dig, isRecord, show, writeJson } from "../../transcript/json.js";
import type { Frame, RecordedExchange, RecordedMessage } from "../../transcript/types.js";
import { canMirror, headerAnnotationFlaw } from "../mirrored-headers.js";
import { inspectMessage } from "../shapes/inspect.js";
import { inspect, type Shape, type ShapeTopic } from "../shapes/shape.js";
import { caseOf } from "./cases.js";
import type { Rule } from "./rule.js";
import { replyTo, type RuleVerdict } from "./verdict.js";
import type { RuleView } from "./view.js";

/** Returns the code of the error that answered a request or frame, even if the error had no id. */
export function codeOf(asked: RecordedMessage | Frame): unknown {
  const reply = "frame" in asked ? (asked.response ?? asked.frame.replies[0]) : replyTo(asked);
  return dig(reply?.body, "error", "code");
}

/** Returns the HTTP status with which a request was answered. */
export function statusOf({ frame }: RecordedMessage): number | undefined {
  return frame.exchange?.response?.status;
}

/** Returns the HTTP status of an exchange. */
export function statusIn({ response }: RecordedExchange): number | undefined {
  return response?.status;
}

/** Whether an exchange asks for a stream to be resumed. */
export function isResumption({ request }: RecordedExchange): boolean {
  return "last-event-id" in request.headers;
}

/** Whether an HTTP status is a client error (4xx). */
export function isRefusal(status: number | undefined): boolean {
  return status !== undefined && status >= 400 && status < 500;
}

/** Returns the media type of a response, without its parameters. */
export function responseMediaType({ response }: RecordedExchange): string {
  return response?.headers["content-type"]?.split(";")[0]?.trim().toLowerCase() ?? "";
}

/** Whether a response is an event stream. */
export function isStream(exchange: RecordedExchange): boolean {
  return exchange.response?.status === 200 && responseMediaType(exchange) === "text/event-stream";
}

/** Whether a request either got a response or has definitely gone without one. */
export function isDecided(request: RecordedMessage): boolean {
  const { exchange, replies, session } = request.frame;
  const { transport, exits, ended } = session.connection;
  const gone = request.from === "client" && exits.server && !ended.client;
  const closed = transport === "http" && exchange?.end?.from === "server";
  const waited = request.timeout ?? exchange?.timeout;
  return Boolean(request.response ?? replies[0] ?? waited ?? (gone || closed));
}

/** Whether a result is the method's own, and not a request for input or a task. */
export function isComplete({ result }: RecordedMessage): boolean {
  return isRecord(result) && !["input_required", "task"].some((type) => type === result.resultType);
}

/** Whether a request got an error, or a result that says that the tool failed. */
export function isRefused({ error, result }: RecordedMessage): boolean {
  return Boolean(error) || result?.isError === true;
}

/** Whether a request's refusal suggests a rate limit. Rate limits have no error code. */
export function isRateLimit({ error, result }: RecordedMessage): boolean {
  const words = error ? error.message : result?.isError === true && result.content;
  return /\b(rate|limit|many|busy)/i.test(show(words));
}

/** Whether a request's error says, by its code or its words, that what it names does not exist. */
export function saysNotFound({ error }: RecordedMessage): boolean {
  if (error?.code === -32002 || error?.code === -32602) return true;
  return /not found|no such|unknown (resource|skill|uri)|not exist/i.test(show(error?.message));
}

/** Returns a key that a request shares with its retries, and with other requests for the same. */
export function requestKey({ method, params }: RecordedMessage): string {
  return method + writeJson([params.name, params.uri, params.arguments ?? {}]);
}

/** Returns what a call, a prompt or a read gave, as text that can be compared. */
export function resultText({ result }: RecordedMessage): string {
  return writeJson([
    result?.content,
    result?.structuredContent,
    result?.messages,
    result?.contents,
  ]);
}

/**
 * Whether the headers that a request needed are known. A tool call needs a valid tool definition,
 * and mirrored arguments of their declared types, since no other value has a form as a header.
 */
export function knowsHeaders({ method, definition, params }: RecordedMessage): boolean {
  if (method !== "tools/call") return true;
  const schema = definition?.inputSchema;
  return (
    definition !== undefined && !headerAnnotationFlaw(schema) && canMirror(schema, params.arguments)
  );
}

/** Requires each request to have been answered with an error that has one of these codes. */
export function expectError(
  verdict: RuleVerdict,
  requests: RecordedMessage[],
  ...codes: number[]
): void {
  for (const request of requests.filter(isDecided)) {
    const holds = codes.some((code) => code === codeOf(request));
    verdict.expect(holds, request, `error ${codes[0]} for ${show(request.method)}`);
  }
}

/** Requires a part of a message to have a shape. `path` names that part in the report. */
export function expectShape(
  verdict: Pick<RuleVerdict, "expect">,
  at: RecordedMessage,
  shape: Shape,
  value: unknown,
  path: string,
): void {
  const [problem] = inspect(shape, value, path).problems;
  verdict.expect(!problem, at, problem?.expected ?? "", problem?.actual);
}

/**
 * Returns a check of one shape topic, applied to the judged side's messages that `picks` selects.
 */
export function shapeCheck(
  topic: ShapeTopic,
  picks: (message: RecordedMessage, as: string) => boolean = () => true,
): Rule["check"] {
  return ({ inRevision, revision }: RuleView, verdict: RuleVerdict) => {
    for (const message of inRevision) {
      const inspected = inspectMessage(message, revision);
      if (!inspected || !picks(message, inspected.as)) continue;
      if (topic !== "shape" && !inspected.topics.has(topic)) continue;
      const problem = inspected.problems.find((found) => found.topic === topic);
      // Each tool and prompt has code of its own, so each may have a bug of its own.
      const { request } = message;
      const own = problem && request?.definition ? verdict.inCase(caseOf(request.frame)) : verdict;
      own.expect(!problem, message, problem?.expected ?? "", problem?.actual);
    }
  };
}

/** Returns a check that the judged side's messages of these kinds have their revision's shape. */
export function shapeOf(...kinds: string[]): Rule["check"] {
  return shapeCheck("shape", (_, as) => kinds.includes(as));
}

/** Whether a field's name clearly says that it holds a secret. */
export function namesSecret(name: string): boolean {
  return /^(pass(word|wd|phrase)|api.?key|(access|auth).?token|(client.?)?secret|cvv|(credit.?)?card.?number)$/i.test(
    name,
  );
}

/** Whether an identifier is easy to guess, because it is short or resembles the previous one. */
export function isGuessable(id: string, previous?: string): boolean {
  if (id.length < 16) return true;
  if (previous?.length !== id.length) return false;
  return [...id].filter((character, index) => character !== previous[index]).length <= 5;
}

/** Returns the URIs of which a URI names a part: those that end at one of its `/`, `?` or `#`. */
export function parentsOf(uri: unknown): string[] {
  if (typeof uri !== "string") return [];
  const marks = [...uri.slice(0, 2000).matchAll(/[/?#]/g)];
  return marks.flatMap(({ index }) => [uri.slice(0, index), uri.slice(0, index + 1)]);
}
