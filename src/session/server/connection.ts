import { decodeMessage, type Decoded } from "../../jsonrpc/codec.js";
import type { Caller } from "../../primitives/context.js";
import { waitAtMost } from "../../util/async.js";
import type { Connection, Reply } from "../transport.js";
import type { RequestSource } from "./call.js";
import { serve } from "./dispatch.js";
import { ServerSession } from "./session.js";
import type { ServerState } from "./state.js";

/** A connection on which all messages share one way back, as on stdio. */
export class ServerConnection implements Connection {
  readonly #session: ServerSession;
  readonly #arrival: RequestSource;
  /** Changes that a stalled reader was not told of. Each is kept once, so they are bounded. */
  readonly #untold = new Set<string>();

  constructor(
    private readonly core: ServerState,
    reply: Reply,
    caller: Caller,
    onResize?: ServerSession["onResize"],
  ) {
    core.serving = true;
    this.#session = new ServerSession(core);
    this.#session.onResize = onResize;
    this.#session.pushTo((text) => reply.send(text) || this.#untold.add(text));
    this.#arrival = { reply, caller, session: this.#session };
    core.changes.join().catch((error: unknown) => core.report(error, "use of the store"));
  }

  receive(text: string): void {
    this.serve(decodeMessage(text, this.core.limits), text);
  }

  serve(message: Decoded | Decoded[], source: string, caller?: Caller): void {
    if (this.#session.phase === "closed") return;
    serve(this.core, message, source, caller ? { ...this.#arrival, caller } : this.#arrival);
  }

  /** The reader has caught up. */
  resume(): void {
    for (const text of this.#untold) if (this.#arrival.reply.send(text)) this.#untold.delete(text);
  }

  async drain(limit: "shutdownMs" | "drainMs" = "shutdownMs"): Promise<void> {
    const session = this.#session;
    const { limits } = this.core;
    for (const call of session.calls?.values() ?? []) call.windDown();
    if (session.calls?.size)
      await waitAtMost(limits[limit], new Promise<void>((idle) => (session.onIdle = idle)));
    for (const call of session.calls?.values() ?? []) call.abandon(limit);
    this.close();
    await this.core.work.settle();
  }

  close(): void {
    this.#session.close();
  }
}
