// Each official example is put where it belongs in a conversation, and must come out whole.
import { readdirSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import {
  clientOf,
  clientOfScript,
  form,
  mailbox,
  newServer,
  STATELESS,
  statelessMeta,
  wireTo,
} from "./support.js";

const root = process.env.MCP_SPEC_DIR;
const folder = `${root}/schema/${STATELESS}/examples`;
const ALL = { elicitation: { form: {}, url: {} }, sampling: { tools: {}, context: {} }, roots: {} };
const METHOD = {
  CallTool: "tools/call",
  Complete: "completion/complete",
  Discover: "server/discover",
  GetPrompt: "prompts/get",
  ListPrompts: "prompts/list",
  ListResourceTemplates: "resources/templates/list",
  ListResources: "resources/list",
  ListTools: "tools/list",
  ReadResource: "resources/read",
  SubscriptionsListen: "subscriptions/listen",
};
const NOTIFICATION = {
  Cancelled: "cancelled",
  LoggingMessage: "message",
  Progress: "progress",
  ResourceUpdated: "resources/updated",
};
const reply = { role: "assistant", model: "m", content: { type: "text", text: "" } };

function statelessClient(script, options, capabilities) {
  capabilities ??= { tools: {}, prompts: {}, resources: {}, completions: {} };
  const discover = () => ({ supportedVersions: [STATELESS], capabilities });
  return clientOfScript({ "server/discover": discover, ...script }, options);
}

async function serverServes(method, params) {
  const server = newServer();
  const name = params.name ?? params.ref?.name ?? "any";
  server.tool(name, {}, () => "");
  server.prompt(name, { arguments: [{ name: "a" }], complete: { a: [] } }, () => "");
  server.resource(params.uri ?? "x://any", {}, () => "");
  const wire = await wireTo(server);
  wire.start(method, params);
  const { error } = await wire.next();
  // The example's cursor is another server's, so it can only be understood and refused.
  expect(error?.message).toEqual(params.cursor && expect.stringContaining("Invalid cursor"));
}

async function clientReturns(method, result) {
  let connected = false;
  const early = () => ({
    supportedVersions: [STATELESS],
    capabilities: { tools: {}, prompts: {}, resources: {}, completions: {} },
  });
  const script = { "server/discover": early, [method]: () => (connected ? result : early()) };
  const { client } = await clientOfScript(script);
  connected = true;
  expect(await client.request(method)).toEqual(result);
}

async function clientAnswers({ inputRequests = {}, requestState }) {
  const asked = [];
  const noting = (answer) => (params) => (asked.push(params), answer);
  const callbacks = {
    elicit: noting({ action: "decline" }),
    sample: noting(reply),
    roots: () => [],
  };
  const first = { resultType: "input_required", inputRequests, requestState };
  let rounds = 0;
  const script = { "tools/call": () => (rounds++ ? { content: [] } : first) };
  const { client, sent } = await statelessClient(script, { capabilities: ALL, ...callbacks });
  await client.callTool("any");
  const { params } = sent.at(-1);
  expect(asked).toEqual(Object.values(inputRequests).flatMap((question) => question.params ?? []));
  expect([Object.keys(params.inputResponses ?? {}), params.requestState]).toEqual([
    Object.keys(inputRequests),
    requestState,
  ]);
}
const clientAsked = (method, params) =>
  clientAnswers({ inputRequests: { key: { method, params } } });
const clientSamples = (more) =>
  clientAsked("sampling/createMessage", { messages: [], maxTokens: 1, ...more });

async function handlerGets(answer) {
  const server = newServer();
  server.tool("ask", {}, async (_, { elicit, sample, roots }) => {
    if (answer.roots) return { got: { roots: await roots("key") } };
    return {
      got: await (answer.action
        ? elicit("key", form("?", {}))
        : sample("key", { messages: [], maxTokens: 1 })),
    };
  });
  const wire = await wireTo(server, STATELESS, ALL);
  const { result } = await wire.ask("tools/call", { name: "ask", inputResponses: { key: answer } });
  expect(result.structuredContent.got).toMatchObject(answer);
}

async function clientHears({ method, params }) {
  const received = mailbox();
  const onNotification = (...args) => received.put(args);
  const { emit, warnings } = await statelessClient({}, { onNotification });
  emit({ method, params });
  expect([await received.next(), warnings]).toEqual([[method, params], []]);
}

async function clientThrows(error) {
  const { client } = await statelessClient({ "example/any": (_, id, emit) => emit({ id, error }) });
  await expect(client.request("example/any")).rejects.toMatchObject(error);
}

async function serverOffers(register, fetch, value) {
  const server = newServer();
  register(server);
  expect(await fetch(await clientOf(server))).toMatchObject([value]);
}

/** For each family of example types: the conversation that it is put in. */
const PLACES = [
  [
    /^(Elicit|CreateMessage|ListRoots)Request$/,
    ({ method, params }) => clientAsked(method, params),
  ],
  [/^ElicitRequest\w+Params$/, (params) => clientAsked("elicitation/create", params)],
  [/^CreateMessageRequestParams$/, clientSamples],
  [/^ModelPreferences$/, (modelPreferences) => clientSamples({ modelPreferences })],
  [/^SamplingMessage$/, (message) => clientSamples({ messages: [message] })],
  [
    /^Tool(Use|Result)Content$/,
    (content) => clientSamples({ messages: [{ role: "user", content }] }),
  ],
  [/Schema$/, (field) => clientAsked("elicitation/create", form("?", { field }))],
  [/^InputRequests$/, (inputRequests) => clientAnswers({ inputRequests })],
  [/^InputRequiredResult$/, clientAnswers],
  [/^(Elicit|CreateMessage|ListRoots)Result$/, handlerGets],
  [/^InputResponses$/, (answers) => Promise.all(Object.values(answers).map(handlerGets))],
  [/^Root$/, (one) => handlerGets({ roots: [one] })],
  [/^PaginatedRequestParams$/, (params) => serverServes("tools/list", params)],
  [/^(\w+)RequestParams$/, (params, name) => serverServes(METHOD[name], params)],
  [/Request$/, ({ method, params }) => serverServes(method, params)],
  [/^(\w+)Result$/, (result, name) => clientReturns(METHOD[name], result)],
  [/^(\w+)ResultResponse$/, ({ result }, name) => clientReturns(METHOD[name], result)],
  [/Notification$/, clientHears],
  [
    /^(\w+)NotificationParams$/,
    (params, name) => clientHears({ method: `notifications/${NOTIFICATION[name]}`, params }),
  ],
  [/Error$/, (example) => clientThrows(example.error ?? example)],
  [
    /^ClientCapabilities$/,
    (capabilities) => serverServes("tools/list", { _meta: statelessMeta(capabilities) }),
  ],
  [
    /^ServerCapabilities$/,
    async (capabilities) =>
      expect((await statelessClient({}, {}, capabilities)).client.serverCapabilities).toEqual(
        capabilities,
      ),
  ],
  [
    /Content$|^EmbeddedResource$|^ResourceLink$/,
    (block) =>
      serverOffers(
        (server) => server.tool("t", {}, () => ({ content: [block] })),
        async (client) => (await client.callTool("t")).content,
        block,
      ),
  ],
  [
    /ResourceContents$/,
    (one) =>
      serverOffers(
        (server) => server.resource(one.uri, {}, () => ({ contents: [one] })),
        async (client) => (await client.readResource(one.uri)).contents,
        one,
      ),
  ],
  [
    /^Tool$/,
    (tool) =>
      serverOffers(
        (server) => server.tool(tool.name, tool, () => ""),
        (client) => client.listTools(),
        tool,
      ),
  ],
  [
    /^Resource$/,
    (one) =>
      serverOffers(
        (server) => server.resource(one.uri, one, () => ""),
        (client) => client.listResources(),
        one,
      ),
  ],
];

const files = root
  ? readdirSync(folder, { recursive: true }).filter((file) => file.endsWith(".json"))
  : [];

describe.skipIf(!root)("the official examples", () => {
  test("are all there", () => expect(files.length).toBeGreaterThanOrEqual(129));

  test.each(files)("%s is accepted", async (file) => {
    const [type] = file.split(/[\\/]/);
    const [pattern, place] = PLACES.find(([pattern]) => pattern.test(type));
    await place(JSON.parse(readFileSync(`${folder}/${file}`, "utf8")), pattern.exec(type)[1]);
  });
});
