import { messageOf } from "../../protocol/text.js";
import type { RequestOptions } from "../../session/client/options.js";
import type { Call, Update } from "./events.js";

/** Someone is watching, and has a button to cancel with. */
const PATIENCE_MS = 60 * 60_000;

/** Makes a call. One that goes on after its first result hands each result to `show`. */
type Work = (options: RequestOptions, show: (result: unknown) => void) => Promise<unknown>;

/** The latest call from each form. They outlive the page, so a reload loses nothing. */
export class Calls {
  readonly #calls = new Map<string, { call: Call; stop: AbortController }>();

  constructor(private readonly publish: (update: Update) => void) {}

  /** Each call as it stands. */
  get all(): Call[] {
    return [...this.#calls.values()].map(({ call }) => call);
  }

  /** Starts a call, in place of the one that its form made before. */
  start(key: string, work: Work): void {
    this.cancel(key);
    const own = { call: { key, running: true }, stop: new AbortController() };
    const show = (call: Omit<Call, "key">): void => {
      own.call = { key, ...call };
      if (this.#calls.get(key) === own) this.publish({ calls: [own.call] });
    };
    this.#calls.set(key, own);
    show({ running: true });
    const began = performance.now();
    const { signal } = own.stop;
    const onProgress: RequestOptions["onProgress"] = (progress) =>
      show({ running: true, progress });
    const options = { signal, onProgress, fresh: true, timeoutMs: PATIENCE_MS };
    work(options, (result) => show({ running: true, result })).then(
      (result) => show({ running: false, result, ms: performance.now() - began }),
      (error: unknown) =>
        show({ running: false, error: signal.aborted ? "Cancelled." : describe(error) }),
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
}

function describe(error: unknown): string {
  const code = error instanceof Error && "code" in error ? error.code : undefined;
  return typeof code === "number" ? `Error ${code}: ${messageOf(error)}` : messageOf(error);
}
