// `mcp-tenon`: everything that runs on any JavaScript runtime. stdio and `node:http` are in
// `node.ts`. To follow a request, start at `session/server/pipeline.ts` for a server, and at
// `session/client/negotiate.ts` and `session/client/session.ts` for a client.

export { Server } from "./server.js";
export { audit } from "./middleware/audit.js";
export { mask } from "./middleware/mask.js";
export { rateLimit } from "./middleware/rate-limit.js";
export { ToolError } from "./primitives/context.js";
export { Client } from "./client.js";
export { ClientError } from "./session/client/errors.js";
export { ErrorCode, RpcError } from "./jsonrpc/errors.js";
export { fetchHandler } from "./transports/http/server/fetch-handler.js";
export { httpTransport } from "./transports/http/client/transport.js";
export { memoryTransport } from "./transports/memory.js";

export type { ToolOptions } from "./server.js";
export type { ChangeOptions, MountOptions, ServerOptions } from "./server-options.js";
export type { ClientOptions } from "./client.js";
export type {
  ObjectLike,
  StringFields,
  StructuredResult,
  ToolCallParameters,
  ToolNameIn,
  ToolResultIn,
} from "./client-types.js";
export type { AuditOptions, AuditRecord } from "./middleware/audit.js";
export type { MaskOptions } from "./middleware/mask.js";
export type { RateLimitOptions } from "./middleware/rate-limit.js";
export type { Middleware, ServerRequest } from "./middleware/middleware.js";
export type { Wrapper } from "./session/server/middleware.js";
export type { MemoryTransportOptions } from "./transports/memory.js";
export type { Context, RequestContext, ResourceContext, Visible } from "./primitives/context.js";
export type { Principal } from "./protocol/caller.js";
export type { PromptOptions } from "./primitives/prompts.js";
export type { Registration } from "./primitives/registry.js";
export type { ResourceOptions } from "./primitives/resources.js";
export type { Validator } from "./schema/compiler.js";
export type { RequestOptions } from "./session/client/options.js";
export type { ClientTransport, Connection, Inbox, Outgoing, Reply } from "./session/transport.js";
export type { ServerBinding } from "./session/server/binding.js";
export type { ServerConnection } from "./session/server/connection.js";
export type { Work } from "./util/running-work.js";
export type { RequestSource } from "./session/server/call.js";
export type { Task } from "./extensions/tasks/protocol.js";
export type { FetchHandler } from "./transports/http/server/fetch-handler.js";
export type {
  Authenticate,
  HttpOptions,
  Protection,
  RequestHeaders,
} from "./transports/http/server/options.js";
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
} from "./protocol/input-requests.js";
