// One tool, resource and prompt on tmcp: stdio|http
import { createRequestListener } from "@remix-run/node-fetch-server";
import { ValibotJsonSchemaAdapter } from "@tmcp/adapter-valibot";
import { HttpTransport } from "@tmcp/transport-http";
import { StdioTransport } from "@tmcp/transport-stdio";
import { McpServer } from "tmcp";
import * as v from "valibot";
import { annotations, INFO, userMessage, serve, text } from "./serve.js";

const capabilities = { tools: {}, resources: {}, prompts: {} };
const server = new McpServer(INFO, { adapter: new ValibotJsonSchemaAdapter(), capabilities });
const description = "An example.";
server.tool(
  { name: "echo", description, annotations, schema: v.object({ word: v.string() }) },
  ({ word }) => text(word),
);
server.resource({ name: "note", description, uri: "note://first" }, (uri) => ({
  contents: [{ uri, text: "A note." }],
}));
server.prompt({ name: "greet", description, schema: v.object({ who: v.string() }) }, ({ who }) =>
  userMessage(who),
);

if (process.argv[2] === "stdio") new StdioTransport(server).listen();
else {
  const transport = new HttpTransport(server);
  const respond = async (request) =>
    (await transport.respond(request)) ?? new Response(null, { status: 404 });
  await serve(createRequestListener(respond));
}
