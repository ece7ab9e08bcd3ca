// mcp-lite with arktype and sessions. Valibot and plain zod are slower on the realistic call, and
// it is no faster without sessions.
import { InMemorySessionAdapter, McpServer, StreamableHttpTransport } from "mcp-lite";
import { serveFetch } from "./fetch-server.js";
import { toArktype } from "./schemas/arktype.js";
import { handlerOf, INFO, realistic, toolsWith } from "./workload.js";

const { tools, jsonSchemaOf } = toolsWith(toArktype);
const server = new McpServer({ ...INFO, schemaAdapter: jsonSchemaOf });
for (const { name, run, ...options } of tools)
  server.tool(name, { ...options, handler: handlerOf(run) });
if (realistic) server.use((_context, next) => realistic.timed(next));

const sessionAdapter = new InMemorySessionAdapter({ maxEventBufferSize: 1024 });
const handle = new StreamableHttpTransport({ sessionAdapter }).bind(server);
serveFetch((request, authInfo) => handle(request, { authInfo }));
