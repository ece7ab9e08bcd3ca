// Checks that a parser's time grows in proportion to its input.
import assert from "node:assert/strict";
import fc from "fast-check";
import { position, record, type ValueOf } from "./arbitraries.js";
import type { Note } from "./target.js";

const GROWTH = 16;
/** Below this much CPU time, noise outweighs what is measured. */
const NOTICEABLE_MS = 30;

/** Which stretch of an input is repeated to make it long. */
export const repetition = record({
  at: position,
  length: fc.oneof(...[1, 3, 12].map((max) => fc.integer({ min: 1, max }))),
  keepsTail: fc.boolean(),
  /** Whether each copy gets ids of its own. Ids that differ fill tables that equal ones do not. */
  numbered: fc.boolean(),
});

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
  { at, length, keepsTail, numbered }: ValueOf<typeof repetition>,
  note: Note,
  pieces: string | string[],
  parse: (text: string) => unknown,
  size = 64_000,
): void {
  const start = at % (pieces.length || 1);
  const end = start + length;
  const cut = (from: number, to?: number): string => [pieces.slice(from, to)].flat().join("");
  const [head, unit, tail] = [cut(0, start), cut(start, end), keepsTail ? cut(end) : ""];
  note("repeated", { head, unit, tail });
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
