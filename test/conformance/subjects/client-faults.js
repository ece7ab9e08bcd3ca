// The faults that the model client can be given. Each is exposed by its own scenario, or by the
// plain one.
import { clientQuestionFaults } from "./faults/client-questions.js";
import { adds, diesOf, edits, fetches, omits, refuses, without } from "./faults/make-client.js";
import { fault, HTTP, key, MODERN, notice, OLD, STDIO } from "./faults/make.js";

const IN_OLD = { in: OLD };
const DUAL = { speaks: [...OLD, MODERN] };
/** The client speaks both eras, and meets only a server of the handshake era. */
const FALLS_BACK = { ...DUAL, in: OLD.slice(-1), pinned: true };
const IN_MODERN = { in: [MODERN] };
const twins = ["a", "b"].map((id) => ({
  jsonrpc: "2.0",
  id,
  method: "ping",
  params: { _meta: { progressToken: 1 } },
}));

export const CLIENT_FAULTS = [
  fault("message.client-copes", "takes a chunk for a line", "odd chunks", omits("joining chunks")),
  fault("message.client-copes", "knows no CRLF", "odd chunks", HTTP, omits("CRLF")),
  fault(
    "message.client-copes",
    "dies of an unknown notification",
    "extras",
    diesOf(({ method }) => method?.includes("no-such-notification")),
  ),
  fault(
    "message.client-copes",
    "knows only text",
    "rich results",
    diesOf(({ result }) => result?.content?.some(({ type }) => type !== "text")),
  ),
  fault(
    "message.client-absent-type",
    "needs a result type",
    "no result type",
    IN_MODERN,
    diesOf(({ result }) => result && !result.resultType),
  ),
  fault(
    "message.client-result-type",
    "uses any list",
    "unknown kind of list",
    omits("result types"),
  ),
  fault(
    "message.client-result-type",
    "takes any result for a success",
    ["failed call", "unknown kind of result"],
    omits("result types"),
  ),
  fault(
    "message.client-result-type",
    "reports only errors",
    ["unknown kind of result", "failed call"],
    omits("result types"),
  ),
  fault(
    "message.client-result-type",
    "polls any task",
    "task not asked for",
    omits("result types"),
    { declares: { extensions: {} } },
  ),
  fault("pagination.opaque-cursor", "cuts characters", "odd chunks", omits("whole characters")),
  fault(
    "pagination.opaque-cursor",
    "trims",
    "pages",
    edits("tools/list", (params) => (params.cursor = params.cursor?.trim())),
  ),
  fault("pagination.client-follows", "one page", "pages", omits("pages")),
  fault("pagination.empty-cursor", "stops", "pages", omits("empty cursors")),
  fault("message.json", "a stray line", [], STDIO, adds("hello\n")),
  fault("message.utf8", "Latin-1", [], STDIO, adds(Buffer.from('"é"\n', "latin1"))),
  fault(
    "message.envelope",
    "no jsonrpc",
    [],
    edits("tools/list", (_, message) => delete message.jsonrpc),
  ),
  fault(
    "message.request-shape",
    "arguments as text",
    [],
    STDIO,
    edits("tools/call", (params) => (params.arguments = "{}")),
  ),
  fault("message.answered", "ignores ping", "questions", IN_OLD, {
    onReceive: ({ method }) => method === "ping",
  }),
  fault("message.response-id", "ids as text", "questions", IN_OLD, {
    onSend: (message) => void (message.result && (message.id += "")),
  }),
  fault("message.notification-unanswered", "answers", "extras", STDIO, {
    onReceive: ({ method }, send) =>
      method?.includes("no-such-n") && send({ id: null, error: { code: -32601, message: "No" } }),
  }),
  fault("message.unique-id", "twice", [], IN_OLD, adds({ jsonrpc: "2.0", id: 1, method: "ping" })),
  fault("message.direction", "a response", [], STDIO, adds({ jsonrpc: "2.0", id: 1, result: {} })),
  fault(
    "jsonrpc.method-not-found",
    "-32603",
    "questions",
    IN_OLD,
    refuses("no-such-method", -32603),
  ),
  fault("jsonrpc.batch", "dropped", "batch", omits("batches")),
  fault("jsonrpc.batch-initialize", "in a batch", [], STDIO, {
    onSend: (message) => (message.method === "initialize" ? [[message]] : undefined),
  }),
  fault(
    "meta.client-info",
    "nameless",
    [],
    edits("tools/list", ({ _meta }) => delete _meta[key("clientInfo")]),
  ),
  fault("lifecycle.initialize-first", "no handshake", [], omits("initialize")),
  fault("lifecycle.client-waits", "hurries", [], STDIO, omits("waiting")),
  fault("lifecycle.initialized", "never says so", [], {
    onSend: ({ method }) => (method === "notifications/initialized" ? [] : undefined),
  }),
  fault("version.client-disconnects", "goes on", "unknown version", omits("versions")),
  fault("version.client-stays-stateless", "falls back", "unknown version", DUAL, omits("staying")),
  fault("version.client-falls-back", "only after -32601", [], STDIO, DUAL, omits("any error"), {
    in: OLD.slice(-1),
  }),
  fault(
    "version.client-falls-back",
    "only after a JSON-RPC error",
    "plain refusal",
    HTTP,
    FALLS_BACK,
    omits("plain refusals"),
  ),
  fault(
    "version.client-keeps-agreed",
    "goes on with terms",
    [],
    FALLS_BACK,
    omits("dropping terms"),
  ),
  fault(
    "version.client-picks-mutual",
    "the server's newest",
    "more versions",
    omits("mutual versions"),
  ),
  fault("version.client-probes", "lists first", [], STDIO, DUAL, omits("discovery")),
  fault(
    "capabilities.client-respects",
    "always sets a level",
    "bare server",
    adds({ jsonrpc: "2.0", id: "l", method: "logging/setLevel", params: { level: "error" } }),
  ),
  fault(
    "capabilities.client-respects",
    "asks for prompts",
    [],
    adds({ jsonrpc: "2.0", id: "p", method: "prompts/list" }),
  ),
  fault(
    "capabilities.client-serves",
    "no sampling after all",
    "questions",
    refuses("sampling", -32601),
  ),
  fault("stdio.line-end", "last words", [], STDIO, { lastOutput: "{}" }),
  fault("shutdown.client-closes", "kills", [], STDIO, omits("closing")),
  fault("http.client-accepts", "JSON only", [], HTTP, {
    head: (headers) => (headers.accept = "application/json"),
  }),
  fault("http.client-reconnects", "gives up", "broken stream", HTTP, omits("resuming")),
  fault("http.client-resumes", "at once", "broken stream", HTTP, omits("retry"), {
    in: OLD.slice(-1),
  }),
  fault("http.client-reconnects", "only once", "broken stream", HTTP, omits("resuming again")),
  fault(
    "http.client-resumes",
    "from another stream's id",
    "broken stream",
    HTTP,
    omits("streams apart"),
    { in: OLD.slice(-1) },
  ),
  fault("session.client-sends-id", "never", [], without("mcp-session-id")),
  fault("session.client-sends-id", "with initialize", "ended session", HTTP, omits("forgetting")),
  fault("session.client-starts-anew", "gives up", "ended session", HTTP, omits("starting anew")),
  fault("session.client-sends-id", "in lower case", [], HTTP, {
    head: (headers) => (headers["mcp-session-id"] &&= headers["mcp-session-id"].toLowerCase()),
  }),
  fault("session.client-deletes", "leaves it", [], HTTP, omits("closing")),
  fault("headers.client-version", "none", [], without("mcp-protocol-version")),
  fault("headers.client-version-agreed", "an older one", [], HTTP, {
    head: (headers) => (headers["mcp-protocol-version"] &&= "2025-03-26"),
  }),
  fault("headers.client-mirrors", "no name", [], without("mcp-name")),
  fault("headers.client-mirrors", "no parameter", "headers", without("mcp-param-greeting")),
  fault(
    "headers.client-drops-invalid-tool",
    "calls it",
    "headers",
    HTTP,
    omits("checking header annotations"),
  ),
  fault("headers.client-mirrors", "no falsy values", "headers", HTTP, omits("falsy values")),
  fault(
    "headers.client-drops-invalid-tool",
    "looks only at properties",
    "headers",
    HTTP,
    omits("stray marks"),
  ),
  fault(
    "headers.client-lists-again",
    "retries at once",
    "stale headers",
    HTTP,
    omits("listing again"),
  ),
  fault("schema.client-no-fetch", "resolves $ref", "links", fetches("$ref")),
  fault("auth.token-not-in-url", "in the query", [], HTTP, { query: "?access_token=0123456789" }),
  fault("ping.empty-result", "refused", "questions", refuses("ping", -32601)),
  fault("progress.unique-token", "shared", [], IN_OLD, STDIO, {
    onSend: (message) => (message.method === "tools/list" ? [message, twins] : undefined),
  }),
  fault("cancel.client-gives-up", "in silence", "slow call", HTTP, IN_OLD, omits("cancelling")),
  fault("cancel.target", "initialize", [], IN_OLD, adds(notice("cancelled", { requestId: 1 }))),
  ...clientQuestionFaults,
];
