// Each probe sends something to a server, and words the answer as a cell of `docs/migrating.md`.
// Its name is the first cell of its rows. A probe without a row must find no difference.
import { initialize, opening } from "./migrating-clients.js";

const code = (value) => `\`${typeof value === "string" ? value : JSON.stringify(value)}\``;
const listOf = (names) => names.map(code).join(", ") || "None";
const presence = (value) => (value === undefined ? "Absent" : "Present");
const call = (name, args = {}) => ["tools/call", { name, arguments: args }];
const read = (uri) => ["resources/read", { uri }];
const prompt = (name, args = {}) => ["prompts/get", { name, arguments: args }];
const BATCH = '[{"jsonrpc":"2.0","id":"batched","method":"ping"}]';

function outcome(answer) {
  if (!answer) return "No answer";
  if (answer.error) return `Error ${answer.error.code}`;
  return answer.result.isError ? "Tool error" : "Result";
}

const withData = (answer) => outcome(answer) + (answer.error?.data?.uri ? ", with `data.uri`" : "");

function withDetail(answer, detail) {
  const text = answer.error?.message ?? answer.result.content[0].text;
  if (text.includes(detail)) return `${outcome(answer)}, with the message`;
  return outcome(answer) + (text.includes("reference") ? ", with a reference" : "");
}

function blocks({ result: { content, structuredContent } }) {
  const parts = [...content.map(({ type }) => type), structuredContent && "structuredContent"];
  return listOf(parts.filter(Boolean));
}

/** Makes a probe of one request. */
const asking =
  (request, show = outcome) =>
  async ({ ask }) =>
    show(await ask(...request));

/** Makes a probe that compares a whole result, or the code of an error. */
const whole = (request, trim = (result) => result) =>
  asking(request, ({ result, error, before }) => [error?.code ?? trim(result), before]);

const listed = (name, show) =>
  asking(["tools/list"], ({ result }) => show(result.tools.find((tool) => tool.name === name)));

export const STDIO_PROBES = {
  "The dialect in `$schema`": listed("price", ({ inputSchema }) =>
    code(/draft-07|2020-12/.exec(inputSchema.$schema)[0]),
  ),
  "A tuple's keywords": listed("place", ({ inputSchema }) =>
    listOf(
      Object.keys(inputSchema.properties.at).filter((key) =>
        /^(prefix|additional)?items/i.test(key),
      ),
    ),
  ),
  "`properties`, for a tool with no schema": listed("bare", ({ inputSchema }) =>
    presence(inputSchema.properties),
  ),
  "A tool's `execution`": listed("bare", ({ execution }) => presence(execution)),
  "A tool's `outputSchema`": listed("price", ({ outputSchema }) => presence(outputSchema)),
  "A tool's `title`": listed("price", ({ title }) => presence(title)),
  "A tool's `annotations`": listed("price", ({ annotations }) => presence(annotations)),
  "The rest of a tool": listed("price", (tool) => ({
    ...tool,
    inputSchema: { ...tool.inputSchema, $schema: undefined },
    outputSchema: undefined,
    execution: undefined,
    title: undefined,
    annotations: undefined,
  })),
  "The order of tools": asking(["tools/list"], ({ result }) =>
    result.tools.map(({ name }) => name),
  ),
  "A template's `mimeType`, on what it lists": asking(["resources/list"], ({ result }) =>
    presence(result.resources.at(-1).mimeType),
  ),
  "The rest of the resources": whole(["resources/list"], (result) => ({
    ...result,
    resources: result.resources.map((resource) => ({ ...resource, mimeType: undefined })),
  })),
  "The templates": whole(["resources/templates/list"]),
  "The prompts": whole(["prompts/list"]),
  "A cursor that the server did not give": asking(["tools/list", { cursor: "x" }]),

  "An unknown tool": asking(call("missing")),
  "Invalid arguments": asking(call("price", { item: 1 })),
  "An argument that the schema does not name": asking(call("price", { item: "pot", more: 1 })),
  "A call with no arguments": whole(["tools/call", { name: "bare" }]),
  "A call with no `name`": asking(["tools/call", {}]),
  "A call with `task`, to a plain tool": asking([
    "tools/call",
    { name: "bare", task: { ttl: 1000 } },
  ]),
  "A tool throws": asking(call("fail"), (answer) => withDetail(answer, "disk is full")),
  "A result breaks its `outputSchema`": asking(call("wrong"), (answer) =>
    withDetail(answer, "expected number"),
  ),
  "A resource or a prompt throws": async ({ ask }) => {
    const answers = [await ask(...read("shop://broken")), await ask(...prompt("broken"))];
    return [...new Set(answers.map((answer) => withDetail(answer, "disk is full")))].join();
  },
  "A missing resource": asking(read("shop://missing"), withData),
  "A URI that is malformed": asking(read("not a uri")),
  "An unknown prompt": asking(prompt("missing")),
  "A prompt without its argument": asking(prompt("review")),
  "An unknown method": asking(["shop/missing"]),

  "Structured content with empty `content`": asking(call("structured"), blocks),
  "Structured content with other text": asking(call("price", { item: "pot" }), blocks),
  "A resource link": asking(call("link"), blocks),
  Audio: asking(call("audio"), blocks),
  Progress: whole(["tools/call", { name: "count", _meta: { progressToken: "token" } }]),
  "A resource": whole(read("shop://hours")),
  "A URI whose scheme is in capitals": asking(read("SHOP://hours")),
  "`a%20b` as a template's variable": asking(read("shop://items/a%20b"), ({ result }) =>
    code(result.contents[0].text),
  ),
  "A URI without one of its query variables": asking(read("shop://search?q=pot")),
  "`description` in a filled-in prompt": asking(prompt("review", { item: "pot" }), ({ result }) =>
    presence(result.description),
  ),
  "The rest of a prompt": whole(prompt("review", { item: "pot" }), (result) => ({
    ...result,
    description: undefined,
  })),
  "A completion": whole([
    "completion/complete",
    { ref: { type: "ref/prompt", name: "review" }, argument: { name: "item", value: "p" } },
  ]),
  "`mode` in a form question": async ({ ask }, revision) => {
    // The SDK's `elicitInput` is for the handshake revisions that have elicitation.
    if (!["2025-06-18", "2025-11-25"].includes(revision)) return undefined;
    return presence((await ask(...call("ask"))).before[0]?.params.mode);
  },

  "The capabilities `logging` and `resources.subscribe`": ({ opened }) => {
    const { logging, resources } = opened.result.capabilities;
    return [...new Set([logging, resources.subscribe].map(presence))].join();
  },
  "The capability `completions`": ({ opened }) => presence(opened.result.capabilities.completions),
  "The rest of the first answer": ({ opened: { result } }) => ({
    ...result,
    supportedVersions: undefined,
    capabilities: ["tools", "resources", "prompts"].map(
      (kind) => result.capabilities[kind].listChanged,
    ),
  }),
  "`supportedVersions`": ({ opened: { result } }) =>
    result.supportedVersions && `Lists ${result.supportedVersions.length}`,
  "`logging/setLevel`": asking(["logging/setLevel", { level: "info" }]),
  "`resources/subscribe`": asking(["resources/subscribe", { uri: "shop://hours" }]),
  "`ping`": whole(["ping"]),
  "A line that is not JSON": async ({ answerTo }) => outcome(await answerTo("{")),
  "JSON that is not a message": async ({ answerTo }) =>
    outcome(await answerTo('{"jsonrpc":"2.0","id":"odd"}')),
  "A batch on stdio": async ({ answerTo }) => outcome(await answerTo(BATCH)),
  "A second `initialize`": async ({ ask }, revision) => outcome(await ask(...opening(revision))),
};

/** Each of these gets a server that has not been sent anything. */
export const OPENING_PROBES = {
  "A request before `initialize`": asking(["prompts/list"]),
  "`initialize` asks for 2024-10-07": asking(initialize("2024-10-07"), ({ result }) =>
    code(result.protocolVersion),
  ),
  "`initialize` asks for an unknown revision": asking(initialize("1999-01-01"), ({ result }) =>
    code(result.protocolVersion),
  ),
};

const posting =
  (headers, request = call("bare")) =>
  async ({ post }) =>
    `${(await post(request, headers)).status}`;

const sending =
  (method, body?) =>
  async ({ send }) =>
    `${(await send(method, body)).status}`;

export const HTTP_PROBES = {
  "A call that sends only its result": async ({ post }) =>
    code((await post(call("bare"))).headers["content-type"]),
  "`Mcp-Session-Id` in the first answer": ({ opened }) =>
    presence(opened.headers["mcp-session-id"]),
  "A request without that header": posting({ "mcp-session-id": undefined }),
  "A `Host` that is not loopback": posting({ host: "shop.example" }),
  "An `Origin` that is not loopback": posting({ origin: "https://app.example" }),
  "An `Origin` on loopback": posting({ origin: "http://localhost:5173" }),
  "`Accept` names only JSON": posting({ accept: "application/json" }),
  "A body of 5 MB": posting({}, call("bare", { text: "a".repeat(5_000_000) })),
  "A batch on HTTP": sending("POST", BATCH),
  "An unknown tool on HTTP": posting({}, call("missing")),
  "An unknown method on HTTP": posting({}, ["shop/missing"]),
  "`id` in the error for a body that is not JSON": async ({ send }) => {
    const { id } = JSON.parse((await send("POST", "{")).body);
    return id === undefined ? "Absent" : code(id);
  },
  "A wrong `Content-Type`": async ({ post }) => {
    const { status, body } = await post(call("bare"), { "content-type": "text/plain" });
    return `${status}, error ${JSON.parse(body).error.code}`;
  },
  "An unknown `MCP-Protocol-Version`": async ({ post }) => {
    const { status, body } = await post(call("bare"), { "mcp-protocol-version": "1999-01-01" });
    return `${status}, error ${JSON.parse(body).error.code}`;
  },
  GET: sending("GET"),
  DELETE: sending("DELETE"),
};
