// Input requests are what a server may ask of a client: elicitation, sampling and roots. The newest
// revision deprecates sampling and roots, and they are still served.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/client/elicitation
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/client/sampling
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/client/roots
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/deprecated
import { isObject, type JsonObject } from "../util/json/values.js";
import type { RevisionFeatures } from "./revisions.js";
import type { ClientCapabilities, ContentBlock, JsonSchema, Role, Tool } from "./types.js";

/** A question for the user: a form to fill in, or a page to visit. */
export type ElicitParams<Schema = JsonSchema> =
  | { mode?: "form"; message: string; requestedSchema: Schema }
  | { mode: "url"; message: string; url: string };

/** The user's answer. Only an accepted form has content. */
export type ElicitResult<Content = JsonObject> =
  { action: "accept"; content: Content } | { action: "decline" | "cancel"; content?: undefined };

/** One piece of a message to or from a model. */
export type SamplingContent =
  | Extract<ContentBlock, { type: "text" | "image" | "audio" }>
  | { type: "tool_use"; id: string; name: string; input: JsonObject }
  | {
      type: "tool_result";
      toolUseId: string;
      content: ContentBlock[];
      structuredContent?: unknown;
      isError?: boolean;
    };

/** A message to or from a model. */
export interface SamplingMessage {
  role: Role;
  content: SamplingContent | SamplingContent[];
}

/** A question for the client's model. */
export interface SampleParams {
  messages: SamplingMessage[];
  maxTokens: number;
  systemPrompt?: string;
  temperature?: number;
  stopSequences?: string[];
  includeContext?: "none" | "thisServer" | "allServers";
  modelPreferences?: {
    hints?: { name?: string }[];
    costPriority?: number;
    speedPriority?: number;
    intelligencePriority?: number;
  };
  metadata?: JsonObject;
  tools?: Tool[];
  toolChoice?: { mode?: "auto" | "required" | "none" };
}

/** The model's answer. */
export interface SampleResult extends SamplingMessage {
  model: string;
  stopReason?: string;
}

/** A folder or file that the client is working in. */
export interface Root {
  uri: string;
  name?: string;
}

/** An input request. It has this shape both as a JSON-RPC request and inside `inputRequests`. */
export type InputRequest =
  | { method: "elicitation/create"; params: ElicitParams }
  | { method: "sampling/createMessage"; params: SampleParams }
  | { method: "roots/list"; params?: JsonObject };

/** A client's response to an input request, or the reason why it gave none. */
export type InputResponse =
  { answer: unknown; refusal?: undefined } | { answer?: undefined; refusal: string };

/** Gives the fields of a form, by name. */
export function fieldsOf(schema: JsonSchema): [string, JsonObject][] {
  return Object.entries(isObject(schema.properties) ? schema.properties : {}).filter(
    (entry): entry is [string, JsonObject] => isObject(entry[1]),
  );
}

function usesTools({ tools, toolChoice, messages }: SampleParams): boolean {
  const blocks = messages.flatMap((message) => message.content);
  return Boolean(tools ?? toolChoice) || blocks.some((block) => block.type.startsWith("tool_"));
}

/** Gives the capabilities that an input request needs and that a client lacks, if any. */
export function missingCapabilities(
  request: InputRequest,
  { elicitation, sampling, roots }: ClientCapabilities,
  features: RevisionFeatures,
): ClientCapabilities | undefined {
  if (request.method === "roots/list") return roots ? undefined : { roots: {} };
  if (request.method === "sampling/createMessage") {
    if (!usesTools(request.params)) return sampling ? undefined : { sampling: {} };
    return sampling?.tools && features.samplingTools ? undefined : { sampling: { tools: {} } };
  }
  if (request.params.mode === "url") {
    const able = elicitation?.url && features.elicitation === "forms and URLs";
    return able ? undefined : { elicitation: { url: {} } };
  }
  if (!elicitation || features.elicitation === "none") return { elicitation: {} };
  // An empty `elicitation` object stands for forms.
  const hasForms = elicitation.form ?? !elicitation.url;
  const hasList = fieldsOf(request.params.requestedSchema).some(([, { type }]) => type === "array");
  const tooNew = hasList && features.elicitation === "simple forms";
  return hasForms && !tooNew ? undefined : { elicitation: { form: {} } };
}

const isBlock = (block: unknown): boolean => isObject(block) && typeof block.type === "string";
const isMessage = (message: unknown): message is JsonObject =>
  isObject(message) &&
  (message.role === "user" || message.role === "assistant") &&
  [message.content].flat().every(isBlock);

/** Whether a value is a well-formed input request. */
export function isInputRequest(value: unknown): value is InputRequest {
  if (!isObject(value)) return false;
  const { method, params } = value;
  if (method === "roots/list") return true;
  if (!isObject(params)) return false;
  if (method === "sampling/createMessage") {
    const { messages, maxTokens } = params;
    return Array.isArray(messages) && messages.every(isMessage) && typeof maxTokens === "number";
  }
  if (method !== "elicitation/create" || typeof params.message !== "string") return false;
  if (params.mode === "url") return typeof params.url === "string" && URL.canParse(params.url);
  return (params.mode ?? "form") === "form" && isObject(params.requestedSchema);
}

/** Says what is wrong with the shape of a response, if anything is. */
export function responseProblem(
  method: InputRequest["method"],
  answer: unknown,
): string | undefined {
  if (!isObject(answer)) return "it must be an object";
  const { action, content, roots, model } = answer;
  if (method === "roots/list") {
    const fine =
      Array.isArray(roots) && roots.every((r) => isObject(r) && typeof r.uri === "string");
    return fine ? undefined : '"roots" must be a list of objects with a "uri"';
  }
  if (method === "sampling/createMessage") {
    const fine = isMessage(answer) && typeof model === "string";
    return fine ? undefined : 'it needs a "role", "content" and a "model"';
  }
  if (action !== "accept" && action !== "decline" && action !== "cancel") {
    return '"action" must be "accept", "decline" or "cancel"';
  }
  return content == null || isObject(content) ? undefined : '"content" must be an object';
}
