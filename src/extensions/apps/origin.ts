// A view names its server's tools as that server does, and knows nothing of a prefix. So a server
// that has others mounted on it marks where each tool comes from. With that, a view's call finds
// its own server's tool, and no other server's.
// Spec: https://github.com/modelcontextprotocol/ext-apps/blob/main/specification/2026-01-26/apps.mdx#visibility
import type { Tool } from "../../protocol/types.js";
import type { MountPlace } from "../../session/extension.js";
import { isObject, isStringList } from "../../util/json/values.js";
import { isVisibleTo, viewUriOf } from "./protocol.js";

/** The key of a tool's `_meta` that holds its `ToolOrigin`. */
export const TOOL_ORIGIN = "mcp-tenon/origin";

/**
 * With this key in a request's `_meta`, a proxy says that it resolves bare names itself. If its
 * upstream did that too, a call could reach a tool under a name that the proxy's guards have not seen.
 */
export const REAL_NAMES_ONLY = "mcp-tenon/realNamesOnly";

/** An upstream may claim any origin, so only this much of one is followed. */
const DEEPEST_MOUNT = 16;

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

/** Whether an entry only repeats another tool, under a view's name for it. */
export function isBareEntry(tool: Pick<Tool, "_meta">): boolean {
  return toolOriginOf(tool).standsFor !== undefined;
}

/**
 * Gives the tool that a view means by a name, if it may call that tool. `opener` is the tool whose
 * view it is, and `tools` is the whole list.
 */
export function toolForView(tools: readonly Tool[], opener: Tool, name: string): Tool | undefined {
  const { mounts, prefix } = toolOriginOf(opener);
  const tool = tools.find((one) => one.name === prefix + name);
  if (!tool || !isVisibleTo(tool, "app") || isBareEntry(tool)) return undefined;
  const origin = toolOriginOf(tool);
  return mounts.every((mount, at) => origin.mounts[at] === mount) ? tool : undefined;
}

/** Gives a list as if no tool were under a prefix: without the bare entries, and without the marks. */
export function withoutOrigins(tools: readonly Tool[]): Tool[] {
  return tools.flatMap((tool) => {
    if (isBareEntry(tool)) return [];
    if (!tool._meta?.[TOOL_ORIGIN]) return tool;
    const { _meta: marked, ...plain } = tool;
    const { [TOOL_ORIGIN]: origin, ..._meta } = marked;
    return Object.keys(_meta).length > 0 ? { ...plain, _meta } : plain;
  });
}

/** Marks the tools of a mounted server, in front of whatever that server has marked itself. */
export function withOrigins(tools: readonly Tool[], { label, lead }: MountPlace): Tool[] {
  return tools.flatMap((tool) => {
    // The outermost server makes such entries anew, for the names that are free there.
    if (isBareEntry(tool)) return [];
    const { mounts, prefix } = toolOriginOf(tool);
    const origin = { mounts: [label, ...mounts], prefix: lead + prefix };
    return { ...tool, _meta: { ...tool._meta, [TOOL_ORIGIN]: origin } };
  });
}

/**
 * Repeats each tool that a view may call under the name that the view knows it by. A name is left
 * out if the list has it, or if two servers with views do, since a call must not reach the wrong one.
 */
export function bareEntries(tools: readonly Tool[]): Tool[] {
  const placeOf = (mounts: readonly string[]): string => JSON.stringify(mounts);
  const prefixes = new Map<string, string>();
  for (const tool of tools) {
    const { mounts, prefix } = toolOriginOf(tool);
    if (prefix && viewUriOf(tool) !== undefined) prefixes.set(placeOf(mounts), prefix);
  }
  const taken = new Set(tools.map(({ name }) => name));
  const meant = new Map<string, Tool>();
  for (const tool of tools) {
    const { mounts } = toolOriginOf(tool);
    // The view of a server also knows the tools that are mounted on that server.
    for (let depth = 1; depth <= Math.min(mounts.length, DEEPEST_MOUNT); depth++) {
      const prefix = prefixes.get(placeOf(mounts.slice(0, depth)));
      if (!prefix || !String(tool.name).startsWith(prefix)) continue;
      const name = tool.name.slice(prefix.length);
      if ((meant.get(name) ?? tool) !== tool) taken.add(name);
      meant.set(name, tool);
    }
  }
  return [...meant].flatMap(([name, tool]) => {
    if (taken.has(name) || !isVisibleTo(tool, "app")) return [];
    const origin = { ...toolOriginOf(tool), standsFor: tool.name };
    return { ...tool, name, _meta: { ui: { visibility: ["app"] }, [TOOL_ORIGIN]: origin } };
  });
}
