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
export type { ClientOptions, CompleteParams } from "./client.js";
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
export type {
  AccessOptions,
  Context,
  RequestContext,
  ResourceContext,
  Visible,
} from "./primitives/context.js";
export type { Caller, Principal } from "./protocol/caller.js";
export type { PromptHandler, PromptOptions } from "./primitives/prompts.js";
export type { Registration } from "./primitives/registry.js";
export type { ResourceHandler, ResourceOptions } from "./primitives/resources.js";
export type { Validator } from "./schema/compiler.js";
export type { QuestionContext, RequestOptions } from "./session/client/options.js";
export type {
  ClientTransport,
  Connection,
  HeaderSource,
  Inbox,
  Outgoing,
  Reply,
  TrafficListener,
} from "./session/transport.js";
export type { Servable, ServerBinding, TransportStores } from "./session/server/binding.js";
export type { ConnectionOptions, ServerConnection } from "./session/server/connection.js";
export type { Work } from "./util/running-work.js";
export type { RequestSource } from "./session/server/request-source.js";
export type { View } from "./extensions/apps/view.js";
export type { Task } from "./extensions/tasks/protocol.js";
export type { FetchHandler } from "./transports/http/server/fetch-handler.js";
export type {
  AuthVerdict,
  Authenticate,
  Denial,
  HttpOptions,
  ProtectedRequest,
  Protection,
  RequestHeaders,
} from "./transports/http/server/options.js";
export type {
  AuthorizedRequest,
  Challenge,
  Credentials,
  HttpTarget,
} from "./transports/http/client/target.js";
export type { Store } from "./cluster/store.js";
export type { Limits } from "./protocol/limits.js";
export type { Revision, RevisionFeatures } from "./protocol/revisions.js";
export type {
  Annotations,
  CacheHints,
  CallToolResult,
  ClientCapabilities,
  Completion,
  ContentBlock,
  Described,
  GetPromptResult,
  Icon,
  Implementation,
  JsonSchema,
  ListKind,
  LogLevel,
  LogMessage,
  Progress,
  Prompt,
  PromptArgument,
  PromptMessage,
  ReadResourceResult,
  Resource,
  ResourceContents,
  ResourceTemplate,
  Result,
  Role,
  ServerCapabilities,
  Tool,
  ToolAnnotations,
} from "./protocol/types.js";
export type {
  ElicitParams,
  ElicitResult,
  InputRequest,
  Root,
  SampleParams,
  SampleResult,
  SamplingContent,
  SamplingMessage,
} from "./protocol/input-requests.js";
export type { Arguments, Schema, ToolHandler } from "./primitives/tools.js";
export type { Completer } from "./primitives/completion.js";
export type { CustomHandler } from "./session/server/registry/provider.js";
export type { Flat, Infer, StandardIssue, StandardSchema } from "./schema/infer.js";
export type { OutputData } from "./schema/infer-output.js";
export type { PromptArgumentName, PromptArguments } from "./schema/infer-prompt.js";
export type { CheckedReturn, ReadyResult, ToolReturn } from "./schema/tool-return.js";
export type { TemplateVariables } from "./schema/uri-variables.js";
export type { LocalsOf } from "./primitives/locals.js";
export type { SchemaCheck } from "./schema/check.js";
export type { MaybePromise } from "./util/async.js";
export type { JsonObject } from "./util/json/values.js";
export type { ResourceListener } from "./session/client/subscriptions.js";
export type { ClientErrorKind } from "./session/client/errors.js";
export type { Fetch } from "./util/http/client-adapter.js";
