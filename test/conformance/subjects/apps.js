// MCP Apps for the model server. Only a client that declares the extension is shown any of it.
import { text } from "./protocol.js";

const UI = "io.modelcontextprotocol/ui";
const mimeType = "text/html;profile=mcp-app";
const HTML = "<!doctype html><title>View</title><p>Hello";

/** The view that is listed, and the one that only a link names. */
export const [CHART, PANEL] = ["ui://model/chart", "ui://model/panel"];

const _meta = {
  ui: {
    csp: {
      connectDomains: ["https://api.example.com", "wss://live.example.com:8443"],
      resourceDomains: ["https://*.example.com"],
    },
    permissions: { camera: {} },
    domain: "chart.example.com",
    prefersBorder: true,
  },
};
const CONTENTS = new Map([
  [CHART, { uri: CHART, mimeType, text: HTML, _meta }],
  [PANEL, { uri: PANEL, mimeType, blob: Buffer.from(HTML).toString("base64") }],
]);

const tool = (name, _meta, readOnlyHint = true) => ({
  name,
  inputSchema: { type: "object" },
  annotations: { readOnlyHint, openWorldHint: false },
  _meta,
});
const TOOLS = [
  tool("chart", { ui: { resourceUri: CHART }, "ui/resourceUri": CHART }),
  tool("refresh", { ui: { resourceUri: PANEL, visibility: ["app"] } }),
  tool("save", { ui: { visibility: ["app"] } }, false),
];
const RESULTS = new Map([
  ["chart", text("A chart.")],
  ["refresh", { content: [] }],
  ["save", text("Saved.")],
]);

/** Adds the extension to a server's handlers. */
export function withApps(handlers) {
  const added = {
    "tools/list": (call, page = handlers["tools/list"](call)) =>
      page.tools && !page.nextCursor && { tools: [...page.tools, ...TOOLS] },
    "resources/list": (call, page = handlers["resources/list"](call)) =>
      page.resources && {
        resources: [...page.resources, { uri: CHART, name: "chart", mimeType, _meta }],
      },
    "tools/call": ({ params }) => RESULTS.get(params.name),
    "resources/read": ({ params: { uri } }) =>
      CONTENTS.has(uri) && { contents: [CONTENTS.get(uri)] },
  };
  const wrapped = Object.entries(added).map(([method, serve]) => [
    method,
    (call) => (call.declared.extensions?.[UI] && serve(call)) || handlers[method](call),
  ]);
  return { ...handlers, ...Object.fromEntries(wrapped) };
}
