// The example server `kitchen` on an official SDK. Run with an SDK's name, it serves stdio.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { HOW_MANY, MENU, NAME_IT, WEIGH } from "./kitchen.js";
import { methodNamer, SDKS, STATELESS } from "./sdks.js";

const text = (text) => ({ content: [{ type: "text", text }] });
const QUESTIONS = {
  where: { method: "roots/list" },
  what: { method: "sampling/createMessage", params: NAME_IT },
  guests: { method: "elicitation/create", params: HOW_MANY },
};

/** Gives the function that makes a server: the SDKs want one for each connection or request. */
async function kitchenMaker(sdk, announce) {
  const { Server } = await sdk.server("index");
  const { ResultSchema } = (await sdk.types?.()) ?? {};
  const named = await methodNamer(sdk);
  const structured = sdk.revision >= "2025-06-18";
  let stopped = 0;

  function toolsFor(server, { _meta }, extra) {
    const {
      signal,
      inputResponses,
      notify = extra.sendNotification,
      send = extra.sendRequest,
    } = extra.mcpReq ?? extra;
    const tell = (method, params) =>
      (notify ?? server.notification.bind(server))({ method, params });
    async function ask(keys, finish) {
      const inputRequests = Object.fromEntries(keys.map((key) => [key, QUESTIONS[key]]));
      if (sdk.revision === STATELESS)
        return inputResponses
          ? text(finish(inputResponses))
          : { resultType: "input_required", inputRequests };
      const answers = {};
      for (const key of keys)
        answers[key] = await (send ?? server.request.bind(server))(QUESTIONS[key], ResultSchema);
      return text(finish(answers));
    }
    return {
      weigh: ({ eggs }) => ({
        ...text(`${eggs * 50}`),
        ...(structured && { structuredContent: { grams: eggs * 50 } }),
      }),
      burn: () => ({ ...text("The toast is burnt."), isError: true }),
      async simmer() {
        await (extra.mcpReq?.log("warning", "The pot is hot.") ??
          tell("notifications/message", { level: "warning", data: "The pot is hot." }));
        await tell("notifications/progress", {
          progressToken: _meta.progressToken,
          progress: 1,
          total: 2,
        });
        if (!signal.aborted) await once(signal, "abort");
        return text(`${++stopped}`);
      },
      stopped: () => text(`${stopped}`),
      plan: () =>
        ask(
          ["where", "what"],
          ({ where, what }) => `${what.content.text} from ${where.roots[0].uri}`,
        ),
      invite: () => ask(["guests"], ({ guests }) => `A table for ${guests.content.guests}`),
      async restock() {
        if (announce) announce();
        else
          await Promise.all([
            server.sendToolListChanged(),
            server.sendResourceUpdated({ uri: MENU }),
          ]);
        return text("Restocked.");
      },
    };
  }

  const weigh = {
    name: "weigh",
    ...WEIGH,
    outputSchema: structured ? WEIGH.outputSchema : undefined,
  };
  const others = ["burn", "simmer", "stopped", "plan", "invite", "restock"].map((name) => ({
    name,
    inputSchema: { type: "object" },
  }));
  const capabilities = {
    logging: {},
    completions: {},
    prompts: {},
    tools: { listChanged: true },
    resources: { subscribe: true },
  };
  return () => {
    const server = new Server({ name: "kitchen", version: "1.0.0" }, { capabilities });
    const handlers = {
      "tools/list": ({ cursor } = {}) =>
        cursor ? { tools: others } : { tools: [weigh], nextCursor: "more" },
      "tools/call": (params, extra) =>
        toolsFor(server, params, extra)[params.name](params.arguments),
      "resources/list": () => ({ resources: [{ uri: MENU, name: "menu" }] }),
      "resources/read": ({ uri }) => ({ contents: [{ uri, text: `About ${uri}` }] }),
      "prompts/get": (params) => ({
        messages: [{ role: "user", content: { type: "text", text: params.arguments.dish } }],
      }),
      "completion/complete": ({ argument }) => ({
        completion: { values: [`${argument.value}oup`] },
      }),
      ...(sdk.revision !== STATELESS && {
        "resources/subscribe": () => ({}),
        "logging/setLevel": () => ({}),
      }),
    };
    for (const [method, handler] of Object.entries(handlers))
      server.setRequestHandler(named(method), async ({ params }, extra) => handler(params, extra));
    return server;
  };
}

/** A `node:http` listener, wired as that SDK's documentation shows. */
export async function sdkListener(sdk, kind) {
  if (sdk.revision === STATELESS) {
    const { createMcpHandler } = await sdk.server("index");
    const { toNodeHandler } = await import("@modelcontextprotocol/node");
    const announce = () => {
      handler.notify.toolsChanged();
      handler.notify.resourceUpdated(MENU);
    };
    const handler = createMcpHandler(await kitchenMaker(sdk, announce));
    return toNodeHandler(handler);
  }
  const make = await kitchenMaker(sdk);
  if (kind === "sse") {
    const { SSEServerTransport } = await sdk.server("sse");
    let sseTransport;
    return (request, response) => {
      if (request.url.startsWith("/messages"))
        return sseTransport.handlePostMessage(request, response);
      if (request.method !== "GET") return response.writeHead(404).end();
      return make().connect((sseTransport = new SSEServerTransport("/messages", response)));
    };
  }
  const Transport = sdk.mode
    ? (await import("@modelcontextprotocol/node")).NodeStreamableHTTPServerTransport
    : (await sdk.server("streamableHttp")).StreamableHTTPServerTransport;
  const sessions = new Map();
  return async (request, response) => {
    let session = sessions.get(request.headers["mcp-session-id"]);
    if (!session) {
      session = new Transport({
        sessionIdGenerator: randomUUID,
        onsessioninitialized: (id) => sessions.set(id, session),
      });
      await make().connect(session);
    }
    return session.handleRequest(request, response);
  };
}

const chosen = SDKS.find(({ name }) => name === process.argv[2]);
if (chosen) {
  const { serveStdio, StdioServerTransport } = await chosen.server("stdio");
  const make = await kitchenMaker(chosen);
  if (chosen.revision === STATELESS) serveStdio(make);
  else await make().connect(new StdioServerTransport());
}
