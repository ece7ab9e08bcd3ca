// HTTP+SSE, the first revision's transport: a GET opens a pipe, and POSTs feed it.
import { decode } from "../../../jsonrpc/codec.js";
import { RpcError } from "../../../jsonrpc/errors.js";
import { Bus } from "../../../primitives/bus.js";
import { principalOf, type Caller } from "../../../primitives/context.js";
import { pack, reach, unpack } from "../../../primitives/records.js";
import { McpCode } from "../../../protocol/methods.js";
import { Pipe } from "../../../session/server/pipe.js";
import { kindOf } from "./backlog.js";
import { EventStream } from "./event-stream.js";
import { deny, pathOf, type Exchange } from "./exchange.js";
import type { Site } from "./site.js";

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
export function pipeIdOf({ target }: Exchange): string | undefined {
  return /[?&]sessionId=([^&]*)/.exec(target)?.[1];
}

/** Serves clients of the deprecated transport. */
export class LegacyRoute {
  readonly #open = new Map<string, { pipe: Pipe; stream: EventStream }>();
  readonly #bus: Bus<Post>;

  constructor(private readonly site: Site) {
    const { core } = site;
    const report = (error: unknown): void => void core.report(error, "use of the store");
    this.#bus = new Bus(core.store, "pipes", (post) => this.#deliver(post), report, {
      parcels: { bytes: core.limits.receivingBytes, isOurs: (id) => this.#open.has(id) },
    });
  }

  async get(exchange: Exchange, caller: Caller): Promise<void> {
    const { core, table } = this.site;
    const { store, limits } = core;
    const id = crypto.randomUUID();
    const owner = principalOf(caller)?.id;
    // The session lasts as long as its stream, so it is never idle.
    const place = { owner, busy: true, usedAt: Date.now(), evict() {} };
    table.add(place, 0);
    try {
      await this.#bus.join();
      await reach(store.set(keyOf(id), pack({ owner }), limits.sessionIdleMs));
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

  async post(exchange: Exchange, caller: Caller, id: string, text: string): Promise<void> {
    const { store, limits } = this.site.core;
    const record = await reach(store.touch(keyOf(id), limits.sessionIdleMs));
    if (!record) await this.#pass({ id, caller });
    if (!record || unpack<{ owner?: string }>(record).owner !== principalOf(caller)?.id)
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

  #pipeInto(stream: EventStream, caller: Caller, onResize: (bytes: number) => void): Pipe {
    const { core, options } = this.site;
    let holdsAnswer = false;
    const put = (data: string): boolean => {
      if (!stream.open) return false;
      options.onTraffic?.("server", data);
      stream.write({ event: "message", data });
      return true;
    };
    const pipe: Pipe = new Pipe(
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
    else await this.#bus.tell(post, post.id, principalOf(post.caller)?.id);
  }

  #deliver({ id, text, caller }: Post): void {
    const open = this.#open.get(id);
    if (text === undefined) open?.stream.end();
    else open?.pipe.serve(decode(text, this.site.core.limits), text, caller);
  }
}
