import { isObject } from "../jsonrpc/json.js";
import type { ContentBlock, ResourceContents } from "../protocol/model.js";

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

/** Throws unless a handler's value is a complete content block. */
export function assertBlock(block: unknown): asserts block is ContentBlock {
  const required = isObject(block) && REQUIRED_TEXT.get(block.type);
  if (!required)
    throw new TypeError(`Content needs a type: ${[...REQUIRED_TEXT.keys()].join(", ")}.`);
  for (const field of required) {
    if (typeof block[field] !== "string") {
      throw new TypeError(`Content of type "${block.type}" needs a string "${field}".`);
    }
  }
  if (block.type === "resource" && !isResourceContents(block.resource)) {
    throw new TypeError('An embedded resource needs a "uri", and "text" or "blob".');
  }
}
