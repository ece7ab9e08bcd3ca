// Faults in tools and in their content.
import { CALLS, DONE, errorWith, fault, only, instead, offer, OLD, result, to } from "./make.js";

const firstTool = (change) => result("tools/list", ({ tools }) => change(tools[0]));

export const toolFaults = [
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
    only("fail"),
    result("fail", (given) => (given.content = "text")),
  ),
  fault(
    "tools.call-result",
    "audio too early",
    CALLS,
    only("media"),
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
    only("fail"),
    result("tools/list", ({ tools }) => (tools.at(-1).name += "-ghost")),
  ),
  fault(
    "tools.arguments-optional",
    "needs {}",
    [CALLS, "no arguments"],
    only("media"),
    instead((_, { params }) => params?.name === "media" && !params.arguments, -32602),
  ),
  fault(
    "tools.unknown-refused",
    "succeeds",
    "invalid calls",
    only("echo"),
    instead(errorWith("No such tool"), DONE),
  ),
  fault(
    "tools.unknown-error",
    "a tool's error",
    "invalid calls",
    only("echo"),
    instead(errorWith("No such tool"), { ...DONE, isError: true }),
  ),
  fault("tools.input-validated", "anything goes", [CALLS, "invalid calls"], only("echo"), {
    omits: "validation",
  }),
  fault(
    "tools.input-error-form",
    "-32603",
    [CALLS, "invalid calls"],
    only("echo"),
    instead((message) => message.result?.content?.[0].text === "Bad word.", -32603),
  ),
  fault(
    "tools.errors-in-result",
    "a protocol error",
    CALLS,
    only("fail"),
    instead(to("fail"), 500),
  ),
  fault(
    "tools.output-schema",
    "another type",
    CALLS,
    only("echo"),
    result("echo", (given) => (given.structuredContent = { word: 1 })),
  ),
  fault(
    "tools.output-schema",
    "only for a client with no capabilities",
    [CALLS, "bare calls", "tools anew"],
    only("echo"),
    { in: OLD.slice(2) },
    result("echo", (given, _, peer) => {
      if (!peer.declared.roots) delete given.structuredContent;
    }),
  ),
  fault(
    "tools.structured-as-text",
    "no text",
    CALLS,
    only("echo"),
    result("echo", (given) => (given.content = [])),
  ),
  fault(
    "tools.embeds-with-resources",
    "undeclared",
    CALLS,
    only("media"),
    offer((all) => delete all.resources),
  ),
  fault(
    "content.base64",
    "raw bytes",
    CALLS,
    only("media"),
    result("media", ({ content }) => (content[0].data = "not base64!")),
  ),
  fault(
    "content.mime-type",
    "an extension",
    CALLS,
    only("media"),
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
    "tools.output-schema",
    "an empty text is left out",
    [CALLS, "edge values"],
    only("echo"),
    result("echo", ({ structuredContent: value }) => value?.word === "" && delete value.word),
  ),
  fault("tools.exact-name", "in any letter case", [CALLS, "near names"], {
    tools: ["echo"],
    onCall: ({ params }) => void (params.name &&= String(params.name).toLowerCase()),
  }),
];
