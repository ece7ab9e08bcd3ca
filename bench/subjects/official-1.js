// The official SDK, version 1. With the argument `low`, it uses the low-level API.
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { highLevel, lowLevel, sessionListener } from "./official.js";
import { listen, MESSAGE_BYTES, transport, withBody } from "./workload.js";

const makeServer = process.argv.includes("low")
  ? lowLevel(Server, ListToolsRequestSchema, CallToolRequestSchema)
  : highLevel((await import("@modelcontextprotocol/sdk/server/mcp.js")).McpServer);

if (transport === "http") {
  const http = await import("@modelcontextprotocol/sdk/server/streamableHttp.js");
  listen(withBody(sessionListener(makeServer, http.StreamableHTTPServerTransport)));
} else {
  const options = { maxBufferSize: MESSAGE_BYTES };
  await makeServer().connect(new StdioServerTransport(process.stdin, process.stdout, options));
}
