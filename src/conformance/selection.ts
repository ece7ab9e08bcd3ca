// Works out what has to run for a check of only some rules. A rule judges any transcript, so it
// does not know which probes provoke what it looks for. This table does.
import { quote, suggest } from "../util/text.js";
import { RULES } from "./rules/index.js";
import { SCENARIO_NAMES as SCENE } from "./scenario-names.js";

/** The probes that learn what a server has, and the one that waits for its last messages. */
const ALWAYS = ["lists", "tools anew", "last words"];
const CALLS = ["tool calls", "bare calls", "no arguments", "edge values"];
const OVERLAPS = ["tool calls", "overlapping calls", "cancelled call", "two clients"];
const NEIGHBOUR = ["event streams", "tool calls", "neighbouring session"];
const QUESTIONS = [
  ...CALLS,
  "reads",
  "prompts",
  "partial capabilities",
  "other answers",
  "open questions",
  "consent to a URL",
  ...NEIGHBOUR,
  "interleaved settings",
];
const ASKED = [SCENE.questions, SCENE.undeclared, SCENE.rounds, SCENE.links];
const CHANGES = [
  ...NEIGHBOUR,
  "bare calls",
  "subscribe",
  "partial filters",
  "unsubscribe",
  "lists again",
  "second connection",
  "consent to a URL",
  "tasks",
];
const EXTENSIONS = ["views", "skills"];
const HEADERS = ["tool calls", "mirrored headers", "edge headers", "media types", "odd retries"];
const MALFORMED = [
  "batch",
  "no jsonrpc member",
  "wrong jsonrpc member",
  "null id",
  "object as id",
  "number as method",
  "text as params",
  "empty batch",
  "not an object",
];
const RESUMING = [
  "event streams",
  "tool calls",
  "resumption",
  "resuming one of several",
  SCENE.brokenStream,
];

/**
 * The probes and scenarios that each rule or family needs. A rule's own row takes the place of its
 * family's. A rule with no row can be broken by any message, and needs them all.
 */
const NEEDS: Record<string, readonly string[]> = {
  "jsonrpc.parse-error": ["not JSON"],
  "jsonrpc.parse-error-code": ["not JSON"],
  "jsonrpc.invalid-request": MALFORMED,
  "jsonrpc.method-not-found": ["unknown method", "odd ids", SCENE.questions],
  "jsonrpc.invalid-params": [
    "missing parameters",
    "mistyped parameters",
    "tool calls",
    "reads",
    "prompts",
    "odd retries",
    "skills",
  ],
  "jsonrpc.batch": ["batch"],
  "jsonrpc.batch-initialize": [],
  "message.own-result": [...OVERLAPS, "open questions"],
  "message.client-result-type": [
    SCENE.failedCall,
    SCENE.unknownList,
    SCENE.unknownResult,
    SCENE.unaskedTask,
  ],
  "message.client-absent-type": [SCENE.noResultType],
  "meta.terms-required": ["missing terms"],
  "meta.terms-suffice": ["missing terms", "second connection"],
  schema: [SCENE.links],
  lifecycle: ["ping before initialized", "event streams", SCENE.endedSession],
  version: [
    "version offers",
    "unknown version",
    ...ASKED,
    SCENE.moreVersions,
    SCENE.plainRefusal,
    SCENE.staleHeaders,
  ],
  discover: ["unknown version"],
  shutdown: [],
  "http.origin": ["foreign origin"],
  "http.get": ["event streams"],
  "http.no-broadcast": [...CHANGES, ...OVERLAPS],
  "http.related-notifications": ["event streams", ...OVERLAPS, "resuming one of several"],
  "http.replay-own-stream": RESUMING,
  "http.replay-after": RESUMING,
  "http.disconnect-not-cancellation": RESUMING,
  "http.resumed-stream-goes-on": RESUMING,
  "http.client-reconnects": RESUMING,
  "http.client-resumes": RESUMING,
  session: [
    "event streams",
    "session ids",
    "old habits",
    SCENE.endedSession,
    SCENE.brokenStream,
    SCENE.bareServer,
  ],
  "headers.bad-version": ["version header"],
  "headers.version-assumed": ["version header"],
  "headers.mismatch": HEADERS,
  "headers.base64-decoded": HEADERS,
  "headers.numeric": HEADERS,
  "headers.client-lists-again": [SCENE.staleHeaders],
  "headers.client-drops-invalid-tool": [SCENE.headers],
  sse: [],
  "auth.made-up-token": ["credentials"],
  "auth.challenge": ["credentials"],
  "auth.metadata": ["credentials"],
  "auth.metadata-content": ["credentials"],
  "auth.no-offline-access": ["credentials"],
  ping: ["ping before initialized", "odd ids", "tool calls", "open questions", SCENE.questions],
  cancel: [
    ...OVERLAPS,
    "stray cancellations",
    "subscribe",
    "unsubscribe",
    "open questions",
    SCENE.slowCall,
    ...ASKED,
  ],
  "progress.shape": OVERLAPS,
  "progress.token": [...CALLS, ...OVERLAPS, ...NEIGHBOUR, SCENE.questions],
  "progress.increases": [...OVERLAPS, "resuming one of several"],
  "progress.stops": OVERLAPS,
  subscriptions: [...CHANGES, "odd subscription ids"],
  rounds: [
    ...QUESTIONS,
    "odd retries",
    "altered state",
    "foreign state",
    "overlapping calls",
    ...ASKED,
  ],
  tools: [
    ...CALLS,
    ...CHANGES,
    ...QUESTIONS,
    "invalid calls",
    "near names",
    "edge headers",
    "overlapping calls",
    "views",
  ],
  "tools.unknown-refused": ["invalid calls"],
  "tools.unknown-error": ["invalid calls"],
  "tools.exact-name": ["tool calls", "near names"],
  "tools.input-validated": ["tool calls", "invalid calls", "edge values", "edge headers"],
  "tools.name-format": ["views"],
  "tools.header-marks": ["views"],
  "tools.header-secrets": ["views"],
  resources: [...CHANGES, ...CALLS, "reads", "prompts", "made-up completion", ...EXTENSIONS],
  "resources.not-found": ["reads", "skills"],
  prompts: [...CHANGES, "prompts"],
  "prompts.unknown": ["prompts"],
  "prompts.missing-argument": ["prompts"],
  completion: ["reads", "prompts", "made-up completion"],
  logging: [
    ...CALLS,
    ...OVERLAPS,
    ...NEIGHBOUR,
    "subscribe",
    "log levels",
    "interleaved settings",
    "not JSON",
    ...MALFORMED,
  ],
  pagination: [
    "lists again",
    "made-up cursors",
    "altered cursors",
    ...EXTENSIONS,
    SCENE.pages,
    SCENE.chunks,
  ],
  caching: ["tool calls", "reads", "prompts", "lists again", ...EXTENSIONS],
  elicitation: [...QUESTIONS, "odd retries", ...ASKED],
  sampling: [...QUESTIONS, "odd retries", ...ASKED],
  roots: [...QUESTIONS, "odd retries", ...ASKED],
  tasks: [...QUESTIONS, "tasks", SCENE.task],
  apps: ["views"],
  "apps.tool-content": [...CALLS, "views"],
  skills: ["skills"],
};

/** The names of all the probes and scenarios that the table has. */
export const NAMED_PARTS: ReadonlySet<string> = new Set([
  ...ALWAYS,
  ...Object.values(NEEDS).flat(),
]);

const familyOf = (id: string): string => id.slice(0, id.indexOf("."));

/** Returns the ids of the rules that these ids and families name, or of all. Throws on an unknown one. */
export function rulesSelected(wanted: readonly string[] = []): Set<string> {
  const ids = RULES.map(({ id }) => id);
  const names = new Set([...ids, ...ids.map(familyOf)]);
  const unknown = wanted.find((one) => !names.has(one));
  if (unknown !== undefined)
    throw new Error(`There is no rule ${quote(unknown)}.${suggest(unknown, names)}`);
  return new Set(
    ids.filter((id) => wanted.length === 0 || wanted.includes(id) || wanted.includes(familyOf(id))),
  );
}

/** Returns a test of whether a check with these options runs a probe or a scenario. */
export function partsWanted(options: {
  rules?: readonly string[];
  parts?: readonly string[];
}): (name: string) => boolean {
  const needs = [...rulesSelected(options.rules)].map((id) => NEEDS[id] ?? NEEDS[familyOf(id)]);
  const needed =
    options.parts ?? (needs.includes(undefined) ? undefined : [...ALWAYS, ...needs.flat()]);
  return (name) => needed?.includes(name) ?? true;
}
