// Faults in the lifecycle, versions and capabilities.
import {
  before,
  CALLS,
  call,
  coded,
  fault,
  GROWS,
  instead,
  MODERN,
  notice,
  offer,
  OLD,
  ping,
  result,
  STDIO,
  to,
} from "./make.js";

const after = (wanted, ...more) => ({
  onSend: (message, request) =>
    !message.method && request.method === wanted ? [message, ...more] : undefined,
});
const ALL_OLD = { in: OLD.slice(-1), speaks: OLD };

export const lifecycleFaults = [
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
    "ping before initialized",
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
