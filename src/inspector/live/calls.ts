import type { RequestOptions } from "../../session/client/options.js";
import { valueBytes } from "../../util/budget.js";
import { messageOf } from "../../util/text.js";
import { mayHaveRun, UNCERTAIN } from "../uncertain.js";
import type { Call, Update } from "./events.js";

/** The timeout is long because someone is watching, and has a button to cancel with. */
const PATIENCE_MS = 60 * 60_000;

/** The memory that all results together may take. Beyond it, the oldest are dropped. */
const MOST_BYTES = 256 * 1024 * 1024;
const LET_GO = "How this call ended is no longer held, to make room for later results.";

/** Makes a call. A call that continues after its first result passes each result to `show`. */
type Work = (options: RequestOptions, show: (result: unknown) => void) => Promise<unknown>;

/** Runs the page's calls, and keeps the latest of each form so that a reload loses nothing. */
export class Calls {
  readonly #calls = new Map<string, { call: Call; bytes: number; stop: AbortController }>();

  constructor(private readonly publish: (update: Update) => void) {}

  /** The current state of every call. */
  get all(): Call[] {
    return [...this.#calls.values()].map(({ call }) => call);
  }

  /**
   * Starts a call, which replaces the form's previous one. `hasEffects` is true for a tool call,
   * which may have changed something even if it fails.
   */
  start(key: string, hasEffects: boolean, work: Work): void {
    this.cancel(key);
    const own = { call: { key, running: true }, bytes: 0, stop: new AbortController() };
    const show = (call: Omit<Call, "key">): void => {
      own.call = { key, ...call };
      own.bytes = valueBytes(call);
      if (this.#calls.get(key) !== own) return;
      this.publish({ calls: [own.call] });
      if (!call.progress) this.#makeRoom(key);
    };
    this.#calls.delete(key);
    this.#calls.set(key, own);
    show({ running: true });
    const began = performance.now();
    const { signal } = own.stop;
    const onProgress: RequestOptions["onProgress"] = (progress) =>
      show({ running: true, progress });
    const options = { signal, onProgress, fresh: true, timeoutMs: PATIENCE_MS };
    work(options, (result) => show({ running: true, result })).then(
      (result) => show({ running: false, result, ms: performance.now() - began }),
      (error: unknown) => {
        const cause = signal.aborted ? "Cancelled." : describe(error);
        const uncertain = hasEffects && mayHaveRun(error);
        show({ running: false, error: uncertain ? `${cause}\n${UNCERTAIN}` : cause });
      },
    );
  }

  /** Cancels a form's call, if it still runs. */
  cancel(key: string): void {
    const own = this.#calls.get(key);
    if (own?.call.running) own.stop.abort("The user cancelled the request.");
  }

  /** Cancels every call that still runs. */
  cancelAll(): void {
    for (const key of this.#calls.keys()) this.cancel(key);
  }

  #makeRoom(spared: string): void {
    let bytes = [...this.#calls.values()].reduce((sum, own) => sum + own.bytes, 0);
    for (const [key, own] of this.#calls) {
      if (bytes <= MOST_BYTES) return;
      if (key === spared || own.call.running) continue;
      bytes -= own.bytes;
      Object.assign(own, { call: { key, running: false, error: LET_GO }, bytes: 0 });
    }
  }
}

function describe(error: unknown): string {
  const code = error instanceof Error && "code" in error ? error.code : undefined;
  return typeof code === "number" ? `Error ${code}: ${messageOf(error)}` : messageOf(error);
}
