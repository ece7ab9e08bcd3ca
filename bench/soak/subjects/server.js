// The server under test: `node server.js stdio|http LIMITS_JSON`.
import { handleCommands, state } from "./process-state.js";
import { once } from "node:events";
import { setImmediate as turn } from "node:timers/promises";
import { Server, ToolError } from "mcp-tenon";
import { serveHttp, serveStdio } from "mcp-tenon/node";

const [transport, limits] = process.argv.slice(2);
const counts = { running: 0, blobs: 0, flooded: 0, unexpected: [] };
const server = new Server({
  name: "soak",
  version: "1.0.0",
  limits: JSON.parse(limits),
  onError(error) {
    if (error.message !== "Deliberate." && counts.unexpected.length < 5)
      counts.unexpected.push(error.stack);
  },
});

const counted = (handler) => async (args, context) => {
  counts.running++;
  try {
    return await handler(args, context);
  } finally {
    counts.running--;
  }
};

const number = { type: "number" };
const inputSchema = { type: "object", properties: { a: number, b: number }, required: ["a", "b"] };
server.tool("add", { inputSchema }, ({ a, b }) => String(a + b));
server.tool("length", {}, ({ text }) => String(text.length));
server.tool("state", {}, () => ({ ...state(), ...counts }));
server.tool("exit", {}, () => process.exit(3));
server.tool("refuse", {}, ({ n }) => Promise.reject(new ToolError(`No ${n}.`)));
server.tool("crash", {}, () => Promise.reject(new Error("Deliberate.")));
server.tool("touch", {}, ({ uri }) => (server.resourceUpdated(uri), "Touched."));
server.tool("blob", {}, ({ bytes }, { progress }) => {
  counts.blobs++;
  progress(1);
  return "x".repeat(bytes);
});
server.tool(
  "steps",
  {},
  counted(async ({ n, steps }, { progress, signal }) => {
    for (let step = 1; step <= steps && !signal.aborted; step++) {
      progress(step, steps);
      await turn();
    }
    return String(n);
  }),
);
server.tool(
  "hang",
  {},
  counted(async (_, { progress, signal }) => {
    progress(1);
    await once(signal, "abort");
    return "Aborted.";
  }),
);
server.tool("ask", {}, async ({ n }, { once, elicit }) => {
  const a = await once("a", () => n);
  const requestedSchema = { type: "object", properties: { b: number } };
  const { content } = await elicit("b", { message: String(n), requestedSchema });
  return String(a + content.b);
});
server.tool("flood", {}, async ({ short, long, uris, of }, { progress }) => {
  while (counts.flooded < short + long) {
    const uri = uris[counts.flooded < short ? 0 : 1];
    if (of === "updates") server.resourceUpdated(uri);
    else progress(counts.flooded + 1, short + long, uri);
    if (++counts.flooded % 1000 === 0) await turn();
  }
  return "Flooded.";
});
server.tool("interview", {}, async ({ rounds }, { elicit }) => {
  const requestedSchema = { type: "object", properties: {} };
  for (let round = 0; round < rounds; round++)
    await elicit(`round-${round}`, { message: "And then?", requestedSchema });
  return "Interviewed.";
});
/** The tasks of `result` that have begun. Each waits until the parent has it finish. */
const unfinished = [];
server.tool("result", { task: true }, async ({ bytes }) => {
  await new Promise((finish) => unfinished.push(finish));
  return "x".repeat(bytes);
});
server.resource("soak://item/{n}", { name: "item" }, ({ n }) => `Item ${n}`);
server.prompt("greet", { arguments: [{ name: "who", required: true }] }, ({ who }) => `Hi ${who}`);

const listening = await (transport === "http"
  ? serveHttp(server, { port: 0 })
  : serveStdio(server));
handleCommands({
  counts: () => ({ ...counts, isPaused: transport === "stdio" && process.stdin.isPaused() }),
  /** Adds a tool whose schema has exactly this size, or says why it cannot. */
  addTool({ name, bytes }) {
    const schema = { ...inputSchema, description: "" };
    schema.description = "x".repeat(bytes - JSON.stringify(schema).length);
    try {
      server.tool(name, { inputSchema: schema }, ({ a, b }) => String(a + b));
      return "Added.";
    } catch (error) {
      return error.message;
    }
  },
  async finishTasks() {
    for (const finish of unfinished.splice(0)) await turn(finish());
  },
  /** Holds memory from one callback to the next, and no longer. */
  async spike({ bytes }) {
    const spike = Buffer.alloc(bytes);
    await turn();
    return spike.length;
  },
  close: () => listening.close(),
});
if (listening) console.log(listening.url);
