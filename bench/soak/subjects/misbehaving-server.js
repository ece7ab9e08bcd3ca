// A server that misbehaves on request, and shares no code with Tenon:
// `node misbehaving-server.js stdio|http SETTINGS_JSON`. Each tool is one misbehaviour.
import { once } from "node:events";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

const [transport, settings] = process.argv.slice(2);
const { pages, pageBytes = 0, sameCursor } = JSON.parse(settings);
const capabilities = { tools: {}, prompts: {} };
const BLOCK = 65_536;
const json = (message) => JSON.stringify({ jsonrpc: "2.0", ...message });
const textResult = (text) => ({ content: [{ type: "text", text }] });

/** Writes `text` over and over, as fast as it is read. */
async function repeat(output, text, count) {
  const each = Math.ceil(BLOCK / text.length);
  const block = Buffer.from(text.repeat(each));
  for (let left = count; left > 0 && !output.destroyed; left -= each) {
    if (output.write(block.subarray(0, left * text.length))) continue;
    const stop = new AbortController();
    await Promise.race(["drain", "close"].map((name) => once(output, name, stop)));
    stop.abort();
  }
}

// A tool gets the output, the text that goes around a message on it, and the request.
const TOOLS = {
  echo: () => textResult("Here."),
  stop_reading() {
    process.stdin.pause();
    setInterval(() => {}, 1000);
    return textResult("Not listening.");
  },
  async flood(output, [open, close], { count }) {
    const params = { level: "info", data: "A line of about the length that people really write." };
    await repeat(output, open + json({ method: "notifications/message", params }) + close, count);
    return textResult("Flooded.");
  },
  async pings(output, [open, close], { count, least }) {
    for (let id = 0; id < count; id++) output.write(open + json({ id, method: "ping" }) + close);
    while (unanswered.size < least) await sleep(25);
    await sleep(1000);
    return textResult(String(unanswered.size));
  },
  /** Sends an answer of exactly this many bytes. */
  async large(output, [open, close], { bytes }, id) {
    const [head, tail] = json({ id, result: textResult("|") }).split("|");
    output.write(open + head);
    await repeat(output, "x", bytes - head.length - tail.length);
    output.write(tail + close);
  },
  /** Sends one event of very many short lines. */
  lines: (output, _, { bytes }) => repeat(output, "data: x\n", bytes / 2),
  deep(output, [open, close], { depth }, id) {
    const nested = "[".repeat(depth - 2) + "]".repeat(depth - 2);
    const text = json({ id, result: { ...textResult("Deep."), nested: "|" } });
    output.write(open + text.replace('"|"', nested) + close);
  },
};

async function serve({ id, method, params }, output, frame) {
  const send = (message) => output.write(frame.join(json({ id, ...message })));
  if (method === "tools/call") {
    const result = await TOOLS[params.name](output, frame, params.arguments, id);
    if (result) send({ result });
  } else if (method === "initialize") {
    const serverInfo = { name: "misbehaving", version: "1.0.0" };
    send({ result: { protocolVersion: "2025-11-25", capabilities, serverInfo } });
  } else if (method === "prompts/list") {
    const page = Number(params.cursor ?? 0) + 1;
    const nextCursor = page < pages ? String(sameCursor ? 1 : page) : undefined;
    const prompt = { name: `prompt_${page}`, description: "x".repeat(pageBytes) };
    send({ result: { prompts: [prompt], nextCursor } });
  } else send({ error: { code: -32601, message: "Method not found." } });
}

/** The POSTs that carry a client's answers. They are left hanging. */
const unanswered = new Set();

if (transport === "stdio") {
  // Answers are written one at a time, or the next would land inside a long one.
  let queue = Promise.resolve();
  process.stdout.on("error", () => process.exit());
  createInterface(process.stdin)
    .on("close", () => process.exit())
    .on("line", (line) => {
      const message = JSON.parse(line);
      if (!message.method || !("id" in message)) return;
      queue = queue.then(() => serve(message, process.stdout, ["", "\n"]));
    });
} else {
  const http = createServer(async (request, response) => {
    if (request.method !== "POST") return response.writeHead(405).end();
    const message = JSON.parse(Buffer.concat(await request.toArray()));
    if (!message.method)
      return unanswered.add(response.on("close", () => unanswered.delete(response)));
    if (!("id" in message)) return response.writeHead(202).end();
    const plain = message.params?.arguments?.plain;
    response.writeHead(200, { "content-type": plain ? "application/json" : "text/event-stream" });
    await serve(message, response, plain ? ["", ""] : ["data: ", "\n\n"]);
    response.end();
  });
  http.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${http.address().port}/mcp`));
  process.stdin.on("end", () => process.exit()).resume();
}
