// `mcp-tenon/host`: many servers behind one model.
export { readConfig } from "./config.js";
export { Host } from "./host.js";

export type { WithheldTool } from "./catalogue.js";
export type { ServerStatus } from "./member.js";
export type { ApprovalRequest, HostOptions } from "./options.js";
