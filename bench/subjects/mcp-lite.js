// mcp-lite with valibot. It keeps sessions only if asked to, and is faster without them.
import { getRequestListener } from "@hono/node-server";
import { InMemorySessionAdapter, McpServer, StreamableHttpTransport } from "mcp-lite";
import * as v from "valibot";
import { INFO, listen, shapeOf, resultOf, TOOLS } from "./workload.js";

const jsonSchemas = new Map();
const server = new McpServer({ ...INFO, schemaAdapter: (schema) => jsonSchemas.get(schema) });
for (const tool of TOOLS) {
  const { name, description, run } = tool;
  const inputSchema = v.object(shapeOf(tool, v));
  jsonSchemas.set(inputSchema, tool.inputSchema);
  server.tool(name, {
    description,
    inputSchema,
    handler: async (args) => resultOf(await run(args)),
  });
}

const options = process.argv.includes("sessions")
  ? { sessionAdapter: new InMemorySessionAdapter({ maxEventBufferSize: 1024 }) }
  : {};
const handle = new StreamableHttpTransport(options).bind(server);
listen(getRequestListener((request) => handle(request)));
