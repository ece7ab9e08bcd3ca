// The method table, which both roles read. An extension brings rows of its own.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic#requests
import type { JsonObject } from "../util/json/values.js";
import type { RevisionFeatures } from "./revisions.js";
import { LISTS, type ListKind, type ServerCapabilities } from "./types.js";

/** The keys that the spec reserves in `_meta`. */
export const Meta = {
  protocolVersion: "io.modelcontextprotocol/protocolVersion",
  clientCapabilities: "io.modelcontextprotocol/clientCapabilities",
  clientInfo: "io.modelcontextprotocol/clientInfo",
  serverInfo: "io.modelcontextprotocol/serverInfo",
  logLevel: "io.modelcontextprotocol/logLevel",
  subscriptionId: "io.modelcontextprotocol/subscriptionId",
} as const;

/** In the answer to `server/discover`, this says that sessions are kept apart better than requests. */
export const PREFERS_SESSIONS = "mcp-tenon/prefersSessions";

/** What both roles need to know about a client's request. */
export interface Method {
  /** The only era that has the method, if it is not in both. */
  era?: RevisionFeatures["era"];
  /** Says whether a server with these capabilities offers the method. */
  isOffered?(capabilities: ServerCapabilities, features: RevisionFeatures): unknown;
  /** The string parameter that names what the request concerns. HTTP repeats it as `Mcp-Name`. */
  subjectField?: string;
  /** The name of the array that the result must hold. */
  resultList?: string;
  /** The result carries cache hints. */
  cacheable?: boolean;
  /** The request may be answered with `input_required`, as a multi round-trip request. */
  mayRequireInput?: boolean;
}

const tools: Method["isOffered"] = (capabilities) => capabilities.tools;
const prompts: Method["isOffered"] = (capabilities) => capabilities.prompts;
const resources: Method["isOffered"] = (capabilities) => capabilities.resources;
const subscription: Method = {
  era: "handshake",
  isOffered: (capabilities) => capabilities.resources?.subscribe,
  subjectField: "uri",
};

/** Every request of the spec that a client can make. */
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
    { isOffered: tools, subjectField: "name", resultList: "content", mayRequireInput: true },
  ],
  ["prompts/list", { isOffered: prompts, resultList: "prompts", cacheable: true }],
  [
    "prompts/get",
    { isOffered: prompts, subjectField: "name", resultList: "messages", mayRequireInput: true },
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
      subjectField: "uri",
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

/**
 * What both roles need to know about an extension.
 * Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/versioning#extension-negotiation
 */
export interface Extension {
  /** The key under which it is declared, in `capabilities.extensions`. */
  readonly id: string;
  /** The only era that has it, if it is not in both. */
  readonly era?: RevisionFeatures["era"];
  readonly methods?: ReadonlyMap<string, Method>;
  /** The `resultType` that it adds to a method of the spec, by method. */
  readonly resultTypes?: ReadonlyMap<string, string>;
}

/** Gives a method's row of the method table, whether the spec or an extension defines it. */
export function methodOf(name: string, extensions: readonly Extension[]): Method | undefined {
  return (
    METHODS.get(name) ?? extensions.find(({ methods }) => methods?.has(name))?.methods?.get(name)
  );
}

/** Says why a method cannot be used with this server under this revision, if it cannot. */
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

/** Whether a server declares any of the capabilities that have a list. */
export function declaresAnyList(capabilities: ServerCapabilities): boolean {
  return LISTS.some((list) => capabilities[list]);
}

/** Gives the lists whose changes a server has promised to announce. */
export function announcedLists(capabilities: ServerCapabilities): ListKind[] {
  return LISTS.filter((list) => capabilities[list]?.listChanged);
}

/** Gives the fields that name these lists in the filter of `subscriptions/listen`. */
export function listFilterOf(lists: readonly ListKind[]): JsonObject {
  return Object.fromEntries(lists.map((list) => [`${list}ListChanged`, true]));
}
