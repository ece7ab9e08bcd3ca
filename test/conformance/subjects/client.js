// A correct client that shares no code with the library or the checker, and can be given a fault:
// client.js REVISION,... FAULT URL|COMMAND ARGS...
import { setTimeout as sleep } from "node:timers/promises";
import { CLIENT_FAULTS } from "./client-faults.js";
import { overHttp, overStdio } from "./client-transports.js";

const [revisionList, name, target, ...args] = process.argv.slice(2);
const fault = CLIENT_FAULTS.find((one) => one.name === name) ?? {};
const { omits } = fault;
const revisions = revisionList.split(",");
const MODERN = "2026-07-28";
const key = (name) => `io.modelcontextprotocol/${name}`;
const clientInfo = { name: "model", version: "1.0.0" };
const capabilities = { roots: {}, sampling: {}, elicitation: {} };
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

function receive(message) {
  if (Array.isArray(message)) return omits === "batches" || message.forEach(receive);
  const { id, method } = message;
  if (fault.onReceive?.(message, send)) return undefined;
  if (!method) return waiting.get(id)?.(message);
  if (id === undefined) return undefined;
  const result = ANSWERS[method];
  return send({
    id,
    ...(result ? { result } : { error: { code: -32601, message: "No such method" } }),
  });
}

async function exchange(method, params, id = nextId++) {
  const _meta = state.revision === MODERN && {
    [key("protocolVersion")]: MODERN,
    [key("clientInfo")]: clientInfo,
    [key("clientCapabilities")]: { ...capabilities, extensions: { [key("tasks")]: {} } },
  };
  const answered = new Promise((resolve) => waiting.set(id, resolve));
  const [status] = await send({ id, method, params: _meta ? { ...params, _meta } : params });
  if (status !== 404 || state.revision === MODERN) return answered;
  if (omits === "starting anew" || method === "initialize")
    throw new Error("The session has ended.");
  await handshake();
  return exchange(method, params);
}

async function request(method, params, id) {
  const { result, error } = await exchange(method, params, id);
  if (error) throw new Error(error.message);
  return result;
}

async function handshake() {
  Object.assign(state, {
    revision: undefined,
    session: omits === "forgetting" ? state.session : undefined,
  });
  const protocolVersion = revisions.findLast((revision) => revision !== MODERN);
  if (omits === "initialize") return Object.assign(state, { revision: protocolVersion });
  const opening = request("initialize", { protocolVersion, capabilities, clientInfo });
  if (omits === "waiting") await request("tools/list");
  state.revision = (await opening).protocolVersion;
  if (!revisions.includes(state.revision) && omits !== "versions")
    throw new Error("Unknown version.");
  return send({ method: "notifications/initialized" });
}

async function open() {
  if (!revisions.includes(MODERN)) return handshake();
  state.revision = MODERN;
  const { error } = await exchange("server/discover");
  if (!error) return undefined;
  const old =
    omits === "any error" ? error.code === -32601 : error.code !== -32022 || omits === "staying";
  if (!old || revisions.length === 1) throw new Error(error.message);
  return handshake();
}

async function call({ name, inputSchema: { properties = {} } }) {
  const args = Object.fromEntries(
    Object.entries(properties).map(([key, one]) => [key, one.default]),
  );
  const id = nextId++;
  let result = await request("tools/call", { name, arguments: args }, id);
  while (result.resultType === "input_required") {
    const asked = result.inputRequests && Object.entries(result.inputRequests);
    const inputResponses =
      asked && Object.fromEntries(asked.map(([key, { method }]) => [key, ANSWERS[method]]));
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

try {
  await open();
  let cursor;
  do {
    const page = await request("tools/list", { cursor });
    state.tools.push(...page.tools);
    cursor = omits === "pages" ? undefined : page.nextCursor;
  } while (omits === "empty cursors" ? cursor : cursor !== undefined);
  for (const tool of state.tools) if (transport.accepts(tool)) await call(tool);
} catch (error) {
  console.error(String(error));
  process.exitCode = 1;
}
await transport.close();
