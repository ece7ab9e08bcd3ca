// One small server, written on each official SDK and on Tenon as `docs/migrating.md` maps it.
// Run with one of the names in `IMPLEMENTATIONS`, it serves stdio.
import { randomUUID } from "node:crypto";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { completable } from "@modelcontextprotocol/sdk/server/completable.js";
import * as mcp from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import * as sdk2 from "@modelcontextprotocol/server";
import { serveStdio as serveSdk2Stdio } from "@modelcontextprotocol/server/stdio";
import { Server } from "mcp-tenon";
import { nodeHandler, serveStdio } from "mcp-tenon/node";
import { z } from "zod";

const sdk1 = { ...mcp, completable };
const INFO = { name: "shop", version: "1.0.0" };
const text = (text) => ({ content: [{ type: "text", text }] });
const contents = (uri, text) => ({ contents: [{ uri: String(uri), text }] });
const messages = (text) => ({ messages: [{ role: "user", content: { type: "text", text } }] });
const fail = () => {
  throw new Error("The disk is full.");
};

const total = z.object({ total: z.number() });
const TOOLS = {
  price: [
    {
      title: "Price",
      annotations: { readOnlyHint: true },
      inputSchema: z.object({ item: z.string(), count: z.number().default(1) }),
      outputSchema: total,
    },
    ({ count }) => ({ ...text(`${count * 3}`), structuredContent: { total: count * 3 } }),
  ],
  place: [{ inputSchema: z.object({ at: z.tuple([z.number(), z.number()]) }) }, () => text("Ok.")],
  bare: [{}, () => text("Ok.")],
  fail: [{}, fail],
  wrong: [{ outputSchema: total }, () => ({ ...text("?"), structuredContent: { total: "?" } })],
  structured: [{ outputSchema: total }, () => ({ content: [], structuredContent: { total: 1 } })],
  link: [{}, () => ({ content: [{ type: "resource_link", uri: "shop://hours", name: "hours" }] })],
  audio: [{}, () => ({ content: [{ type: "audio", data: "AAAA", mimeType: "audio/wav" }] })],
};
const FORM = {
  message: "Which item?",
  requestedSchema: { type: "object", properties: { item: { type: "string" } } },
};
const suggest = () => ["pot", "pan"];
const TEXT = { mimeType: "text/plain" };
const ITEMS = { list: () => [{ uri: "shop://items/pot", name: "pot" }] };

function onSdk({ McpServer, ResourceTemplate, completable }) {
  const server = new McpServer(INFO);
  for (const [name, tool] of Object.entries(TOOLS)) server.registerTool(name, ...tool);
  server.registerTool("count", {}, async (extra) => {
    const { _meta, notify = extra.sendNotification } = extra.mcpReq ?? extra;
    const params = { progressToken: _meta.progressToken, progress: 1, total: 2 };
    await notify({ method: "notifications/progress", params });
    return text("Ok.");
  });
  server.registerTool("ask", {}, async () => text((await server.server.elicitInput(FORM)).action));
  server.registerResource("hours", "shop://hours", TEXT, (uri) => contents(uri, "9 to 5"));
  server.registerResource("broken", "shop://broken", {}, fail);
  const list = () => ({ resources: ITEMS.list() });
  const template = new ResourceTemplate("shop://items/{item}", { list });
  server.registerResource("item", template, TEXT, (uri, { item }) => contents(uri, item));
  const search = new ResourceTemplate("shop://search{?q,page}", { list: undefined });
  server.registerResource("search", search, {}, (uri, { q }) => contents(uri, q));
  const argsSchema = { item: completable(z.string(), suggest) };
  server.registerPrompt("review", { description: "Review.", argsSchema }, ({ item }) =>
    messages(item),
  );
  server.registerPrompt("broken", {}, fail);
  return server;
}

function onTenon() {
  const server = new Server({ ...INFO, onError: () => {} });
  for (const [name, tool] of Object.entries(TOOLS)) server.tool(name, ...tool);
  server.tool("count", {}, (_, { progress }) => {
    progress(1, 2);
    return "Ok.";
  });
  server.tool("ask", {}, async (_, { elicit }) => (await elicit("item", FORM)).action);
  server.resource("shop://hours", { name: "hours", ...TEXT }, () =>
    contents("shop://hours", "9 to 5"),
  );
  server.resource("shop://broken", { name: "broken" }, fail);
  server.resource("shop://items/{item}", { name: "item", ...TEXT, ...ITEMS }, ({ item }) => item);
  server.resource("shop://search{?q,page}", { name: "search" }, ({ q }) => q);
  const definition = { description: "Review.", arguments: [{ name: "item", required: true }] };
  server.prompt("review", { ...definition, complete: { item: suggest } }, ({ item }) => item);
  server.prompt("broken", {}, fail);
  return server;
}

/** Version 1 leaves the map of sessions to its user. */
function sdk1Listener() {
  const sessions = new Map();
  return async (request, response) => {
    let session = sessions.get(request.headers["mcp-session-id"]);
    if (!session) {
      session = new StreamableHTTPServerTransport({
        sessionIdGenerator: randomUUID,
        onsessioninitialized: (id) => void sessions.set(id, session),
      });
      await onSdk(sdk1).connect(session);
    }
    return session.handleRequest(request, response);
  };
}

export const IMPLEMENTATIONS = {
  sdk1: {
    serveStdio: () => onSdk(sdk1).connect(new StdioServerTransport()),
    listener: sdk1Listener,
  },
  sdk2: {
    serveStdio: () => serveSdk2Stdio(() => onSdk(sdk2)),
    listener: () => toNodeHandler(sdk2.createMcpHandler(() => onSdk(sdk2))),
  },
  tenon: { serveStdio: () => serveStdio(onTenon()), listener: () => nodeHandler(onTenon()) },
};

await IMPLEMENTATIONS[process.argv[2]]?.serveStdio();
