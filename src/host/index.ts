// `mcp-tenon/host`: many servers behind one model.
export { readConfig } from "./config.js";
export { Host } from "./host.js";

export type { ServerStatus } from "./upstream.js";
export type { ApprovalRequest, HostOptions } from "./options.js";
export type { WithheldItem, WithheldTool } from "./pin-guard.js";
