// Faults in framing, envelopes, the lifecycle and capabilities.
import {
  CALLS,
  call,
  fault,
  GROWS,
  instead,
  key,
  MODERN,
  notice,
  offer,
  OLD,
  result,
  STDIO,
  to,
} from "./make.js";

const swallows = (pattern) => ({ onReceive: (text) => pattern.test(text) });
const coded = (code) => (message) => message.error?.code === code;
const ping = { jsonrpc: "2.0", id: "own", method: "ping" };
const after = (wanted, ...more) => ({
  onSend: (message, request) =>
    !message.method && request.method === wanted ? [message, ...more] : undefined,
});
const before = (wanted, ...more) => ({
  onSend: (message, request) =>
    !message.method && request.method === wanted ? [...more, message] : undefined,
});
const ALL_OLD = { in: OLD.slice(-1), speaks: OLD };

const UNHEARD = {
  "no jsonrpc member": /^\{"id"/,
  "wrong jsonrpc member": /"jsonrpc":"1.0"/,
  "null id": /"id":null/,
  "object as id": /"id":\{\}/,
  "number as method": /"method":7/,
  "text as params": /"params":"/,
  "empty batch": /^\[\]$/,
  "not an object": /^7$/,
};

export const messageFaults = [
  fault("jsonrpc.parse-error", "silence", "not JSON", {
    onSend: (message) => (coded(-32700)(message) ? [] : undefined),
  }),
  fault("jsonrpc.parse-error-code", "-32600", "not JSON", instead(coded(-32700), -32600)),
  ...Object.entries(UNHEARD).map(([probe, pattern]) =>
    fault("jsonrpc.invalid-request", probe, probe, swallows(pattern)),
  ),
  fault("jsonrpc.invalid-request", "a batch is answered in kind", "batch", {
    omits: "refusing batches",
    in: [...OLD.slice(2), MODERN],
  }),
  fault("jsonrpc.method-not-found", "-32602", "unknown method", instead(coded(-32601), -32602)),
  fault(
    "jsonrpc.invalid-params",
    "-32603",
    "missing parameters",
    instead((message) => message.error?.message === "No URI", -32603),
  ),
  fault("jsonrpc.batch", "dropped", "batch", swallows(/^\[\{/)),
  fault("message.json", "a banner", [], STDIO, { starts: () => console.log("Ready.") }),
  fault("message.json", "a blank line", [], STDIO, before("prompts/list", "\n")),
  fault(
    "message.json",
    "a complaint about discovery",
    [],
    STDIO,
    { in: OLD },
    before("server/discover", "What?\n"),
  ),
  fault(
    "message.json",
    "a complaint about the handshake",
    [],
    STDIO,
    { in: [MODERN] },
    before("initialize", "What?\n"),
  ),
  fault("message.json", "a stray line in a call", CALLS, before("tools/call", "working\n")),
  fault(
    "message.utf8",
    "Latin-1",
    [],
    STDIO,
    before("prompts/list", Buffer.from('"é"\n', "latin1")),
  ),
  fault("message.envelope", "no jsonrpc on errors", "unknown method", {
    onSend: (message) => void (message.error && delete message.jsonrpc),
  }),
  fault("message.envelope", "a result and an error", [], {
    onSend: (message) => void (message.result?.prompts && (message.error = null)),
  }),
  fault("message.single", "a batch of one", [], {
    onSend: (message) => (message.result?.prompts ? [[message]] : undefined),
  }),
  fault("message.answered", "id 0 is taken for none", "odd ids", swallows(/"id":0,/)),
  fault("message.answered", "an empty id is taken for none", "odd ids", swallows(/"id":"",/)),
  fault("message.answered", "a line in pieces is lost", "odd framing", STDIO, {
    omits: "joining chunks",
  }),
  fault("message.answered", "dies of a stray cancellation", "notifications", STDIO, {
    onReceive: (text) => /cancelled.*no-such/.test(text) && process.exit(3),
  }),
  fault("message.answered", "deaf after junk", "not JSON", STDIO, {
    onReceive: (text, _, peer) => (peer.deaf ||= text.split("{").length > text.split("}").length),
  }),
  fault("message.response-id", "text ids become numbers", "odd ids", {
    onSend: (message) => void (message.id === "900001" && (message.id = 900001)),
  }),
  fault("message.one-response", "twice", [], {
    onSend: (message) => (message.result?.prompts ? [message, message] : undefined),
    ...STDIO,
  }),
  fault("message.notification-unanswered", "an error", "notifications", STDIO, {
    onReceive: (text, send) =>
      /^\{.*no-such-notification/.test(text) &&
      !send({ jsonrpc: "2.0", id: null, error: { code: -32601, message: "No" } }),
  }),
  fault("message.notification-unanswered", "if it has a request's method", "notifications", STDIO, {
    onReceive: (text, send) =>
      /^\{"jsonrpc":"2.0","method":"(ping|server)/.test(text) &&
      !send({ jsonrpc: "2.0", result: {} }),
  }),
  fault("message.unique-id", "one id for every ping", [], { in: OLD }, before("tools/list", ping)),
  fault("message.direction", "a ping", [], before("prompts/list", ping)),
  fault(
    "message.result-type",
    "none on a list",
    [],
    result("prompts/list", (list) => delete list.resultType),
  ),
  fault(
    "message.error-data",
    "no data",
    "unknown version",
    { in: [MODERN] },
    instead(coded(-32022), -32022),
  ),
  fault(
    "errors.reserved-codes",
    "-32002",
    "reads",
    instead((message) => message.error?.message === "No such resource", -32002),
  ),
  fault(
    "errors.defined-meaning",
    "-32022",
    "prompts",
    instead((message) => message.error?.message === "No who", -32022),
  ),
  fault("errors.own-codes", "-32500", CALLS, instead(to("fail"), -32500)),
  fault(
    "meta.key-format",
    "a space",
    [],
    result("prompts/list", (list) => (list._meta = { "a b": 1 })),
  ),
  fault(
    "meta.extension-format",
    "no prefix",
    [],
    offer((all) => (all.extensions = { mine: {} })),
  ),
  fault(
    "meta.trace-context",
    "free text",
    [],
    result("prompts/list", (list) => (list._meta.traceparent = "x")),
  ),
  fault("meta.terms-required", "served", "missing terms", { omits: "terms" }),
  fault(
    "meta.terms-suffice",
    "needs clientInfo",
    "second connection",
    instead((_, { params }) => params?._meta && !params._meta[key("clientInfo")], -32602),
  ),
  fault(
    "meta.server-info",
    "none",
    [],
    result("prompts/list", (list) => delete list._meta),
  ),
  fault(
    "icons.source",
    "a script",
    [],
    result("resources/list", ({ resources }) => (resources[1].icons[0].src = "javascript:0")),
  ),
  fault("lifecycle.opens", "dies at once", [], STDIO, { starts: () => process.exit(1) }),
  fault(
    "lifecycle.initialize-result",
    "nameless",
    [],
    result("initialize", (given) => delete given.serverInfo),
  ),
  fault(
    "lifecycle.server-waits",
    "asks at once",
    [],
    STDIO,
    after("initialize", { ...ping, method: "roots/list" }),
  ),
  fault(
    "version.supported",
    "echoes anything",
    "version offers",
    result("initialize", (given, { params }) => {
      if (params.protocolVersion < "2024") given.protocolVersion = params.protocolVersion;
    }),
  ),
  fault(
    "version.same",
    "swaps two",
    [],
    ALL_OLD,
    result("initialize", (given) => {
      given.protocolVersion =
        { [OLD[2]]: OLD[3], [OLD[3]]: OLD[2] }[given.protocolVersion] ?? given.protocolVersion;
    }),
  ),
  fault(
    "version.counter-offer",
    "a bare error",
    "version offers",
    instead((_, { params }) => params?.protocolVersion > "2090", -32602),
  ),
  fault(
    "version.latest",
    "the oldest",
    "version offers",
    { in: OLD.slice(0, 1), speaks: OLD },
    result("initialize", (given, { params }) => {
      if (!OLD.includes(params.protocolVersion)) given.protocolVersion = OLD[0];
    }),
  ),
  fault("version.unsupported", "served", "unknown version", { omits: "version" }),
  fault("version.unsupported-data", "another version", "unknown version", {
    onSend: (message) => void (coded(-32022)(message) && (message.error.data.requested = MODERN)),
  }),
  fault("version.named-to-old-clients", "not named", [], instead(to("initialize"), -32601)),
  fault("capabilities.served", "no prompts after all", [], instead(to("prompts/list"), -32601)),
  fault(
    "capabilities.declared",
    "secret prompts",
    [],
    offer((all) => delete all.prompts),
  ),
  fault("capabilities.not-found", "-32603", "prompts", {
    onSend: (...heard) =>
      offer((all) => delete all.completions).onSend(...heard) ??
      instead(to("completion/complete"), -32603).onSend(...heard),
  }),
  fault(
    "capabilities.notifications",
    "undeclared",
    ["event streams", "subscribe", CALLS],
    GROWS,
    offer((all) => (all.tools = {})),
  ),
  fault(
    "capabilities.revision",
    "a client's method",
    [],
    before("prompts/list", notice("initialized")),
  ),
  fault(
    "capabilities.list-changed-shape",
    "no URI",
    ["subscribe", CALLS, "event streams"],
    GROWS,
    { in: OLD, over: ["http"] },
    call("notifications/resources/updated", ({ params }) => delete params.uri),
  ),
  fault("discover.implemented", "unknown", [], instead(to("server/discover"), -32601)),
  fault(
    "discover.result",
    "no versions",
    [],
    result("server/discover", (given) => delete given.supportedVersions),
  ),
  fault(
    "discover.versions",
    "one too many",
    [],
    result("server/discover", (given) => given.supportedVersions.push(OLD[0])),
  ),
  fault(
    "discover.versions",
    "one from the future",
    "unknown version",
    result("server/discover", (given) => given.supportedVersions.push("2027-01-01")),
  ),
  fault("stdio.line-end", "last words", [], STDIO, {
    starts: () => process.stdin.on("end", () => process.stdout.write("{}")),
  }),
  fault("shutdown.server-exits", "stays", [], STDIO, { starts: () => setInterval(() => {}, 1000) }),
  fault(
    "ping.empty-result",
    "pong",
    [],
    result("ping", (pong) => (pong.pong = true)),
  ),
  fault("progress.no-flood", "a flood", [], STDIO, before("prompts/list", "\n".repeat(20_000))),
  fault(
    "progress.unique-token",
    "shared",
    [],
    { in: OLD },
    before(
      "prompts/list",
      ...["a", "b"].map((id) => ({ ...ping, id, params: { _meta: { progressToken: 1 } } })),
    ),
    STDIO,
  ),
  fault(
    "cancel.target",
    "an unknown request",
    [],
    { in: OLD },
    before("prompts/list", notice("cancelled", { requestId: "x" })),
  ),
  fault(
    "cancel.by-server",
    "not a subscription",
    [],
    before("prompts/list", notice("cancelled", { requestId: "x" })),
  ),
];
