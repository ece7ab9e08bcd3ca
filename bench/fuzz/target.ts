// What a fuzz target is, and the check on time that the parsers share.
import assert from "node:assert/strict";
import type { Random } from "./random.js";

/** Records a part of the input, which is printed if the case fails. It gives the value back. */
export type Note = <T>(name: string, value: T) => T;

export interface Target {
  name: string;
  /** Makes one case from `random` alone. Throws if Tenon gets it wrong. */
  run(random: Random, note: Note): void | Promise<void>;
}

const GROWTH = 16;
/** Below this much CPU time, noise outweighs what is measured. */
const NOTICEABLE_MS = 30;

function cpuMs(work: () => unknown): number {
  const before = process.cpuUsage();
  work();
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1000;
}

/**
 * Repeats a stretch of the input until it has `size` characters, and again at a sixteenth of that.
 * Linear work then takes 16 times as long and quadratic work 256 times; over 80 times fails.
 */
export function expectLinear(
  random: Random,
  note: Note,
  pieces: string | string[],
  parse: (text: string) => unknown,
  size = 64_000,
): void {
  const start = random.below(pieces.length);
  const end = start + 1 + random.below(random.pick([1, 3, 12]));
  const cut = (from: number, to?: number): string => [pieces.slice(from, to)].flat().join("");
  const [head, unit, tail] = [cut(0, start), cut(start, end), random.oneIn(2) ? cut(end) : ""];
  // Ids and names that differ fill tables that equal ones would not.
  const numbered = random.oneIn(2);
  note("repeated", { head, unit, tail, numbered });
  const copy = (_: unknown, index: number): string =>
    numbered ? unit.replace(/(?<=(?:id\\?"|connection"|exchange"):)\d+/g, String(index)) : unit;
  const grown = (length: number): string =>
    head + Array.from({ length: Math.ceil(length / (unit.length || 1)) }, copy).join("") + tail;
  const large = grown(size);
  let ratio = Infinity;
  for (let tries = 0; tries < 4 && ratio > 5 * GROWTH; tries++) {
    const largeMs = cpuMs(() => parse(large));
    if (largeMs < NOTICEABLE_MS) return;
    const small = grown(size / GROWTH);
    ratio = (GROWTH * largeMs) / cpuMs(() => Array.from({ length: GROWTH }, () => parse(small)));
  }
  assert(ratio <= 5 * GROWTH, `${GROWTH} times the input took ${Math.round(ratio)} times as long.`);
}
