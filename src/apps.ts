// The entry point `mcp-tenon/apps`: MCP Apps, for servers and for hosts.
export { toolForView } from "./extensions/apps/origin.js";
export {
  APPS_CAPABILITIES,
  viewUriOf,
  type ToolVisibility,
  type ViewCsp,
  type ViewMeta,
} from "./extensions/apps/protocol.js";
export type { ViewOptions } from "./extensions/apps/view-options.js";
export { view, type View } from "./extensions/apps/view.js";
