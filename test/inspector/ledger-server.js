// A stdio server that never parses a number. It repeats what it was sent as text, and writes its
// own long numbers by hand. So if a digit changes, the program under test has changed it.
import { createInterface } from "node:readline";

const ID = process.env.LEDGER_ID ?? "1234567890123456789";
const INTEGER = '{"type":"integer","maximum":9223372036854775807}';
const FIELDS = `"id":${INTEGER},"price":{"type":"number"},"filter":{"type":"object"}`;
const SAFE = '"annotations":{"readOnlyHint":true,"openWorldHint":false},';
const TOOLS = ["echo", "row", "ask", "fail", "hang", "large", "leak"].map(
  (name) =>
    `{"name":"${name}",${name === "row" ? SAFE : ""}"inputSchema":{"type":"object","properties":{${FIELDS}}}}`,
);
const say = (members) => process.stdout.write(`{"jsonrpc":"2.0",${members}}\n`);
const text = (words) => `{"content":[{"type":"text","text":${JSON.stringify(words)}}]}`;
let asking;

function call(name, line, answer, id) {
  if (name === "echo") answer(text(line));
  else if (name === "large") answer(text("x".repeat(4_000_000)));
  else if (name === "hang") console.error("hanging");
  else if (name === "fail")
    say(`"id":${id},"error":{"code":-32603,"message":"No.","data":{"id":${ID}}}`);
  else if (name === "leak") {
    const words = JSON.stringify(`Bad token ${process.env.LEDGER_TOKEN}`);
    console.error(words);
    say(`"method":"notifications/message","params":{"level":"error","data":${words}}`);
    say(`"id":${id},"error":{"code":-32602,"message":${words}}`);
  } else if (name === "row") {
    say(`"method":"notifications/message","params":{"level":"info","data":{"id":${ID}}}`);
    answer(`{"content":[],"structuredContent":{"id":${ID}}}`);
  } else {
    asking = answer;
    const form = `{"type":"object","properties":{"id":${INTEGER},"note":{"type":"string"}}}`;
    say(
      `"id":"q","method":"elicitation/create","params":{"message":"Which?","requestedSchema":${form}}`,
    );
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  const { method, params } = JSON.parse(line);
  const [, id] = /^\{(?:"jsonrpc":"2.0",)?"id":("[^"]*"|\d+)/.exec(line) ?? [];
  const answer = (result) => say(`"id":${id},"result":${result}`);
  if (method === undefined) asking?.(text(line));
  else if (id === undefined) continue;
  else if (method === "initialize") {
    const serverInfo = { name: "ledger", version: "1" };
    const capabilities = { tools: {}, logging: {} };
    answer(JSON.stringify({ protocolVersion: "2025-11-25", capabilities, serverInfo }));
  } else if (method === "tools/list") answer(`{"tools":[${TOOLS}]}`);
  else if (method === "tools/call") call(params.name, line, answer, id);
  else if (method === "ping" || method === "logging/setLevel") answer("{}");
  else say(`"id":${id},"error":{"code":-32601,"message":"Method not found"}`);
}
