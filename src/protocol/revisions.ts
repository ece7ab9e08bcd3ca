// The revisions as data. Each row lists only what changed since the one before it, as the spec's
// changelogs do. The rest of the code reads these features, and never compares dates.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/changelog
import type { ContentBlock } from "./types.js";

/** A revision of the protocol that Tenon speaks. */
export type Revision = "2024-11-05" | "2025-03-26" | "2025-06-18" | "2025-11-25" | "2026-07-28";

/** All that differs between revisions. */
export interface RevisionFeatures {
  revision: Revision;
  /**
   * Says whether settings are negotiated once by `initialize`, or stated by each request. The spec
   * calls the handshake era "legacy", and the stateless era "modern".
   * Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/versioning#terminology
   */
  era: "handshake" | "stateless";
  batches: boolean;
  contentKinds: readonly ContentBlock["type"][];
  /** Fields of definitions and notifications that the revision does not have. */
  unknownFields: readonly string[];
  toolAnnotations: boolean;
  /** A server or client may describe itself, beside its name and title. */
  selfDescription: boolean;
  structuredContent: "none" | "objects" | "any";
  /** A server asks for input by a request of its own, or by answering `input_required`. */
  inputRequests: "server requests" | "input_required";
  elicitation: "none" | "simple forms" | "forms and URLs";
  /** URL elicitations carry an `elicitationId`, and the error `UrlElicitationRequired` exists. */
  elicitationIds: boolean;
  /** Sampling has tools, and messages of several blocks. */
  samplingTools: boolean;
  /** Completion has a capability to declare. */
  declaresCompletions: boolean;
  /** The error code for a resource that does not exist. */
  resourceNotFound: number;
  /** The codes from -32020 to -32099 are the spec's, and only those that it defines may be sent. */
  reservedCodes: boolean;
  /** How a call is refused when its arguments do not fit the tool's schema. */
  badArguments: "protocol error" | "tool error";
  /** The id of an error for a message whose id could not be read. */
  unreadableId: null | undefined;
  cacheHints: boolean;
  /** HTTP requests repeat their method, name and some arguments in `Mcp-*` headers. */
  mcpHeaders: boolean;
  /** Dropping a response stream cancels its request. Otherwise the stream can be resumed. */
  dropCancels: boolean;
  /** An event stream opens with an empty event, and the server may hang up on it and be polled. */
  polledStreams: boolean;
}

const november2024: RevisionFeatures = {
  revision: "2024-11-05",
  era: "handshake",
  batches: false,
  contentKinds: ["text", "image", "resource"],
  unknownFields: ["icons", "websiteUrl", "title", "_meta", "lastModified", "message"],
  toolAnnotations: false,
  selfDescription: false,
  structuredContent: "none",
  inputRequests: "server requests",
  elicitation: "none",
  elicitationIds: false,
  samplingTools: false,
  declaresCompletions: false,
  resourceNotFound: -32002,
  reservedCodes: false,
  badArguments: "protocol error",
  unreadableId: null,
  cacheHints: false,
  mcpHeaders: false,
  dropCancels: false,
  polledStreams: false,
};

const march2025: RevisionFeatures = {
  ...november2024,
  revision: "2025-03-26",
  batches: true,
  contentKinds: [...november2024.contentKinds, "audio"],
  unknownFields: ["icons", "websiteUrl", "title", "_meta", "lastModified"],
  toolAnnotations: true,
  declaresCompletions: true,
};

const june2025: RevisionFeatures = {
  ...march2025,
  revision: "2025-06-18",
  batches: false,
  contentKinds: [...march2025.contentKinds, "resource_link"],
  unknownFields: ["icons", "websiteUrl"],
  structuredContent: "objects",
  elicitation: "simple forms",
};

const november2025: RevisionFeatures = {
  ...june2025,
  revision: "2025-11-25",
  unknownFields: [],
  selfDescription: true,
  elicitation: "forms and URLs",
  elicitationIds: true,
  samplingTools: true,
  badArguments: "tool error",
  unreadableId: undefined,
  polledStreams: true,
};

const july2026: RevisionFeatures = {
  ...november2025,
  revision: "2026-07-28",
  era: "stateless",
  structuredContent: "any",
  inputRequests: "input_required",
  elicitationIds: false,
  resourceNotFound: -32602,
  reservedCodes: true,
  cacheHints: true,
  mcpHeaders: true,
  dropCancels: true,
  polledStreams: false,
};

/** The revision table, newest first. */
export const REVISIONS: readonly RevisionFeatures[] = [
  july2026,
  november2025,
  june2025,
  march2025,
  november2024,
];

/** The newest revision, whose features apply while no other is known. */
export const NEWEST = july2026;

/** Gives the row for a version that a peer names, if it is among these. */
export function featuresOf(version: unknown, among = REVISIONS): RevisionFeatures | undefined {
  return among.find(({ revision }) => revision === version);
}

/** Gives the rows that a user's option selects, newest first. */
export function selectRevisions(wanted?: readonly string[]): readonly RevisionFeatures[] {
  if (!wanted) return REVISIONS;
  const unknown = wanted.filter((version) => !featuresOf(version));
  if (unknown.length > 0 || wanted.length === 0) {
    const known = REVISIONS.map((features) => features.revision).join(", ");
    throw new RangeError(`Unknown revision "${unknown.join(", ")}". Choose from ${known}.`);
  }
  return REVISIONS.filter((features) => wanted.includes(features.revision));
}
