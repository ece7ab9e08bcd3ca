import { request as requestHttp, type ClientRequest, type IncomingMessage } from "node:http";
import { request as requestHttps } from "node:https";
import type { RecordedHeaders, Side } from "../../transcript/format.js";
import { fromSse, headerMap } from "../../transcript/recorder.js";
import { SseReader, type SseEvent } from "../../transports/sse.js";
import { encodingWatch, MESSAGE_BYTES } from "./bytes.js";
import { flawsTo, type HeaderChanges, type Inbox } from "./link.js";
import { deferred } from "./time.js";

/** The HTTP request that starts an exchange. */
export interface Errand {
  method: string;
  url: URL;
  headers: HeaderChanges;
  body?: string;
  onEvent?(event: SseEvent): void;
}

/** One HTTP exchange on its own socket, recorded as it happens. Redirects are not followed. */
export class Visit {
  status: number | undefined;
  headers: RecordedHeaders = {};
  /** These hold the ids of the stream's events, and its latest `retry` value. */
  readonly eventIds: string[] = [];
  retry: number | undefined;
  /** The error that ended the exchange, if one did. */
  error: string | undefined;
  open = true;
  readonly #headed = deferred();
  readonly #ended = deferred();
  /** Resolves when the response's head arrives, or when the exchange ends without one. */
  readonly head = this.#headed.promise;
  readonly done = this.#ended.promise;
  #request: ClientRequest | undefined;

  constructor(
    readonly exchange: number,
    private readonly errand: Errand,
    private readonly inbox: Inbox,
  ) {
    const { method, url, body } = errand;
    const headers = headerMap(errand.headers);
    inbox.tape({ kind: "request", exchange, method, url: url.href, headers });
    if (body !== undefined) inbox.tape({ kind: "message", from: "client", text: body, exchange });
    try {
      const request = url.protocol === "https:" ? requestHttps : requestHttp;
      this.#request = request(url, { method, headers, agent: false }, (head) => this.#read(head));
      this.#request.on("error", (error) => this.#end("server", error)).end(body);
    } catch (error) {
      // The server supplied a value, such as an event id, that is not valid in a request header.
      this.#end("client", error as Error);
    }
  }

  /** The request's HTTP method. */
  get method(): string {
    return this.errand.method;
  }

  /** Whether the response is an event stream. */
  get streams(): boolean {
    return /^text\/event-stream/i.test(this.headers["content-type"] ?? "");
  }

  /** Closes the exchange from the client's side. */
  abort(): void {
    this.#end("client");
  }

  #read(response: IncomingMessage): void {
    const { exchange, inbox } = this;
    this.status = response.statusCode ?? 0;
    this.headers = headerMap(response.headers);
    inbox.tape({ kind: "response", exchange, status: this.status, headers: this.headers });
    this.#headed.resolve();

    response.on("data", (chunk: Buffer) => inbox.hasRoomFor(chunk) || this.abort());
    const report = flawsTo(inbox, exchange);
    // An error page may be in any encoding.
    if (this.status < 300) response.on("data", encodingWatch(report));
    response.on("error", (error) => this.#end("server", error));
    if (this.streams) {
      const events = new SseReader(MESSAGE_BYTES, {
        event: (event) => this.#event(event),
        oversize: () => report("oversize"),
      });
      response.on("data", (chunk: Buffer) => events.push(chunk));
    } else {
      const chunks: Buffer[] = [];
      let size = 0;
      response.on("data", (chunk: Buffer) => {
        if ((size += chunk.length) <= MESSAGE_BYTES) return void chunks.push(chunk);
        report("oversize");
        this.abort();
      });
      response.on("end", () => {
        const text = Buffer.concat(chunks).toString();
        if (text && this.open) inbox.heard({ kind: "message", from: "server", text, exchange });
      });
    }
    response.on("end", () => this.#end("server"));
  }

  #event(event: SseEvent): void {
    if (!this.open) return;
    if (event.id) this.eventIds.push(event.id);
    this.retry = event.retry ?? this.retry;
    for (const happening of fromSse(this.exchange, event)) this.inbox.heard(happening);
    this.errand.onEvent?.(event);
  }

  #end(from: Side, error?: NodeJS.ErrnoException): void {
    if (!this.open) return;
    this.open = false;
    this.error = error && (error.message || error.code);
    this.inbox.tape({ kind: "end", from, exchange: this.exchange, error: this.error });
    this.#request?.destroy();
    this.#headed.resolve();
    this.#ended.resolve();
  }
}
