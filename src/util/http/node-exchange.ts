import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from "node:http";
import type { Socket } from "node:net";
import { stringifyJson } from "../json/stringify.js";
import { inCurrentContext } from "./async-context.js";
import { ReadProgress, type Backlog } from "./backlog.js";
import {
  STREAM_HEADERS,
  USED_UP,
  type BodySink,
  type HeaderMap,
  type HttpExchange,
} from "./exchange.js";
import { flawOf } from "./parsed-body.js";
import { piecesOf, ResponseStream, SMALL_CHARS } from "./response-stream.js";

/**
 * How long the rest of a refused body is read and thrown away, so that its sender sees the refusal.
 */
const LINGER_MS = 5000;

/** Delivers a body that a middleware has read, and may have parsed. */
function handOver(body: unknown, sink: BodySink): void {
  if (body === undefined)
    return sink.refuse(`${USED_UP} In Fastify, pass its own request and reply.`);
  if (typeof body === "string" || Buffer.isBuffer(body)) return sink.end(body.toString());
  let text: string, flaw: string | undefined;
  try {
    flaw = flawOf(body);
    // The text of a flawed body only tells whom to refuse, and Infinity must not stop that.
    text = flaw ? JSON.stringify(body) : stringifyJson(body);
  } catch {
    return sink.refuse("The body nests too deeply, or is not JSON.");
  }
  sink.end(text, flaw);
}

/** What the responses on one socket share. */
interface SocketState {
  reader: ReadProgress;
  /** Node does not tell a response that waits behind another when its socket closes. */
  onClose: Set<() => void>;
}

const connections = new WeakMap<Socket, SocketState>();

function connectionOf(socket: Socket): SocketState {
  const known = connections.get(socket);
  if (known) return known;
  const connection = { reader: new ReadProgress(), onClose: new Set<() => void>() };
  connections.set(socket, connection);
  socket.once("close", () => connection.onClose.forEach((listener) => listener()));
  return connection;
}

/** A `node:http` request and its response, which Express or Fastify may have been through. */
export class NodeExchange implements HttpExchange {
  readonly method: string;
  readonly target: string;
  extraHeaders: HeaderMap | undefined = undefined;
  kind: string | undefined = undefined;
  handlerArgs: unknown[] | undefined = undefined;
  #output: ResponseStream | undefined = undefined;

  /** `parsedBody` is for a framework that does not put what it has parsed on Node's request. */
  constructor(
    private readonly request: IncomingMessage & { originalUrl?: string; body?: unknown },
    private readonly response: ServerResponse,
    private readonly backlog: Backlog,
    private readonly parsedBody?: unknown,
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

  headerEntries(): [string, string][] {
    // HTTP/2 lists its pseudo-headers, such as `:path`, among the real ones.
    const real = Object.entries(this.request.headers).filter(([name]) => !name.startsWith(":"));
    return real.flatMap(([name, value = []]) =>
      [value].flat().map((one): [string, string] => [name, one]),
    );
  }

  read(sink: BodySink): void {
    const { request, parsedBody } = this;
    // A parser that leaves the body unread may give the stream itself as its result.
    if (parsedBody !== undefined && parsedBody !== request) return handOver(parsedBody, sink);
    if (request.readableEnded) return handOver(request.body, sink);
    request.on("data", sink.chunk).on("end", inCurrentContext(sink.end)).on("error", sink.fail);
  }

  respond(status: number, body?: string): void {
    const { request, response } = this;
    if (response.headersSent) return void (this.#output ?? response).end();
    const length = status === 204 ? undefined : { "content-length": 0 };
    const headers =
      body === undefined
        ? length
        : { "content-type": "application/json", "content-length": Buffer.byteLength(body) };
    response.writeHead(status, this.#withExtraHeaders(headers));
    if (body === undefined || (body.length <= SMALL_CHARS && !this.#isQueued)) response.end(body);
    else {
      const output = this.#open();
      output.writePieces(piecesOf(body));
      output.end();
    }
    // The mock requests of test tools, such as Fastify's `inject`, have no `complete` at all.
    if (request.complete !== false) return;
    setTimeout(() => request.complete || request.socket.destroy(), LINGER_MS).unref();
  }

  stream(): ResponseStream {
    this.response.writeHead(200, this.#withExtraHeaders(STREAM_HEADERS)).flushHeaders();
    return this.#open();
  }

  onGone(listener: () => void): void {
    const { request, response } = this;
    if (response.destroyed || (this.#isQueued && request.socket.destroyed)) return listener();
    response.once("close", () => response.writableEnded || listener());
    if (!this.#isQueued) return;
    const { onClose } = connectionOf(request.socket);
    onClose.add(listener);
    response.once("socket", () => onClose.delete(listener));
  }

  afterTurn(callback: () => void): void {
    // A tick that a microtask asks for runs when no microtask is left.
    void Promise.resolve().then(() => process.nextTick(callback));
  }

  #withExtraHeaders(headers: OutgoingHttpHeaders | undefined): OutgoingHttpHeaders | undefined {
    const { extraHeaders } = this;
    if (!extraHeaders) return headers;
    const all = { ...headers, ...extraHeaders };
    // What the application's middleware varies on still holds.
    const vary = extraHeaders.vary && this.response.getHeader("vary");
    return vary ? { ...all, vary: `${vary}, ${extraHeaders.vary}` } : all;
  }

  /** Whether the client sent this request before it had the response to an earlier one. */
  get #isQueued(): boolean {
    return this.response.socket === null && this.request.socket.bytesRead > 0;
  }

  #open(): ResponseStream {
    const { request, response } = this;
    const sink = {
      reader: connectionOf(request.socket).reader,
      write: (piece: string | Uint8Array) => response.write(piece) && !this.#isQueued,
      end: () => void response.end(),
      abort: () => void (this.#isQueued ? request.socket : response).destroy(),
    };
    const output = (this.#output = new ResponseStream(this.backlog, sink, this.kind));
    response.on("drain", () => output.resume());
    if (this.#isQueued) response.once("socket", () => queueMicrotask(() => output.resume()));
    this.onGone(() => output.release());
    // Something else may end the response, and then the client has not left.
    response.once("close", () => output.release());
    return output;
  }
}
