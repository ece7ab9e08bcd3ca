// tmcp with valibot, the lightest of its schema libraries.
import { ValibotJsonSchemaAdapter } from "@tmcp/adapter-valibot";
import { StdioTransport } from "@tmcp/transport-stdio";
import { McpServer } from "tmcp";
import * as v from "valibot";
import { INFO, listen, shapeOf, resultOf, TOOLS, transport } from "./workload.js";

const adapter = new ValibotJsonSchemaAdapter();
const server = new McpServer(INFO, { adapter, capabilities: { tools: {} } });
for (const tool of TOOLS) {
  const { name, description, run } = tool;
  const schema = v.object(shapeOf(tool, v));
  server.tool({ name, description, schema }, async (args) => resultOf(await run(args)));
}

if (transport === "http") {
  const { HttpTransport } = await import("@tmcp/transport-http");
  const { createRequestListener } = await import("@remix-run/node-fetch-server");
  const http = new HttpTransport(server, { path: "/mcp" });
  listen(createRequestListener((request) => http.respond(request)));
} else {
  new StdioTransport(server).listen();
}
