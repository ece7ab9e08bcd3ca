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
import { MAX_FRAME_BYTES, utf8Checker } from "../probe-client/bytes.js";
import type { MockResponder, MockServer } from "./server.js";
import { orderedWriter, type MockTransport, type OpenRecorder } from "./transport.js";

/** The stream that breaks is closed once for each of these waits. At the last, the one before holds. */
const RETRIES_MS = [200, 400, undefined];
const SESSION_HEADER = "MCP-Session-Id";
const LOG_MESSAGE = writeJson({
  jsonrpc: "2.0",
  method: "notifications/message",
  params: { level: "emergency", data: "Only a test." },
});

/**
 * Formats an event in valid but unusual syntax: a comment before it, no event name, CRLF line ends,
 * no space after the colon, and two data lines.
 */
function formatUnusualSse({ data = "" }: SseEvent): string {
  return `: still here\r\n\r\ndata:${data.replace(",", ",\r\ndata: ")}\r\n\r\n`;
}

/** The mock server's response in one HTTP exchange, recorded as it is written. */
class RecordedResponse implements MockResponder {
  readonly extraHeaders: RecordedHeaders = {};
  readonly #write: (text: string) => Promise<void>;

  constructor(
    private readonly raw: ServerResponse,
    private readonly exchange: number,
    readonly record: ConnectionRecorder,
    private readonly inChunks = false,
  ) {
    this.#write = orderedWriter(raw, inChunks);
    raw
      .on("error", () => {})
      .on("close", () => {
        if (!raw.writableEnded) record({ kind: "end", from: "client", exchange });
      });
  }

  head(status: number, type?: string): this {
    if (this.raw.headersSent) return this;
    const headers = { ...this.extraHeaders, ...(type && { "content-type": type }) };
    this.record({ kind: "response", exchange: this.exchange, status, headers: headerMap(headers) });
    this.raw.writeHead(status, headers);
    return this;
  }

  event(event: SseEvent): Promise<void> {
    this.head(200, `text/event-stream${this.inChunks ? "; charset=utf-8" : ""}`);
    fromSse(this.exchange, event).forEach(this.record);
    return this.#write(this.inChunks ? formatUnusualSse(event) : formatSse(event));
  }

  send = (message: unknown): Promise<void> =>
    this.event({ event: "message", data: writeJson(message) });

  finish = async (response: JsonRecord, status: number): Promise<void> => {
    if (this.raw.writableEnded) return;
    const opens = SESSION_HEADER in this.extraHeaders;
    if (this.raw.headersSent || (this.inChunks && status === 200 && !opens)) {
      await this.send(response);
    } else {
      const text = writeJson(response);
      this.head(status, `application/json${this.inChunks ? "; charset=utf-8" : ""}`);
      this.record({ kind: "message", from: "server", text, exchange: this.exchange });
      await this.#write(text);
    }
    this.end();
  };

  end(): void {
    if (this.raw.writableEnded || this.raw.destroyed) return;
    this.record({ kind: "end", from: "server", exchange: this.exchange });
    this.raw.end();
  }
}

/** The Streamable HTTP endpoint of one scenario. */
class Endpoint {
  readonly #ended = new Set<string | undefined>();
  #disrupted = false;
  /** The body of the request whose stream was closed early. */
  #interrupted: string | undefined;
  #breaks = 0;
  #standalone: RecordedResponse | undefined;

  constructor(private readonly mock: MockServer) {}

  async serve(
    method: string,
    headers: RecordedHeaders,
    body: string,
    response: RecordedResponse,
  ): Promise<void> {
    const { mock } = this;
    const { endpoint, sessionEndsAt } = mock.scenario;
    const session = headers["mcp-session-id"];
    const sessions = SESSIONS.includes(mock.profile.revision) && endpoint !== "no sessions";
    if (session !== undefined && this.#ended.has(session)) return response.head(404).end();
    if (method === "DELETE" && sessions && endpoint !== "no deletion") {
      this.#ended.add(session);
      return response.head(204).end();
    }
    if (method === "GET" && endpoint === "stream breaks") return this.#listen(headers, response);
    if (method !== "POST") return response.head(405).end();

    const message = readJson(body);
    const asked = dig(message, "method");
    const isProbe = !mock.sentInitialize && asked !== "initialize";
    if (message === undefined || (isProbe && endpoint === "plain refusal"))
      return response.head(400).end();
    if (asked === "initialize" && sessions)
      response.extraHeaders[SESSION_HEADER] = `~Ab${randomUUID()}+/=`;
    if (session !== undefined && !this.#disrupted) {
      if (sessionEndsAt && asked === sessionEndsAt) {
        this.#disrupted = true;
        this.#ended.add(session);
        return response.head(404).end();
      }
      if (asked === "tools/list" && endpoint === "stream breaks") {
        this.#disrupted = true;
        this.#interrupted = body;
        return this.#sendAndBreak(response);
      }
    }
    if (!(await mock.receive(body, response))) response.head(202).end();
  }

  /** Opens the standalone stream, or resumes the stream that was closed. */
  async #listen(headers: RecordedHeaders, response: RecordedResponse): Promise<void> {
    if (headers["last-event-id"] === undefined || !this.#interrupted) {
      this.#standalone = response;
      return response.event({ id: `standalone/${randomUUID()}` });
    }
    if (this.#breaks < RETRIES_MS.length) return this.#sendAndBreak(response);
    response.head(200, "text/event-stream");
    await this.mock.receive(this.#interrupted, response);
  }

  /**
   * Sends events and closes the stream before the response. The last event on it has no id, and the
   * session's last id is on another stream, so only a client that keeps an id for each stream is right.
   */
  async #sendAndBreak(response: RecordedResponse): Promise<void> {
    const part = this.#breaks++;
    await response.event({ id: `list/${part}/0`, retry: RETRIES_MS[part] });
    await response.event({ id: `list/${part}/1`, data: LOG_MESSAGE });
    await response.event({ data: LOG_MESSAGE });
    await this.#standalone?.event({ id: `standalone/${part}`, data: LOG_MESSAGE });
    response.end();
  }
}

/** Serves a mock server at a URL on the loopback interface. */
export async function httpMockTransport(
  mock: MockServer,
  openRecorder: OpenRecorder,
  recorder: Recorder,
): Promise<MockTransport> {
  const endpoint = new Endpoint(mock);
  const record = openRecorder();
  const onRequest = (request: IncomingMessage, raw: ServerResponse): void => {
    const exchange = recorder.nextExchange();
    const { method = "", url = "" } = request;
    const headers = headerMap(request.headers);
    const chunks: Buffer[] = [];
    let size = 0;
    request.on("error", () => {});
    request.on(
      "data",
      utf8Checker((flaw) => record({ kind: "flaw", from: "client", flaw, exchange })),
    );
    request.on("data", (chunk: Buffer) => {
      size += chunk.length;
      if (size > MAX_FRAME_BYTES || !recorder.reserve(chunk.length + CHUNK_BYTES))
        request.destroy();
      else chunks.push(chunk);
    });
    request.on("end", () => {
      const text = Buffer.concat(chunks).toString();
      record({ kind: "request", exchange, method, url, headers });
      if (text) record({ kind: "message", from: "client", text, exchange });
      if (recorder.full) return void raw.destroy();
      const response = new RecordedResponse(raw, exchange, record, mock.scenario.inChunks);
      if (url.startsWith("/.well-known/")) response.head(404).end();
      else void endpoint.serve(method, headers, text, response);
    });
  };
  const server = createServer(onRequest);
  await once(server.listen(0, "127.0.0.1"), "listening");
  mock.origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    args: [`${mock.origin}/mcp`],
    async close() {
      const closed = once(server.close(), "close");
      server.closeAllConnections();
      await closed;
    },
  };
}
