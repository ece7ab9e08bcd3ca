// The model server over HTTP. A fault's `head(head, request)` may change the status and headers, and
// its `refuses(request)` may give a status to answer with at once. If it is `sessionless`, the server
// remembers nothing of a handshake.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text as readBody } from "node:stream/consumers";
import { eventStore } from "./event-store.js";
import { headersMatch } from "./mirrored-headers.js";
import { key, MODERN } from "./protocol.js";
import { modelServer } from "./server.js";

export const TOKEN = "model-token-0123456789";
const STATUS = { [-32601]: 404, [-32020]: 400, [-32021]: 400, [-32022]: 400 };
const STREAM = { "content-type": "text/event-stream", "x-accel-buffering": "no" };
const WELL_KNOWN = "/.well-known/oauth-protected-resource/mcp";

function parsed(text) {
  try {
    return JSON.parse(text) ?? {};
  } catch {
    return {};
  }
}

/** Serves Streamable HTTP at `/mcp`, and HTTP+SSE at `/sse`. */
export async function serveModel(revisions, fault = {}) {
  const { omits } = fault;
  const server = modelServer(revisions, fault);
  const sessions = new Map();
  const events = eventStore(omits);
  const old = revisions.filter((revision) => revision !== MODERN);
  const json = (message) =>
    typeof message === "string" ? message.trim() : JSON.stringify(message);

  async function handle(request, response) {
    const { method, headers, url } = request;
    const text = await readBody(request);
    const body = parsed(text);
    await fault.delays?.(text);
    const origin = `http://${headers.host}`;
    const head = (status, own = {}) => {
      const changed = { status, headers: { ...own } };
      fault.head?.(changed, { method, headers, url, body });
      response.writeHead(changed.status, changed.headers).flushHeaders();
      return response;
    };
    const reply = (status, message, own) =>
      head(status, { "content-type": "application/json", ...own }).end(json(message));

    if (url.startsWith("/.well-known/")) {
      const document = {
        resource: `${origin}/mcp`,
        authorization_servers: [`${origin}/issuer`],
        ...fault.metadata,
      };
      return url === WELL_KNOWN ? reply(200, document) : head(404).end();
    }
    if (headers.origin && !fault.trusts?.(headers.origin, method)) return head(403).end();
    const refused = fault.refuses?.({ method, headers, body, text });
    if (refused) return head(refused).end();
    const admitted =
      omits === "tokens" ? headers.authorization : headers.authorization === `Bearer ${TOKEN}`;
    if (fault.protected && !admitted) {
      return head(401, {
        "www-authenticate": `Bearer resource_metadata="${origin}${WELL_KNOWN}"`,
      }).end();
    }

    if (url === "/sse") {
      if (method !== "GET") return head(405).end();
      const id = randomUUID();
      sessions.set(
        id,
        server.peer((message) => response.write(`data: ${json(message)}\n\n`)),
      );
      head(200, STREAM).write(`${fault.preamble ?? ""}event: endpoint\ndata: /post/${id}\n\n`);
      return undefined;
    }
    if (url.startsWith("/post/")) {
      const peer = sessions.get(url.slice("/post/".length));
      head(202).end();
      return server.receive(text, peer, peer.push);
    }

    const version = headers["mcp-protocol-version"];
    const termed = body.params?._meta?.[key("clientCapabilities")] || version === MODERN;
    const opens = body.method === "initialize";
    const stateless = revisions.includes(MODERN) && (old.length === 0 || (!opens && termed));
    const isBadVersion =
      version !== undefined && !old.includes(version) && omits !== "version header";
    const inSession = !stateless && !fault.sessionless;
    let id = headers["mcp-session-id"];
    let peer = sessions.get(id);
    if (stateless) {
      if (method !== "POST") return head(405).end();
      if (!opens && "id" in Object(body) && !headersMatch(headers, body, omits)) {
        const error = { code: -32020, message: "Mismatch" };
        return reply(400, {
          jsonrpc: "2.0",
          id: Object(body.id) === body.id ? null : body.id,
          error,
        });
      }
      peer = server.peer();
    } else if (fault.sessionless) {
      if (method !== "POST") return head(405).end();
      if (!opens && isBadVersion) return head(400).end();
      peer = { ...server.peer(() => {}), revision: version ?? "2025-03-26" };
    } else if (opens) {
      id = fault.sessionId?.(sessions.size) ?? randomUUID();
      peer = server.peer((message) => {
        const open = peer.streams.filter(({ destroyed }) => !destroyed);
        const streams = open.slice(0, omits === "one stream" ? 2 : 1);
        for (const stream of streams) stream.write(`data: ${json(message)}\n\n`);
      });
      sessions.set(id, Object.assign(peer, { streams: [] }));
    } else {
      if (id === undefined) return head(400).end();
      if (omits === "knowing sessions") peer ??= [...sessions.values()].at(-1);
      if (!peer) return head(404).end();
      if (isBadVersion) return head(400).end();
      if (method === "DELETE") {
        if (omits !== "ending sessions") sessions.delete(id);
        return head(200).end();
      }
      if (method === "GET") {
        if (fault.refusesGet) return reply(405, fault.refusesGet);
        head(200, STREAM);
        return (
          events.resume(peer, headers["last-event-id"], response) || peer.streams.push(response)
        );
      }
    }

    const stream = events.open(inSession && peer, response);
    const write = (message) => {
      if (response.writableEnded) return undefined;
      const { error, method: interim } = message;
      if (!response.headersSent) {
        const lacksTerms = error?.message === "No terms";
        const status =
          error && (message.id === null || lacksTerms) ? 400 : stateless && STATUS[error?.code];
        const own = opens && inSession ? { "mcp-session-id": id } : {};
        if (status || opens || (stateless && !interim)) return reply(status || 200, message, own);
        head(200, STREAM);
        if (inSession && peer.revision === "2025-11-25" && omits !== "priming") stream.send("");
      }
      return stream.send(json(message));
    };
    if ((await server.receive(text, peer, write, () => response.destroyed)) === "open")
      return undefined;
    if (!response.headersSent) return head(202).end();
    return omits === "ending streams" ? undefined : stream.end();
  }

  const http = createServer((request, response) => {
    response.on("error", () => {}).on("close", () => server.shared.emit("change"));
    handle(request, response).catch(() => response.destroy());
  });
  await once(http.listen(0, "127.0.0.1"), "listening");
  return {
    origin: `http://127.0.0.1:${http.address().port}`,
    close() {
      http.close();
      http.closeAllConnections();
    },
  };
}
