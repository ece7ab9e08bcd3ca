import { messageOf } from "../../protocol/text.js";
import type { RequestOptions } from "../../session/client/options.js";
import type { Call, Update } from "./events.js";

/** Someone is watching, and has a button to cancel with. */
const PATIENCE_MS = 60 * 60_000;

/** The latest call from each form. They outlive the page, so a reload loses nothing. */
export class Calls {
  readonly #calls = new Map<string, { call: Call; stop: AbortController }>();

  constructor(private readonly publish: (update: Update) => void) {}

  /** Each call as it stands. */
  get all(): Call[] {
    return [...this.#calls.values()].map(({ call }) => call);
  }

  /** Starts a call, in place of the one that its form made before. */
  start(key: string, work: (options: RequestOptions) => Promise<unknown>): void {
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
    const onProgress: RequestOptions["onProgress"] = (progress) => show({ running: true, progress });
    work({ signal, onProgress, fresh: true, timeoutMs: PATIENCE_MS }).then(
      (result) => show({ running: false, result, ms: performance.now() - began }),
      (error: unknown) => show({ running: false, error: signal.aborted ? "Cancelled." : describe(error) }),
    );
  }

  /** Cancels a form's call, if it still runs. */
  cancel(key: string): void {
    const own = this.#calls.get(key);
    if (own?.call.running) own.stop.abort("The user cancelled the request.");
  }
}

function describe(error: unknown): string {
  const code = error instanceof Error && "code" in error ? error.code : undefined;
  return typeof code === "number" ? `Error ${code}: ${messageOf(error)}` : messageOf(error);
}
