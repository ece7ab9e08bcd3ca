// HTTP+SSE, the transport of the first revision. A GET opens the event stream on which the server
// sends everything, and its first event names the URL to POST to.
// Spec: https://modelcontextprotocol.io/specification/2024-11-05/basic/transports#http-with-sse
import { ClientError } from "../../../session/client/errors.js";
import { displayUrl } from "../../../util/http/urls.js";
import { networkFailure } from "./failures.js";
import type { HttpClient } from "./http-client.js";
import { isEventStream } from "./streams.js";

/**
 * Opens the stream and gives the URL for messages, or nothing if the server is not of that kind.
 */
export async function openHttpSse(
  client: HttpClient,
  signal: AbortSignal,
): Promise<URL | undefined> {
  const { inbox, url } = client;
  const headers = { accept: "text/event-stream" };
  const answer = await client.send({ method: "GET", headers, signal });
  if (answer.status === 401 || answer.status === 403 || answer.status >= 500)
    throw await client.failure(answer);
  if (!isEventStream(answer)) return void answer.discard();
  return new Promise((resolve, reject) => {
    let endpoint: URL | undefined;
    const ended = (cause?: unknown): void => {
      if (!endpoint) return cause instanceof ClientError ? reject(cause) : resolve(undefined);
      const { message } = networkFailure(url, "ended its event stream", cause);
      inbox.closed(new ClientError("closed", message, { cause }));
    };
    const reading = client.events(answer, ({ event = "message", data }) => {
      if (!data?.trim()) return;
      if (endpoint) return event === "message" ? inbox.message(data) : undefined;
      const named =
        event === "endpoint" && URL.canParse(data, answer.url) && new URL(data, answer.url);
      if (!named || named.origin !== url.origin) {
        const message = `${displayUrl(url)} opened a stream, but named no endpoint on its own origin.`;
        throw new ClientError("invalid", message);
      }
      resolve((endpoint = named));
    });
    reading.then(ended, ended);
  });
}
