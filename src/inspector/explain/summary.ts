// Sums up a message's content in a few words, such as the name and arguments of a tool call.
import {
  clip,
  dig,
  isRecord,
  items,
  members,
  objects,
  show,
  type JsonRecord,
} from "../../transcript/json.js";
import { LIST_METHODS, META } from "../../transcript/revisions.js";
import type { RecordedMessage } from "../../transcript/types.js";
import { displayValue, formatCount } from "./format.js";

const NAMES_SHOWN = 8;

function joined(parts: unknown[], between = " "): string {
  return parts.map(displayValue).filter(Boolean).join(between);
}

/**
 * Returns the task that a result creates, if any. In the early form of tasks, it is nested in the
 * result, and is created only when the request asks for one.
 */
export function taskCreatedBy(
  request: RecordedMessage | undefined,
  result: unknown,
): JsonRecord | undefined {
  const nested = request?.params.task && dig(result, "task");
  const made = dig(result, "resultType") === "task" ? result : nested;
  return isRecord(made) ? made : undefined;
}

/** Lists the first few names, and says how many more there are. */
export function listFirstFew(names: unknown[]): string {
  const more = names.length > NAMES_SHOWN ? ` and ${names.length - NAMES_SHOWN} more` : "";
  return joined(names.slice(0, NAMES_SHOWN), ", ") + more;
}

/** Sums up content blocks, or the contents of a resource. */
export function summarizeContent(blocks: unknown): string {
  const parts = objects([blocks].flat()).slice(0, NAMES_SHOWN);
  return joined(
    parts.map((block) => {
      const named = block.uri ?? dig(block, "resource", "uri") ?? block.name ?? block.mimeType;
      return block.text ?? `[${joined([block.type ?? "bytes", named])}]`;
    }),
  );
}

function summarizeInputRequests(requests: unknown): string {
  const asked = members(requests).map(([, request]) => {
    const method = displayValue(dig(request, "method"));
    return joined([method, summarizeParams(method, dig(request, "params"))], ": ");
  });
  return listFirstFew(asked);
}

function summarizeInputResponse(result: unknown): string {
  if (!isRecord(result)) return displayValue(result);
  if (result.roots) return listFirstFew(objects(result.roots).map(({ uri }) => uri));
  return result.action ? joined([result.action, result.content]) : summarizeContent(result.content);
}

function summarizeInputResponses(responses: unknown): string {
  return listFirstFew(
    members(responses).map(([key, result]) => `${key}: ${summarizeInputResponse(result)}`),
  );
}

function summarizeTask(state: JsonRecord): string {
  const detail =
    summarizeInputRequests(state.inputRequests) ||
    summarizeContent(dig(state, "result", "content")) ||
    (dig(state, "error", "message") ?? state.statusMessage);
  return joined([state.status, detail], ": ");
}

function summarizeSubscription(notifications: unknown): string {
  return listFirstFew(
    members(notifications).flatMap(([name, value]) => (value === true ? [name] : items(value))),
  );
}

function summarizeFields(value: JsonRecord): string {
  const { _meta, resultType, ...rest } = value;
  return Object.keys(rest).length > 0 ? show(rest) : "";
}

/** Sums up the parameters of a request or a notification. */
export function summarizeParams(method: string, params: unknown): string {
  if (!isRecord(params)) return "";
  switch (method) {
    case "initialize":
      return joined(["proposes", params.protocolVersion]);
    case "server/discover":
      return joined(["proposes", dig(params, "_meta", META.version) ?? "nothing"]);
    case "tools/call":
    case "prompts/get":
    case "resources/read":
    case "tasks/update": {
      const subject = params.name ?? params.uri ?? params.taskId;
      const given = members(params.arguments).length > 0 ? params.arguments : undefined;
      const answered = summarizeInputResponses(params.inputResponses);
      return joined([subject, answered ? `with ${answered}` : given]);
    }
    case "completion/complete": {
      const { argument } = params;
      return `${displayValue(dig(argument, "name"))}: ${show(dig(argument, "value"))}`;
    }
    case "elicitation/create":
      return joined([params.message, params.url]);
    case "sampling/createMessage":
      return summarizeContent(objects(params.messages).at(-1)?.content);
    case "subscriptions/listen":
    case "notifications/subscriptions/acknowledged":
      return summarizeSubscription(params.notifications);
    case "notifications/progress":
      return joined([joined([params.progress, params.total], " of "), params.message], ": ");
    case "notifications/cancelled":
      return joined([`#${show(params.requestId)}`, params.reason], ": ");
    case "notifications/message":
      return joined([params.level, params.data], ": ");
    case "notifications/tasks":
    case "notifications/tasks/status":
      return summarizeTask(params);
    default:
      if (params.cursor !== undefined) return "the next page";
      return displayValue(params.uri ?? params.taskId ?? params.level) || summarizeFields(params);
  }
}

function summarizeSkill(skill: unknown): string {
  const files = dig(skill, "resources");
  const name = dig(skill, "frontmatter", "name") ?? dig(skill, "uri");
  return joined([name, Array.isArray(files) ? formatCount(files.length, "file") : files], ": ");
}

function summarizePage(names: unknown[], noun: string, { nextCursor }: JsonRecord): string {
  const more = nextCursor === undefined ? "" : ", with more to come";
  return `${formatCount(names.length, noun)}${more}${names.length > 0 ? ": " : ""}${listFirstFew(names)}`;
}

/** Sums up the result of a method. */
export function summarizeResult(
  { method, request }: Pick<RecordedMessage, "method" | "request">,
  result: JsonRecord,
): string {
  if (result.resultType === "input_required") return summarizeInputRequests(result.inputRequests);
  const made = taskCreatedBy(request, result);
  if (made) return joined([made.taskId, summarizeTask(made)], " is ");
  const list = LIST_METHODS.find((one) => one.method === method);
  if (list) {
    const names = objects(result[list.member]).map((item) => item[list.key]);
    const noun = list.key === "uriTemplate" ? "template" : list.capability.slice(0, -1);
    return summarizePage(names, noun, result);
  }
  switch (method) {
    case "initialize":
      return joined(["picks", result.protocolVersion]);
    case "server/discover":
      return `speaks ${listFirstFew(items(result.supportedVersions))}`;
    case "tools/call":
    case "tasks/result":
      return summarizeContent(result.content) || displayValue(result.structuredContent);
    case "resources/read":
      return summarizeContent(result.contents);
    case "prompts/get":
      return summarizeContent(objects(result.messages).map((message) => message.content));
    case "completion/complete":
      return listFirstFew(items(dig(result, "completion", "values"))) || "no suggestions";
    case "elicitation/create":
    case "sampling/createMessage":
    case "roots/list":
      return summarizeInputResponse(result);
    case "skills/list": {
      const names = objects(result.skills).map((one) => dig(one, "frontmatter", "name") ?? one.uri);
      return summarizePage(names, "skill", result);
    }
    case "skills/get":
      return summarizeSkill(result.skill);
    case "resources/directory/read": {
      const names = objects(result.resources).map(
        ({ name, uri, mimeType }) =>
          displayValue(name ?? uri) + (mimeType === "inode/directory" ? "/" : ""),
      );
      return summarizePage(names, "resource", result);
    }
    case "tasks/get":
      return summarizeTask(result);
    default:
      return summarizeFields(result);
  }
}

/** Returns the part of a message that matters, in a few words. */
export function summarizeMessage(message: RecordedMessage): string {
  const { kind, method, params, body } = message;
  if (kind !== "response") return clip(summarizeParams(method, params), 200);
  if (body.error !== undefined) return displayValue(dig(body, "error", "message") ?? body.error);
  return clip(
    isRecord(body.result) ? summarizeResult(message, body.result) : displayValue(body.result),
    200,
  );
}
