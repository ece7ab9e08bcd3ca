import type { RequestListener, Server as HttpServer } from "node:http";
import type { AddressInfo, Socket } from "node:net";
import { waitAtMost } from "../async.js";
import { messageOf } from "../text.js";
import type { Backlog } from "./backlog.js";

/**
 * This is longer than a load balancer keeps an idle connection, so that it is the one to close it.
 */
const IDLE_CONNECTION_MS = 75_000;
const SWEEP_MS = 10;

/**
 * Node takes a connection for idle once its response is complete, and would cut off the unsent
 * part.
 */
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

/** A `node:http` server that can close without cutting off a response which is still being read. */
export class NodeHttpServer {
  readonly #http: HttpServer;
  #closed: Promise<unknown> = Promise.resolve();

  constructor(onRequest: RequestListener) {
    this.#http = process.getBuiltinModule("node:http").createServer(onRequest);
    this.#http.keepAliveTimeout = IDLE_CONNECTION_MS;
    spareUnsent(this.#http);
  }

  /** Resolves with the port. `onError` gets the errors that come after that. */
  async listen(host: string, port: number, onError: (error: Error) => void): Promise<number> {
    const http = this.#http;
    await new Promise<void>((resolve, reject) => {
      http.once("error", (cause) =>
        reject(new Error(`Cannot listen on ${host}:${port}: ${messageOf(cause)}`, { cause })),
      );
      http.listen(port, host, resolve);
    });
    http.on("error", onError);
    return (http.address() as AddressInfo).port;
  }

  stopListening(): void {
    this.#closed = new Promise((resolve) => this.#http.close(resolve));
  }

  /** Ends all connections, after `quietMs` in which no client took anything, or after `mostMs`. */
  async endConnections(backlog: Backlog, quietMs: number, mostMs: number): Promise<void> {
    // A connection becomes idle once its last answer has been sent, and nothing announces that.
    const sweep = setInterval(() => this.#http.closeIdleConnections(), SWEEP_MS);
    const deadline = Date.now() + mostMs;
    let progress: number;
    do {
      progress = backlog.progress;
      await waitAtMost(quietMs, this.#closed);
    } while (backlog.progress > progress && Date.now() < deadline);
    clearInterval(sweep);
    this.#http.closeAllConnections();
    await this.#closed;
  }
}
