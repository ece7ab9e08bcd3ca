import type { SectionName } from "../../conformance/rules/sections.js";
import { clip, dig, isRecord, show } from "../../transcript/json.js";
import { isNonRpcBody } from "../../transcript/pair-transcript.js";
import { EARLY_TASKS, STATELESS } from "../../transcript/revisions.js";
import type { Frame, RecordedMessage } from "../../transcript/types.js";
import type { Step, StepTopic } from "./explanation.js";
import { displayValue } from "./format.js";
import {
  EARLY_TASK_STATUS_MEANINGS,
  ERROR_MEANINGS,
  HTTP_STATUS_MEANINGS,
  MEANINGS,
  PREDATES_DISCOVERY,
  TASK_STATUS_MEANINGS,
} from "./meanings.js";
import { nearestRevision, revisionsWith, specLinkFor } from "./spec-links.js";
import { summarizeMessage, taskCreatedBy } from "./summary.js";

/** The part of a step that can be worked out without looking at other steps. */
export type StepContent = Omit<Step, "time" | "connection" | "heads" | "problems">;

/** What one message means. The optional fields replace the defaults for its method. */
interface Interpretation {
  meaning: string;
  title?: string;
  topic?: StepTopic;
  section?: SectionName;
  failed?: boolean;
}

const STATELESS_ERRORS: readonly unknown[] = [-32020, -32021, -32022];

function interpretSent({
  kind,
  method,
  params,
  request,
  session,
}: RecordedMessage): Interpretation {
  const { revision, stateless, initialize } = session;
  if (revision && (stateless || initialize) && !revisionsWith(method).includes(revision)) {
    const other = nearestRevision(session, method);
    return { meaning: `This is a method of ${other}, which ${revision} does not have.` };
  }
  if (method !== "tasks/update" && (params.inputResponses ?? params.requestState) !== undefined) {
    const brings = params.inputResponses ? "the answers to its questions" : "the server's state";
    const meaning = `The client sends the same request again, now with ${brings}.`;
    return { meaning, topic: "questions", section: "rounds" };
  }
  if (params.cursor !== undefined && method.endsWith("/list")) {
    const meaning = "The client hands back the cursor, unread, to get the next page of the list.";
    return { meaning, section: "pagination" };
  }
  if (method === "notifications/cancelled" && request?.method === "subscriptions/listen") {
    return {
      meaning: "Cancelling the open request ends the subscription.",
      section: "subscriptions",
    };
  }
  const owed = kind === "request" ? "it is owed an answer" : "nothing answers it";
  return {
    meaning:
      MEANINGS.get(method)?.sent ?? `MCP does not define this ${kind}; like any other, ${owed}.`,
  };
}

function interpretError({
  method: answered,
  body,
  frame,
  session,
}: RecordedMessage): Interpretation {
  const code = dig(body, "error", "code");
  const title = `error ${displayValue(code)}`.trim();
  const exchange = frame.from === "server" ? frame.exchange : undefined;
  const method = answered || (exchange?.body?.messages[0]?.method ?? "");
  const status = exchange?.response?.status ?? 200;
  const deniesAccess = status === 401 || status === 403;
  const aboutEra = status <= 400 || code === -32601;
  if (
    method === "server/discover" &&
    aboutEra &&
    !deniesAccess &&
    !STATELESS_ERRORS.includes(code)
  ) {
    return { title, meaning: PREDATES_DISCOVERY, topic: "lifecycle", section: "versions" };
  }
  // Servers also use -32002 for purposes of their own, such as "not initialized".
  const byCode =
    code === -32002 && !method.startsWith("resources/") ? undefined : ERROR_MEANINGS.get(code);
  // When a request is refused at the HTTP level, the code in the body is often just a placeholder.
  const byStatus = HTTP_STATUS_MEANINGS.get(status);
  if (byStatus && (deniesAccess || !byCode || (code === -32600 && status !== 400))) {
    const section = status === 401 ? "authorization" : "httpSending";
    const named = `HTTP ${status}, ${title}`;
    return { title: named, meaning: byStatus, failed: true, topic: "transport", section };
  }
  const meaning = byCode ?? "The request failed, with a code that its receiver defines.";
  const section =
    session.stateless && nearestRevision(session, method) === STATELESS ? "errorCodes" : "messages";
  return { title, meaning, failed: true, section };
}

function interpretResult({
  method,
  body: { result },
  request,
  session,
}: RecordedMessage): Interpretation {
  if (!request) return { meaning: "This answers no request that the recording holds." };
  if (dig(result, "resultType") === "input_required") {
    const must = dig(result, "inputRequests") ? "get these answers and ask again" : "ask again";
    const meaning = `The server cannot finish yet: the client must ${must}.`;
    return { title: "input required", meaning, topic: "questions", section: "rounds" };
  }
  if (taskCreatedBy(request, result)) {
    const meaning = "The work will take a while, so the server hands back a task to poll instead.";
    return { title: "task", meaning, topic: "tasks", section: "tasks" };
  }
  if (dig(result, "isError") === true) {
    const meaning =
      "The tool failed; that comes as a result, so that the model can read it and try again.";
    return { title: "tool error", meaning, failed: true };
  }
  const status = method === "tasks/get" ? dig(result, "status") : undefined;
  const early = nearestRevision(session, method) === EARLY_TASKS;
  if (early && method === "tasks/cancel") {
    return { meaning: "The task now counts as cancelled, even if its work goes on." };
  }
  const statuses = early ? EARLY_TASK_STATUS_MEANINGS : TASK_STATUS_MEANINGS;
  const meaning = statuses.get(status) ?? MEANINGS.get(method)?.answered;
  return { meaning: meaning ?? "The request succeeded.", failed: status === "failed" };
}

/** Says what a log has done to a message, and takes back what its remains would wrongly suggest. */
export function explainPartial(message: RecordedMessage, content: StepContent): StepContent {
  const { partial } = message.frame;
  if (!partial) return content;
  const isResult = content.kind === "result";
  // The part that is missing may have said that the tool failed.
  const meaning =
    isResult && !content.failed && message.request ? "The request was answered." : content.meaning;
  if (partial === "outline") {
    const note = "The log leaves out the content.";
    return { ...content, partial, summary: "", text: undefined, meaning: `${meaning} ${note}` };
  }
  const isList = isResult && message.method.endsWith("/list");
  const kept = isList ? content.summary.replace(/^[^:]*:? ?/, "") : content.summary;
  const note = "The log cut this message, and only its start is shown.";
  return {
    ...content,
    partial,
    summary: `${kept} (cut by the log)`.trim(),
    meaning: `${meaning} ${note}`,
  };
}

/** Explains one JSON-RPC message. */
export function explainMessage(message: RecordedMessage): StepContent {
  const { from, kind, method, body, id, session } = message;
  if (kind === "unknown") return explainJunk(message.frame);
  const isError = kind === "response" && body.error !== undefined;
  const interpretation = (
    kind !== "response" ? interpretSent : isError ? interpretError : interpretResult
  )(message);
  const known = MEANINGS.get(method);
  return {
    kind: kind !== "response" ? kind : isError ? "error" : "result",
    from,
    topic: interpretation.topic ?? known?.topic ?? "utilities",
    title: interpretation.title ?? (kind === "response" ? "result" : clip(method) || "no method"),
    id: id === undefined ? undefined : clip(show(id), 32),
    summary: summarizeMessage(message),
    meaning: interpretation.meaning,
    spec:
      (interpretation.section ? undefined : known?.spec) ??
      specLinkFor(interpretation.section ?? known?.section ?? "messages", session, method),
    failed: interpretation.failed,
  };
}

/** Explains a line or body that holds no JSON-RPC message. */
export function explainJunk(frame: Frame): StepContent {
  const { from, text, value, session } = frame;
  const onStdout = from === "server" && session.connection.transport === "stdio";
  let title = value === undefined ? "not JSON" : "not JSON-RPC";
  if (text.trim() === "") title = "blank line";
  else if (isNonRpcBody(frame) || (isRecord(value) && frame.exchange)) title = "not a message";
  return {
    kind: "junk",
    from,
    topic: "transport",
    title,
    summary: clip(text),
    meaning: onStdout
      ? "Standard output is for messages alone; logs and banners belong on standard error."
      : "This is no JSON-RPC message, so its receiver cannot act on it.",
    spec: specLinkFor(onStdout ? "stdio" : "messages", session),
    failed: true,
  };
}
