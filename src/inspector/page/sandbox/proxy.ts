// The script of the sandbox proxy. It runs on the second origin, holds the view in an inner frame,
// and passes messages between that frame and the page. `live/apps/sandbox-server.ts` serves it.
// Spec: https://github.com/modelcontextprotocol/ext-apps/blob/main/specification/2026-01-26/apps.mdx#sandbox-proxy
import {
  LOADER_READY,
  PROXY_READY,
  RESOURCE_READY,
  SANDBOX_METHODS,
  SANDBOX_REPORT,
  VIEW_SANDBOX_FLAGS,
} from "./messages.js";

type Posted = MessageEvent<{ method?: unknown; params?: { html?: unknown } } | null>;

const { host = "", view = "" } = document.documentElement.dataset;
const frame = document.createElement("iframe");
let html: unknown;

function notifyHost(method: string, params: unknown): void {
  parent.postMessage({ jsonrpc: "2.0", method, params }, host);
}

function isReserved({ data }: Posted): boolean {
  return typeof data?.method === "string" && data.method.startsWith(SANDBOX_METHODS);
}

function fromHost(event: Posted): void {
  // The view's origin is opaque, and so cannot be named.
  if (!isReserved(event)) return frame.contentWindow?.postMessage(event.data, "*");
  if (event.data?.method !== RESOURCE_READY) return;
  html = event.data.params?.html;
  frame.setAttribute("sandbox", VIEW_SANDBOX_FLAGS);
  document.body.append(Object.assign(frame, { title: "The view", src: view }));
}

function fromView(event: Posted): void {
  if (!isReserved(event)) return parent.postMessage(event.data, host);
  const [port] = event.ports;
  if (event.data?.method !== LOADER_READY || !port) return;
  port.onmessage = ({ data }) => notifyHost(SANDBOX_REPORT, data);
  port.postMessage(html);
}

addEventListener("message", (event: Posted) => {
  if (event.source === parent && event.origin === host) fromHost(event);
  else if (event.source && event.source === frame.contentWindow) fromView(event);
});
addEventListener("securitypolicyviolation", ({ blockedURI }) =>
  notifyHost(SANDBOX_REPORT, { kind: "navigation", text: blockedURI }),
);
notifyHost(PROXY_READY, {});
