// The official SDK, version 2. With the argument `low`, it uses the low-level API.
import { createMcpHandler, McpServer, Server } from "@modelcontextprotocol/server";
import { serveStdio, StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { highLevel, lowLevel, sessionListener } from "./official.js";
import { listen, MESSAGE_BYTES, transport, withBody } from "./workload.js";

const makeServer = process.argv.includes("low")
  ? lowLevel(Server, "tools/list", "tools/call")
  : highLevel(McpServer);
const stateless = process.argv.includes("stateless");

if (transport === "stdio") {
  const options = { maxBufferSize: MESSAGE_BYTES };
  const stdio = new StdioServerTransport(process.stdin, process.stdout, options);
  if (stateless) serveStdio(makeServer, { transport: stdio });
  else await makeServer().connect(stdio);
} else if (stateless) {
  const handler = createMcpHandler(makeServer, { legacy: "reject", responseMode: "json" });
  const { toNodeHandler } = await import("@modelcontextprotocol/node");
  listen(withBody(toNodeHandler(handler)));
} else {
  const { NodeStreamableHTTPServerTransport } = await import("@modelcontextprotocol/node");
  listen(withBody(sessionListener(makeServer, NodeStreamableHTTPServerTransport)));
}
