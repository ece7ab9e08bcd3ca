import type { RevisionFeatures } from "./revisions.js";
import type { ServerCapabilities } from "./types.js";

/** The keys that the spec reserves in `_meta`. */
export const Meta = {
  protocolVersion: "io.modelcontextprotocol/protocolVersion",
  clientCapabilities: "io.modelcontextprotocol/clientCapabilities",
  clientInfo: "io.modelcontextprotocol/clientInfo",
  serverInfo: "io.modelcontextprotocol/serverInfo",
  logLevel: "io.modelcontextprotocol/logLevel",
  subscriptionId: "io.modelcontextprotocol/subscriptionId",
} as const;

/** The identifier of the tasks extension. */
export const TASKS = "io.modelcontextprotocol/tasks";

/** Where a Tenon task keeps its latest progress in `_meta`: tasks have no progress notifications. */
export const TASK_PROGRESS = "mcp-tenon/progress";

/** Error codes beyond JSON-RPC's. The last three are Tenon's, outside the reserved range. */
export const McpCode = {
  /** Only the revisions with a handshake have it. */
  ResourceNotFound: -32002,
  HeaderMismatch: -32020,
  MissingCapability: -32021,
  UnsupportedVersion: -32022,
  /** The user must visit a page first. Only the revision with elicitation ids has it. */
  UrlElicitationRequired: -32042,
  InsufficientScope: -31403,
  LimitReached: -31429,
  Unavailable: -31503,
} as const;

/** What both roles need to know about a client's request. */
export interface Method {
  /** The only era that has it. */
  era?: RevisionFeatures["era"];
  /** Whether a server with these capabilities offers it. */
  offered?(capabilities: ServerCapabilities, features: RevisionFeatures): unknown;
  /** The parameter that names its subject: a required string, mirrored as `Mcp-Name`. */
  subject?: "name" | "uri" | "taskId";
  /** The array that its result must hold. */
  holds?: string;
  cacheable?: boolean;
  /** It may be answered with `input_required`. */
  asks?: boolean;
}

const tools: Method["offered"] = (capabilities) => capabilities.tools;
const prompts: Method["offered"] = (capabilities) => capabilities.prompts;
const resources: Method["offered"] = (capabilities) => capabilities.resources;
const subscription: Method = {
  era: "handshake",
  offered: (capabilities) => capabilities.resources?.subscribe,
  subject: "uri",
};
const task: Method = {
  era: "stateless",
  offered: (capabilities) => capabilities.extensions?.[TASKS],
  subject: "taskId",
};

/** The method table: every request that a client can make. */
export const METHODS: ReadonlyMap<string, Method> = new Map<string, Method>([
  ["initialize", { era: "handshake" }],
  ["ping", { era: "handshake" }],
  ["logging/setLevel", { era: "handshake", offered: (capabilities) => capabilities.logging }],
  ["resources/subscribe", subscription],
  ["resources/unsubscribe", subscription],

  ["server/discover", { era: "stateless", cacheable: true }],
  ["subscriptions/listen", { era: "stateless" }],
  ["tasks/get", task],
  ["tasks/update", task],
  ["tasks/cancel", task],

  ["tools/list", { offered: tools, holds: "tools", cacheable: true }],
  ["tools/call", { offered: tools, subject: "name", holds: "content", asks: true }],
  ["prompts/list", { offered: prompts, holds: "prompts", cacheable: true }],
  ["prompts/get", { offered: prompts, subject: "name", holds: "messages", asks: true }],
  ["resources/list", { offered: resources, holds: "resources", cacheable: true }],
  ["resources/templates/list", { offered: resources, holds: "resourceTemplates", cacheable: true }],
  [
    "resources/read",
    { offered: resources, subject: "uri", holds: "contents", cacheable: true, asks: true },
  ],
  [
    "completion/complete",
    {
      offered: (capabilities, features) =>
        capabilities.completions ?? !features.declaresCompletions,
    },
  ],
]);

/** Why a method cannot be used with this server under this revision, if it cannot. */
export function whyUnavailable(
  method: Method,
  capabilities: ServerCapabilities,
  features: RevisionFeatures,
): string | undefined {
  if (method.era && method.era !== features.era)
    return `revision ${features.revision} does not have it`;
  if (method.offered && !method.offered(capabilities, features)) {
    return "the server does not declare that capability";
  }
  return undefined;
}
