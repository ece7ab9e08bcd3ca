import type { Server as HttpServer } from "node:http";
import type { AddressInfo, Socket } from "node:net";
import type { Server } from "../../../server.js";
import { waitAtMost } from "../../../util/async.js";
import { deny, pathOf } from "../../../util/http/exchange.js";
import { messageOf } from "../../../util/text.js";
import { withDebug } from "../../debug.js";
import { Endpoint } from "./endpoint.js";
import { NodeExchange } from "./node-handler.js";
import { validateListeningOptions, type HttpOptions } from "./options.js";
import { isLoopback, readList } from "./origin-guard.js";

/** Where to listen, and how to behave there. */
export interface ServeHttpOptions extends HttpOptions {
  /** The default is 3000. With 0 the system picks a free one. */
  port?: number;
  /** The default is 127.0.0.1. */
  host?: string;
  /** The default is `/mcp`. */
  path?: string;
}

/** A server that is listening. */
export interface Listening {
  /** The endpoint's address. */
  url: string;
  /** Refuses new requests, lets running ones finish for `limits.drainMs`, and ends all connections. */
  close(): Promise<void>;
}

/** Longer than a load balancer keeps an idle connection, so that it is the one to close it. */
const IDLE_CONNECTION_MS = 75_000;
const SWEEP_MS = 10;

function addressOf(host: string): string {
  if (host === "0.0.0.0") return "127.0.0.1";
  if (host === "::") return "[::1]";
  return host.includes(":") ? `[${host}]` : host;
}

/** Node takes a connection for idle once its response is complete, and would cut off the unsent part. */
function spareUnsent(http: HttpServer): void {
  const sockets = new Set<Socket>();
  http.on("connection", (socket) => {
    sockets.add(socket.once("close", () => sockets.delete(socket)));
  });
  const closeIdle = http.closeIdleConnections.bind(http);
  http.closeIdleConnections = () => {
    if ([...sockets].every((socket) => socket.writableLength === 0)) closeIdle();
  };
}

/** Serves every revision on one URL. */
export async function serveHttp(
  server: Server,
  options: ServeHttpOptions = {},
): Promise<Listening> {
  validateListeningOptions(server, options);
  const { port = 3000, path = "/mcp", auth, legacySse } = options;
  const host = (options.host ?? "127.0.0.1").replace(/^\[(.*)\]$/, "$1");
  // Node would take any other text for the path of a socket file.
  if (!/^\d+$/.test(`${port}`))
    throw new TypeError(`The port must be a whole number, unlike "${port}".`);
  if (!isLoopback(host) && !auth) {
    throw new Error(
      `Listening on "${host}" would let other machines call this server. Pass auth, or auth: "none" if everyone may.`,
    );
  }
  if (!/^\/[^?#]*$/.test(path))
    throw new TypeError(`The path must begin with "/" and have no "?" or "#", unlike "${path}".`);
  const { pathname } = new URL(`http://host${path}`);
  const onTraffic = withDebug(options.onTraffic);
  const allowedHosts = [...readList("allowedHosts", options.allowedHosts), addressOf(host)];
  const endpoint = new Endpoint(server, { ...options, allowedHosts, onTraffic }, !isLoopback(host));
  const bare = pathname.replace(/\/$/, "");
  const paths = new Set([bare, `${bare}/`, ...(legacySse ? ["/sse"] : [])]);

  const http = process.getBuiltinModule("node:http").createServer((request, response) => {
    const exchange = new NodeExchange(request, response, endpoint.backlog);
    const asked = pathOf(exchange);
    if (paths.has(asked) || asked.startsWith("/.well-known/")) endpoint.handle(exchange);
    else deny(exchange, 404, `There is nothing here. The MCP endpoint is at ${path}.`);
  });
  http.keepAliveTimeout = IDLE_CONNECTION_MS;
  spareUnsent(http);
  await new Promise<void>((resolve, reject) => {
    http.once("error", (cause) =>
      reject(new Error(`Cannot listen on ${host}:${port}: ${messageOf(cause)}`, { cause })),
    );
    http.listen(port, host, resolve);
  }).catch((error: unknown) => {
    // An endpoint that never opened must not count as open, or no later one would be the last.
    server.core.transports--;
    throw error;
  });
  http.on("error", (error) => server.core.report(error, "the HTTP server"));
  const url = `http://${addressOf(host)}:${(http.address() as AddressInfo).port}${pathname}`;
  if (auth !== "none") auth?.listening?.(url);

  async function close(): Promise<void> {
    // A running call may need an answer from its client, and only a shared store brings one from
    // another instance. Without one, the port stays open until the calls are done.
    if (!server.core.store.shared) await endpoint.close();
    const closed = new Promise((resolve) => http.close(resolve));
    await endpoint.close();
    // A connection becomes idle once its last answer has been sent, and nothing announces that.
    const sweep = setInterval(() => http.closeIdleConnections(), SWEEP_MS);
    // Clients that are still reading get more time than those that have stopped.
    const { shutdownMs, drainMs } = server.core.limits;
    const deadline = Date.now() + drainMs;
    let progress: number;
    do {
      progress = endpoint.backlog.progress;
      await waitAtMost(shutdownMs, closed);
    } while (endpoint.backlog.progress > progress && Date.now() < deadline);
    clearInterval(sweep);
    http.closeAllConnections();
    await closed;
  }
  let closing: Promise<void> | undefined;
  return { url, close: () => (closing ??= close()) };
}
