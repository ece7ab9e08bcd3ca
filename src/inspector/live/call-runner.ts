import type { RequestOptions } from "../../session/client/options.js";
import { valueBytes } from "../../util/budget.js";
import { messageOf } from "../../util/text.js";
import { MAY_HAVE_RUN_NOTICE, mayHaveRun } from "../may-have-run.js";
import type { PageCall, PublishUpdate } from "./page-protocol.js";
import { whyRevisionFailsCall } from "./revision-causes.js";

/** The timeout is long because someone is watching, and has a button to cancel with. */
export const CALL_TIMEOUT_MS = 60 * 60_000;
const MAX_CALLS = 500;

/** Makes a call. A call that continues after its first result passes each result to `show`. */
type Work = (options: RequestOptions, show: (result: unknown) => void) => Promise<unknown>;

interface HeldCall {
  call: PageCall;
  bytes: number;
  stop: AbortController;
  /** The sentence that says why the call was stopped. */
  stoppedBecause?: string;
}

/** Runs the page's calls, and keeps their history so that a reload loses nothing. */
export class CallRunner {
  readonly #calls = new Map<number, HeldCall>();
  #count = 0;

  constructor(
    private readonly publish: PublishUpdate,
    /** The memory that the history may take. Beyond it, the oldest calls are dropped. */
    private readonly maxBytes: number,
  ) {}

  /** The history, oldest first. */
  get all(): PageCall[] {
    return [...this.#calls.values()].map(({ call }) => call);
  }

  /** Starts a call, and returns its id. A form has one call at a time, so that no click can run a tool twice. */
  start(begun: Omit<PageCall, "id" | "time" | "running">, work: Work): number {
    const { action, key } = begun.request;
    if (this.all.some(({ request, running }) => running && request.key === key))
      throw new Error("The last call is still running. Wait for it, or cancel it.");
    const call = { ...begun, id: ++this.#count, time: Date.now(), running: true };
    const held: HeldCall = { call, bytes: 0, stop: new AbortController() };
    const show = (changes: Partial<PageCall>): void => {
      held.call = { ...held.call, ...changes };
      held.bytes = valueBytes(held.call);
      this.publish({ call: held.call });
      if (!changes.progress) this.#makeRoom(held);
    };
    const began = performance.now();
    const end = (outcome: Pick<PageCall, "result" | "error">): void => {
      const cause = whyRevisionFailsCall(call.revision, outcome);
      show({ ...outcome, cause, running: false, ms: performance.now() - began });
    };
    this.#calls.set(call.id, held);
    show({});
    const onProgress: RequestOptions["onProgress"] = (progress) => show({ progress });
    const { signal } = held.stop;
    const options = { signal, onProgress, fresh: true, timeoutMs: CALL_TIMEOUT_MS };
    work(options, (result) => show({ result })).then(
      (result) => end({ result }),
      (error: unknown) => {
        const reason = held.stoppedBecause ?? describe(error);
        const isUncertain = action === "call" && mayHaveRun(error);
        end({ error: isUncertain ? `${reason}\n${MAY_HAVE_RUN_NOTICE}` : reason });
      },
    );
    return call.id;
  }

  /** Cancels a call, if it still runs. */
  cancel(id: number, because = "Cancelled."): void {
    const held = this.#calls.get(id);
    if (!held?.call.running) return;
    held.stoppedBecause ??= because;
    held.stop.abort("The user cancelled the request.");
  }

  /** Cancels every call that still runs. */
  cancelAll(because?: string): void {
    for (const id of this.#calls.keys()) this.cancel(id, because);
  }

  #makeRoom(kept: HeldCall): void {
    let bytes = [...this.#calls.values()].reduce((sum, held) => sum + held.bytes, 0);
    for (const [id, held] of this.#calls) {
      if (held === kept || (bytes <= this.maxBytes && this.#calls.size <= MAX_CALLS)) return;
      if (held.call.running) continue;
      bytes -= held.bytes;
      this.#calls.delete(id);
      this.publish({ droppedCall: id });
    }
  }
}

function describe(error: unknown): string {
  const code = error instanceof Error && "code" in error ? error.code : undefined;
  return typeof code === "number" ? `Error ${code}: ${messageOf(error)}` : messageOf(error);
}
