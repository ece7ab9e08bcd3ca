import type { Side } from "../../transcript/format.js";
import { headerMap, type ConnectionRecorder, type Recorder } from "../../transcript/recorder.js";
import type { HttpAdapter } from "../../util/http/client-adapter.js";
import { messageOf } from "../../util/text.js";
import { eventStream, wholeBody } from "../tap/listen.js";

/** An adapter cannot list a response's headers, so those that MCP or the checker uses are named. */
const RESPONSE_HEADERS = [
  "allow",
  "cache-control",
  "content-length",
  "content-type",
  "location",
  "mcp-protocol-version",
  "mcp-session-id",
  "retry-after",
  "www-authenticate",
  "x-accel-buffering",
];

/** Wraps an adapter so that our own client's HTTP traffic is recorded, as a tap would record it. */
export function overhear(
  carrier: HttpAdapter,
  recorder: Recorder,
  tape: ConnectionRecorder,
): HttpAdapter {
  return {
    close: () => carrier.close?.(),
    async send(url, request) {
      const { method, headers, body, signal } = request;
      const exchange = recorder.nextExchange();
      let ended = false;
      const end = (from: Side, error?: string): void => {
        if (!ended) tape({ kind: "end", from, exchange, error });
        ended = true;
      };
      const broke = (error: unknown): never => {
        if (signal.aborted) end("client");
        else end("server", messageOf(error) || "The connection failed.");
        throw error;
      };

      tape({ kind: "request", exchange, method, url: url.href, headers });
      if (body !== undefined) tape({ kind: "message", from: "client", text: body, exchange });
      const answer = await carrier.send(url, request).catch(broke);
      const { status, header } = answer;
      const heard = headerMap(
        Object.fromEntries(RESPONSE_HEADERS.map((name) => [name, header(name)])),
      );
      tape({ kind: "response", exchange, status, headers: heard });
      const listener = heard["content-type"]?.includes("text/event-stream")
        ? eventStream(tape, exchange)
        : wholeBody(tape, "server", exchange);
      return {
        ...answer,
        discard() {
          end("client");
          listener.drop();
          answer.discard();
        },
        async read(onChunk) {
          await answer
            .read((chunk) => (listener.push(chunk), onChunk(chunk)))
            .then(listener.end, broke)
            .finally(listener.drop);
          end("server");
        },
      };
    },
  };
}
