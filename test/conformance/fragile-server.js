// A small handshake server on stdio, with the weaknesses that its arguments name.
import { createInterface } from "node:readline";

const has = (weakness) => process.argv.includes(weakness);
const annotations = { readOnlyHint: true, openWorldHint: false };
const tool = (name, own = annotations) => ({
  name,
  inputSchema: { type: "object", properties: { text: { type: "string" } } },
  annotations: own,
});
const TOOLS = [
  ...["echo", "first", "second"].map((name) => tool(name)),
  tool("get_page", { readOnlyHint: true }),
  tool("get_and_wipe", { destructiveHint: true }),
  tool("get_and_write", { readOnlyHint: false }),
  tool("get_plain", {}),
];
let initialized = false;
let hasBeenCalled = false;

function send(body) {
  const text = JSON.stringify({ jsonrpc: "2.0", ...body });
  process.stdout.write(`${has("cuts") && text.length > 70_000 ? text.slice(0, 65_536) : text}\n`);
}

const throwSoon = (text) => setImmediate(() => JSON.parse(text));

function call({ name, arguments: { text: given = "" } = {} }) {
  if (typeof given !== "string" && has("dies-of-bad-arguments")) return void throwSoon("");
  if (typeof given !== "string") return { error: { code: -32602, message: "No" } };
  hasBeenCalled = true;
  if (has(`dies-in-${name}`)) throwSoon(`{${name}`);
  if (has(`hangs-in-${name}`) || has(`dies-in-${name}`)) return undefined;
  if (!TOOLS.some((one) => one.name === name)) return { error: { code: -32603, message: "No" } };
  const text = has("cuts") ? `${"x".repeat(65_000)}${"y".repeat(9000)}` : name;
  return { result: { content: [{ type: "text", text }] } };
}

function reply({ method, params }) {
  if (method === "initialize") {
    const serverInfo = { name: "fragile", version: "1" };
    return { result: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo } };
  }
  if (method === "ping" && !initialized && has("early-ping")) process.exit(1);
  if (method === "ping" && hasBeenCalled && has("dies-later"))
    throw new Error(`Job ${process.pid} failed`);
  if (method === "ping") return { result: {} };
  if (method === "tools/list" && !params?.cursor) return { result: { tools: TOOLS } };
  if (method === "tools/call" && typeof params.name === "string") return call(params);
  return { error: { code: /^tools\/(list|call)$/.test(method) ? -32602 : -32601, message: "No" } };
}

const input = createInterface({ input: process.stdin });
input.on("close", () => has("dies-at-the-end") && throwSoon(""));
input.on("line", (line) => {
  if ((has("long") && line.length > 65_536) || (has("separator") && line.includes("\u2028")))
    return;
  let message;
  try {
    message = JSON.parse(line);
  } catch {
    while (has("spins"));
    return send({ id: null, error: { code: has("wrong-code") ? -32603 : -32700, message: "No" } });
  }
  const { jsonrpc, id, method, params = {} } = message;
  const hasId = typeof id === "string" || Number.isInteger(id);
  if (hasId && method === undefined) return;
  if (
    jsonrpc !== "2.0" ||
    typeof method !== "string" ||
    typeof params !== "object" ||
    (id !== undefined && !hasId)
  )
    return send({ id: hasId ? id : null, error: { code: -32600, message: "No" } });
  initialized ||= method === "notifications/initialized";
  if (method === "notifications/cancelled" && has("cancellation")) {
    for (let count = 0; count < 80; count++) console.error(`log line ${count}`);
    throw new TypeError("There is no such call to abort");
  }
  const outcome = hasId && reply(message);
  if (outcome) send({ id, ...outcome });
});
