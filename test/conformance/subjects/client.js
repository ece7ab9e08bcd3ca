// A correct client that shares no code with the library or the checker, and can be given a fault:
// client.js REVISION,... FAULT URL|COMMAND ARGS...
import { setTimeout as sleep } from "node:timers/promises";
import { CLIENT_FAULTS } from "./client-faults.js";
import { overHttp, overStdio } from "./client-transports.js";
import { key, MODERN } from "./protocol.js";

const [revisionList, name, target, ...args] = process.argv.slice(2);
const fault = CLIENT_FAULTS.find((one) => one.name === name) ?? {};
const { omits } = fault;
const revisions = revisionList.split(",");
const clientInfo = { name: "model", version: "1.0.0" };
const capabilities = {
  roots: {},
  sampling: {},
  elicitation: { form: {}, url: {} },
  ...fault.declares,
};
const { extensions = { [key("tasks")]: {} } } = capabilities;
const RESULT_TYPES = ["complete", "input_required", ...(extensions[key("tasks")] ? ["task"] : [])];
const ANSWERS = {
  ping: {},
  "roots/list": { roots: [{ uri: "file:///work" }] },
  "sampling/createMessage": {
    role: "assistant",
    content: { type: "text", text: "Hi" },
    model: "m",
  },
  "elicitation/create": { action: "accept", content: { sure: true } },
};

const state = { revision: undefined, tools: [] };
const waiting = new Map();
const transport = target.startsWith("http")
  ? overHttp(target, state, fault, receive)
  : overStdio(target, args, fault, receive);
let nextId = 1;

function send(body) {
  const message = structuredClone({ jsonrpc: "2.0", ...body });
  const changed = fault.onSend?.(message, state);
  return Promise.all(
    (Array.isArray(changed) ? changed : [message]).map((one) => transport.send(one)),
  );
}

const errorOf = (code, message) => ({ error: { code, message } });

/** Returns the result of a server's question, or the error that refuses it. */
function answer({ method, params = {} }) {
  if (!ANSWERS[method]) return errorOf(-32601, "No such method");
  const choice = omits !== "refusing a choice of tool" && params.toolChoice;
  if ((params.tools || choice) && omits !== "refusing tools") return errorOf(-32602, "No tools");
  if (params.mode !== "url") return { result: ANSWERS[method] };
  return capabilities.elicitation.url || omits === "modes"
    ? { result: { action: "accept" } }
    : errorOf(-32602, "No such mode");
}

function receive(message) {
  if (Array.isArray(message)) return omits === "batches" || message.forEach(receive);
  const { id, method } = message;
  if (fault.onReceive?.(message, send)) return undefined;
  if (!method) return waiting.get(id)?.(message);
  if (id === undefined) return undefined;
  return send({ id, ...answer(message) });
}

async function exchange(method, params, id = nextId++) {
  const _meta = state.isStateless && {
    [key("protocolVersion")]: state.revision,
    [key("clientInfo")]: clientInfo,
    [key("clientCapabilities")]: { ...capabilities, extensions },
  };
  const answered = new Promise((resolve) => waiting.set(id, resolve));
  const [status] = await send({ id, method, params: _meta ? { ...params, _meta } : params });
  if (status === undefined) return answered;
  // An HTTP exchange has been read to its end by now, so no response can follow.
  if (status !== 404 || state.isStateless)
    return Promise.race([answered, errorOf(undefined, `HTTP ${status}`)]);
  if (omits === "starting anew" || method === "initialize")
    throw new Error("The session has ended.");
  await handshake();
  return exchange(method, params);
}

async function request(method, params, id) {
  const { result, error } = await exchange(method, params, id);
  if (error) throw Object.assign(new Error(error.message), { code: error.code });
  const { resultType = "complete" } = result;
  if (!RESULT_TYPES.includes(resultType) && omits !== "result types")
    throw new Error("Unknown type of result.");
  return result;
}

async function handshake() {
  Object.assign(state, {
    revision: undefined,
    isStateless: false,
    session: omits === "forgetting" ? state.session : undefined,
  });
  const protocolVersion = revisions.findLast((revision) => revision !== MODERN);
  if (omits === "initialize") return Object.assign(state, { revision: protocolVersion });
  const opening = request("initialize", { protocolVersion, capabilities, clientInfo });
  if (omits === "waiting") await request("tools/list");
  state.revision = (await opening).protocolVersion;
  if (!revisions.includes(state.revision) && omits !== "versions")
    throw new Error("Unknown version.");
  await send({ method: "notifications/initialized" });
  state.isStateless = omits === "dropping terms";
  return state.session && transport.listen();
}

async function open() {
  if (!revisions.includes(MODERN)) return handshake();
  Object.assign(state, { revision: MODERN, isStateless: true });
  const { result, error } = await exchange(
    omits === "discovery" ? "tools/list" : "server/discover",
  );
  if (result && omits === "mutual versions")
    state.revision = result.supportedVersions.sort().at(-1);
  if (!error) return undefined;
  if (omits === "plain refusals" && error.code === undefined) throw new Error(error.message);
  const isStatelessError = [-32020, -32021, -32022].includes(error.code);
  const old =
    omits === "any error" ? error.code === -32601 : !isStatelessError || omits === "staying";
  if (!old || revisions.length === 1) throw new Error(error.message);
  return handshake();
}

async function call({ name, inputSchema: { properties = {} } }) {
  const args = Object.fromEntries(
    Object.entries(properties).map(([key, one]) => [key, one.default]),
  );
  const id = nextId++;
  const given = new Map();
  let result = await request("tools/call", { name, arguments: args }, id);
  while (result.resultType === "input_required") {
    const inputResponses = result.inputRequests && {};
    for (const [key, question] of Object.entries(result.inputRequests ?? {})) {
      if (omits !== "fresh answers" || !given.has(key)) given.set(key, answer(question).result);
      inputResponses[key] = given.get(key);
    }
    const retry = { name, arguments: args, inputResponses, requestState: result.requestState };
    result = await request("tools/call", retry, omits === "new ids" ? id : undefined);
  }
  while (result.status === "working") {
    const poll = () => request("tasks/get", { taskId: result.taskId });
    // Polls that merely follow each other would be far enough apart on a busy machine.
    if (omits === "pausing") [, result] = await Promise.all([poll(), poll()]);
    else result = await sleep(result.pollIntervalMs).then(poll);
  }
}

async function listTools() {
  state.tools = [];
  let cursor;
  do {
    const page = await request("tools/list", { cursor });
    state.tools.push(...page.tools);
    cursor = omits === "pages" ? undefined : page.nextCursor;
  } while (omits === "empty cursors" ? cursor : cursor !== undefined);
}

/** Calls a tool, and once more with a fresh definition if its headers are refused. */
async function callWithRetry(tool) {
  try {
    // A faulty client stops waiting after a second, and tells nobody.
    const limit = omits === "cancelling" ? [sleep(1000)] : [];
    await Promise.race([call(tool), ...limit]);
  } catch (error) {
    if (error.code !== -32020) throw error;
    if (omits !== "listing again") await listTools();
    await call(state.tools.find(({ name }) => name === tool.name));
  }
}

try {
  await open();
  await listTools();
  for (const tool of state.tools) if (transport.accepts(tool)) await callWithRetry(tool);
} catch (error) {
  console.error(String(error));
  process.exitCode = 1;
}
await transport.close();
