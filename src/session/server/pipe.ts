import { decode, type Decoded } from "../../jsonrpc/codec.js";
import { atMost } from "../../primitives/async.js";
import type { Caller } from "../../primitives/context.js";
import type { Connection, Reply } from "../seam.js";
import type { Arrival } from "./call.js";
import type { Core } from "./core.js";
import { serve } from "./dispatch.js";
import { Session } from "./session.js";

/** A connection on which all messages share one way back, as on stdio. */
export class Pipe implements Connection {
  readonly #session: Session;
  readonly #arrival: Arrival;
  /** Changes that a stalled reader was not told of. Each is kept once, so they are bounded. */
  readonly #untold = new Set<string>();

  constructor(
    private readonly core: Core,
    reply: Reply,
    caller: Caller,
    onResize?: Session["onResize"],
  ) {
    core.serving = true;
    this.#session = new Session(core);
    this.#session.onResize = onResize;
    this.#session.pushTo((text) => reply.send(text) || this.#untold.add(text));
    this.#arrival = { reply, caller, session: this.#session };
    core.changes.join().catch((error: unknown) => core.report(error, "use of the store"));
  }

  receive(text: string): void {
    this.serve(decode(text, this.core.limits), text);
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
      await atMost(limits[limit], new Promise<void>((idle) => (session.onIdle = idle)));
    for (const call of session.calls?.values() ?? []) call.abandon(limit);
    this.close();
    await this.core.work.settle();
  }

  close(): void {
    this.#session.close();
  }
}
