import { headerMap, type ConnectionRecorder, type Recorder } from "../../transcript/recorder.js";
import type { HttpAdapter } from "../../util/http/client-adapter.js";
import { messageOf } from "../../util/text.js";
import { exchangeEndRecorder, responseRecorder } from "../tap/stream-recorders.js";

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
export function recordingAdapter(
  adapter: HttpAdapter,
  recorder: Recorder,
  record: ConnectionRecorder,
): HttpAdapter {
  return {
    close: () => adapter.close?.(),
    async send(url, request) {
      const { method, headers, body, signal } = request;
      const exchange = recorder.nextExchange();
      const end = exchangeEndRecorder(record, exchange);
      const fail = (error: unknown): never => {
        if (signal.aborted) end("client");
        else end("server", messageOf(error) || "The connection failed.");
        throw error;
      };

      record({ kind: "request", exchange, method, url: url.href, headers });
      if (body !== undefined) record({ kind: "message", from: "client", text: body, exchange });
      const response = await adapter.send(url, request).catch(fail);
      const { status, header } = response;
      const responseHeaders = headerMap(
        Object.fromEntries(RESPONSE_HEADERS.map((name) => [name, header(name)])),
      );
      record({ kind: "response", exchange, status, headers: responseHeaders });
      const responseBody = responseRecorder(record, exchange, responseHeaders["content-type"]);
      return {
        ...response,
        discard() {
          end("client");
          responseBody.drop();
          response.discard();
        },
        async read(onChunk) {
          await response
            .read((chunk) => {
              responseBody.push(chunk);
              return onChunk(chunk);
            })
            .then(responseBody.end, fail)
            .finally(responseBody.drop);
          end("server");
        },
      };
    },
  };
}
