import type { Server } from "../../../session/server/server.js";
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
export interface FetchHandler {
  (request: Request): Promise<Response>;
  /** Refuses new requests, lets running ones finish, and ends all streams. */
  close(): Promise<void>;
}

async function pump(body: ReadableStream<Uint8Array> | null, sink: BodySink): Promise<void> {
  const reader = body?.getReader();
  for (let part = await reader?.read(); part?.value; part = await reader?.read()) {
    if (!sink.chunk(part.value)) return reader?.releaseLock();
  }
  sink.end();
}

class FetchExchange implements Exchange {
  readonly method: string;
  readonly target: string;
  readonly secure: boolean;
  extraHeaders: HeaderMap | undefined;
  readonly #host: string;
  readonly #onGone: (() => void)[] = [];
  #state: "open" | "gone" | "complete" = "open";

  constructor(
    private readonly request: Request,
    private readonly resolve: (response: Response) => void,
  ) {
    const url = new URL(request.url);
    this.method = request.method;
    this.target = url.pathname + url.search;
    this.secure = url.protocol === "https:";
    this.#host = url.host;
  }

  header(name: string): string | undefined {
    return this.request.headers.get(name) ?? (name === "host" ? this.#host : undefined);
  }

  read(sink: BodySink): void {
    pump(this.request.body, sink).catch(() => sink.refuse(USED_UP));
  }

  respond(status: number, body?: string): void {
    this.#state = "complete";
    const headers = { ...(body && { "content-type": "application/json" }), ...this.extraHeaders };
    this.resolve(new Response(body, { status, headers }));
  }

  stream(): Outlet {
    let queue: ReadableStreamDefaultController<Uint8Array>;
    const body = new ReadableStream<Uint8Array>(
      { start: (controller) => void (queue = controller), cancel: () => this.#gone() },
      { highWaterMark: 0, size: (chunk) => chunk.length },
    );
    const encoder = new TextEncoder();
    const whileOpen = (action: () => void, then = this.#state): void => {
      if (this.#state !== "open") return;
      this.#state = then;
      action();
    };
    const write = (text: string): void => whileOpen(() => queue.enqueue(encoder.encode(text)));
    this.resolve(new Response(body, { headers: { ...STREAM_HEADERS, ...this.extraHeaders } }));
    // Some runtimes hold the headers back until there is something in the body.
    write(":\n\n");
    return {
      get unsent() {
        return -(queue.desiredSize ?? 0);
      },
      write,
      end: () => whileOpen(() => queue.close(), "complete"),
      abort: () => whileOpen(() => queue.error(new Error("The reader has stalled.")), "complete"),
    };
  }

  onGone(listener: () => void): void {
    const { signal } = this.request;
    if (this.#state === "gone") return listener();
    if (this.#onGone.push(listener) > 1) return;
    if (signal.aborted) this.#gone();
    else signal.addEventListener("abort", () => this.#gone());
  }

  #gone(): void {
    if (this.#state !== "open") return;
    this.#state = "gone";
    // Nobody reads this, but the runtime waits for it.
    this.resolve(new Response(null, { status: 499 }));
    for (const listener of this.#onGone.splice(0)) listener();
  }
}

/** A handler for runtimes that speak `Request` and `Response`: Hono, Bun, Deno, Workers. */
export function fetchHandler(server: Server, options: HttpOptions = {}): FetchHandler {
  const endpoint = new Endpoint(server, options);
  const handle = (request: Request): Promise<Response> =>
    new Promise((resolve) => endpoint.handle(new FetchExchange(request, resolve)));
  return Object.assign(handle, { close: () => endpoint.close() });
}
