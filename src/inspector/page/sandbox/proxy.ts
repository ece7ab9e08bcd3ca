// The script of the sandbox proxy. It runs on the second origin, holds the view in an inner frame,
// and passes messages between that frame and the page. `live/apps/sandbox-server.ts` serves it.
// Spec: https://github.com/modelcontextprotocol/ext-apps/blob/main/specification/2026-01-26/apps.mdx#sandbox-proxy
import {
  isViewRequestId,
  LOADER_READY,
  PROXY_READY,
  RESOURCE_READY,
  SANDBOX_METHODS,
  SANDBOX_REPORT,
  VIEW_SANDBOX_FLAGS,
  type SandboxReport,
} from "./messages.js";
import { FloodMeter, measurePosted } from "./posted-messages.js";

type Posted = MessageEvent<{ id?: unknown; method?: unknown; params?: { html?: unknown } } | null>;

const { host = "", view = "" } = document.documentElement.dataset;
const frame = document.createElement("iframe");
const meter = new FloodMeter();
let html: unknown;
let isStopped = false;

function notifyHost(method: string, params: unknown): void {
  parent.postMessage({ jsonrpc: "2.0", method, params }, host);
}

function report(what: SandboxReport): void {
  notifyHost(SANDBOX_REPORT, what);
}

function stop(text: string): void {
  if (!isStopped) report({ kind: "stopped", text });
  isStopped = true;
}

/** Whether something that the view has posted is within the limits. If not, the host is told. */
function admit(event: Posted): boolean {
  if (isStopped) return false;
  const { length, flaw } = measurePosted(event.data);
  const flood = meter.count(length);
  const id = event.data?.id;
  if (flood) stop(flood);
  else if (flaw) report({ kind: "withheld", text: flaw, id: isViewRequestId(id) ? id : undefined });
  return !flood && !flaw;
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
  if (!admit(event)) return;
  if (!isReserved(event)) return parent.postMessage(event.data, host);
  const [port] = event.ports;
  if (event.data?.method !== LOADER_READY || !port) return;
  port.onmessage = (told: Posted) => admit(told) && notifyHost(SANDBOX_REPORT, told.data);
  port.postMessage(html);
}

addEventListener("message", (event: Posted) => {
  if (event.source === parent && event.origin === host) fromHost(event);
  else if (event.source && event.source === frame.contentWindow) fromView(event);
});
// The browser has put an error page in the place of a view whose navigation was blocked.
addEventListener("securitypolicyviolation", ({ blockedURI }) =>
  stop(
    `It tried to leave for ${blockedURI || "another page"}. A view opens links with ui/open-link.`,
  ),
);
notifyHost(PROXY_READY, {});
