import { dig, writeJson, type JsonRecord } from "../../transcript/json.js";
import type { RecordedMessage } from "../../transcript/types.js";
import { printableLine } from "../../util/text.js";
import { displayValue } from "../explain/format.js";
import type { Difference } from "./difference.js";

/** Something that did not go as it was recorded. */
export interface Mismatch {
  /** What happened, in a phrase. */
  what: string;
  /** The number of the recorded entry that it concerns. */
  entry?: number;
  differences: Difference[];
}

const CHARACTERS_SHOWN = 160;
const CONTEXT_CHARACTERS = 40;

/** Names a request or notification by its method and subject, such as `tools/call get_order`. */
export function messageName(body: JsonRecord): string {
  const subject = dig(body, "params", "name") ?? dig(body, "params", "uri");
  return `${displayValue(body.method ?? "an answer")} ${displayValue(subject)}`.trim();
}

/** Names any recorded message. A response is named after its request. */
export function recordedName({ kind, body, request }: RecordedMessage): string {
  return kind === "response" && request
    ? `the answer to ${messageName(request.body)}`
    : messageName(body);
}

/** Formats both values of a difference. Long values are cut to where they begin to differ. */
function formatValues({ recorded, live }: Difference): string[] {
  const [before = "", after = ""] = [recorded, live].map((value) =>
    value === undefined ? "(absent)" : writeJson(value),
  );
  let same = 0;
  while (same < before.length && before[same] === after[same]) same++;
  const from = same > CHARACTERS_SHOWN - CONTEXT_CHARACTERS ? same - CONTEXT_CHARACTERS : 0;
  return [before, after].map(
    (text) => (from > 0 ? "…" : "") + printableLine(text.slice(from), CHARACTERS_SHOWN),
  );
}

/** Renders a mismatch for a terminal. `lines` gives each entry's line number in the file. */
export function mismatchLines(
  { what, entry, differences }: Mismatch,
  lines: readonly number[],
  paint: (colour: "red" | "green" | "bold", text: string) => string,
): string[] {
  const where = entry === undefined ? "" : ` (line ${lines[entry]})`;
  return [
    paint("bold", `✗ ${printableLine(what, 400)}${where}`),
    ...differences.flatMap((difference) => {
      const [before, after] = formatValues(difference);
      return [
        ...(difference.path ? [`  ${printableLine(difference.path)}`] : []),
        paint("red", `    - recorded  ${before}`),
        paint("green", `    + live      ${after}`),
      ];
    }),
  ];
}

/** Removes the differences that an earlier mismatch has already shown. */
export function withoutRepeatedDifferences(mismatches: Mismatch[]): Mismatch[] {
  const seen = new Set<string>();
  return mismatches.flatMap((mismatch) => {
    const fresh = mismatch.differences.filter((difference) => {
      const key = writeJson(difference);
      return !seen.has(key) && seen.add(key);
    });
    const repeats = fresh.length === 0 && mismatch.differences.length > 0;
    return repeats ? [] : [{ ...mismatch, differences: fresh }];
  });
}
