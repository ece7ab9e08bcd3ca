import type { RequestOptions } from "../../session/client/options.js";
import { valueBytes } from "../../util/budget.js";
import { messageOf } from "../../util/text.js";
import { MAY_HAVE_RUN_NOTICE, mayHaveRun } from "../may-have-run.js";
import type { PageCall, PageUpdate } from "./page-protocol.js";

/** The timeout is long because someone is watching, and has a button to cancel with. */
const CALL_TIMEOUT_MS = 60 * 60_000;

/** The memory that all results together may take. Beyond it, the oldest are dropped. */
const MAX_BYTES = 256 * 1024 * 1024;
const DROPPED_NOTICE = "How this call ended is no longer held, to make room for later results.";

/** Makes a call. A call that continues after its first result passes each result to `show`. */
type Work = (options: RequestOptions, show: (result: unknown) => void) => Promise<unknown>;

/** Runs the page's calls, and keeps the latest of each form so that a reload loses nothing. */
export class CallRunner {
  readonly #calls = new Map<string, { call: PageCall; bytes: number; stop: AbortController }>();

  constructor(private readonly publish: (update: PageUpdate) => void) {}

  /** The current state of every call. */
  get all(): PageCall[] {
    return [...this.#calls.values()].map(({ call }) => call);
  }

  /**
   * Starts a call, which replaces the form's previous one. `hasEffects` is true for a tool call,
   * which may have changed something even if it fails.
   */
  start(key: string, hasEffects: boolean, work: Work): void {
    this.cancel(key);
    const entry = { call: { key, running: true }, bytes: 0, stop: new AbortController() };
    const show = (call: Omit<PageCall, "key">): void => {
      entry.call = { key, ...call };
      entry.bytes = valueBytes(call);
      if (this.#calls.get(key) !== entry) return;
      this.publish({ calls: [entry.call] });
      if (!call.progress) this.#makeRoom(key);
    };
    this.#calls.delete(key);
    this.#calls.set(key, entry);
    show({ running: true });
    const began = performance.now();
    const { signal } = entry.stop;
    const onProgress: RequestOptions["onProgress"] = (progress) =>
      show({ running: true, progress });
    const options = { signal, onProgress, fresh: true, timeoutMs: CALL_TIMEOUT_MS };
    work(options, (result) => show({ running: true, result })).then(
      (result) => show({ running: false, result, ms: performance.now() - began }),
      (error: unknown) => {
        const cause = signal.aborted ? "Cancelled." : describe(error);
        const uncertain = hasEffects && mayHaveRun(error);
        show({ running: false, error: uncertain ? `${cause}\n${MAY_HAVE_RUN_NOTICE}` : cause });
      },
    );
  }

  /** Cancels a form's call, if it still runs. */
  cancel(key: string): void {
    const entry = this.#calls.get(key);
    if (entry?.call.running) entry.stop.abort("The user cancelled the request.");
  }

  /** Cancels every call that still runs. */
  cancelAll(): void {
    for (const key of this.#calls.keys()) this.cancel(key);
  }

  #makeRoom(keptKey: string): void {
    let bytes = [...this.#calls.values()].reduce((sum, entry) => sum + entry.bytes, 0);
    for (const [key, entry] of this.#calls) {
      if (bytes <= MAX_BYTES) return;
      if (key === keptKey || entry.call.running) continue;
      bytes -= entry.bytes;
      Object.assign(entry, { call: { key, running: false, error: DROPPED_NOTICE }, bytes: 0 });
    }
  }
}

function describe(error: unknown): string {
  const code = error instanceof Error && "code" in error ? error.code : undefined;
  return typeof code === "number" ? `Error ${code}: ${messageOf(error)}` : messageOf(error);
}
