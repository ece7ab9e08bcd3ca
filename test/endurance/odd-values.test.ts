import { Client, fetchHandler, httpTransport, Server } from "mcp-tenon";
import { expect, onTestFinished, test } from "vitest";
import { formatBlock } from "../../src/cli/content.js";

/** Valid JSON on which `String` throws. */
const odd = { toString: 0 };
const url = "http://localhost/mcp";

test("a client connects to a server whose version is no text", async () => {
  async function fetch(_, { body }) {
    const { id } = JSON.parse(body ?? "{}");
    if (id === undefined) return new Response(null, { status: body ? 202 : 405 });
    const serverInfo = { name: "odd", version: odd };
    const result = { protocolVersion: "2025-11-25", capabilities: {}, serverInfo };
    return Response.json({ jsonrpc: "2.0", id, result });
  }
  const client = await Client.connect(httpTransport({ url, fetch }), { revisions: ["2025-11-25"] });
  onTestFinished(() => client.close());
  expect(client.serverInfo).toEqual({ name: "odd", version: '{"toString":0}' });
});

test("a stateless server refuses a handshake whose version is no text", async () => {
  const handle = fetchHandler(new Server({ name: "a", version: "1", revisions: ["2026-07-28"] }));
  onTestFinished(() => handle.close());
  const message = { jsonrpc: "2.0", id: 1, method: "initialize", params: { protocolVersion: odd } };
  const headers = { "content-type": "application/json" };
  const response = await handle(
    new Request(url, { method: "POST", headers, body: JSON.stringify(message) }),
  );
  expect([response.status, (await response.json()).error.code]).toEqual([400, -32022]);
});

test.each([
  { type: "text", text: odd },
  { type: "image", data: odd, mimeType: odd },
  { type: "resource_link", name: odd, uri: odd },
])("a $type block with fields that are no text is printed", (block) => {
  expect(formatBlock(block)).toContain('{"toString":0}');
});
