// One tool, resource and prompt on version 1 of the official SDK: PACKAGE stdio|http
import { randomUUID } from "node:crypto";
import { createRequire } from "node:module";
import { annotations, INFO, userMessage, serve, text } from "./serve.js";

const [sdk, transport] = process.argv.slice(2);
const { McpServer } = await import(`${sdk}/server/mcp.js`);
// Each release needs the version of zod that it was installed with.
const { z } = createRequire(import.meta.resolve(`${sdk}/server/mcp.js`))("zod");

function build() {
  const server = new McpServer(INFO);
  server.registerTool("echo", { inputSchema: { word: z.string() }, annotations }, ({ word }) =>
    text(word),
  );
  server.resource("note", "note://first", ({ href }) => ({
    contents: [{ uri: href, text: "A note." }],
  }));
  server.prompt("greet", { who: z.string() }, ({ who }) => userMessage(who));
  return server;
}

if (transport === "stdio") {
  const { StdioServerTransport } = await import(`${sdk}/server/stdio.js`);
  await build().connect(new StdioServerTransport());
} else {
  const { StreamableHTTPServerTransport } = await import(`${sdk}/server/streamableHttp.js`);
  const sessions = new Map();
  await serve(async (request, response) => {
    const id = request.headers["mcp-session-id"];
    if (id !== undefined && !sessions.has(id)) return response.writeHead(404).end();
    let session = sessions.get(id);
    if (!session) {
      session = new StreamableHTTPServerTransport({
        sessionIdGenerator: randomUUID,
        onsessioninitialized: (given) => sessions.set(given, session),
      });

      await build().connect(session);
    }
    if (request.method === "DELETE") sessions.delete(id);
    await session.handleRequest(request, response);
  });
}
