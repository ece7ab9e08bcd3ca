// Converts results, errors and input requests from the types of the newest revision to what an
// older one can express. Each function takes the features of the revision that the peer speaks.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/changelog
import { ErrorCode, type ErrorObject } from "../jsonrpc/errors.js";
import { stringifyJson } from "../util/json/stringify.js";
import { isObject, type JsonObject } from "../util/json/values.js";
import { McpCode } from "./errors.js";
import {
  fieldsOf,
  type ElicitParams,
  type InputRequest,
  type SampleParams,
  type SamplingContent,
} from "./input-requests.js";
import { METHODS, type Method } from "./methods.js";
import type { RevisionFeatures } from "./revisions.js";
import type {
  CallToolResult,
  ContentBlock,
  GetPromptResult,
  Implementation,
  JsonSchema,
  Prompt,
  ServerCapabilities,
  Tool,
} from "./types.js";

/** The fields that hold an object of the spec's, which has fields of its own. */
const NESTED = ["annotations", "resource"];
const LAST_RESERVED_CODE = -32099;
const FORM_FORMATS: unknown[] = ["email", "uri", "date", "date-time"];

function mayHaveAny(value: object, fields: readonly string[]): boolean {
  for (const field in value) if (fields.includes(field) || NESTED.includes(field)) return true;
  return false;
}

/**
 * Leaves out of a definition, a block or a notification the fields that a revision lacks. A `_meta`
 * with `ui` stays: it may hold a restriction, and a host that knows it may speak any revision.
 */
export function knownFields<T extends object>(value: T, features: RevisionFeatures): T {
  const { unknownFields } = features;
  if (unknownFields.length === 0 || !mayHaveAny(value, unknownFields)) return value;
  const known = Object.entries(value)
    .filter(([field, one]) => !unknownFields.includes(field) || (field === "_meta" && one?.ui))
    .map(([field, one]) => [
      field,
      NESTED.includes(field) && isObject(one) ? knownFields(one, features) : one,
    ]);
  return Object.fromEntries(known) as T;
}

/** Converts what a server or a client says about itself. */
export function implementationToWire(
  info: Implementation,
  features: RevisionFeatures,
): Implementation {
  return knownFields(
    features.selfDescription ? info : { ...info, description: undefined },
    features,
  );
}

/** Converts an error. A code that the revision has retired, or does not define, is replaced. */
export function errorToWire(error: ErrorObject, features: RevisionFeatures): ErrorObject {
  const { code, message, data } = error;
  if (code === McpCode.ResourceNotFound) return { code: features.resourceNotFound, message, data };
  // This code tells a client that nothing ran, and to send again. Only the transport may say so.
  if (code === McpCode.HeaderMismatch) return { code: ErrorCode.InternalError, message, data };
  const isUndefined =
    code === McpCode.UrlElicitationRequired
      ? !features.elicitationIds
      : features.reservedCodes && code < McpCode.UnsupportedVersion && code >= LAST_RESERVED_CODE;
  return isUndefined ? { code: ErrorCode.InternalError, message, data } : error;
}

/** Before any JSON Schema was allowed, each property's schema had to be an object. */
function withObjectProperties(schema: JsonSchema): JsonSchema {
  if (!isObject(schema?.properties)) return schema;
  const spelledOut = Object.entries(schema.properties).map(([name, property]) => [
    name,
    property === true ? {} : property === false ? { not: {} } : property,
  ]);
  return { ...schema, properties: Object.fromEntries(spelledOut) };
}

/** Converts a tool. An output schema that the revision cannot state is left out. */
function toolToWire(tool: Tool, features: RevisionFeatures): Partial<Tool> {
  if (features.structuredContent === "any") return tool;
  const { inputSchema, outputSchema } = tool;
  const statable = features.structuredContent === "objects" && outputSchema?.type === "object";
  return {
    ...knownFields(tool, features),
    annotations: features.toolAnnotations ? tool.annotations : undefined,
    inputSchema: withObjectProperties(inputSchema),
    outputSchema: statable ? withObjectProperties(outputSchema) : undefined,
  };
}

/** Converts a prompt's definition. */
function promptToWire(prompt: Prompt, features: RevisionFeatures): object {
  const args = prompt.arguments?.map((argument) => knownFields(argument, features));
  return { ...knownFields(prompt, features), arguments: args };
}

/** Converts a server's capabilities. */
export function capabilitiesToWire(
  all: ServerCapabilities,
  features: RevisionFeatures,
): ServerCapabilities {
  return features.declaresCompletions ? all : { ...all, completions: undefined };
}

function blockToWire(block: ContentBlock, features: RevisionFeatures): ContentBlock {
  // An upstream's results are not validated, so an entry may be anything.
  if (!isObject(block as unknown)) return block;
  if (features.contentKinds.includes(block.type)) return knownFields(block, features);
  const { annotations } = knownFields(block, features);
  if (block.type === "audio") {
    const resource = { uri: "content:audio", mimeType: block.mimeType, blob: block.data };
    return { type: "resource", resource, annotations };
  }
  if (block.type !== "resource_link") return block;
  const description = block.description ? ` (${block.description})` : "";
  return { type: "text", text: `${block.name}: ${block.uri}${description}`, annotations };
}

/** Converts a tool's result. Structured content that cannot be sent as such is sent as text. */
function toolResultToWire(result: CallToolResult, features: RevisionFeatures): CallToolResult {
  if (features.structuredContent === "any") return result;
  const { content, structuredContent } = result;
  // An upstream may answer with something that stands in for a result.
  if (!Array.isArray(content)) return result;
  const fits =
    structuredContent === undefined ||
    (features.structuredContent === "objects" && isObject(structuredContent));
  const blocks = content.map((block) => blockToWire(block, features));
  if (fits)
    return blocks.every((block, at) => block === content[at])
      ? result
      : { ...result, content: blocks };
  const text =
    typeof structuredContent === "string" ? structuredContent : stringifyJson(structuredContent);
  if (!blocks.some((block) => block.type === "text" && block.text === text)) {
    // The text may repeat what a block says, so it is hidden from the model if any block is.
    const audience = blocks
      .map(({ annotations }) => annotations?.audience)
      .find((roles) => roles?.length && !roles.includes("assistant"));
    blocks.push({ type: "text", text, annotations: audience && { audience } });
  }
  return { ...result, content: blocks, structuredContent: undefined };
}

/** Converts a filled-in prompt. */
function promptResultToWire(result: GetPromptResult, features: RevisionFeatures): GetPromptResult {
  const messages = result.messages.map((message) => ({
    ...message,
    content: blockToWire(message.content, features),
  }));
  return { ...result, messages };
}

/** The fields of results that list definitions or contents, and how each entry is converted. */
const ENTRY_TO_WIRE: Record<string, (entry: never, features: RevisionFeatures) => object> = {
  tools: toolToWire,
  prompts: promptToWire,
  resources: knownFields,
  resourceTemplates: knownFields,
  contents: knownFields,
};

/** Whether a result stands in for the complete one, as `input_required` does. */
export function isInterim({ resultType = "complete" }: { resultType?: unknown }): boolean {
  return resultType !== "complete";
}

/** Converts the result of a request. Converting it a second time changes nothing. */
export function resultToWire(
  method: string,
  result: object,
  features: RevisionFeatures,
  row: Method | undefined = METHODS.get(method),
): object {
  if (method === "tools/call") return toolResultToWire(result as CallToolResult, features);
  if (isInterim(result)) return result;
  if (method === "prompts/get") return promptResultToWire(result as GetPromptResult, features);
  const field = row?.resultList ?? "";
  const toWire = ENTRY_TO_WIRE[field];
  if (!toWire && (features.cacheHints || !row?.cacheable)) return result;
  const { ttlMs, cacheScope, ...fields } = result as JsonObject;
  if (!toWire) return fields;
  const entries = (fields[field] as never[]).map((entry) =>
    isObject(entry) ? toWire(entry, features) : entry,
  );
  return { ...fields, [field]: entries, ...(features.cacheHints && { ttlMs, cacheScope }) };
}

/** Titled choices were first written as two parallel lists. */
function withEnumNames({ oneOf, ...field }: JsonObject): JsonObject {
  if (!Array.isArray(oneOf)) return field;
  const choices = oneOf.filter(isObject);
  return { ...field, enum: choices.map((c) => c.const), enumNames: choices.map((c) => c.title) };
}

/** Leaves out of a form's field a format or a default that the spec does not allow there. */
function fieldToWire({ format, items, ...field }: JsonObject): JsonObject {
  return {
    ...field,
    format: field.type !== "string" || FORM_FORMATS.includes(format) ? format : undefined,
    items: isObject(items) && items.enum ? { type: "string", ...items } : items,
    default: field.default ?? undefined,
  };
}

function elicitationToWire(params: ElicitParams, features: RevisionFeatures): JsonObject {
  if (params.mode === "url") {
    if (features.elicitationIds) return { elicitationId: crypto.randomUUID(), ...params };
    return { ...params, elicitationId: undefined };
  }
  const fields = fieldsOf(params.requestedSchema).map(
    ([name, field]) => [name, fieldToWire(field)] as const,
  );
  const simple = features.elicitation === "simple forms";
  const properties = fields.map(([name, field]) => [name, simple ? withEnumNames(field) : field]);
  const requestedSchema = { ...params.requestedSchema, properties: Object.fromEntries(properties) };
  return { ...params, mode: simple ? undefined : params.mode, requestedSchema };
}

/** Converts a piece of a sampling message. Where there is no audio, a text says so instead. */
export function samplingBlockToWire(
  block: SamplingContent,
  features: RevisionFeatures,
): SamplingContent {
  if (block.type !== "audio" || features.contentKinds.includes("audio")) return block;
  return { type: "text", text: `[${block.mimeType} audio, which this revision cannot carry]` };
}

function samplingToWire(params: SampleParams, features: RevisionFeatures): JsonObject {
  if (features.samplingTools) return { ...params };
  const messages = params.messages.flatMap(({ role, content }) =>
    [content].flat().map((block) => ({ role, content: samplingBlockToWire(block, features) })),
  );
  return { ...params, messages };
}

/** Converts an input request. */
export function inputRequestToWire(
  request: InputRequest,
  features: RevisionFeatures,
): { method: string; params: JsonObject } {
  const { method } = request;
  if (method === "roots/list") return { method, params: {} };
  return method === "elicitation/create"
    ? { method, params: elicitationToWire(request.params, features) }
    : { method, params: samplingToWire(request.params, features) };
}
