import type { IncomingMessage, ServerResponse } from "node:http";
import type { Servable } from "../../../session/server/binding.js";
import { pathOf } from "../../../util/http/exchange.js";
import { isLoopback } from "../../../util/http/loopback.js";
import { NodeExchange } from "../../../util/http/node-exchange.js";
import { NodeHttpServer } from "../../../util/http/node-server.js";
import { validateListeningOptions } from "../../../util/option-checks.js";
import { withDebug } from "../../debug.js";
import { deny } from "./deny.js";
import { Endpoint } from "./endpoint.js";
import type { HttpOptions } from "./options.js";
import { readList } from "./origin-guard.js";

/** Where to listen, and how to behave there. */
export interface ServeHttpOptions extends HttpOptions<[request: IncomingMessage]> {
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
  /**
   * Refuses new requests, lets running ones finish for `limits.drainMs`, and ends all connections.
   */
  close(): Promise<void>;
}

function addressOf(host: string): string {
  if (host === "0.0.0.0") return "127.0.0.1";
  if (host === "::") return "[::1]";
  return host.includes(":") ? `[${host}]` : host;
}

/**
 * Serves every revision on one URL.
 *
 * @example
 * const { url, close } = await serveHttp(server, { port: 3000 });
 */
export function serveHttp(server: Servable, options: ServeHttpOptions = {}): Promise<Listening> {
  return listenOnHttp(server, options);
}

/**
 * Does the work of `serveHttp`. `intercept` sees each request first, before its origin and its
 * credentials are checked, and gives true if it has answered it.
 */
export async function listenOnHttp(
  server: Servable,
  options: ServeHttpOptions,
  intercept?: (request: IncomingMessage, response: ServerResponse) => boolean,
): Promise<Listening> {
  validateListeningOptions(server, options);
  const { port = 3000, path = "/mcp", auth, legacySse } = options;
  const host = (options.host ?? "127.0.0.1").replace(/^\[(.*)\]$/, "$1");
  if (!isLoopback(host) && !auth) {
    throw new Error(
      `Listening on "${host}" would let other machines call this server. Pass auth, or auth: "none" if everyone may.`,
    );
  }
  const { pathname } = new URL(`http://host${path}`);
  const onTraffic = withDebug(options.onTraffic);
  const allowedHosts = [...readList("allowedHosts", options.allowedHosts), addressOf(host)];
  const endpoint = new Endpoint(server, { ...options, allowedHosts, onTraffic }, !isLoopback(host));
  const bare = pathname.replace(/\/$/, "");
  const paths = new Set([bare, `${bare}/`, ...(legacySse ? ["/sse"] : [])]);

  const { binding, stores } = endpoint.state;
  const http = new NodeHttpServer((request, response) => {
    if (intercept?.(request, response)) return;
    const exchange = new NodeExchange(request, response, endpoint.backlog);
    const asked = pathOf(exchange);
    if (paths.has(asked) || asked.startsWith("/.well-known/")) endpoint.handle(exchange, [request]);
    else deny(exchange, 404, `There is nothing here. The MCP endpoint is at ${path}.`);
  });
  const onError = (error: Error): unknown => binding.report(error, "the HTTP server");
  const boundPort = await http.listen(host, port, onError).catch((error: unknown) => {
    binding.release();
    throw error;
  });
  const url = `http://${addressOf(host)}:${boundPort}${pathname}`;
  endpoint.state.address = url;
  endpoint.state.protection?.listening?.(url);

  async function close(): Promise<void> {
    // A running call may need a response from its client. Unless the session store can forward one
    // from elsewhere, the port stays open until the calls are done.
    if (!stores.sessions.forward) await endpoint.close();
    http.stopListening();
    await endpoint.close();
    const { shutdownMs, drainMs } = binding.limits;
    await http.endConnections(endpoint.backlog, shutdownMs, drainMs);
  }
  let closing: Promise<void> | undefined;
  return { url, close: () => (closing ??= close()) };
}
