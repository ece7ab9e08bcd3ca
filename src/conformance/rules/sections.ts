import { STATELESS, type SpecRevision } from "../../transcript/revisions.js";

/** A section of the spec, with its location in each revision. */
export interface Section {
  title: string;
  /** A path below the revision's folder, or a whole URL. */
  path: string;
  /** The path in those revisions that have the section somewhere else. */
  moved?: Partial<Record<SpecRevision, string>>;
  /** What the section requires that no rule can judge, and why. */
  notJudged?: string;
}

const HTTP = "basic/transports/streamable-http";
const APPS =
  "https://github.com/modelcontextprotocol/ext-apps/blob/main/specification/2026-01-26/apps.mdx";
const SKILLS =
  "https://github.com/modelcontextprotocol/ext-skills/blob/main/specification/stable/skills.mdx";

function section(title: string, path: string, stateless?: string, notJudged?: string): Section {
  return { title, path, moved: stateless ? { [STATELESS]: stateless } : undefined, notJudged };
}

/** Every section of the spec that asks something of a client or a server, in reading order. */
export const SECTIONS = {
  jsonrpc: section("JSON-RPC 2.0", "https://www.jsonrpc.org/specification"),
  messages: {
    ...section("Messages", "basic#messages"),
    moved: { "2024-11-05": "basic/messages" },
  },
  errorCodes: section(
    "Error codes",
    "basic#error-codes",
    undefined,
    "Only new implementations are asked to avoid -32000 to -32019, and the wire does not show " +
      "an implementation's age.",
  ),
  meta: section(
    "Metadata and statelessness",
    "basic#meta",
    undefined,
    "What a party assumes about a reserved key, or decides from the other's name, is internal.",
  ),
  jsonSchema: {
    title: "JSON Schema usage",
    path: "server/tools#tool",
    moved: { "2025-11-25": "basic#json-schema-usage", [STATELESS]: "basic#json-schema-usage" },
    notJudged: "Showing that validation is bounded would take an attack.",
  },
  icons: section(
    "Icons",
    "basic#icons",
    undefined,
    "How a client fetches and draws icons is not on the wire. Their shape is judged with the " +
      "message that carries them.",
  ),
  lifecycle: section(
    "Lifecycle",
    "basic/lifecycle#initialization",
    "basic/versioning",
    "Timeouts are a matter of configuration, and no length is prescribed.",
  ),
  versions: section(
    "Version negotiation",
    "basic/lifecycle#version-negotiation",
    "basic/versioning#protocol-version-negotiation",
  ),
  capabilities: section("Capabilities", "basic/lifecycle#operation", "basic#meta"),
  discovery: section("Discovery", "server/discover"),
  stdio: section(
    "stdio",
    "basic/transports#stdio",
    "basic/transports/stdio",
    "What a client does with standard error, and whether it restarts a server, is its own affair.",
  ),
  shutdown: section("Shutdown", "basic/lifecycle#shutdown", "basic/transports/stdio#shutdown"),
  httpSecurity: section(
    "HTTP: security",
    "basic/transports#security-warning",
    `${HTTP}#security-%26-endpoint`,
    "Learning which interfaces a server binds would mean contacting other addresses. Whether it " +
      "ought to authenticate depends on where it runs.",
  ),
  httpSending: section(
    "HTTP: sending messages",
    "basic/transports#sending-messages-to-the-server",
    `${HTTP}#sending-messages`,
    "Whether work stops after a disconnect cannot be seen once the stream is closed.",
  ),
  httpListening: section(
    "HTTP: listening and resuming",
    "basic/transports#listening-for-messages-from-the-server",
    `${HTTP}#receiving-messages`,
    "Whether a log message or a request is related to a running call is a matter of meaning.",
  ),
  httpSessions: section(
    "HTTP: sessions",
    "basic/transports#session-management",
    `${HTTP}#earlier-streamable-http-revisions`,
    "A server that serves a request without its session id may simply not require one.",
  ),
  httpHeaders: section(
    "HTTP: request headers",
    "basic/transports#protocol-version-header",
    `${HTTP}#request-metadata`,
    "The duties of intermediaries fall on neither party. Sending a header with control " +
      "characters would be an attack.",
  ),
  httpSse: section(
    "HTTP with SSE",
    "https://modelcontextprotocol.io/specification/2024-11-05/basic/transports#http-with-sse",
  ),
  authorization: section(
    "Authorization",
    "basic/authorization",
    undefined,
    "Audience, expiry and pass-through need tokens that only the issuer can mint. The client's " +
      "side needs an authorization server; the official suite covers it.",
  ),
  ping: section("Ping", "basic/utilities/ping", undefined, "How often to ping is configuration."),
  cancellation: section(
    "Cancellation",
    "basic/utilities/cancellation",
    "basic/patterns/cancellation",
    "Freeing resources and logging the reason are internal.",
  ),
  progress: section("Progress", "basic/utilities/progress", "basic/patterns/progress"),
  subscriptions: section(
    "Subscriptions",
    "basic/patterns/subscriptions",
    undefined,
    "A checker cannot make a server tear a subscription down, so that is judged only if it happens.",
  ),
  rounds: section(
    "Multi round-trip requests",
    "basic/patterns/mrtr",
    undefined,
    "A `requestState` that nothing depends on need not be protected. Its expiry, and its binding " +
      "to a user, would take a long wait and two accounts to show.",
  ),
  tools: section(
    "Tools",
    "server/tools",
    undefined,
    "Access control, rate limits, sanitizing and keeping a human in the loop are not on the wire.",
  ),
  resources: section(
    "Resources",
    "server/resources",
    undefined,
    "Showing that paths are sanitized would take an attack. Whether a resource has changed is " +
      "known to the server alone.",
  ),
  prompts: section("Prompts", "server/prompts", undefined, "Injection tests would be attacks."),
  completion: section(
    "Completion",
    "server/utilities/completion",
    undefined,
    "Relevance and sensitivity of suggestions are matters of meaning.",
  ),
  logging: section(
    "Logging",
    "server/utilities/logging",
    undefined,
    "Whether a log message holds a secret or personal data is a matter of meaning.",
  ),
  pagination: section("Pagination", "server/utilities/pagination"),
  caching: section(
    "Caching",
    "server/utilities/caching",
    undefined,
    "A client may always fetch again, and one caller cannot tell whether a result is private.",
  ),
  elicitation: section(
    "Elicitation",
    "client/elicitation",
    undefined,
    "Consent, the display of URLs and the binding of a question to a user happen off the wire.",
  ),
  sampling: section(
    "Sampling",
    "client/sampling",
    undefined,
    "Approval, the choice of model and token counts happen off the wire.",
  ),
  roots: section("Roots", "client/roots", undefined, "Respect for a root's bounds is internal."),
  tasks: section(
    "Tasks extension",
    "https://github.com/modelcontextprotocol/ext-tasks/blob/main/specification/draft/tasks.md",
    undefined,
    "Binding a task to its caller takes two accounts to show. The experimental tasks of " +
      "2025-11-25 are not judged.",
  ),
  appTools: section(
    "MCP Apps: tools",
    `${APPS}#resource-discovery`,
    undefined,
    "Whether a host keeps a tool from the model or from a view is not on the wire.",
  ),
  appViews: section(
    "MCP Apps: views",
    `${APPS}#ui-resource-format`,
    undefined,
    "A view is not rendered, so its HTML, its sandbox and its messages to the host are not seen. " +
      "The form of `domain` is each host's own.",
  ),
  appNegotiation: section(
    "MCP Apps: negotiation",
    `${APPS}#clientserver-capability-negotiation`,
    undefined,
    "A link that is shown to a client without the extension does no harm, as that client ignores " +
      "it. Whether content is meaningful is a matter of meaning.",
  ),
  skills: section(
    "Skills: capability and methods",
    `${SKILLS}#capability-negotiation`,
    undefined,
    "A skill that the listing leaves out cannot be found. Approval, verification and caching " +
      "happen inside the host.",
  ),
  skillFormat: section("Skills: format", "https://agentskills.io/specification#frontmatter"),
  skillEntries: section(
    "Skills: entries",
    `${SKILLS}#skill-entries`,
    undefined,
    "A server may use any scheme that is native to its domain in place of `skill://`.",
  ),
  skillFiles: section(
    "Skills: files",
    `${SKILLS}#integrity-and-verification`,
    undefined,
    "A file that is in no manifest, listing or directory cannot be found.",
  ),
  skillDirectories: section("Skills: directories", `${SKILLS}#reading-directories`),
} satisfies Record<string, Section>;

/** The name of a section. */
export type SectionName = keyof typeof SECTIONS;

/** Returns the URL of a section in one revision. */
export function linkTo(name: SectionName, revision: SpecRevision): string {
  const { path, moved }: Section = SECTIONS[name];
  if (path.startsWith("https:")) return path;
  return `https://modelcontextprotocol.io/specification/${revision}/${moved?.[revision] ?? path}`;
}
