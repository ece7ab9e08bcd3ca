// Serves tools over stdio under 2025-11-25 alone. It starts fast, and sends results as they are given.
import { createInterface } from "node:readline";

export const text = (words) => ({ content: [{ type: "text", text: words }] });

const echo = (args) => text(`got ${JSON.stringify(args)}`);
const say = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));

const questions = new Map();

/** Sends the client a request, and returns its result. */
export function askClient(method, params) {
  const id = `question-${questions.size}`;
  say({ id, method, params });
  return new Promise((resolve) => questions.set(id, resolve));
}

/**
 * A tool is its definition and a `run`, without which it repeats its arguments. `resources` has a
 * function for each URI, which returns its contents.
 */
export function serveTools(name, tools, onCall = () => {}, resources = undefined) {
  const methods = {
    initialize: () => ({
      protocolVersion: "2025-11-25",
      capabilities: { tools: {}, resources: resources && {} },
      serverInfo: { name, version: "1" },
    }),
    ping: () => ({}),
    "tools/list": () => ({
      tools: tools.map((tool) => ({ inputSchema: { type: "object", properties: {} }, ...tool })),
    }),
    "tools/call": (params) => {
      const tool = tools.find((one) => one.name === params?.name);
      if (!tool) throw { code: -32602, message: "Unknown tool" };
      onCall(params);
      return (tool.run ?? echo)(params.arguments);
    },
    ...(resources && {
      "resources/list": () => ({
        resources: Object.keys(resources).map((uri) => ({ uri, name: uri })),
      }),
      "resources/templates/list": () => ({ resourceTemplates: [] }),
      "resources/read": ({ uri }) => {
        if (!resources[uri]) throw { code: -32002, message: "Resource not found" };
        return { contents: [{ uri, ...resources[uri]() }] };
      },
    }),
  };
  createInterface({ input: process.stdin }).on("line", async (line) => {
    let id = null;
    try {
      const message = JSON.parse(line);
      id = message.id;
      if (id === undefined) return;
      if (!message.method && questions.has(id)) return questions.get(id)(message.result);
      if (!methods[message.method]) throw { code: -32601, message: "Method not found" };
      say({ id, result: await methods[message.method](message.params) });
    } catch ({ code = -32700, message }) {
      say({ id, error: { code, message } });
    }
  });
}
