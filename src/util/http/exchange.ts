// All that an endpoint needs from an HTTP server. `NodeExchange` and `FetchExchange` implement it.
import type { ResponseStream } from "./response-stream.js";

/** Headers, by lower-case name. */
export type HeaderMap = Record<string, string>;

/** Where a request's body is delivered. */
export interface BodySink {
  /** Takes the next bytes, and gives false if no more are wanted. */
  chunk(bytes: Uint8Array): boolean;
  /** Ends the body. If middleware has read it, `text` is all of it, and `flaw` what that spoilt. */
  end(text?: string, flaw?: string): void;
  /** The client left before the end. */
  fail(): void;
  /** The body cannot be had, for this reason. */
  refuse(reason: string): void;
}

/** The reason for a body that a client has sent, but that cannot be had. */
export const USED_UP = "The body could not be read. Has a middleware used it up?";

/** One HTTP request and its response. */
export interface HttpExchange {
  readonly method: string;
  /** The path and query, as the client wrote them. */
  readonly target: string;
  readonly secure: boolean;
  /** These headers are sent with whichever response is given. */
  extraHeaders: HeaderMap | undefined;
  /** Who asks for what, once that is known. Requests of one kind have answers of a like size. */
  kind: string | undefined;
  /** What the application's framework called the handler with, such as its own request. */
  handlerArgs: unknown[] | undefined;
  /** `name` is in lower case. */
  header(name: string): string | undefined;
  /** Gives every header, as a name and a value. */
  headerEntries(): [string, string][];
  /** Delivers the body. `sink.end` is called in the async context of this call. */
  read(sink: BodySink): void;
  /** Responds with a status, and with JSON if there is a body. */
  respond(status: number, body?: string): void;
  /** Responds with 200 and an event stream. */
  stream(): ResponseStream;
  /** Calls back, at most once, if the client leaves before the response is complete. */
  onGone(listener: () => void): void;
  /** Calls back once the promises of this turn have settled, or now if the runtime cannot tell. */
  afterTurn(callback: () => void): void;
}

/** The headers of an event stream. Proxies must pass each event on as it comes. */
export const STREAM_HEADERS: Readonly<HeaderMap> = {
  "content-type": "text/event-stream",
  "cache-control": "no-cache, no-transform",
  "x-accel-buffering": "no",
};

/** Adds headers to whichever response is given. */
export function addHeaders(exchange: HttpExchange, headers: HeaderMap): void {
  exchange.extraHeaders = { ...exchange.extraHeaders, ...headers };
}

/** The path of a request, without its query. */
export function pathOf({ target }: HttpExchange): string {
  const query = target.indexOf("?");
  return query === -1 ? target : target.slice(0, query);
}

/** Whether a request's `Accept` allows a media type. No header allows all. */
export function accepts(
  exchange: HttpExchange,
  type: "application/json" | "text/event-stream",
): boolean {
  const accept = exchange.header("accept");
  if (!accept || accept === "application/json, text/event-stream") return true;
  const ranges = accept.toLowerCase().replace(/[ \t]/g, "").split(",");
  for (const wanted of [type, type.replace(/\/.*/, "/*"), "*/*"]) {
    const range = ranges.find((one) => one.split(";", 1)[0] === wanted);
    if (range) return !/;q=0(\.0*)?(;|$)/.test(range);
  }
  return false;
}

/** The URL that a request was sent to, without its query. */
export function urlOf(exchange: HttpExchange): string {
  return `${exchange.secure ? "https" : "http"}://${exchange.header("host")}${pathOf(exchange)}`;
}
