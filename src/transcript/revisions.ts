/**
 * The revisions that the checker knows, oldest first. This list is separate from the library's
 * table on purpose: a checker that shared the table would share its mistakes.
 */
export const SPEC_REVISIONS = [
  "2024-11-05",
  "2025-03-26",
  "2025-06-18",
  "2025-11-25",
  "2026-07-28",
] as const;

/** A revision of the protocol. Dates sort as text, so `<` compares them. */
export type SpecRevision = (typeof SPEC_REVISIONS)[number];

/** The revision without a handshake. */
export const STATELESS = "2026-07-28";

/** Returns the revisions from `first` to `last`, both included. */
export function since(
  first: SpecRevision,
  last: SpecRevision = STATELESS,
): readonly SpecRevision[] {
  return SPEC_REVISIONS.filter((revision) => revision >= first && revision <= last);
}

/** The revisions that open with `initialize`. */
export const HANDSHAKE = since("2024-11-05", "2025-11-25");

/** The stateless revisions, in which each request carries its own version and capabilities. */
export const MODERN = since(STATELESS);

/** The revisions in which Streamable HTTP has sessions. */
export const SESSIONS = since("2025-03-26", "2025-11-25");

/** The revisions that have Streamable HTTP. */
export const STREAMABLE = since("2025-03-26");

/** The revisions that have elicitation. */
export const ELICITING = since("2025-06-18");

/** The only revision that has tasks in its core. Their form differs from the tasks extension's. */
export const EARLY_TASKS = "2025-11-25";

/** Returns the value if it is one of the given revisions, and otherwise `undefined`. */
export function asRevision(
  value: unknown,
  among: readonly SpecRevision[] = SPEC_REVISIONS,
): SpecRevision | undefined {
  return among.find((revision) => revision === value);
}

/** The reserved `_meta` keys of the stateless revision. */
export const META = {
  version: "io.modelcontextprotocol/protocolVersion",
  capabilities: "io.modelcontextprotocol/clientCapabilities",
  clientInfo: "io.modelcontextprotocol/clientInfo",
  serverInfo: "io.modelcontextprotocol/serverInfo",
  logLevel: "io.modelcontextprotocol/logLevel",
  subscription: "io.modelcontextprotocol/subscriptionId",
} as const;

/** The identifier of the tasks extension. */
export const TASKS_EXTENSION_ID = "io.modelcontextprotocol/tasks";

/** Log levels, least severe first. */
export const SPEC_LOG_LEVELS: readonly unknown[] = [
  "debug",
  "info",
  "notice",
  "warning",
  "error",
  "critical",
  "alert",
  "emergency",
];

/** The four paginated lists. `member` is the result's array, and `key` identifies an item in it. */
export const LIST_METHODS = [
  { method: "tools/list", capability: "tools", member: "tools", key: "name" },
  { method: "prompts/list", capability: "prompts", member: "prompts", key: "name" },
  { method: "resources/list", capability: "resources", member: "resources", key: "uri" },
  {
    method: "resources/templates/list",
    capability: "resources",
    member: "resourceTemplates",
    key: "uriTemplate",
  },
] as const;

/** One of the paginated lists. */
export type ListMethod = (typeof LIST_METHODS)[number];
