// Some checks can take exponential time on a short value: a regular expression that backtracks, or
// a schema whose references multiply. No timer can stop synchronous code, but the engine itself
// can.

/** A check was stopped before it had a verdict. */
export class CheckLimitError extends Error {}

const BASE_MS = 500;
/** An honest check reads far more than this in a millisecond. */
const BYTES_PER_MS = 10_000;

let run: ((check: () => unknown, timeout: number) => unknown) | undefined;
let running = false;

function runner(): typeof run {
  const vm = globalThis.process?.getBuiltinModule?.("vm");
  if (!vm) return undefined;
  const [script, context] = [new vm.Script("check()"), vm.createContext()];
  return (check, timeout) => {
    context.check = check;
    try {
      return script.runInContext(context, { timeout });
    } finally {
      context.check = undefined;
    }
  };
}

/**
 * Runs a synchronous check on a value of this size, and stops it if it takes too long. That costs
 * about 70 µs. A runtime without Node's `vm` module, such as a browser, runs it to its end.
 */
export function withinTimeLimit<T>(bytes: number, check: () => T): T {
  run ??= runner();
  if (!run || running) return check();
  const timeout = BASE_MS + Math.floor(bytes / BYTES_PER_MS);
  running = true;
  try {
    return run(check, timeout) as T;
  } catch (error) {
    if ((error as { code?: unknown } | null)?.code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
    throw new CheckLimitError(`checking it took more than ${timeout} ms`);
  } finally {
    running = false;
  }
}
