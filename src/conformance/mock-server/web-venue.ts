import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import type { RecordedHeaders } from "../../transcript/format.js";
import { dig, readJson, writeJson, type JsonRecord } from "../../transcript/json.js";
import { CHUNK_BYTES } from "../../transcript/memory.js";
import {
  fromSse,
  headerMap,
  type ConnectionRecorder,
  type Recorder,
} from "../../transcript/recorder.js";
import { SESSIONS } from "../../transcript/revisions.js";
import { formatSse, type SseEvent } from "../../transports/sse.js";
import { encodingWatch, MESSAGE_BYTES } from "../probe-client/bytes.js";
import type { Outlet, Play } from "./play.js";
import { writerTo, type OpenTape, type Venue } from "./venue.js";

const RETRY_MS = 400;

/**
 * Formats an event in valid but unusual syntax: a comment before it, no event name, CRLF line ends,
 * no space after the colon, and two data lines.
 */
function awkwardly({ data = "" }: SseEvent): string {
  return `: still here\r\n\r\ndata:${data.replace(",", ",\r\ndata: ")}\r\n\r\n`;
}

/** The mock server's response in one HTTP exchange, recorded as it is written. */
class Response implements Outlet {
  readonly extra: RecordedHeaders = {};
  readonly #write: (text: string) => Promise<void>;

  constructor(
    private readonly raw: ServerResponse,
    private readonly exchange: number,
    readonly tape: ConnectionRecorder,
    private readonly inPieces = false,
  ) {
    this.#write = writerTo(raw, inPieces);
    raw
      .on("error", () => {})
      .on("close", () => {
        if (!raw.writableEnded) tape({ kind: "end", from: "client", exchange });
      });
  }

  head(status: number, type?: string): this {
    if (this.raw.headersSent) return this;
    const headers = { ...this.extra, ...(type && { "content-type": type }) };
    this.tape({ kind: "response", exchange: this.exchange, status, headers });
    this.raw.writeHead(status, headers);
    return this;
  }

  event(event: SseEvent): Promise<void> {
    this.head(200, `text/event-stream${this.inPieces ? "; charset=utf-8" : ""}`);
    fromSse(this.exchange, event).forEach(this.tape);
    return this.#write(this.inPieces ? awkwardly(event) : formatSse(event));
  }

  tell = (message: unknown): Promise<void> =>
    this.event({ event: "message", data: writeJson(message) });

  finish = async (response: JsonRecord, status: number): Promise<void> => {
    if (this.raw.writableEnded) return;
    const opens = "mcp-session-id" in this.extra;
    if (this.raw.headersSent || (this.inPieces && status === 200 && !opens)) {
      await this.tell(response);
    } else {
      const text = writeJson(response);
      this.head(status, `application/json${this.inPieces ? "; charset=utf-8" : ""}`);
      this.tape({ kind: "message", from: "server", text, exchange: this.exchange });
      await this.#write(text);
    }
    this.end();
  };

  end(): void {
    if (this.raw.writableEnded || this.raw.destroyed) return;
    this.tape({ kind: "end", from: "server", exchange: this.exchange });
    this.raw.end();
  }
}

/** The Streamable HTTP endpoint of one scenario. */
class Endpoint {
  readonly #ended = new Set<string | undefined>();
  #befallen = false;
  /** The body of the request whose stream was closed early. */
  #interrupted: string | undefined;

  constructor(private readonly play: Play) {}

  async serve(
    method: string,
    headers: RecordedHeaders,
    body: string,
    response: Response,
  ): Promise<void> {
    const { play } = this;
    const session = headers["mcp-session-id"];
    const sessions = SESSIONS.includes(play.habits.revision);
    if (session !== undefined && this.#ended.has(session)) return response.head(404).end();
    if (method === "DELETE" && sessions) {
      this.#ended.add(session);
      return response.head(204).end();
    }
    if (method === "GET" && headers["last-event-id"] !== undefined && this.#interrupted) {
      response.head(200, "text/event-stream");
      return void (await play.take(this.#interrupted, response));
    }
    if (method !== "POST") return response.head(405).end();

    const message = readJson(body);
    if (message === undefined) return response.head(400).end();
    if (dig(message, "method") === "initialize" && sessions) {
      response.extra["mcp-session-id"] = `~${randomUUID()}+/=`;
    }
    const listing = dig(message, "method") === "tools/list" && session !== undefined;
    if (listing && play.scene.mishap && !this.#befallen) {
      this.#befallen = true;
      if (play.scene.mishap === "session ends") {
        this.#ended.add(session);
        return response.head(404).end();
      }
      this.#interrupted = body;
      await response.event({ id: "stream-1/0", retry: RETRY_MS });
      return response.end();
    }
    if (!(await play.take(body, response))) response.head(202).end();
  }
}

/** Serves a mock server at a URL on the loopback interface. */
export async function webVenue(play: Play, openTape: OpenTape, recorder: Recorder): Promise<Venue> {
  const endpoint = new Endpoint(play);
  const tape = openTape();
  const attend = (request: IncomingMessage, raw: ServerResponse): void => {
    const exchange = recorder.nextExchange();
    const { method = "", url = "" } = request;
    const headers = headerMap(request.headers);
    const chunks: Buffer[] = [];
    let size = 0;
    request.on("error", () => {});
    request.on(
      "data",
      encodingWatch((flaw) => tape({ kind: "flaw", from: "client", flaw, exchange })),
    );
    request.on("data", (chunk: Buffer) => {
      size += chunk.length;
      if (size > MESSAGE_BYTES || !recorder.hold(chunk.length + CHUNK_BYTES)) request.destroy();
      else chunks.push(chunk);
    });
    request.on("end", () => {
      const text = Buffer.concat(chunks).toString();
      tape({ kind: "request", exchange, method, url, headers });
      if (text) tape({ kind: "message", from: "client", text, exchange });
      if (recorder.full) return void raw.destroy();
      const response = new Response(raw, exchange, tape, play.scene.inPieces);
      if (url.startsWith("/.well-known/")) response.head(404).end();
      else void endpoint.serve(method, headers, text, response);
    });
  };
  const server = createServer(attend);
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    words: [`http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp`],
    async close() {
      const closed = once(server.close(), "close");
      server.closeAllConnections();
      await closed;
    },
  };
}
