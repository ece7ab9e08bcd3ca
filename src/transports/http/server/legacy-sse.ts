// HTTP+SSE, the first revision's transport: a GET opens a pipe, and POSTs feed it.
import { decode } from "../../../jsonrpc/codec.js";
import { Bus } from "../../../primitives/bus.js";
import { principalOf, type Caller } from "../../../primitives/context.js";
import { pack, reach, unpack } from "../../../primitives/records.js";
import { limitText } from "../../../protocol/limits.js";
import { Pipe } from "../../../session/server/pipe.js";
import { EventStream } from "./event-stream.js";
import { deny, pathOf, type Exchange } from "./exchange.js";
import type { Site } from "./site.js";

interface Post {
  id: string;
  /** Absent if the store has forgotten the pipe. Only its stream's end makes a client start anew. */
  text?: string;
  caller: Caller;
}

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
    this.#bus = new Bus(core.store, "pipes", (post) => this.#deliver(post), report);
  }

  async get(exchange: Exchange, caller: Caller): Promise<void> {
    const { core, options } = this.site;
    const { store, limits } = core;
    if (this.#open.size >= limits.sessions)
      return deny(exchange, 503, `As many streams are open as ${limitText(limits, "sessions")}.`);
    const id = crypto.randomUUID();
    await this.#bus.join();
    const record = pack({ owner: principalOf(caller)?.id });
    await reach(store.set(keyOf(id), record, limits.sessionIdleMs));
    const stream = new EventStream(exchange, this.site);
    const send = (data?: string): boolean => {
      if (stream.stalled) stream.abort();
      if (data === undefined || !stream.open) return stream.open;
      options.onTraffic?.("server", data);
      stream.write({ event: "message", data });
      return true;
    };
    const pipe = new Pipe(core, { send, end: send }, caller);
    this.#open.set(id, { pipe, stream });
    stream.onEnd = () => {
      this.#open.delete(id);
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
    await this.#pass({ id, text, caller });
    exchange.respond(202);
  }

  async close(): Promise<void> {
    const closing = [...this.#open.values()].map(async ({ pipe, stream }) => {
      await pipe.drain("drainMs");
      stream.end();
    });
    await Promise.all(closing);
  }

  async #pass(post: Post): Promise<void> {
    if (this.#open.has(post.id)) this.#deliver(post);
    else await this.#bus.tell(post);
  }

  #deliver({ id, text, caller }: Post): void {
    const open = this.#open.get(id);
    if (text === undefined) open?.stream.end();
    else open?.pipe.serve(decode(text, this.site.core.limits), text, caller);
  }
}
