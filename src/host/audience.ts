// Keeps from the model the content that a server has marked as not meant for it.
import type { CallToolResult } from "../protocol/types.js";
import { isObject } from "../util/json/values.js";

function excludesModel(holder: unknown): boolean {
  if (!isObject(holder) || !isObject(holder.annotations)) return false;
  const audience = [holder.annotations.audience ?? []].flat();
  return audience.length > 0 && !audience.includes("assistant");
}

/** Whether the `audience` of a block, or of the resource embedded in it, leaves out the model. */
export function isForUserOnly(block: unknown): boolean {
  return excludesModel(block) || (isObject(block) && excludesModel(block.resource));
}

/**
 * Removes the blocks that are only for the user. If there are any, the structured content is
 * removed too, because it may repeat them.
 */
export function withoutUserContent(result: CallToolResult): CallToolResult {
  const content = result.content.filter((block) => !isForUserOnly(block));
  if (content.length === result.content.length) return result;
  if (content.length === 0) {
    content.push({ type: "text", text: "[The tool's output is for the user alone.]" });
  }
  return { content, isError: result.isError };
}
