import { isOverheard } from "../../conformance/conversation.js";
import { clip, dig, isObject, show } from "../../conformance/json.js";
import type { Frame, Message, Session } from "../../conformance/model.js";
import { STATELESS } from "../../conformance/revisions.js";
import { linkTo, type SectionName } from "../../conformance/rules/sections.js";
import { gistOf, words } from "./gist.js";
import { ERRORS, MEANINGS, TASK_STATUSES } from "./meanings.js";
import type { Step, Topic } from "./story.js";

/** What can be said of a step without looking at its neighbours. */
export type Told = Omit<Step, "time" | "heads" | "problems">;

interface Reading {
  meaning: string;
  title?: string;
  topic?: Topic;
  section?: SectionName;
  failed?: boolean;
}

/** The address of a section, in the revision that a session speaks. */
export function specFor(section: SectionName, session: Session): string {
  return linkTo(section, session.revision ?? STATELESS);
}

function readSent({ kind, method, params, request }: Message): Reading {
  if (method !== "tasks/update" && (params.inputResponses ?? params.requestState) !== undefined) {
    const meaning =
      "The client sends the same request again, now with the answers to its questions.";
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

function readError({ method, body }: Message): Reading {
  const code = dig(body, "error", "code");
  const title = `error ${words(code)}`.trim();
  if (method === "server/discover" && code !== -32022) {
    const meaning =
      "The server predates discovery, so the client should fall back on the handshake.";
    return { title, meaning, section: "versions" };
  }
  const meaning = ERRORS.get(code) ?? "The request failed, with a code that its receiver defines.";
  return { title, meaning, failed: true, section: "messages" };
}

function readResult({ method, body: { result }, request }: Message): Reading {
  if (!request) return { meaning: "This answers no request that the recording holds." };
  if (dig(result, "resultType") === "input_required") {
    const meaning =
      "The server cannot finish yet: the client must get these answers and ask again.";
    return { title: "input required", meaning, topic: "questions", section: "rounds" };
  }
  if (dig(result, "resultType") === "task") {
    const meaning = "The work will take a while, so the server hands back a task to poll instead.";
    return { title: "task", meaning, topic: "tasks", section: "tasks" };
  }
  if (dig(result, "isError") === true) {
    const meaning =
      "The tool failed; that comes as a result, so that the model can read it and try again.";
    return { title: "tool error", meaning, failed: true };
  }
  const status = method === "tasks/get" ? dig(result, "status") : undefined;
  const meaning = TASK_STATUSES.get(status) ?? MEANINGS.get(method)?.answered;
  return { meaning: meaning ?? "The request succeeded.", failed: status === "failed" };
}

/** Tells one JSON-RPC message. */
export function tellMessage(message: Message): Told {
  const { from, kind, method, body, id, session } = message;
  if (kind === "unknown") return tellJunk(message.frame);
  const isError = kind === "response" && body.error !== undefined;
  const reading = (kind !== "response" ? readSent : isError ? readError : readResult)(message);
  const known = MEANINGS.get(method);
  return {
    kind: kind !== "response" ? kind : isError ? "error" : "result",
    from,
    topic: reading.topic ?? known?.topic ?? "utilities",
    title: reading.title ?? (kind === "response" ? "result" : clip(method) || "no method"),
    id: id === undefined ? undefined : clip(show(id), 32),
    gist: gistOf(message),
    meaning: reading.meaning,
    spec: specFor(reading.section ?? known?.section ?? "messages", session),
    failed: reading.failed,
  };
}

/** Tells a line or body that holds no JSON-RPC message. */
export function tellJunk(frame: Frame): Told {
  const { from, text, value, session } = frame;
  const onStdout = from === "server" && session.connection.transport === "stdio";
  let title = value === undefined ? "not JSON" : "not JSON-RPC";
  if (text.trim() === "") title = "blank line";
  else if (isOverheard(frame) || (isObject(value) && frame.exchange)) title = "not a message";
  return {
    kind: "junk",
    from,
    topic: "transport",
    title,
    gist: clip(text),
    meaning: onStdout
      ? "Standard output is for messages alone; logs and banners belong on standard error."
      : "This is no JSON-RPC message, so its receiver cannot act on it.",
    spec: specFor(onStdout ? "stdio" : "messages", session),
    failed: true,
  };
}
