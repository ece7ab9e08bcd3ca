// Faults in tools, resources, prompts and their utilities.
import {
  CALLS,
  call,
  fault,
  GROWS,
  instead,
  MODERN,
  notice,
  offer,
  OLD,
  question,
  result,
  errorWith,
  STDIO,
  to,
} from "./make.js";

const PROGRESS = "notifications/progress";
const firstTool = (change) => result("tools/list", ({ tools }) => change(tools[0]));
const DONE = { resultType: "complete", content: [] };
const LISTENS = ["event streams", "subscribe", CALLS];
const BARE = [CALLS, "bare calls"];

/**
 * Keeps a call running until it is cancelled, so that no timer races the checker. The call that the
 * checker will cancel is a tool's second one with a number as its progress token.
 */
function whenCancelled(react) {
  const [called, running] = [new Set(), new Set()];
  return {
    ...STDIO,
    onReceive(text, send) {
      const cancelled = Number(/"requestId":(\d+)/.exec(text)?.[1]);
      if (running.delete(cancelled))
        react((outcome) => send({ jsonrpc: "2.0", id: cancelled, ...outcome }));
      if (!/"tools\/call".*"progressToken":\d/.test(text) || text.includes("requestState")) return;
      const { id, params } = JSON.parse(text);
      if (called.has(params.name)) return running.add(id);
      called.add(params.name);
    },
  };
}

const ofEachList = (kind, member) => [
  fault(
    `${kind}.list-changed`,
    "unannounced",
    [...LISTENS, "lists again"],
    GROWS,
    call(`notifications/${kind}/list_changed`, () => []),
  ),
  fault(
    `${kind}.same-for-all`,
    "one more for a nameless client",
    ["lists again", "second connection"],
    result(`${kind}/list`, (list, { params }) => {
      if (Object.keys(params._meta).length < 3)
        list[kind].push({ ...list[kind][0], [member]: `note:${params.cursor}` });
    }),
  ),
];

export const featureFaults = [
  ...ofEachList("tools", "name"),
  ...ofEachList("prompts", "name"),
  ...ofEachList("resources", "uri"),
  fault(
    "schema.valid",
    "an unknown type",
    [],
    firstTool((tool) => (tool.inputSchema.properties = { a: { type: "text" } })),
  ),
  fault(
    "tools.list-result",
    "no schema",
    [],
    firstTool((tool) => delete tool.inputSchema),
  ),
  fault(
    "tools.call-result",
    "bare text",
    CALLS,
    result("fail", (given) => (given.content = "text")),
  ),
  fault(
    "tools.call-result",
    "audio too early",
    CALLS,
    { in: OLD.slice(0, 1) },
    result("media", ({ content }) => (content[0].type = "audio")),
  ),
  fault(
    "tools.name-format",
    "a space",
    [],
    firstTool((tool) => (tool.name += " two")),
  ),
  fault(
    "tools.unique-names",
    "again on the next page",
    [],
    firstTool((tool) => (tool.name = "echo")),
  ),
  fault(
    "tools.stable-order",
    "shuffled",
    "lists again",
    result("tools/list", ({ tools }, { id }) => id > 6 && tools.reverse()),
  ),
  fault(
    "tools.header-marks",
    "on a number",
    [],
    firstTool(
      (tool) => (tool.inputSchema.properties = { a: { type: "number", "x-mcp-header": "A" } }),
    ),
  ),
  fault(
    "tools.header-secrets",
    "a key",
    [],
    firstTool(
      (tool) =>
        (tool.inputSchema.properties = { api_key: { type: "string", "x-mcp-header": "Key" } }),
    ),
  ),
  fault(
    "tools.listed-exist",
    "a ghost",
    [CALLS, "invalid calls"],
    result("tools/list", ({ tools }) => (tools.at(-1).name += "-ghost")),
  ),
  fault(
    "tools.arguments-optional",
    "needs {}",
    [CALLS, "no arguments"],
    instead((_, { params }) => params?.name === "media" && !params.arguments, -32602),
  ),
  fault(
    "prompts.listed-exist",
    "a ghost",
    "prompts",
    result("prompts/list", ({ prompts }) => prompts.push({ name: "ghost" })),
  ),
  fault("prompts.listed-exist", "refused in other words", "prompts", {
    onSend(message, { params }) {
      message.result?.prompts?.push({ name: "ghost" });
      if (params?.name === "ghost") message.error.message = "Gone";
    },
  }),
  fault(
    "tools.unknown-refused",
    "succeeds",
    "invalid calls",
    instead(errorWith("No such tool"), DONE),
  ),
  fault(
    "tools.unknown-error",
    "a tool's error",
    "invalid calls",
    instead(errorWith("No such tool"), { ...DONE, isError: true }),
  ),
  fault("tools.input-validated", "anything goes", [CALLS, "invalid calls"], {
    omits: "validation",
  }),
  fault(
    "tools.input-error-form",
    "-32603",
    [CALLS, "invalid calls"],
    instead((message) => message.result?.content?.[0].text === "Bad word.", -32603),
  ),
  fault("tools.errors-in-result", "a protocol error", CALLS, instead(to("fail"), 500)),
  fault(
    "tools.output-schema",
    "another type",
    CALLS,
    result("echo", (given) => (given.structuredContent = { word: 1 })),
  ),
  fault(
    "tools.output-schema",
    "only for a client with no capabilities",
    [CALLS, "bare calls", "tools anew"],
    { in: OLD.slice(2) },
    result("echo", (given, _, peer) => {
      if (!peer.declared.roots) delete given.structuredContent;
    }),
  ),
  fault(
    "tools.structured-as-text",
    "no text",
    CALLS,
    result("echo", (given) => (given.content = [])),
  ),
  fault(
    "tools.embeds-with-resources",
    "undeclared",
    CALLS,
    offer((all) => delete all.resources),
  ),
  fault(
    "resources.list-result",
    "nameless",
    [],
    result("resources/list", ({ resources }) => delete resources[0].name),
  ),
  fault(
    "resources.read-result",
    "no URI",
    "reads",
    result("resources/read", ({ contents }) => delete contents[0].uri),
  ),
  fault(
    "resources.uri",
    "relative",
    [],
    result("resources/list", ({ resources }) => (resources[0].uri = "first")),
  ),
  fault(
    "resources.uri-template",
    "unclosed",
    [],
    result(
      "resources/templates/list",
      (list) => (list.resourceTemplates[0].uriTemplate = "note://{a"),
    ),
  ),
  fault(
    "content.base64",
    "raw bytes",
    CALLS,
    result("media", ({ content }) => (content[0].data = "not base64!")),
  ),
  fault(
    "content.mime-type",
    "an extension",
    CALLS,
    result("media", ({ content }) => (content[0].mimeType = "png")),
  ),
  fault(
    "content.text-or-blob",
    "both",
    "reads",
    result("resources/read", ({ contents }) => (contents[0].blob = "AAAA")),
  ),
  fault(
    "content.timestamp",
    "words",
    [],
    result("resources/list", ({ resources }) => (resources[0].annotations.lastModified = "today")),
  ),
  fault(
    "resources.unique-uris",
    "twice",
    [],
    result("resources/list", ({ resources }) => resources.push(resources[0])),
  ),
  fault(
    "resources.listed-exist",
    "gone",
    "reads",
    result("resources/list", ({ resources }) =>
      resources.push({ uri: "note://gone", name: "gone" }),
    ),
  ),
  fault(
    "resources.not-found",
    "empty contents",
    "reads",
    instead(errorWith("No such resource"), { resultType: "complete", contents: [] }),
  ),
  fault(
    "resources.updates-subscribed",
    "goes on",
    [...LISTENS, "log levels", "unsubscribe"],
    GROWS,
    { omits: "unsubscribing" },
  ),
  fault(
    "prompts.list-result",
    "nameless",
    [],
    result("prompts/list", ({ prompts }) => delete prompts[0].arguments[0].name),
  ),
  fault(
    "prompts.get-result",
    "a system message",
    "prompts",
    result("prompts/get", ({ messages }) => (messages[0].role = "system")),
  ),
  fault(
    "prompts.unique-names",
    "twice",
    [],
    result("prompts/list", ({ prompts }) => prompts.push(prompts[0])),
  ),
  fault(
    "prompts.unknown",
    "-32603",
    "prompts",
    instead(errorWith("No such prompt", "prompts/get"), -32603),
  ),
  fault(
    "prompts.missing-argument",
    "served",
    "prompts",
    instead(errorWith("No who"), { resultType: "complete", messages: [] }),
  ),
  fault(
    "completion.result",
    "numbers",
    "prompts",
    result("completion/complete", ({ completion }) => (completion.values = [1])),
  ),
  fault(
    "completion.limit",
    "101",
    "prompts",
    result("completion/complete", (given) => (given.completion = { values: Array(101).fill("a") })),
  ),
  fault(
    "completion.total",
    "too small",
    "prompts",
    result("completion/complete", ({ completion }) => (completion.total = 0)),
  ),
  fault(
    "completion.unknown-prompt",
    "-32603",
    "made-up completion",
    instead(errorWith("No such prompt", "completion/complete"), -32603),
  ),
  fault(
    "logging.shape",
    "warn",
    CALLS,
    call("notifications/message", ({ params }) => (params.level = "warn")),
  ),
  fault(
    "logging.declared",
    "undeclared",
    CALLS,
    offer((all) => delete all.logging),
  ),
  fault("logging.level", "ignored", [CALLS, "log levels"], { omits: "levels" }),
  fault("logging.requested", "unasked", BARE, { omits: "asking for logs" }),
  fault(
    "logging.invalid-level",
    "-32603",
    "log levels",
    instead(errorWith("No such level"), -32603),
  ),
  fault(
    "pagination.ends",
    "a circle",
    [],
    result("tools/list", (list) => (list.nextCursor = "rest")),
  ),
  fault(
    "pagination.stable-cursor",
    "good once",
    [],
    instead(
      (_, { params }, peer) => params?.cursor && (peer.uses = (peer.uses ?? 0) + 1) > 1,
      -32602,
    ),
    STDIO,
  ),
  fault("pagination.invalid-cursor", "accepted", "made-up cursors", { omits: "cursors" }),
  fault(
    "caching.hints",
    "negative",
    "reads",
    result("resources/read", (given) => (given.ttlMs = -1)),
  ),
  fault(
    "caching.same-scope",
    "private later",
    [],
    result("tools/list", (list, { params }) => params.cursor && (list.cacheScope = "private")),
  ),
  fault(
    "progress.shape",
    "text",
    CALLS,
    call(PROGRESS, ({ params }) => (params.total = "4")),
  ),
  fault(
    "progress.token",
    "as text",
    CALLS,
    call(PROGRESS, ({ params }) => (params.progressToken += "")),
  ),
  fault(
    "progress.increases",
    "stuck",
    CALLS,
    call(PROGRESS, ({ params }) => (params.progress = 1)),
  ),
  fault("progress.stops", "late", [CALLS, "last words"], STDIO, {
    onSend(message, { method, params }, peer) {
      if (params?.name === "work") peer.token = params._meta?.progressToken;
      const late = notice("progress", { progressToken: peer.token, progress: 9 });
      return peer.token && /^(ping|server)/.test(method) ? [late, message] : undefined;
    },
  }),
  fault(
    "cancel.no-response",
    "answers",
    [CALLS, "cancelled call"],
    { in: [MODERN] },
    // An answer that came sooner could have crossed the cancellation.
    whenCancelled((answer) => process.stdin.once("end", () => answer({ result: DONE }))),
  ),
  fault(
    "cancel.no-response",
    "says that it obeyed",
    [CALLS, "cancelled call"],
    whenCancelled((answer) => answer({ error: { code: 0, message: "Cancelled" } })),
  ),
  fault(
    "elicitation.shape",
    "nested",
    CALLS,
    question(
      "elicitation/create",
      ({ requestedSchema }) => (requestedSchema.properties.name.type = "object"),
    ),
  ),
  fault("elicitation.declared", "unasked", BARE, { omits: "elicitation" }),
  fault(
    "elicitation.no-secrets",
    "a password",
    CALLS,
    question(
      "elicitation/create",
      ({ requestedSchema }) => (requestedSchema.properties.password = { type: "string" }),
    ),
  ),
  fault(
    "sampling.shape",
    "no maxTokens",
    CALLS,
    question("sampling/createMessage", (params) => delete params.maxTokens),
  ),
  fault("sampling.declared", "unasked", BARE, { omits: "sampling" }),
  fault(
    "sampling.context-declared",
    "all servers",
    CALLS,
    question("sampling/createMessage", (params) => (params.includeContext = "allServers")),
  ),
  fault(
    "sampling.tool-results",
    "a use with no result",
    CALLS,
    question(
      "sampling/createMessage",
      ({ messages }) => (messages[0].content = { type: "tool_use", id: "1", name: "a", input: {} }),
    ),
  ),
  fault("roots.declared", "unasked", BARE, { omits: "roots" }),
];
