import { once } from "node:events";
import type { ServerResponse } from "node:http";
import type { Writable } from "node:stream";
import { resolveLimits } from "../../protocol/limits.js";
import type { Transcript } from "../../transcript/format.js";
import { LineReader } from "../../transports/lines.js";
import { formatSse } from "../../transports/sse.js";
import { messageOf } from "../../util/text.js";
import { isCrossSite, listenOnLoopback, readBody, type Loopback } from "../loopback.js";
import { Understudy, type Outlet, type UnderstudyOptions } from "./replay-server.js";

type Options = Omit<UnderstudyOptions, "aside">;

const { messageBytes, unsentBytes } = resolveLimits();

/** Plays a transcript's server on this process's standard streams, until the input ends. */
export async function serveOnStdio(
  transcript: Transcript,
  output: Writable,
  options: Options,
): Promise<void> {
  const send = (text: string): void => {
    output.write(`${text}\n`);
    if (output.writableLength > unsentBytes) process.stdin.pause();
  };
  for (const event of ["drain", "error"]) output.on(event, () => process.stdin.resume());
  const understudy = new Understudy(transcript, { ...options, aside: send });
  const lines = new LineReader(messageBytes, {
    line: (text) => text.trim() && understudy.receive(text, { send, end: send }),
    oversize: () =>
      options.onMismatch({
        what: `The client sent over ${messageBytes} bytes in a line`,
        differences: [],
      }),
  });
  understudy.begin();
  process.stdin.on("data", (chunk: Buffer) => lines.push(chunk));
  await once(process.stdin, "end");
  lines.end();
}

function openStream(response: ServerResponse): void {
  if (response.headersSent) return;
  response.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders();
}

function outletOf(response: ServerResponse): Outlet {
  const send = (data: string): void => {
    openStream(response);
    response.write(formatSse({ event: "message", data }));
  };
  return {
    send,
    end(text, status) {
      if (response.headersSent) send(text);
      else response.writeHead(status, { "content-type": "application/json" }).write(text);
      response.end();
    },
  };
}

/** Plays a transcript's server over Streamable HTTP, on loopback, without sessions. */
export async function serveOnHttp(
  transcript: Transcript,
  port: number,
  options: Options,
): Promise<Loopback> {
  const streams = new Set<Outlet>();
  const aside = (text: string): void => [...streams].at(-1)?.send(text);
  const understudy = new Understudy(transcript, { ...options, aside });
  const server = await listenOnLoopback(port, (request, response) => {
    const outlet = outletOf(response);
    response.once("close", () => {
      streams.delete(outlet);
      understudy.drop(outlet);
    });
    if (isCrossSite(request)) response.writeHead(403).end();
    else if (request.method === "GET") {
      openStream(response);
      streams.add(outlet);
    } else if (request.method === "POST") {
      readBody(request, messageBytes).then(
        (text) => understudy.receive(text, outlet) || response.writeHead(202).end(),
        (error: unknown) => response.writeHead(413, { connection: "close" }).end(messageOf(error)),
      );
    } else response.writeHead(405, { allow: "GET, POST" }).end();
  });
  return { ...server, url: `${server.url}/mcp` };
}
