import { ReadProgress, type Backlog } from "./backlog.js";
import {
  STREAM_HEADERS,
  USED_UP,
  type BodySink,
  type HeaderMap,
  type HttpExchange,
} from "./exchange.js";
import { piecesOf, ResponseStream, SMALL_CHARS } from "./response-stream.js";

const utf8 = new TextEncoder();
/** What the runtime spends on a chunk beyond its bytes. */
const CHUNK_OVERHEAD = 256;

async function pump(body: ReadableStream<Uint8Array> | null, sink: BodySink): Promise<void> {
  const reader = body?.getReader();
  for (let part = await reader?.read(); part?.value; part = await reader?.read()) {
    if (!sink.chunk(part.value)) return reader?.releaseLock();
  }
  sink.end();
}

/** A `Request` and the `Response` that answers it. */
export class FetchExchange implements HttpExchange {
  readonly method: string;
  readonly target: string;
  readonly secure: boolean;
  extraHeaders: HeaderMap | undefined;
  kind: string | undefined;
  handlerArgs: unknown[] | undefined;
  readonly #host: string;
  readonly #onGone: (() => void)[] = [];
  #output: ResponseStream | undefined;
  #state: "open" | "gone" | "complete" = "open";

  constructor(
    private readonly request: Request,
    private readonly resolve: (response: Response) => void,
    private readonly backlog: Backlog,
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

  headerEntries(): [string, string][] {
    return [...this.request.headers];
  }

  read(sink: BodySink): void {
    pump(this.request.body, sink).catch(() => sink.refuse(USED_UP));
  }

  respond(status: number, body?: string): void {
    if (this.#output) return this.#output.end();
    const headers = { ...(body && { "content-type": "application/json" }), ...this.extraHeaders };
    if (body === undefined || body.length <= SMALL_CHARS) {
      this.#state = "complete";
      return this.resolve(new Response(body, { status, headers }));
    }
    const pieces = piecesOf(body);
    const length = pieces.reduce((sum, piece) => sum + piece.length, 0);
    const output = this.#open(status, { ...headers, "content-length": String(length) });
    output.writePieces(pieces);
    output.end();
  }

  stream(): ResponseStream {
    const output = this.#open(200, { ...STREAM_HEADERS, ...this.extraHeaders });
    // Some runtimes hold the headers back until there is something in the body.
    output.write(":\n\n");
    return output;
  }

  #open(status: number, headers: HeaderMap): ResponseStream {
    let queue: ReadableStreamDefaultController<Uint8Array>;
    const body = new ReadableStream<Uint8Array>(
      {
        start: (controller) => void (queue = controller),
        // Writing can call this, and the output must not be entered twice.
        pull: () => queueMicrotask(() => (queue.desiredSize ?? 0) > 0 && output.resume()),
        cancel: () => this.#gone(),
      },
      { highWaterMark: SMALL_CHARS, size: (chunk) => CHUNK_OVERHEAD + chunk.length },
    );
    const sink = {
      reader: new ReadProgress(),
      write(piece: string | Uint8Array): boolean {
        queue.enqueue(typeof piece === "string" ? utf8.encode(piece) : piece);
        return (queue.desiredSize ?? 0) > 0;
      },
      end: () => {
        this.#state = "complete";
        queue.close();
      },
      abort: () => {
        queue.error(new Error("The reader has stalled (limits.unsentBytes)."));
        queueMicrotask(() => this.#gone());
      },
    };
    const output = new ResponseStream(this.backlog, sink, this.kind);
    this.resolve(new Response(body, { status, headers }));
    this.#output = output;
    this.onGone(() => output.release());
    return output;
  }

  onGone(listener: () => void): void {
    const { signal } = this.request;
    if (this.#state === "gone") return listener();
    if (this.#onGone.push(listener) > 1) return;
    if (signal.aborted) this.#gone();
    else signal.addEventListener("abort", () => this.#gone());
  }

  afterTurn(callback: () => void): void {
    callback();
  }

  #gone(): void {
    if (this.#state !== "open") return;
    this.#state = "gone";
    // This comes first, as a listener might write.
    this.#output?.release();
    // Nobody reads this, but the runtime waits for it.
    this.resolve(new Response(null, { status: 499 }));
    for (const listener of this.#onGone.splice(0)) listener();
  }
}
