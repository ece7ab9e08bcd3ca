// HTTP/1.1 on a bare socket. As a client, `node:http` would be slower than the fastest server here.
import { connect, type Socket } from "node:net";

export interface HttpAnswer {
  status: number;
  /** The header block as it came. */
  head: string;
  body: string;
}

/** Decodes a chunked body, or returns undefined if some of it has yet to arrive. */
function unchunk(text: string, start: number): string | undefined {
  let body = "";
  for (let at = start; ;) {
    const lineEnd = text.indexOf("\r\n", at);
    if (lineEnd === -1) return undefined;
    const size = parseInt(text.slice(at, lineEnd), 16);
    at = lineEnd + size + 4;
    if (at > text.length) return undefined;
    if (size === 0) return body;
    body += text.slice(lineEnd + 2, at - 2);
  }
}

function parse(text: string): HttpAnswer | undefined {
  const start = text.indexOf("\r\n\r\n") + 4;
  if (start === 3) return undefined;
  const head = text.slice(0, start);
  const length = /\ncontent-length: *(\d+)/i.exec(head)?.[1];
  if (text.length < start + Number(length)) return undefined;
  const chunked = /\ntransfer-encoding: *chunked/i.test(head);
  const body = chunked ? unchunk(text, start) : text.slice(start);
  return body === undefined ? undefined : { status: Number(head.slice(9, 12)), head, body };
}

/** The start of a request, up to the blank line. Each of `headers` ends with CRLF. */
export function requestHead(url: URL, method: string, headers: string, length: number): string {
  return (
    `${method} ${url.pathname} HTTP/1.1\r\nhost: ${url.host}\r\ncontent-type: application/json\r\n` +
    `accept: application/json, text/event-stream\r\n${headers}content-length: ${length}\r\n\r\n`
  );
}

/** The JSON messages in a plain answer or an event stream. */
export function messagesOf<T>({ body }: HttpAnswer): T[] {
  if (body.startsWith("{")) return [JSON.parse(body)];
  return Array.from(body.matchAll(/^data: ?(\{.*)$/gm), ([, data]) => JSON.parse(data!));
}

/** One kept-alive connection that carries one request at a time, in ASCII. */
export class RawHttp {
  #socket: Socket | undefined;
  #waiter: { resolve(answer: HttpAnswer): void; reject(error: Error): void } | undefined;

  constructor(private readonly url: URL) {}

  send(headers: string, body: string, method = "POST"): Promise<HttpAnswer> {
    this.#socket ??= this.#connect();
    this.#socket.write(requestHead(this.url, method, headers, body.length) + body, "latin1");
    return new Promise((resolve, reject) => (this.#waiter = { resolve, reject }));
  }

  /** Drops the connection. The next request opens another. */
  close(): void {
    this.#socket?.destroy();
    this.#socket = undefined;
    this.#waiter?.reject(new Error("The connection closed before the answer."));
    this.#waiter = undefined;
  }

  #connect(): Socket {
    const socket = connect({ host: this.url.hostname, port: Number(this.url.port), noDelay: true });
    let text = "";
    socket.on("data", (chunk) => {
      text += chunk.toString("latin1");
      const answer = parse(text);
      if (!answer) return;
      text = "";
      this.#waiter?.resolve(answer);
      this.#waiter = undefined;
    });
    return socket.on("error", () => {}).on("close", () => this.#socket === socket && this.close());
  }
}
