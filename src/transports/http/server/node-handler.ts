import type { IncomingMessage, ServerResponse } from "node:http";
import type { Server } from "../../../session/server/server.js";
import { withDebug } from "../../stdio/debug.js";
import { Endpoint } from "./endpoint.js";
import {
  STREAM_HEADERS,
  USED_UP,
  type BodySink,
  type Exchange,
  type HeaderMap,
  type Outlet,
} from "./exchange.js";
import type { HttpOptions } from "./options.js";

/** Serves MCP on whichever path it is mounted. */
export interface NodeHandler {
  (request: IncomingMessage, response: ServerResponse): void;
  /** Refuses new requests, lets running ones finish, and ends all streams. */
  close(): Promise<void>;
}

/** How long the rest of a refused body is read and thrown away, so that its sender sees the refusal. */
const LINGER_MS = 5000;

/** Delivers a body that a middleware has read, and may have parsed. */
function handOver(body: unknown, sink: BodySink): void {
  if (body === undefined) return sink.refuse(USED_UP);
  let text: string;
  try {
    text =
      typeof body === "string" || Buffer.isBuffer(body) ? body.toString() : JSON.stringify(body);
  } catch {
    return sink.refuse("The body nests too deeply, or is not JSON.");
  }
  sink.end(text);
}

/** A `node:http` request and its response, which Express may have been through. */
export class NodeExchange implements Exchange {
  readonly method: string;
  readonly target: string;
  extraHeaders: HeaderMap | undefined = undefined;

  constructor(
    private readonly request: IncomingMessage & { originalUrl?: string; body?: unknown },
    private readonly response: ServerResponse,
  ) {
    this.method = request.method ?? "";
    this.target = request.originalUrl ?? request.url ?? "/";
  }

  get secure(): boolean {
    return "encrypted" in this.request.socket;
  }

  header(name: string): string | undefined {
    return this.request.headers[name] as string | undefined;
  }

  read(sink: BodySink): void {
    const { request } = this;
    if (request.readableEnded) return handOver(request.body, sink);
    request.on("data", sink.chunk).on("end", sink.end).on("error", sink.fail);
  }

  respond(status: number, body?: string): void {
    const { request, response, extraHeaders } = this;
    if (response.headersSent) return void response.end();
    const length = status === 204 ? undefined : { "content-length": 0 };
    const headers =
      body === undefined
        ? length
        : { "content-type": "application/json", "content-length": Buffer.byteLength(body) };
    response.writeHead(status, extraHeaders ? { ...headers, ...extraHeaders } : headers).end(body);
    if (request.complete) return;
    setTimeout(() => request.complete || request.socket.destroy(), LINGER_MS).unref();
  }

  stream(): Outlet {
    const { response } = this;
    response.writeHead(200, { ...STREAM_HEADERS, ...this.extraHeaders }).flushHeaders();
    return {
      get unsent() {
        return response.writableLength;
      },
      write: (text) => void response.write(text),
      end: () => void response.end(),
      abort: () => void response.destroy(),
    };
  }

  onGone(listener: () => void): void {
    const { response } = this;
    if (response.destroyed) listener();
    else response.once("close", () => response.writableEnded || listener());
  }
}

/** A handler for `node:http` and Express, with or without `express.json()` before it. */
export function nodeHandler(server: Server, options: HttpOptions = {}): NodeHandler {
  const endpoint = new Endpoint(server, { ...options, onTraffic: withDebug(options.onTraffic) });
  const handle = (request: IncomingMessage, response: ServerResponse): void =>
    endpoint.handle(new NodeExchange(request, response));
  return Object.assign(handle, { close: () => endpoint.close() });
}
