import { once } from "node:events";
import { createServer } from "node:http";

/** Listens on loopback, and prints the endpoint. */
export async function serve(listener) {
  const server = createServer(listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  console.log(`http://127.0.0.1:${server.address().port}/mcp`);
}

export const text = (text) => ({ content: [{ type: "text", text }] });
export const userMessage = (text) => ({
  messages: [{ role: "user", content: { type: "text", text } }],
});
export const annotations = { readOnlyHint: true, openWorldHint: false };
export const INFO = { name: "peer", version: "1.0.0" };
