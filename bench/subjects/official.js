// What the two official SDKs share. Schemas are built once, however many servers are.
import { z } from "zod";
import { INFO, listing, shapeOf, resultOf, TOOLS } from "./workload.js";

const tools = new Map(
  TOOLS.map((tool) => [tool.name, { ...tool, inputSchema: z.object(shapeOf(tool, z)) }]),
);

/** Makes servers on the high-level API. */
export const highLevel = (McpServer) => () => {
  const server = new McpServer(INFO);
  for (const { name, description, inputSchema, run } of tools.values())
    server.registerTool(name, { description, inputSchema }, async (args) =>
      resultOf(await run(args)),
    );
  return server;
};

async function callTool({ params }) {
  const { inputSchema, run } = tools.get(params.name);
  const { data, error } = inputSchema.safeParse(params.arguments);
  return error ? { ...resultOf(error.message), isError: true } : resultOf(await run(data));
}

/** Makes servers on the low-level API, where finding a tool and validating are the user's work. */
export const lowLevel = (Server, list, call) => () => {
  const server = new Server(INFO, { capabilities: { tools: {} } });
  server.setRequestHandler(list, () => ({ tools: listing() }));
  server.setRequestHandler(call, callTool);
  return server;
};

/** One server and transport per session, answering in plain JSON from a body parsed beforehand. */
export function sessionListener(makeServer, Transport) {
  const sessions = new Map();
  return async (request, response, body) => {
    let session = sessions.get(request.headers["mcp-session-id"]);
    if (!session) {
      session = new Transport({
        sessionIdGenerator: () => crypto.randomUUID(),
        onsessioninitialized: (id) => sessions.set(id, session),
        enableJsonResponse: true,
      });
      await makeServer().connect(session);
    }
    await session.handleRequest(request, response, body);
  };
}
