// The official SDK, version 1. With the argument `low`, it uses the low-level API. It has no
// middleware, and its check of tokens needs Express, so the realistic rows use plain functions.
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { highLevel, lowLevel, prepare, sessionHandler } from "./official.js";
import { toCompiledZod, toZod } from "./schemas/zod.js";
import { MESSAGE_BYTES, realistic, timedHandlerOf, transport } from "./workload.js";

// Its high-level API takes only zod. Compiling a schema gains nothing for two numbers.
const tools = prepare(realistic ? toCompiledZod : toZod, timedHandlerOf);
const makeServer = process.argv.includes("low")
  ? lowLevel(tools, Server, ListToolsRequestSchema, CallToolRequestSchema)
  : highLevel(tools, (await import("@modelcontextprotocol/sdk/server/mcp.js")).McpServer);

if (transport === "http") {
  const http = await import("@modelcontextprotocol/sdk/server/webStandardStreamableHttp.js");
  const { serveFetch } = await import("./fetch-server.js");
  serveFetch(sessionHandler(makeServer, http.WebStandardStreamableHTTPServerTransport));
} else {
  const options = { maxBufferSize: MESSAGE_BYTES };
  await makeServer().connect(new StdioServerTransport(process.stdin, process.stdout, options));
}
