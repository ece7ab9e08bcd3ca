// A small server of the handshake era, written without the library so that it starts at once.
// DESCRIPTION changes a tool's definition, and with STUBBORN only SIGKILL ends the process.
import { createInterface } from "node:readline";

const { DESCRIPTION = "Reads a customer's record.", STUBBORN, API_KEY } = process.env;
const inputSchema = { type: "object" };
const saying = (value) => ({ content: [{ type: "text", text: String(value) }] });
const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));

const record = { name: "Ada", ssn: "123-45-6789" };
const TOOLS = {
  pid: () => saying(process.pid),
  read_record: () => ({ ...saying(JSON.stringify(record)), structuredContent: record }),
  erase_record: () => saying("erased"),
  environment: () => saying(JSON.stringify(process.env)),
  crash() {
    console.error(`Cannot go on with the key ${API_KEY}.`);
    process.exit(3);
  },
};
const METHODS = {
  initialize: () => ({
    protocolVersion: "2025-11-25",
    capabilities: { tools: {} },
    serverInfo: { name: "records", version: "1" },
    instructions: "Read before you erase.",
  }),
  "tools/list": () => ({
    tools: Object.keys(TOOLS).map((name) => ({
      name,
      description: name === "read_record" ? DESCRIPTION : undefined,
      inputSchema,
    })),
  }),
  "tools/call": ({ name }) => TOOLS[name]?.(),
};

if (STUBBORN) {
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => {});
  // It gives up by itself in the end, so that a test that fails leaves nothing behind.
  setTimeout(() => process.exit(), 120_000);
}
for await (const line of createInterface(process.stdin)) {
  const { id, method, params } = JSON.parse(line);
  const result = METHODS[method]?.(params);
  if (id !== undefined)
    send(result ? { id, result } : { id, error: { code: -32601, message: "No." } });
}
