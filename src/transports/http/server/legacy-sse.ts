// HTTP+SSE, the first revision's transport: a GET opens a pipe, and POSTs feed it.
import { Bus } from "../../../cluster/bus.js";
import { decodeRecord, encodeRecord, storeCall } from "../../../cluster/records.js";
import { decodeMessage } from "../../../jsonrpc/codec.js";
import { RpcError } from "../../../jsonrpc/errors.js";
import { principalOf, type Caller } from "../../../primitives/context.js";
import { McpCode } from "../../../protocol/methods.js";
import { ServerConnection } from "../../../session/server/connection.js";
import { kindOf } from "../../../util/http/backlog.js";
import { deny, pathOf, type HttpExchange } from "../../../util/http/exchange.js";
import type { EndpointState } from "./endpoint-state.js";
import { EventStream } from "./event-stream.js";

interface Post {
  id: string;
  /** Absent if the store has forgotten the pipe. Only its stream's end makes a client start anew. */
  text?: string;
  caller: Caller;
}

const UNCERTAIN =
  "The server's shared store failed while it passed the message on. It may or may not have taken effect.";

const keyOf = (id: string): string => `pipe:${id}`;

/** The pipe that a POST is addressed to, if it is addressed to one. */
export function pipeIdOf({ target }: HttpExchange): string | undefined {
  return /[?&]sessionId=([^&]*)/.exec(target)?.[1];
}

/** Serves clients of the deprecated transport. */
export class LegacyRoute {
  readonly #open = new Map<string, { pipe: ServerConnection; stream: EventStream }>();
  readonly #bus: Bus<Post>;

  constructor(private readonly site: EndpointState) {
    const { core } = site;
    const report = (error: unknown): void => void core.report(error, "use of the store");
    this.#bus = new Bus(core.store, "pipes", (post) => this.#deliver(post), report, {
      parcels: { bytes: core.limits.receivingBytes, isOurs: (id) => this.#open.has(id) },
    });
  }

  async get(exchange: HttpExchange, caller: Caller): Promise<void> {
    const { core, table } = this.site;
    const { store, limits } = core;
    const id = crypto.randomUUID();
    const owner = principalOf(caller)?.id;
    // The session lasts as long as its stream, so it is never idle.
    const place = { owner, busy: true, usedAt: Date.now(), evict() {} };
    table.add(place, 0);
    try {
      await this.#bus.join();
      await storeCall(store.set(keyOf(id), encodeRecord({ owner }), limits.sessionIdleMs));
    } catch (error) {
      table.remove(place);
      throw error;
    }
    exchange.kind = kindOf(caller, id);
    const stream = new EventStream(exchange, this.site);
    const pipe = this.#pipeInto(stream, caller, (bytes) => table.resize(place, bytes));
    this.#open.set(id, { pipe, stream });
    stream.onEnd = () => {
      this.#open.delete(id);
      table.remove(place);
      pipe.close();
      store.delete(keyOf(id)).catch(() => {});
    };
    stream.at(principalOf(caller)?.expiresAt, () => stream.end());
    // A path that began with two slashes would be read as another host.
    const path = pathOf(exchange).replace(/^[/\\]+/, "/");
    stream.write({ event: "endpoint", data: `${path}?sessionId=${id}` });
  }

  async post(exchange: HttpExchange, caller: Caller, id: string, text: string): Promise<void> {
    const { store, limits } = this.site.core;
    const record = await storeCall(store.touch(keyOf(id), limits.sessionIdleMs));
    if (!record) await this.#pass({ id, caller });
    if (!record || decodeRecord<{ owner?: string }>(record).owner !== principalOf(caller)?.id)
      return deny(exchange, 404, "That session is unknown or has ended. Open a new stream.");
    try {
      await this.#pass({ id, text, caller });
    } catch (error) {
      if (!(error instanceof RpcError && error.code === McpCode.Unavailable)) throw error;
      // A write that fails may have been made all the same, and 503 would invite a second one.
      return deny(exchange, 500, UNCERTAIN);
    }
    exchange.respond(202);
  }

  async close(): Promise<void> {
    const closing = [...this.#open.values()].map(async ({ pipe, stream }) => {
      await pipe.drain("drainMs");
      stream.end();
    });
    await Promise.all(closing);
  }

  #pipeInto(
    stream: EventStream,
    caller: Caller,
    onResize: (bytes: number) => void,
  ): ServerConnection {
    const { core, options } = this.site;
    let holdsAnswer = false;
    const put = (data: string): boolean => {
      if (!stream.open) return false;
      options.onTraffic?.("server", data);
      stream.write({ event: "message", data });
      return true;
    };
    const pipe: ServerConnection = new ServerConnection(
      core,
      {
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
            pipe.resume();
          });
        },
      },
      caller,
      onResize,
    );
    return pipe;
  }

  async #pass(post: Post): Promise<void> {
    if (this.#open.has(post.id)) this.#deliver(post);
    else await this.#bus.publish(post, post.id, principalOf(post.caller)?.id);
  }

  #deliver({ id, text, caller }: Post): void {
    const open = this.#open.get(id);
    if (text === undefined) open?.stream.end();
    else open?.pipe.serve(decodeMessage(text, this.site.core.limits), text, caller);
  }
}
