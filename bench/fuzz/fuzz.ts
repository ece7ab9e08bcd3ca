// Runs one target under fast-check: generates cases until time is up, and shrinks a failure.
import { setImmediate as nextTurn } from "node:timers/promises";
import { Script } from "node:vm";
import fc from "fast-check";
import type { Target } from "./target.js";

/** A case that takes this long has failed. */
const STUCK_MS = 60_000;
/** After this long, the smallest failing input so far is reported. */
const SHRINK_MS = 60_000;

export interface FuzzOptions {
  seed: number;
  seconds: number;
  /**
   * The path that a finding printed. That case is then repeated until it fails or time is up. One
   * try is not enough: the first has different timing, as Tenon loads code when it is first needed.
   */
  path?: string;
}

/** A failing case, after shrinking. */
export interface Finding {
  path: string;
  shrinks: number;
  input: unknown;
  notes: Record<string, unknown>;
  error: unknown;
}

// Only a script's timeout can interrupt a loop that never ends.
const interruptible = new Script("globalThis.fuzzCase()");

/** Runs a case to its end. It also fails if it is stuck, or causes an uncaught exception. */
async function runCase(fuzzCase: () => void | Promise<void>): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  const stuck = new Promise((_, reject) => {
    timer = setTimeout(() => reject(new Error("The case never finished.")), STUCK_MS);
  });
  const errors: unknown[] = [];
  const onError = (error: unknown): void => void errors.push(error);
  process.on("uncaughtException", onError);
  try {
    Object.assign(globalThis, { fuzzCase });
    await Promise.race([interruptible.runInThisContext({ timeout: STUCK_MS }), stuck]);
  } catch (error) {
    onError(error);
  }
  clearTimeout(timer);
  // Node reports an unhandled rejection at the end of the turn.
  await nextTurn();
  process.off("uncaughtException", onError);
  if (errors.length > 0) throw errors[0];
}

export async function fuzz(
  target: Target,
  { seed, seconds, path }: FuzzOptions,
): Promise<{ cases: number; finding?: Finding }> {
  const isReplay = path !== undefined;
  let deadline = performance.now() + 1000 * seconds;
  let isFirst = true;
  let failedNotes: Finding["notes"] | undefined;
  const property = fc.asyncProperty(target.input, async (input) => {
    // This stops fast-check between cases. Its own time limit would abandon a case that still runs.
    if (!isFirst && performance.now() > deadline) throw new fc.PreconditionFailure(true);
    isFirst = false;
    const notes: Finding["notes"] = {};
    try {
      do await runCase(() => target.check(input, (name, value) => (notes[name] = value)));
      while (isReplay && performance.now() <= deadline);
    } catch (error) {
      if (!failedNotes) deadline = performance.now() + SHRINK_MS;
      failedNotes = notes;
      throw error;
    }
  });

  const run = await fc.check(property, { seed, path, endOnFailure: isReplay, numRuns: Infinity });
  if (isFirst) throw new Error(`The path ${path} leads to no case of this target and seed.`);
  if (!failedNotes) return { cases: run.numRuns };
  const finding = {
    path: run.counterexamplePath!,
    shrinks: run.numShrinks,
    input: run.counterexample![0],
    notes: failedNotes,
    error: run.errorInstance,
  };
  return { cases: run.numRuns, finding };
}
