import type { ClientRequest, IncomingMessage } from "node:http";
import type { RecordedHeaders, Side } from "../../transcript/format.js";
import { fromSse, headerMap } from "../../transcript/recorder.js";
import { SseReader, type SseEvent } from "../../transports/sse.js";
import { decodedBody } from "../../util/http/content-encoding.js";
import type { CookieJar } from "../../util/http/cookie-jar.js";
import { NodeRequests } from "../../util/http/node-requests.js";
import { MAX_FRAME_BYTES, utf8Checker } from "./bytes.js";
import { flawReporter, type ProbeListener } from "./listener.js";
import { deferred } from "./time.js";

/** This many bytes at the end of a stream show whether its last event is whole. */
const TAIL_BYTES = 3;

/** Headers by lower-case name. A value of `undefined` removes a header that would be sent. */
export type HeaderChanges = Record<string, string | undefined>;

/** The HTTP request that starts an exchange. */
export interface ProbeExchangeInit {
  method: string;
  url: URL;
  headers: HeaderChanges;
  body?: string;
  cookies: CookieJar;
  /** Whether the names of the headers are sent in capitals. */
  inCapitals?: boolean;
  onEvent?(event: SseEvent): void;
}

/** One HTTP exchange on its own socket, recorded as it happens. Redirects are not followed. */
export class ProbeExchange {
  status: number | undefined;
  headers: RecordedHeaders = {};
  /** These hold the ids of the stream's events, and its latest `retry` value. */
  readonly eventIds: string[] = [];
  retry: number | undefined;
  /** The error that ended the exchange, if one did. */
  error: string | undefined;
  open = true;
  readonly #headReceived = deferred();
  readonly #ended = deferred();
  /** Resolves when the response's head arrives, or when the exchange ends without one. */
  readonly head = this.#headReceived.promise;
  readonly done = this.#ended.promise;
  readonly #sockets = new NodeRequests({ keepAlive: false });
  #request: ClientRequest | undefined;
  /** Records what the server had sent when it ended the response, even if that is cut short. */
  #recordRest = (): void => {};

  constructor(
    readonly id: number,
    private readonly init: ProbeExchangeInit,
    private readonly listener: ProbeListener,
  ) {
    const { method, url, body } = init;
    const headers = headerMap(init.headers);
    listener.record({ kind: "request", exchange: id, method, url: url.href, headers });
    if (body !== undefined)
      listener.record({ kind: "message", from: "client", text: body, exchange: id });
    try {
      const cookie = init.cookies.header(url.origin, headers.cookie);
      const named = Object.entries({ ...headers, ...(cookie && { cookie }) }).map(
        ([name, value]) => [init.inCapitals ? name.toUpperCase() : name, value],
      );
      this.#request = this.#sockets.start(url, method, Object.fromEntries(named));
      this.#request.on("response", (head) => this.#read(head));
      // With a body in bytes, Node writes the head by itself, with one byte for each character.
      const bytes = body === undefined ? body : Buffer.from(body);
      this.#request.on("error", (error) => this.#end("server", error)).end(bytes);
    } catch (error) {
      // The server supplied a value, such as an event id, that is not valid in a request header.
      this.#end("client", error as Error);
    }
  }

  /** The request's HTTP method. */
  get method(): string {
    return this.init.method;
  }

  /** Whether the response is an event stream. */
  get isEventStream(): boolean {
    return /^text\/event-stream/i.test(this.headers["content-type"] ?? "");
  }

  /** Closes the exchange from the client's side. */
  abort(): void {
    this.#end("client");
  }

  #read(head: IncomingMessage): void {
    const { id, init, listener } = this;
    init.cookies.store(init.url.origin, head.headers["set-cookie"]);
    this.status = head.statusCode ?? 0;
    this.headers = headerMap(head.headers);
    listener.record({ kind: "response", exchange: id, status: this.status, headers: this.headers });
    this.#headReceived.resolve();

    const response = decodedBody(head);
    response.on("data", (chunk: Buffer) => listener.hasRoomFor(chunk) || this.abort());
    const report = flawReporter(listener, id);
    // An error page may be in any encoding.
    if (this.status < 300) response.on("data", utf8Checker(report));
    response.on("error", (error) => this.#end("server", error));
    if (this.isEventStream) {
      const events = new SseReader(MAX_FRAME_BYTES, {
        event: (event) => this.#event(event),
        oversize: () => report("oversize"),
      });
      let tail = "";
      response.on("data", (chunk: Buffer) => {
        tail = (tail + chunk.subarray(-TAIL_BYTES).toString("latin1")).slice(-TAIL_BYTES);
        events.push(chunk);
      });
      this.#recordRest = () => {
        if (!/(^|\n\r?\n|\r\r)$/.test(tail)) report("unterminated");
      };
    } else {
      const chunks: Buffer[] = [];
      let size = 0;
      response.on("data", (chunk: Buffer) => {
        if ((size += chunk.length) <= MAX_FRAME_BYTES) return void chunks.push(chunk);
        report("oversize");
        this.abort();
      });
      this.#recordRest = () => {
        const text = Buffer.concat(chunks).toString();
        if (text) listener.receive({ kind: "message", from: "server", text, exchange: id });
      };
    }
    response.on("end", () => this.#end("server"));
  }

  #event(event: SseEvent): void {
    if (!this.open) return;
    if (event.id) this.eventIds.push(event.id);
    this.retry = event.retry ?? this.retry;
    for (const entryData of fromSse(this.id, event)) this.listener.receive(entryData);
    this.init.onEvent?.(event);
  }

  #end(from: Side, error?: NodeJS.ErrnoException): void {
    if (!this.open) return;
    this.open = false;
    if (from === "server") this.#recordRest();
    this.error = error && (error.message || error.code);
    this.listener.record({ kind: "end", from, exchange: this.id, error: this.error });
    this.#request?.destroy();
    this.#sockets.close();
    this.#headReceived.resolve();
    this.#ended.resolve();
  }
}
