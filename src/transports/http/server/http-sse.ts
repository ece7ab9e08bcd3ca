// HTTP+SSE, the transport of the first revision. A GET opens an event stream, which names the URL
// that the client then posts its messages to. All that the server sends goes on that one stream.
// Spec: https://modelcontextprotocol.io/specification/2024-11-05/basic/transports#http-with-sse
import { principalOf, type Caller } from "../../../protocol/caller.js";
import type { ServerConnection } from "../../../session/server/connection.js";
import type { Reply } from "../../../session/transport.js";
import type { HttpExchange } from "../../../util/http/exchange.js";
import { deny } from "./deny.js";
import { backlogKeyOf, type EndpointState } from "./endpoint-state.js";
import { EventStream } from "./event-stream.js";

const UNCERTAIN =
  "The server's shared store failed while it passed the message on. It may or may not have taken effect.";

/** Gives the id of the connection that a POST is addressed to, if it is addressed to one. */
export function connectionIdOf({ target }: HttpExchange): string | undefined {
  return /[?&]sessionId=([^&]*)/.exec(target)?.[1];
}

/** Serves clients of the deprecated transport. */
export class HttpSseRoute {
  readonly #open = new Map<ServerConnection, EventStream>();

  constructor(private readonly endpoint: EndpointState) {}

  async get(exchange: HttpExchange, caller: Caller): Promise<void> {
    const { binding, stores, keepAliveMs } = this.endpoint;
    const stored = await stores.connections.open(principalOf(caller)?.id);
    exchange.kind = backlogKeyOf(caller, stored.id);
    const stream = new EventStream(exchange, keepAliveMs);
    const reply = this.#replyOn(stream, () => connection.resume());
    const connection: ServerConnection = binding.accept(reply, {
      caller,
      headers: () => exchange.headerEntries(),
      reauthenticate: this.endpoint.reauthenticator(exchange, caller, () => stream.end()),
      onResize: stored.resize,
    });
    stored.onMessage = (post) => connection.receive(post.text, post.caller, () => post.headers);
    // Only the end of its stream makes a client start anew.
    stored.onExpired = () => stream.end();
    this.#open.set(connection, stream);
    stream.onEnd = () => {
      this.#open.delete(connection);
      stored.close();
      connection.close();
    };
    stream.at(principalOf(caller)?.expiresAt, () => stream.end());
    // A proxy may have rewritten the path, so the client is told to keep the one that it used.
    stream.write({ event: "endpoint", data: `?sessionId=${stored.id}` });
  }

  async post(exchange: HttpExchange, caller: Caller, id: string, text: string): Promise<void> {
    const headers = exchange.headerEntries();
    const outcome = await this.endpoint.stores.connections.post(id, { text, caller, headers });
    if (outcome === "unknown")
      return deny(exchange, 404, "That session is unknown or has ended. Open a new stream.");
    // A 503 would invite the client to send the message a second time.
    if (outcome === "uncertain") return deny(exchange, 500, UNCERTAIN);
    exchange.respond(202);
  }

  async close(): Promise<void> {
    const closing = [...this.#open].map(async ([connection, stream]) => {
      await connection.drain("drainMs");
      stream.end();
    });
    await Promise.all(closing);
  }

  #replyOn(stream: EventStream, onCaughtUp: () => void): Reply {
    let holdsAnswer = false;
    const put = (data: string): boolean => {
      if (!stream.open) return false;
      this.endpoint.options.onTraffic?.("server", data);
      stream.write({ event: "message", data });
      return true;
    };
    return {
      send(data) {
        if (!stream.stalled) return put(data);
        // A stream that is behind is given up, unless its reader may be busy with an answer.
        if (!holdsAnswer) stream.abort();
        return false;
      },
      end(data) {
        if (data === undefined || !put(data)) return;
        holdsAnswer = true;
        stream.whenDrained(() => {
          holdsAnswer = false;
          onCaughtUp();
        });
      },
      caughtUp: () => stream.caughtUp(),
    };
  }
}
