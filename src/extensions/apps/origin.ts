// A view names its server's tools as that server does, and knows nothing of a prefix. So a server
// that has others mounted on it marks where each tool comes from. With that, a view's call finds
// its own server's tool, and no other server's.
// Spec: https://github.com/modelcontextprotocol/ext-apps/blob/main/specification/2026-01-26/apps.mdx#visibility
import type { Tool } from "../../protocol/types.js";
import { isObject, isStringList } from "../../util/json/values.js";
import { isVisibleTo } from "./protocol.js";

/** The key of a tool's `_meta` that holds its `ToolOrigin`. */
export const TOOL_ORIGIN = "mcp-tenon/origin";

/** Where a listed tool comes from. */
export interface ToolOrigin {
  /** The mounts that lead to its server, from the outermost. */
  mounts: readonly string[];
  /** What those mounts have put before its name. */
  prefix: string;
  /** The listed tool that this entry stands for, if it only repeats one under a view's name for it. */
  standsFor?: string;
}

/** Gives a tool's origin. A tool without one is the listing server's own. */
export function toolOriginOf({ _meta }: Pick<Tool, "_meta">): ToolOrigin {
  const origin = _meta?.[TOOL_ORIGIN];
  if (!isObject(origin) || !isStringList(origin.mounts) || typeof origin.prefix !== "string")
    return { mounts: [], prefix: "" };
  const standsFor = typeof origin.standsFor === "string" ? origin.standsFor : undefined;
  return { mounts: origin.mounts, prefix: origin.prefix, standsFor };
}

/**
 * Gives the tool that a view means by a name, if it may call that tool. `opener` is the tool whose
 * view it is, and `tools` is the whole list.
 */
export function toolForView(tools: readonly Tool[], opener: Tool, name: string): Tool | undefined {
  const { mounts, prefix } = toolOriginOf(opener);
  const tool = tools.find((one) => one.name === prefix + name);
  if (!tool || !isVisibleTo(tool, "app")) return undefined;
  const origin = toolOriginOf(tool);
  return mounts.every((mount, at) => origin.mounts[at] === mount) ? tool : undefined;
}
