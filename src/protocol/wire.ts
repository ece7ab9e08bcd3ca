// The one place where the model is turned into what an older revision can express.
import { isObject, type JsonObject } from "../jsonrpc/json.js";
import type {
  CallToolResult,
  ContentBlock,
  GetPromptResult,
  JsonSchema,
  Prompt,
  ServerCapabilities,
  Tool,
} from "./model.js";
import {
  fieldsOf,
  type ElicitParams,
  type Question,
  type SampleParams,
  type SamplingContent,
} from "./questions.js";
import { TASKS } from "./methods.js";
import type { Traits } from "./revisions.js";

/** A definition or notification without the fields that a revision does not have. */
export function knownFields<T extends object>(value: T, { unknownFields }: Traits): Partial<T> {
  if (unknownFields.length === 0) return value;
  const known = Object.entries(value).filter(([field]) => !unknownFields.includes(field));
  return Object.fromEntries(known) as Partial<T>;
}

/** Before any JSON Schema was allowed, each property's schema had to be an object. */
function withObjectProperties(schema: JsonSchema): JsonSchema {
  if (!isObject(schema.properties)) return schema;
  const spelledOut = Object.entries(schema.properties).map(([name, property]) => [
    name,
    property === true ? {} : property === false ? { not: {} } : property,
  ]);
  return { ...schema, properties: Object.fromEntries(spelledOut) };
}

/** A tool's definition. An output schema that cannot be stated is left out, with its content. */
export function toolToWire(tool: Tool, traits: Traits): Partial<Tool> {
  if (traits.structuredContent === "any") return tool;
  const { inputSchema, outputSchema } = tool;
  const statable = traits.structuredContent === "objects" && outputSchema?.type === "object";
  return {
    ...knownFields(tool, traits),
    inputSchema: withObjectProperties(inputSchema),
    outputSchema: statable ? withObjectProperties(outputSchema) : undefined,
  };
}

/** A prompt's definition. */
export function promptToWire(prompt: Prompt, traits: Traits): object {
  const args = prompt.arguments?.map((argument) => knownFields(argument, traits));
  return { ...knownFields(prompt, traits), arguments: args };
}

/** A server's capabilities. */
export function capabilitiesToWire(all: ServerCapabilities, traits: Traits): ServerCapabilities {
  const extensions = Object.entries(all.extensions ?? {}).filter(
    ([id]) => traits.tasks || id !== TASKS,
  );
  return {
    ...all,
    completions: traits.declaresCompletions ? all.completions : undefined,
    extensions: extensions.length > 0 ? Object.fromEntries(extensions) : undefined,
  };
}

function blockToWire(block: ContentBlock, traits: Traits): ContentBlock {
  if (traits.contentKinds.includes(block.type)) return block;
  const { annotations } = block;
  if (block.type === "audio") {
    const resource = { uri: "content:audio", mimeType: block.mimeType, blob: block.data };
    return { type: "resource", resource, annotations };
  }
  if (block.type !== "resource_link") return block;
  const description = block.description ? ` (${block.description})` : "";
  return { type: "text", text: `${block.name}: ${block.uri}${description}`, annotations };
}

/** A tool's result. Structured content that cannot be sent as such is sent as text. */
export function toolResultToWire(result: CallToolResult, traits: Traits): CallToolResult {
  if (traits.structuredContent === "any") return result;
  const { content, structuredContent } = result;
  const fits =
    structuredContent === undefined ||
    (traits.structuredContent === "objects" && isObject(structuredContent));
  if (fits && content.every((block) => traits.contentKinds.includes(block.type))) return result;
  const blocks = content.map((block) => blockToWire(block, traits));
  if (fits) return { ...result, content: blocks };
  const text =
    typeof structuredContent === "string" ? structuredContent : JSON.stringify(structuredContent);
  if (!blocks.some((block) => block.type === "text" && block.text === text)) {
    blocks.push({ type: "text", text });
  }
  return { ...result, content: blocks, structuredContent: undefined };
}

/** A filled-in prompt. */
export function promptResultToWire(result: GetPromptResult, traits: Traits): GetPromptResult {
  const messages = result.messages.map((message) => ({
    ...message,
    content: blockToWire(message.content, traits),
  }));
  return { ...result, messages };
}

/** Titled choices were first written as two parallel lists. */
function withEnumNames({ oneOf, ...field }: JsonObject): JsonObject {
  if (!Array.isArray(oneOf)) return field;
  const choices = oneOf.filter(isObject);
  return { ...field, enum: choices.map((c) => c.const), enumNames: choices.map((c) => c.title) };
}

function elicitationToWire(params: ElicitParams, traits: Traits): JsonObject {
  if (params.mode === "url") {
    return traits.elicitationIds ? { elicitationId: crypto.randomUUID(), ...params } : params;
  }
  const fields = fieldsOf(params.requestedSchema);
  const simple = traits.elicitation === "simple forms";
  const properties = fields.map(([name, field]) => [name, simple ? withEnumNames(field) : field]);
  const requestedSchema = { ...params.requestedSchema, properties: Object.fromEntries(properties) };
  return { ...params, mode: simple ? undefined : params.mode, requestedSchema };
}

/** One piece of a sampling message. Audio has no stand-in that a model could hear, so it is named. */
export function samplingBlockToWire(block: SamplingContent, traits: Traits): SamplingContent {
  if (block.type !== "audio" || traits.contentKinds.includes("audio")) return block;
  return { type: "text", text: `[${block.mimeType} audio, which this revision cannot carry]` };
}

function samplingToWire(params: SampleParams, traits: Traits): JsonObject {
  if (traits.samplingTools) return { ...params };
  const messages = params.messages.flatMap(({ role, content }) =>
    [content].flat().map((block) => ({ role, content: samplingBlockToWire(block, traits) })),
  );
  return { ...params, messages };
}

/** A question. */
export function questionToWire(
  question: Question,
  traits: Traits,
): { method: string; params: JsonObject } {
  const { method } = question;
  if (method === "roots/list") return { method, params: {} };
  return method === "elicitation/create"
    ? { method, params: elicitationToWire(question.params, traits) }
    : { method, params: samplingToWire(question.params, traits) };
}
