import { dig, members, objects, type JsonRecord } from "../../transcript/json.js";
import { INVALID_FIELD_VALUE, MARKER } from "../../transcript/nonexistent.js";
import { STATELESS, TASKS_EXTENSION_ID, type SpecRevision } from "../../transcript/revisions.js";
import { freeTextArgument } from "./edge-samples.js";
import { sampleOf } from "./samples.js";

/**
 * How the probe client answers a request for input. `accept` fills in forms, and `consent` also
 * agrees to a URL, which it never opens. `invalid` gives content that breaks a form's schema, and
 * `error` refuses a handshake server's request.
 */
export type InputAnswer = "accept" | "consent" | "decline" | "cancel" | "invalid" | "error";

/** Returns the capabilities of a client that accepts every kind of request in this revision. */
export function allClientCapabilities(revision: SpecRevision): JsonRecord {
  const hasParts = revision >= "2025-11-25";
  return {
    roots: {},
    sampling: hasParts ? { tools: {}, context: {} } : {},
    ...(revision >= "2025-06-18" && { elicitation: hasParts ? { form: {}, url: {} } : {} }),
    ...(revision === STATELESS && { extensions: { [TASKS_EXTENSION_ID]: {} } }),
  };
}

/**
 * Returns the capabilities of clients that accept only some requests. Each kind of request, and each
 * part of a kind, is declared by one of them and left out by another.
 */
export function partialClientCapabilities(revision: SpecRevision): JsonRecord[] {
  const unknown = { experimental: { "com.example.tenon-check/feature": {} } };
  if (revision < "2025-11-25") {
    const elicits = revision >= "2025-06-18" ? [{ elicitation: {} }] : [];
    return [...elicits, { roots: {}, ...unknown }, { sampling: {} }];
  }
  const sets = [
    { elicitation: {}, ...unknown },
    { elicitation: { url: {} }, roots: {}, sampling: { context: {} } },
    { elicitation: { form: {} }, sampling: {} },
    { sampling: { tools: {} } },
  ];
  const extensions = { "com.example.tenon-check/extension": {} };
  return revision === STATELESS ? [...sets, { roots: {}, extensions }] : sets;
}

/** Answers as a model would. If it is offered tools, it first uses two at once. */
function sampleMessage(params: unknown, text = "Yes."): JsonRecord {
  const [tool] = objects(dig(params, "tools"));
  const hasUsedTools = objects(dig(params, "messages")).some(({ role }) => role === "assistant");
  const message = { role: "assistant", model: "tenon-check" };
  if (!tool || hasUsedTools || dig(params, "toolChoice", "mode") === "none")
    return { ...message, content: { type: "text", text }, stopReason: "endTurn" };
  const use = { type: "tool_use", name: tool.name, input: sampleOf(tool.inputSchema, false) };
  const content = ["a", "b"].map((letter) => ({ ...use, id: MARKER + letter }));
  return { ...message, content, stopReason: "toolUse" };
}

function sampleForm(schema: unknown, answer: InputAnswer, text?: string): JsonRecord {
  const content = sampleOf(schema, true);
  const field = text && freeTextArgument(schema, text.length);
  if (field) content[field] = text;
  if (answer !== "invalid") return content;
  for (const [name, field] of members(dig(schema, "properties"))) {
    const takesAnyText = dig(field, "type") === "string" && !dig(field, "enum");
    content[name] = takesAnyText ? [INVALID_FIELD_VALUE] : INVALID_FIELD_VALUE;
  }
  return content;
}

/**
 * Returns the probe client's result for a server's request, or `undefined` for an unknown method.
 * The client has no roots. `text` goes wherever the answer has free text.
 */
export function sampleInputResponse(
  method: unknown,
  params: unknown,
  answer: InputAnswer,
  text?: string,
): JsonRecord | undefined {
  switch (method) {
    case "ping":
      return {};
    case "roots/list":
      return { roots: [] };
    case "sampling/createMessage":
      // A model that is not allowed to confirm anything must not set a server's tools running.
      return sampleMessage(answer === "accept" ? params : undefined, text);
    case "elicitation/create":
      if (answer === "cancel") return { action: "cancel" };
      if (dig(params, "mode") === "url")
        return { action: answer === "consent" ? "accept" : "decline" };
      if (answer === "decline" || answer === "error") return { action: "decline" };
      return {
        action: "accept",
        content: sampleForm(dig(params, "requestedSchema"), answer, text),
      };
    default:
      return undefined;
  }
}

/** Builds the `inputResponses` for the `inputRequests` of a result or a task. */
export function sampleInputResponses(
  result: JsonRecord | undefined,
  answer: InputAnswer,
): JsonRecord {
  return Object.fromEntries(
    members(result?.inputRequests).map(([key, request]) => [
      key,
      sampleInputResponse(dig(request, "method"), dig(request, "params"), answer),
    ]),
  );
}
