import { randomBytes, timingSafeEqual } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import { resolveLimits } from "../../protocol/limits.js";
import { formatTranscript } from "../../transcript/format.js";
import { isRecord, writeJson } from "../../transcript/json.js";
import { heapShare } from "../../transcript/memory.js";
import { Redactor, secretsIn } from "../../transcript/redaction.js";
import { formatSse } from "../../transports/sse.js";
import { messageOf } from "../../util/text.js";
import { parseExactJson } from "../exact-json.js";
import { listenOnLoopback, readRequestText, type LoopbackServer } from "../loopback.js";
import { renderPage, type ServerChoice } from "../page/html.js";
import { revisionsToSpeak } from "../pinned-revision.js";
import { SandboxServer } from "./apps/sandbox-server.js";
import type { InspectedServer } from "./inspected-server.js";
import { Inspector } from "./inspector.js";
import type { PageUpdate } from "./page-protocol.js";

const { messageBytes, unsentBytes } = resolveLimits();
/** The most memory for one server's conversation, and again for its history. */
const MAX_BYTES = 256 * 1024 * 1024;
const SECURITY_HEADERS = {
  "cache-control": "no-store",
  "x-content-type-options": "nosniff",
  "x-frame-options": "DENY",
};

function respond(response: ServerResponse, status: number, type: string, body: string): void {
  response
    .writeHead(status, { ...SECURITY_HEADERS, "content-type": `${type}; charset=utf-8` })
    .end(body);
}

function send(page: ServerResponse, update: PageUpdate): void {
  // A page that has stopped reading is dropped. It gets the whole state again when it reconnects.
  if (page.writableLength > unsentBytes) page.destroy();
  else page.write(formatSse({ data: writeJson(update) }));
}

/** Returns the reason to refuse a request, or `undefined` if it may be served. */
function refusalReason({ headers }: IncomingMessage, url: URL, token: Buffer): string | undefined {
  if (headers.origin !== undefined && headers.origin !== `http://${headers.host}`) {
    return "Only the inspector's own page may use it.";
  }
  const given = Buffer.from(url.searchParams.get("token") ?? "");
  if (given.length === token.length && timingSafeEqual(given, token)) return undefined;
  return "Open the whole address that tenon inspect printed, token included.";
}

/** An entry of a configuration that cannot be used. The page shows why. */
export interface UnusableServer {
  name: string;
  error: string;
}

/** Describes a server for the page, without its credentials. */
function choiceOf(server: InspectedServer | UnusableServer): ServerChoice {
  if ("error" in server) return { ...server, title: server.name };
  const { name, target } = server;
  const redactor = new Redactor(secretsIn("url" in target ? target.headers : target.env));
  const words = "url" in target ? [target.url] : [target.command, ...(target.args ?? [])];
  return { name, title: redactor.command(words).join(" ") };
}

/** A server that has been started, with the pages that show it. */
interface ShownServer {
  inspector: Inspector;
  pages: Set<ServerResponse>;
}

/**
 * Serves the live page on loopback. The returned URL holds the access token. Of several servers,
 * each is started when a page first shows it.
 */
export async function serveInspector(
  servers: (InspectedServer | UnusableServer)[],
  { port = 0, revision }: { port?: number; revision?: string } = {},
): Promise<LoopbackServer> {
  revisionsToSpeak(revision);
  const token = randomBytes(24).toString("base64url");
  const choices = servers.map(choiceOf);
  const html = await renderPage({ title: "tenon inspect", servers: choices });
  const maxBytes = Math.min(MAX_BYTES, heapShare(1 / 3 / servers.length));
  const started = new Map<InspectedServer, Promise<ShownServer>>();
  const sandboxes = new SandboxServer();

  const allPages = new Set<ServerResponse>();
  const asking = new Set<number>();

  async function start(server: InspectedServer): Promise<ShownServer> {
    const pages = new Set<ServerResponse>();
    function publish(update: PageUpdate): void {
      for (const page of pages) send(page, update);
      if (!update.inputRequests) return;
      asking[update.inputRequests.length > 0 ? "add" : "delete"](servers.indexOf(server));
      for (const page of allPages) send(page, { asking: [...asking] });
    }
    const inspector = new Inspector(server, publish, maxBytes, sandboxes);
    await inspector.start(revision);
    return { inspector, pages };
  }

  function shown(position: string | null): Promise<ShownServer> {
    const server = servers[Number(position)];
    if (!server || "error" in server) throw new Error(server?.error ?? "There is no such server.");
    if (!started.has(server)) started.set(server, start(server));
    return started.get(server)!;
  }

  async function route(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const url = new URL(request.url ?? "/", "http://127.0.0.1");
    const refused = refusalReason(request, url, Buffer.from(token));
    if (refused) return respond(response, 403, "text/plain", refused);
    const chosen = (): Promise<ShownServer> => shown(url.searchParams.get("server"));
    switch (`${request.method} ${url.pathname}`) {
      case "GET /":
        return respond(response, 200, "text/html", html);
      case "GET /transcript": {
        const { transcript } = (await chosen()).inspector;
        return respond(response, 200, "application/jsonl", formatTranscript(transcript));
      }
      case "GET /events": {
        const { inspector, pages } = await chosen();
        if (response.closed) return;
        response.writeHead(200, { ...SECURITY_HEADERS, "content-type": "text/event-stream" });
        for (const set of [pages, allPages]) {
          set.add(response);
          response.once("close", () => set.delete(response));
        }
        for (const part of [{ asking: [...asking] }, ...inspector.snapshot])
          response.write(formatSse({ data: writeJson(part) }));
        return;
      }
      case "POST /action": {
        const action = parseExactJson(await readRequestText(request, messageBytes));
        if (!isRecord(action)) throw new Error("An action is a JSON object.");
        const { headers, socket } = request;
        const page = { origin: `http://${headers.host}`, listeningPort: socket.localPort ?? port };
        const answer = await (await chosen()).inspector.act(action, page);
        return respond(response, 200, "application/json", writeJson(answer ?? null));
      }
      default:
        return respond(response, 404, "text/plain", "The inspector has no such page.");
    }
  }

  const listener = await listenOnLoopback(port, (request, response) => {
    route(request, response).catch((error: unknown) => {
      if (response.headersSent) response.destroy();
      else respond(response, 400, "text/plain", messageOf(error));
    });
  });
  async function close(): Promise<void> {
    const closing = [...started.values()].map(async (one) => (await one).inspector.close());
    await Promise.allSettled([listener.close(), sandboxes.close(), ...closing]);
  }
  if (servers.length === 1) {
    await shown(null).catch(async (error: unknown) => {
      await close();
      throw error;
    });
  }
  return { url: `${listener.url}/?token=${token}`, close };
}
