// What a server has marked as not for the model.
import type { CallToolResult, Tool } from "../protocol/types.js";
import { isObject } from "../util/json/values.js";

/** This follows MCP Apps: https://github.com/modelcontextprotocol/ext-apps */
export function isVisibleToModel({ _meta }: Tool): boolean {
  const visibility = isObject(_meta?.ui) ? _meta.ui.visibility : undefined;
  return visibility == null || [visibility].flat().includes("model");
}

function excludesModel(holder: unknown): boolean {
  if (!isObject(holder) || !isObject(holder.annotations)) return false;
  const audience = [holder.annotations.audience ?? []].flat();
  return audience.length > 0 && !audience.includes("assistant");
}

/** Whether a block's `audience` leaves out the model. An embedded resource may hold the mark itself. */
export function isForUserOnly(block: unknown): boolean {
  return excludesModel(block) || (isObject(block) && excludesModel(block.resource));
}

/** A result less what is for the user alone. Its structured content goes too, as it may say the same. */
export function withoutUserContent(result: CallToolResult): CallToolResult {
  const content = result.content.filter((block) => !isForUserOnly(block));
  if (content.length === result.content.length) return result;
  if (content.length === 0) {
    content.push({ type: "text", text: "[The tool's output is for the user alone.]" });
  }
  return { content, isError: result.isError };
}
