import { decodeMessage, type Invalid } from "../../jsonrpc/codec.js";
import type { Caller } from "../../protocol/caller.js";
import { waitAtMost } from "../../util/async.js";
import type { ClosingLimit } from "../../util/running-work.js";
import type { Connection, HeaderSource, Reauthenticate, Reply } from "../transport.js";
import type { RequestSource } from "./request-source.js";
import { serve } from "./pipeline.js";
import { ServerSession } from "./session.js";
import type { ServerState } from "./state.js";

/** Who is at the other end of a connection, and what its session may hold. */
export interface ConnectionOptions {
  /** With "local", the client is trusted like the user who owns this process, as on stdio. */
  caller: Caller;
  /** The headers of each message that does not bring its own. */
  headers?: HeaderSource;
  /** @internal */
  reauthenticate?: Reauthenticate;
  /** Hears how much memory the session is about to hold, and throws to refuse that. */
  onResize?: (bytes: number) => void;
}

/** One client's connection, on which all messages share one way back, as on stdio. */
export class ServerConnection implements Connection {
  readonly #state: ServerState;
  readonly #session: ServerSession;
  readonly #source: RequestSource;
  /** The changes that a stalled reader has missed. Each is kept once, so they are bounded. */
  readonly #missed = new Set<string>();

  /** @internal */
  constructor(state: ServerState, reply: Reply, options: ConnectionOptions) {
    const { caller, headers, reauthenticate, onResize } = options;
    this.#state = state;
    this.#session = new ServerSession(state);
    this.#session.onResize = onResize;
    const push = (text: string): boolean => reply.send(text) || Boolean(this.#missed.add(text));
    const caughtUp = (): Promise<void> | undefined => reply.caughtUp?.();
    this.#session.pushTo({ push, caughtUp }, { caller, headers, reauthenticate });
    this.#source = { reply, caller, headers, reauthenticate, session: this.#session };
    state.changes.ready()?.catch((error: unknown) => state.report(error, "use of the store"));
  }

  receive(text: string, caller?: Caller, headers = this.#source.headers): void {
    if (this.#session.phase === "closed") return;
    const source = caller ? { ...this.#source, caller, headers } : this.#source;
    serve(this.#state, decodeMessage(text, this.#state.limits), source);
  }

  /** Answers a message that the transport could not read, such as one that is too large. */
  reject(message: Invalid): void {
    if (this.#session.phase !== "closed") serve(this.#state, message, this.#source);
  }

  /** Sends the changes that were missed, once the reader has caught up. */
  resume(): void {
    for (const text of this.#missed) if (this.#source.reply.send(text)) this.#missed.delete(text);
  }

  async drain(limit: ClosingLimit = "shutdownMs"): Promise<void> {
    const session = this.#session;
    const { limits, work } = this.#state;
    for (const call of session.calls?.values() ?? []) call.windDown();
    if (session.calls?.size)
      await waitAtMost(limits[limit], new Promise<void>((idle) => (session.onIdle = idle)));
    for (const call of session.calls?.values() ?? []) call.abandon(limit);
    this.close();
    await work.settle();
  }

  close(): void {
    this.#session.close();
  }
}
