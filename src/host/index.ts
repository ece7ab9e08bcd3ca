// `mcp-tenon/host`: many servers behind one model.
export { readConfig } from "./config/read-config.js";
export { Host } from "./host.js";
export type { ServerStatus } from "./server-status.js";
export type {
  ApprovalRequest,
  CatalogueItem,
  HostOptions,
  ToolSelection,
  ToolView,
} from "./options.js";
export type { Instructions, Withheld, WithheldItem, WithheldTool } from "./pin-guard.js";
export type { ConfiguredServer } from "./config/read-config.js";
export type { ServerConfig } from "./config/entry-reader.js";
export type { EntryOptions, UpstreamTarget } from "./entry.js";
export type { AiSdkTool } from "./formats/ai-sdk.js";
export type { ModelFormats } from "./formats/types.js";
export type { ParametersSchema } from "./parameters.js";
export type { PinKind } from "./pin-file.js";
export type { EnvVariables } from "./config/workspace.js";
