// The requests and notifications of a view that the page serves by itself. There is no model here,
// so what a view says to one is shown to the user.
// Spec: https://github.com/modelcontextprotocol/ext-apps/blob/main/specification/2026-01-26/apps.mdx#mcp-apps-specific-messages
import { ErrorCode, invalidParams, RpcError } from "../../../jsonrpc/errors.js";
import {
  clip,
  dig,
  isRecord,
  show,
  stringOrJson,
  type JsonRecord,
} from "../../../transcript/json.js";
import { MAX_VIEW_HEIGHT } from "./host-context.js";
import type { ViewStore } from "./shown-view.js";

/** The code that the spec gives for a request that the host or its user turns down. */
export const HOST_REFUSED = -32000;

const MAX_URL_LENGTH = 8192;
const MAX_MESSAGES = 10;
const MAX_BLOCKS = 100;
const MAX_LOGS = 50;
const MAX_TROUBLES = 10;

/** The spec has one block in `ui/message`, and its schema has a list, so both are taken. */
function blocksIn(method: string, content: unknown): JsonRecord[] {
  const blocks = [content].flat();
  if (!blocks.every(isRecord) || blocks.some(({ type }) => typeof type !== "string"))
    throw invalidParams(`The "content" of ${method} must be content blocks, each with a "type".`);
  if (blocks.length > MAX_BLOCKS)
    throw invalidParams(`The "content" of ${method} has more than ${MAX_BLOCKS} blocks.`);
  return blocks;
}

function askToOpen(given: unknown, store: ViewStore): Promise<JsonRecord> {
  if (typeof given !== "string") throw invalidParams('ui/open-link needs "url", a string.');
  const { href: url = "", protocol = "" } = URL.parse(given) ?? {};
  if (!/^https?:$/.test(protocol))
    throw new RpcError(HOST_REFUSED, "Invalid URL: only an http or https link can be opened.");
  if (url.length > MAX_URL_LENGTH)
    throw new RpcError(HOST_REFUSED, `Invalid URL: it has over ${MAX_URL_LENGTH} characters.`);
  // If a later link took the place of the first, the user could agree to one that they never read.
  if (store.get().link) throw new RpcError(HOST_REFUSED, "Another link waits for the user.");
  return new Promise((resolve, reject) => {
    function answer(isAllowed: boolean): void {
      store.set({ link: undefined });
      if (!isAllowed) return reject(new RpcError(HOST_REFUSED, "Link opening denied by user"));
      open(url, "_blank", "noopener,noreferrer");
      resolve({});
    }
    store.set({ link: { url, answer } });
  });
}

/** Returns the result of a request, or throws its error. A view that is out of sight stays inline. */
export function serveViewRequest(
  method: string,
  params: JsonRecord,
  store: ViewStore,
  isInSight: boolean,
): JsonRecord | Promise<JsonRecord> {
  const { messages, modes, mode, status, staysInline } = store.get();
  switch (method) {
    case "ui/open-link":
      return askToOpen(params.url, store);
    case "ui/message": {
      if (params.role !== "user") throw invalidParams('The "role" of ui/message must be "user".');
      store.setSoon({
        messages: [...messages, blocksIn(method, params.content)].slice(-MAX_MESSAGES),
      });
      return {};
    }
    case "ui/update-model-context": {
      const { content = [], structuredContent } = params;
      if (structuredContent !== undefined && !isRecord(structuredContent))
        throw invalidParams(`The "structuredContent" of ${method} must be an object.`);
      store.setSoon({ modelContext: { content: blocksIn(method, content), structuredContent } });
      return {};
    }
    case "ui/request-display-mode": {
      if (typeof params.mode !== "string") throw invalidParams(`${method} needs "mode", a string.`);
      const wanted = modes.find((one) => one === params.mode);
      const next = (isInSight && !staysInline && status === "ready" && wanted) || mode;
      if (next !== mode) store.set({ mode: next });
      return { mode: next };
    }
    default:
      throw new RpcError(ErrorCode.MethodNotFound, `The host has no method ${show(method)}.`);
  }
}

/** Acts on a notification. One that is unknown is only recorded, as nothing can answer it. */
export function takeViewNotification(method: string, params: JsonRecord, store: ViewStore): void {
  const { height, level, logger, data } = params;
  if (method === "ui/notifications/size-changed" && typeof height === "number" && height > 0)
    store.setSoon({ height: Math.min(Math.ceil(height), MAX_VIEW_HEIGHT) });
  if (method === "notifications/message") {
    const parts = [level, logger, data].filter((part) => part !== undefined);
    const line = clip(parts.map(stringOrJson).join(": "), 500);
    store.setSoon({ logs: [...store.get().logs, line].slice(-MAX_LOGS) });
  }
}

function troubleOf(report: unknown): string {
  const [text, directive] = ["text", "directive"].map((name) =>
    clip(stringOrJson(dig(report, name) ?? ""), 300),
  );
  const kind = dig(report, "kind");
  if (kind === "blocked" && text === "eval")
    return "Its CSP blocked eval. Some libraries only test for that, and work without it.";
  if (kind === "blocked") return `Its CSP blocked ${text || "a request"} (${directive}).`;
  return `Its script failed: ${text}`;
}

/** Notes a `SandboxReport`. The view could have written it, so it is only ever shown as text. */
export function takeSandboxReport(report: unknown, store: ViewStore): void {
  noteTrouble(troubleOf(report), store);
}

/** Notes that a view has got an error for a message, which its own page may not show. */
export function noteViewError(message: unknown, store: ViewStore): void {
  noteTrouble(`It was sent an error: ${clip(stringOrJson(message), 300)}`, store);
}

function noteTrouble(trouble: string, store: ViewStore): void {
  const { troubles } = store.get();
  if (troubles.length > MAX_TROUBLES || troubles.includes(trouble)) return;
  const next = troubles.length < MAX_TROUBLES ? trouble : "The browser's console has more.";
  store.set({ troubles: [...troubles, next] });
}
