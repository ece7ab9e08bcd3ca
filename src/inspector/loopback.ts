import { createServer, type IncomingMessage, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { messageOf } from "../util/text.js";

const LOCAL_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i;

/** An HTTP server that only this machine can reach. */
export interface LoopbackServer {
  url: string;
  close(): Promise<void>;
}

/** Whether a request comes from a web page that is not served by this machine. */
export function isCrossSite({ headers }: IncomingMessage): boolean {
  return (
    headers.origin !== undefined && !LOCAL_HOST.test(headers.origin.replace(/^https?:\/\//, ""))
  );
}

/** Serves on 127.0.0.1. It refuses requests for other host names, to prevent DNS rebinding. */
export async function listenOnLoopback(
  port: number,
  listener: RequestListener,
): Promise<LoopbackServer> {
  const server = createServer((request, response) => {
    if (LOCAL_HOST.test(request.headers.host ?? "")) return listener(request, response);
    response.writeHead(403, { "content-type": "text/plain" });
    response.end("The Host header must name 127.0.0.1 or localhost.\n");
  });
  await new Promise<void>((resolve, reject) => {
    server.once("error", (cause) => {
      reject(new Error(`Cannot listen on port ${port}: ${messageOf(cause)}`, { cause }));
    });
    server.listen(port, "127.0.0.1", resolve);
  });
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}

/** Reads a request's body as text. It rejects as soon as the body passes the limit. */
export async function readRequestText(request: IncomingMessage, maxBytes: number): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    size += (chunk as Buffer).length;
    if (size > maxBytes) throw new Error(`The request is over the limit of ${maxBytes} bytes.`);
    chunks.push(chunk as Buffer);
  }
  return Buffer.concat(chunks).toString();
}
