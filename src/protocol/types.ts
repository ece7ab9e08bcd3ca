// The protocol's nouns, under the spec's own names. They are those of the newest revision, and
// `wire.ts` converts what an older one cannot express.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/schema
import type { JsonObject } from "../util/json/values.js";

/** A JSON Schema in object form. */
export type JsonSchema = Readonly<JsonObject>;

/** Who speaks in a conversation with a model. */
export type Role = "user" | "assistant";

/** An image for a user interface. */
export interface Icon {
  src: string;
  mimeType?: string;
  sizes?: readonly string[];
  theme?: "light" | "dark";
}

/** What every named thing may say about itself. */
export interface Described {
  title?: string;
  description?: string;
  icons?: readonly Icon[];
  _meta?: JsonObject;
}

/** A server or client, as it names itself. */
export interface Implementation extends Omit<Described, "_meta"> {
  name: string;
  version: string;
  websiteUrl?: string;
}

/** Hints on who a piece of content is for. */
export interface Annotations {
  audience?: readonly Role[];
  priority?: number;
  lastModified?: string;
}

/** What a server says about a tool's effects. These are hints, and never a permission. */
export interface ToolAnnotations {
  title?: string;
  readOnlyHint?: boolean;
  destructiveHint?: boolean;
  idempotentHint?: boolean;
  openWorldHint?: boolean;
}

/** A function that a model may call. */
export interface Tool extends Described {
  name: string;
  inputSchema: JsonSchema;
  outputSchema?: JsonSchema;
  annotations?: ToolAnnotations;
}

/** Data that an application may read. */
export interface Resource extends Described {
  uri: string;
  name: string;
  mimeType?: string;
  size?: number;
  annotations?: Annotations;
}

/** A family of resources, named by an RFC 6570 template. */
export interface ResourceTemplate extends Omit<Resource, "uri" | "size"> {
  uriTemplate: string;
}

/** A value that a user fills into a prompt. */
export interface PromptArgument {
  name: string;
  title?: string;
  description?: string;
  required?: boolean;
}

/** A message template that a user may pick. */
export interface Prompt extends Described {
  name: string;
  arguments?: readonly PromptArgument[];
}

/** A resource's text, or its bytes in base64. */
export type ResourceContents = { uri: string; mimeType?: string; _meta?: JsonObject } & (
  { text: string } | { blob: string }
);

/** One piece of a tool's result or a prompt's message. `data` is base64. */
export type ContentBlock = { annotations?: Annotations; _meta?: JsonObject } & (
  | { type: "text"; text: string }
  | { type: "image"; data: string; mimeType: string }
  | { type: "audio"; data: string; mimeType: string }
  | ({ type: "resource_link" } & Resource)
  | { type: "resource"; resource: ResourceContents }
);

/** What every result may carry. */
export interface Result {
  resultType?: string;
  _meta?: JsonObject;
}

/** For how long, and for whom, a result may be kept. */
export interface CacheHints {
  ttlMs?: number;
  cacheScope?: "public" | "private";
}

/** The result of `tools/call`. */
export interface CallToolResult extends Result {
  content: ContentBlock[];
  structuredContent?: unknown;
  isError?: boolean;
}

/** The result of `resources/read`. */
export interface ReadResourceResult extends Result, CacheHints {
  contents: ResourceContents[];
}

/** One message of a filled-in prompt. */
export interface PromptMessage {
  role: Role;
  content: ContentBlock;
}

/** The result of `prompts/get`. */
export interface GetPromptResult extends Result {
  description?: string;
  messages: PromptMessage[];
}

/** Suggestions for an argument's value. */
export interface Completion {
  values: string[];
  total?: number;
  hasMore?: boolean;
}

/** How far a request has come. */
export interface Progress {
  progress: number;
  total?: number;
  message?: string;
}

/** The severities of RFC 5424, mildest first. */
export const LOG_LEVELS = [
  "debug",
  "info",
  "notice",
  "warning",
  "error",
  "critical",
  "alert",
  "emergency",
] as const;

/** How severe a log message is. */
export type LogLevel = (typeof LOG_LEVELS)[number];

/** Whether a peer's value is a log level. */
export function isLogLevel(value: unknown): value is LogLevel {
  return LOG_LEVELS.some((level) => level === value);
}

/** Whether a client that has asked for one level of log messages, or for none, wants this one. */
export function wantsLog(wanted: LogLevel | undefined, level: unknown): boolean {
  return (
    wanted !== undefined && LOG_LEVELS.indexOf(level as LogLevel) >= LOG_LEVELS.indexOf(wanted)
  );
}

/** A server's log message. */
export interface LogMessage {
  level: LogLevel;
  data: unknown;
  logger?: string;
}

/** The three lists that a server offers. */
export const LISTS = ["tools", "prompts", "resources"] as const;

/** The name of one of the three lists. */
export type ListKind = (typeof LISTS)[number];

/** What a server can do. */
export interface ServerCapabilities {
  tools?: { listChanged?: boolean };
  resources?: { listChanged?: boolean; subscribe?: boolean };
  prompts?: { listChanged?: boolean };
  completions?: JsonObject;
  logging?: JsonObject;
  extensions?: Record<string, JsonObject>;
  experimental?: Record<string, JsonObject>;
}

/** What a client can be asked. */
export interface ClientCapabilities {
  elicitation?: { form?: JsonObject; url?: JsonObject };
  sampling?: { tools?: JsonObject; context?: JsonObject };
  roots?: { listChanged?: boolean };
  extensions?: Record<string, JsonObject>;
  experimental?: Record<string, JsonObject>;
}
