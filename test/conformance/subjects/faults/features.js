// Faults in lists, resources, prompts and completion.
import { call, errorWith, fault, GROWS, instead, LISTENS, result, STDIO } from "./make.js";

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
  fault("resources.updates-subscribed", "goes on", [...LISTENS, "unsubscribe"], GROWS, {
    omits: "unsubscribing",
  }),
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
  fault("resources.not-found", "-32603 under a template", "reads", {
    onSend: ({ error }, { params }) =>
      void (error && params.uri?.startsWith?.("note:") && (error.code = -32603)),
  }),
  fault(
    "pagination.invalid-cursor",
    "-32603 for a damaged one",
    "altered cursors",
    instead((_, { params }) => params?.cursor === "res", -32603),
  ),
];
