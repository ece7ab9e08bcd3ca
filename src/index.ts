// `mcp-tenon`: everything that runs on any JavaScript runtime.
export { Server } from "./server.js";
export { audit, rateLimit } from "./middleware/audit.js";
export { ToolError } from "./primitives/context.js";
export { Client } from "./client.js";
export { ClientError } from "./session/client/errors.js";
export { ErrorCode, RpcError } from "./jsonrpc/errors.js";
export { fetchHandler } from "./transports/http/server/fetch-handler.js";
export { httpTransport } from "./transports/http/client/transport.js";
export { memoryTransport } from "./transports/memory.js";

export type { ServerOptions } from "./session/server/state.js";
export type { AuditOptions, AuditRecord, RateLimitOptions } from "./middleware/audit.js";
export type { Middleware, ServerRequest } from "./session/server/middleware.js";
export type { Context, Principal, RequestContext } from "./primitives/context.js";
export type { PromptOptions } from "./primitives/prompts.js";
export type { Registration } from "./primitives/registry.js";
export type { ResourceOptions } from "./primitives/resources.js";
export type { Validator } from "./schema/compiler.js";
export type { ToolOptions } from "./primitives/tools.js";
export type { ClientOptions, RequestOptions } from "./session/client/options.js";
export type { ClientTransport, Connection, Inbox, Outgoing, Reply } from "./session/transport.js";
export type { FetchHandler } from "./transports/http/server/fetch-handler.js";
export type { HttpOptions, Protection } from "./transports/http/server/options.js";
export type { Credentials, HttpTarget } from "./transports/http/client/target.js";
export type { Store } from "./cluster/store.js";
export type { Limits } from "./protocol/limits.js";
export type { Revision } from "./protocol/revisions.js";
export type {
  CallToolResult,
  ClientCapabilities,
  Completion,
  ContentBlock,
  GetPromptResult,
  Implementation,
  JsonSchema,
  LogLevel,
  LogMessage,
  Progress,
  Prompt,
  PromptMessage,
  ReadResourceResult,
  Resource,
  ResourceContents,
  ResourceTemplate,
  ServerCapabilities,
  Tool,
} from "./protocol/types.js";
export type {
  ElicitParams,
  ElicitResult,
  Root,
  SampleParams,
  SampleResult,
  Task,
} from "./protocol/input-requests.js";
