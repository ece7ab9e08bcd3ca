// What the two official SDKs share. Schemas and handlers are built once, however many servers are.
import { INFO, listing, resultOf, toolsWith } from "./workload.js";

/** The tools by name, with the schemas and the handlers that these functions make. */
export const prepare = (convert, makeHandler) =>
  new Map(
    toolsWith(convert).tools.map(({ name, run, ...options }) => [
      name,
      { options, handler: makeHandler(run) },
    ]),
  );

/** Makes servers on the high-level API. */
export const highLevel = (tools, McpServer) => () => {
  const server = new McpServer(INFO);
  for (const [name, { options, handler }] of tools) server.registerTool(name, options, handler);
  return server;
};

const refusal = ([{ message }]) => ({ ...resultOf(message), isError: true });

/** Makes servers on the low-level API, where finding a tool and validating are the user's work. */
export function lowLevel(tools, Server, list, call) {
  async function callTool({ params }) {
    const { options, handler } = tools.get(params.name);
    const input = options.inputSchema["~standard"].validate(params.arguments);
    if (input.issues) return refusal(input.issues);
    const result = await handler(input.value);
    const output = options.outputSchema?.["~standard"].validate(result.structuredContent);
    return output?.issues ? refusal(output.issues) : result;
  }
  return () => {
    const server = new Server(INFO, { capabilities: { tools: {} } });
    server.setRequestHandler(list, () => ({ tools: listing() }));
    server.setRequestHandler(call, callTool);
    return server;
  };
}

/**
 * A fetch handler with a server and a web-standard transport for each session. It answers in plain
 * JSON, from a body parsed beforehand. The Node transport, event streams, and a server for each
 * request are all slower.
 */
export function sessionHandler(makeServer, Transport) {
  const sessions = new Map();
  return async (request, authInfo) => {
    let session = sessions.get(request.headers.get("mcp-session-id"));
    if (!session) {
      session = new Transport({
        sessionIdGenerator: () => crypto.randomUUID(),
        onsessioninitialized: (id) => sessions.set(id, session),
        enableJsonResponse: true,
      });
      await makeServer().connect(session);
    }
    return session.handleRequest(request, { authInfo, parsedBody: await request.json() });
  };
}
