// tmcp with valibot. With zod or arktype it starts later, and calls are no faster. Over HTTP it
// always keeps sessions and answers with an event stream.
import { StdioTransport } from "@tmcp/transport-stdio";
import { McpServer } from "tmcp";
import { toValibot } from "./schemas/valibot.js";
import { INFO, timedHandlerOf, toolsWith, transport } from "./workload.js";

// Its own adapter converts a schema again for each list and each stateless call.
const { tools, jsonSchemaOf } = toolsWith(toValibot);
const adapter = { toJsonSchema: async (schema) => jsonSchemaOf(schema) };
const server = new McpServer(INFO, { adapter, capabilities: { tools: {} } });
for (const { name, description, inputSchema, outputSchema, run } of tools)
  server.tool({ name, description, schema: inputSchema, outputSchema }, timedHandlerOf(run));

if (transport === "http") {
  const { HttpTransport } = await import("@tmcp/transport-http");
  const { serveFetch } = await import("./fetch-server.js");
  const http = new HttpTransport(server, { path: "/mcp" });
  serveFetch((request, caller) => http.respond(request, caller));
} else {
  new StdioTransport(server).listen();
}
