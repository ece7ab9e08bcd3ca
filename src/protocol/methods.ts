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

/** What both roles need to know about a client's request. */
export interface Method {
  /** The only era that has it. */
  era?: RevisionFeatures["era"];
  /** Whether a server with these capabilities offers it. */
  isOffered?(capabilities: ServerCapabilities, features: RevisionFeatures): unknown;
  /** The parameter that names its subject: a required string, mirrored as `Mcp-Name`. */
  subject?: string;
  /** The array that its result must hold. */
  resultList?: string;
  cacheable?: boolean;
  /** It may be answered with `input_required`. */
  mayRequireInput?: boolean;
}

const tools: Method["isOffered"] = (capabilities) => capabilities.tools;
const prompts: Method["isOffered"] = (capabilities) => capabilities.prompts;
const resources: Method["isOffered"] = (capabilities) => capabilities.resources;
const subscription: Method = {
  era: "handshake",
  isOffered: (capabilities) => capabilities.resources?.subscribe,
  subject: "uri",
};

/** The method table: every request that a client can make. */
export const METHODS: ReadonlyMap<string, Method> = new Map<string, Method>([
  ["initialize", { era: "handshake" }],
  ["ping", { era: "handshake" }],
  ["logging/setLevel", { era: "handshake", isOffered: (capabilities) => capabilities.logging }],
  ["resources/subscribe", subscription],
  ["resources/unsubscribe", subscription],

  ["server/discover", { era: "stateless", cacheable: true }],
  ["subscriptions/listen", { era: "stateless" }],

  ["tools/list", { isOffered: tools, resultList: "tools", cacheable: true }],
  [
    "tools/call",
    { isOffered: tools, subject: "name", resultList: "content", mayRequireInput: true },
  ],
  ["prompts/list", { isOffered: prompts, resultList: "prompts", cacheable: true }],
  [
    "prompts/get",
    { isOffered: prompts, subject: "name", resultList: "messages", mayRequireInput: true },
  ],
  ["resources/list", { isOffered: resources, resultList: "resources", cacheable: true }],
  [
    "resources/templates/list",
    { isOffered: resources, resultList: "resourceTemplates", cacheable: true },
  ],
  [
    "resources/read",
    {
      isOffered: resources,
      subject: "uri",
      resultList: "contents",
      cacheable: true,
      mayRequireInput: true,
    },
  ],
  [
    "completion/complete",
    {
      isOffered: (capabilities, features) =>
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
  if (method.isOffered && !method.isOffered(capabilities, features)) {
    return "the server does not declare that capability";
  }
  return undefined;
}
