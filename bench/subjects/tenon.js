// Tenon as the README shows it, with no option set.
import { Server } from "mcp-tenon";
import { serveHttp, serveStdio } from "mcp-tenon/node";
import { INFO, jsonSchemaOf, TOOLS, transport } from "./workload.js";

const server = new Server(INFO);
for (const tool of TOOLS) {
  const { name, description, run } = tool;
  server.tool(name, { description, inputSchema: jsonSchemaOf(tool) }, run);
}

if (transport === "http") console.log((await serveHttp(server, { port: 0 })).url);
else await serveStdio(server);
