// Checks the content blocks that this side sends, in results, prompts and sampling.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/server/tools#tool-result
import type { SamplingContent, SamplingMessage } from "../protocol/input-requests.js";
import type { ContentBlock, ResourceContents } from "../protocol/types.js";
import { readBase64 } from "../util/encoding.js";
import { isObject, ValueError } from "../util/json/values.js";

const REQUIRED_TEXT = new Map<unknown, readonly string[]>([
  ["text", ["text"]],
  ["image", ["data", "mimeType"]],
  ["audio", ["data", "mimeType"]],
  ["resource_link", ["uri", "name"]],
  ["resource", []],
]);

/** Whether a value is meant as a content block, complete or not. */
export function looksLikeBlock(value: unknown): boolean {
  return isObject(value) && REQUIRED_TEXT.has(value.type);
}

/** Whether a value is one resource's contents. */
export function isResourceContents(value: unknown): value is ResourceContents {
  return (
    isObject(value) &&
    typeof value.uri === "string" &&
    typeof (value.text ?? value.blob) === "string"
  );
}

/** Gives one resource's contents as they are sent. */
export function readContents(contents: ResourceContents): ResourceContents {
  if (!("blob" in contents) || typeof contents.blob !== "string") return contents;
  return { ...contents, blob: readBase64(contents.blob, 'The "blob" of a resource') };
}

/** Throws unless annotations are valid. A mistyped audience would show what should be hidden. */
export function validateAnnotations(annotations: unknown = {}): void {
  const { audience = [], priority = 0 } = isObject(annotations) ? annotations : { priority: NaN };
  const isRoles =
    Array.isArray(audience) && audience.every((role) => role === "user" || role === "assistant");
  if (isRoles && typeof priority === "number" && priority >= 0 && priority <= 1) return;
  throw new ValueError(
    '"annotations" takes an audience that lists "user" or "assistant", and a priority from 0 to 1',
  );
}

/** Throws unless a value is a content block with all that its type requires. */
export function assertBlock(given: unknown): asserts given is ContentBlock {
  const required = isObject(given) && REQUIRED_TEXT.get(given.type);
  if (!required)
    throw new ValueError(`Content needs a type: ${[...REQUIRED_TEXT.keys()].join(", ")}`);
  for (const field of required) {
    if (typeof given[field] !== "string")
      throw new ValueError(`Content of type "${given.type}" needs a string "${field}"`);
  }
  if (given.type === "resource" && !isResourceContents(given.resource))
    throw new ValueError('An embedded resource needs a "uri", and "text" or "blob"');
}

/** Gives a content block as it is sent, and throws unless it has all that the spec asks for. */
export function readBlock(block: unknown): ContentBlock {
  assertBlock(block);
  validateAnnotations(block.annotations);
  if (block.type === "image" || block.type === "audio")
    return { ...block, data: readBase64(block.data, `The "data" of ${block.type} content`) };
  return block.type === "resource" ? { ...block, resource: readContents(block.resource) } : block;
}

/** Gives a sampling message as it is sent, and throws unless its content is complete. */
export function readMessage<Message extends SamplingMessage>(message: Message): Message {
  const read = (block: SamplingContent): SamplingContent => {
    if (block.type === "tool_use") return block;
    if (block.type === "tool_result")
      return { ...block, content: (block.content ?? []).map(readBlock) };
    return readBlock(block) as SamplingContent;
  };
  const { content } = message;
  return { ...message, content: Array.isArray(content) ? content.map(read) : read(content) };
}
