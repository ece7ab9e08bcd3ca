import { once } from "node:events";
import type { ServerResponse } from "node:http";
import type { Writable } from "node:stream";
import { resolveLimits } from "../../protocol/limits.js";
import type { Transcript } from "../../transcript/format.js";
import { LineReader } from "../../transports/lines.js";
import { formatSse } from "../../transports/sse.js";
import { messageOf } from "../../util/text.js";
import {
  isCrossSite,
  listenOnLoopback,
  readRequestText,
  type LoopbackServer,
} from "../loopback.js";
import { ReplayServer, type ReplayServerOptions, type ReplyChannel } from "./replay-server.js";

type Options = Omit<ReplayServerOptions, "sendUnsolicited">;

const { messageBytes, unsentBytes } = resolveLimits();

/** Plays a transcript's server on this process's standard streams, until the input ends. */
export async function serveReplayOnStdio(
  transcript: Transcript,
  output: Writable,
  options: Options,
): Promise<void> {
  const send = (text: string): void => {
    output.write(`${text}\n`);
    if (output.writableLength > unsentBytes) process.stdin.pause();
  };
  for (const event of ["drain", "error"]) output.on(event, () => process.stdin.resume());
  const replayServer = new ReplayServer(transcript, { ...options, sendUnsolicited: send });
  const lines = new LineReader(messageBytes, {
    line: (text) => text.trim() && replayServer.receive(text, { send, end: send }),
    oversize: () =>
      options.onMismatch({
        what: `The client sent over ${messageBytes} bytes in a line`,
        differences: [],
      }),
  });
  replayServer.begin();
  process.stdin.on("data", (chunk: Buffer) => lines.push(chunk));
  await once(process.stdin, "end");
  lines.end();
}

function openStream(response: ServerResponse): void {
  if (response.headersSent) return;
  response.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders();
}

function channelOf(response: ServerResponse): ReplyChannel {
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
export async function serveReplayOnHttp(
  transcript: Transcript,
  port: number,
  options: Options,
): Promise<LoopbackServer> {
  const streams = new Set<ReplyChannel>();
  const sendUnsolicited = (text: string): void => [...streams].at(-1)?.send(text);
  const replayServer = new ReplayServer(transcript, { ...options, sendUnsolicited });
  const server = await listenOnLoopback(port, (request, response) => {
    const channel = channelOf(response);
    response.once("close", () => {
      streams.delete(channel);
      replayServer.drop(channel);
    });
    if (isCrossSite(request)) response.writeHead(403).end();
    else if (request.method === "GET") {
      openStream(response);
      streams.add(channel);
    } else if (request.method === "POST") {
      readRequestText(request, messageBytes).then(
        (text) => replayServer.receive(text, channel) || response.writeHead(202).end(),
        (error: unknown) => response.writeHead(413, { connection: "close" }).end(messageOf(error)),
      );
    } else response.writeHead(405, { allow: "GET, POST" }).end();
  });
  return { ...server, url: `${server.url}/mcp` };
}
