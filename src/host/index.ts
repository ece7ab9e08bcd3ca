// `mcp-tenon/host`: many servers behind one model.
export { readConfig } from "./config.js";
export { Host } from "./host.js";
export type { ServerStatus } from "./server-status.js";
export type { ApprovalRequest, HostOptions } from "./options.js";
export type { WithheldItem, WithheldTool } from "./pin-guard.js";
