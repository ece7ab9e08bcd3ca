// Faults in framing, envelopes and metadata.
import {
  before,
  CALLS,
  coded,
  errorWith,
  fault,
  only,
  instead,
  key,
  MODERN,
  OLD,
  offer,
  ping,
  result,
  STDIO,
  to,
} from "./make.js";

const swallows = (pattern) => ({ onReceive: (text) => pattern.test(text) });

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
  fault(
    "jsonrpc.invalid-params",
    "-32603 for a missing argument",
    "mistyped parameters",
    instead(errorWith("No argument"), -32603),
  ),
  fault("jsonrpc.method-not-found", "in any letter case", "unknown method", {
    in: OLD,
    onCall: (call) => void (call.method === "PING" && (call.method = "ping")),
  }),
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
  fault(
    "message.json",
    "a stray line in a call",
    CALLS,
    only("fail"),
    before("tools/call", "working\n"),
  ),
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
  fault("message.answered", "dies of a stray cancellation", "stray cancellations", STDIO, {
    onReceive: (text) => /cancelled.*no-such/.test(text) && process.exit(3),
  }),
  fault("message.answered", "dies of a stray response", "stray messages", STDIO, {
    in: OLD,
    onReceive: (text) => /no-such.*"result"/.test(text) && process.exit(3),
  }),
  fault("message.answered", "dies of an early ping", "ping before initialized", STDIO, {
    in: OLD,
    onReceive(text, _, peer) {
      peer.isInitialized ||= text.includes("notifications/initialized");
      return !peer.isInitialized && text.includes('"ping"') && process.exit(3);
    },
  }),
  fault("message.answered", "dies of a line over 64 KiB", "long message", STDIO, {
    onReceive: (text) => text.length > 65_536 && process.exit(3),
  }),
  fault("message.answered", "U+2028 ends a line", "line separator", STDIO, {
    omits: "line separators",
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
  fault("errors.own-codes", "-32500", CALLS, only("fail"), instead(to("fail"), -32500)),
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
];
