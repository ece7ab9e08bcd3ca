// The server behind the bridge, started as `node server.js stdio|http handshake|stateless JOURNAL`.
// It speaks one era only: the handshake era on version 1 of the official SDK, and the stateless era
// on version 2.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { ERROR, PROGRESS, QUESTION, RESOURCE } from "./expected.js";
import { Journal } from "./journal.js";

const [transport, era, file] = process.argv.slice(2);
const journal = new Journal(file);
const changed = journal.until("subscription: changed");

const INFO = { name: "checks", version: "1.0.0" };
const OPTIONS = { capabilities: { tools: {}, resources: { subscribe: true } } };
const ELICITATION = { method: "elicitation/create", params: QUESTION };
const REQUEST_STATE = "The table is held.";

const textResult = (text) => ({ content: [{ type: "text", text }] });

/** The tools. Each era gives them the same context, whatever its SDK calls the parts. */
const TOOLS = {
  call: ({ args, revision }) => textResult(JSON.stringify({ args, revision })),
  error() {
    throw Object.assign(new Error(ERROR.message), ERROR);
  },
  async progress({ progressToken, notify }) {
    if (progressToken === undefined) throw new Error("The call came without a progress token.");
    for (const step of PROGRESS)
      await notify({ method: "notifications/progress", params: { progressToken, ...step } });
    await journal.until("progress: seen");
    return textResult("Done.");
  },
  question: ({ ask }) =>
    ask(
      () => journal.add("question: held a table"),
      ({ action, content }) => {
        journal.add("question: booked the table");
        return textResult(`${action} ${content?.guests}`);
      },
    ),
  async cancellation({ signal }) {
    journal.add("cancellation: began");
    if (!signal.aborted) await once(signal, "abort");
    journal.add("cancellation: aborted");
    return textResult("Stopped.");
  },
};

const listTools = () => ({
  tools: Object.keys(TOOLS).map((name) => ({ name, inputSchema: { type: "object" } })),
});
const listResources = () => ({ resources: [{ uri: RESOURCE, name: "resource" }] });
const listTemplates = () => ({ resourceTemplates: [] });
const readResource = () => ({ contents: [{ uri: RESOURCE, text: "The resource." }] });

const callTool = ({ name, arguments: args, _meta }, context) =>
  TOOLS[name]({ args, progressToken: _meta?.progressToken, ...context });

function listen(listener) {
  const http = createServer(listener);
  http.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${http.address().port}/mcp`));
  process.stdin.on("end", () => process.exit()).resume();
}

async function serveHandshake() {
  const { Server } = await import("@modelcontextprotocol/sdk/server/index.js");
  const types = await import("@modelcontextprotocol/sdk/types.js");

  function makeServer() {
    const server = new Server(INFO, OPTIONS);
    let subscribed = false;
    const setSubscribed = (value) => (request) => {
      if (request.params.uri === RESOURCE) subscribed = value;
      return {};
    };
    server.setRequestHandler(types.ListToolsRequestSchema, listTools);
    server.setRequestHandler(types.ListResourcesRequestSchema, listResources);
    server.setRequestHandler(types.ListResourceTemplatesRequestSchema, listTemplates);
    server.setRequestHandler(types.ReadResourceRequestSchema, readResource);
    server.setRequestHandler(types.SubscribeRequestSchema, setSubscribed(true));
    server.setRequestHandler(types.UnsubscribeRequestSchema, setSubscribed(false));
    server.setRequestHandler(types.CallToolRequestSchema, ({ params }, extra) =>
      callTool(params, {
        // This SDK does not tell the revision, but it knows the client only after a handshake.
        revision: server.getClientVersion() && "handshake",
        signal: extra.signal,
        notify: extra.sendNotification,
        async ask(before, after) {
          before();
          return after(await server.elicitInput(QUESTION, { relatedRequestId: extra.requestId }));
        },
      }),
    );
    void changed.then(() => {
      if (subscribed && server.transport) return server.sendResourceUpdated({ uri: RESOURCE });
    });
    return server;
  }

  if (transport === "stdio") {
    const { StdioServerTransport } = await import("@modelcontextprotocol/sdk/server/stdio.js");
    return makeServer().connect(new StdioServerTransport());
  }
  const http = await import("@modelcontextprotocol/sdk/server/streamableHttp.js");
  const sessions = new Map();
  listen(async (request, response) => {
    let session = sessions.get(request.headers["mcp-session-id"]);
    if (!session) {
      session = new http.StreamableHTTPServerTransport({
        sessionIdGenerator: randomUUID,
        onsessioninitialized: (id) => sessions.set(id, session),
      });
      await makeServer().connect(session);
    }
    await session.handleRequest(request, response);
  });
}

async function serveStateless() {
  const { createMcpHandler, Server } = await import("@modelcontextprotocol/server");

  function makeServer() {
    const server = new Server(INFO, OPTIONS);
    server.setRequestHandler("tools/list", listTools);
    server.setRequestHandler("resources/list", listResources);
    server.setRequestHandler("resources/templates/list", listTemplates);
    server.setRequestHandler("resources/read", readResource);
    server.setRequestHandler("tools/call", ({ params }, { mcpReq }) =>
      callTool(params, {
        revision: mcpReq.envelope?.["io.modelcontextprotocol/protocolVersion"],
        signal: mcpReq.signal,
        notify: mcpReq.notify,
        // A retry that has lost its state begins again, and so repeats the first effect.
        ask(before, after) {
          if (mcpReq.requestState() === REQUEST_STATE) return after(mcpReq.inputResponses.guests);
          before();
          const inputRequests = { guests: ELICITATION };
          return { resultType: "input_required", inputRequests, requestState: REQUEST_STATE };
        },
      }),
    );
    return server;
  }

  if (transport === "stdio") {
    const { serveStdio } = await import("@modelcontextprotocol/server/stdio");
    let server;
    serveStdio(() => (server = makeServer()), { legacy: "reject" });
    void changed.then(() => server?.transport && server.sendResourceUpdated({ uri: RESOURCE }));
  } else {
    const { toNodeHandler } = await import("@modelcontextprotocol/node");
    const handler = createMcpHandler(makeServer, { legacy: "reject" });
    listen(toNodeHandler(handler));
    void changed.then(() => handler.notify.resourceUpdated(RESOURCE));
  }
}

await (era === "handshake" ? serveHandshake() : serveStateless());
