// Some checks can take exponential time on a short value: a regular expression that backtracks, or
// a schema whose references multiply. No timer can stop synchronous code, but the engine itself can.
import type { Context, Script } from "node:vm";

/** A check was stopped before it had a verdict. */
export class TimeLimitError extends Error {}

const BASE_MS = 500;
/** An honest check reads far more than this in a millisecond. */
const BYTES_PER_MS = 10_000;

let runner: { script: Script; context: Context } | undefined;
let running = false;

/**
 * Runs a synchronous check on a value of this size, and stops it if it takes too long. That costs
 * about 70 µs. A runtime without Node's `vm` module, such as a browser, runs it to its end.
 */
export function withinTimeLimit<T>(bytes: number, check: () => T): T {
  const vm = globalThis.process?.getBuiltinModule?.("vm");
  if (!vm || running) return check();
  runner ??= { script: new vm.Script("check()"), context: vm.createContext() };
  const timeout = BASE_MS + Math.floor(bytes / BYTES_PER_MS);
  runner.context.check = check;
  running = true;
  try {
    return runner.script.runInContext(runner.context, { timeout }) as T;
  } catch (error) {
    if ((error as { code?: unknown } | null)?.code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
    throw new TimeLimitError(`checking it took more than ${timeout} ms`);
  } finally {
    running = false;
    runner.context.check = undefined;
  }
}
