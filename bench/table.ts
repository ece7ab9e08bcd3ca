import type { Row } from "./rows.js";
import { mean } from "./statistics.js";
import { isNodePeer, SUBJECTS } from "./subjects.js";

/** One row's samples, by subject. */
export type Samples = Map<string, number[]>;

/** One row's figures, by subject. */
export const figuresOf = ({ summary = mean }: Row, samples: Samples): Map<string, number> =>
  new Map([...samples].map(([name, values]) => [name, summary(values)]));

/** The best Node peer's figure over Tenon's, or NaN if either is missing. */
export function aheadOf(figures: ReadonlyMap<string, number>): number {
  const peers = [...figures].filter(([name]) => isNodePeer(name)).map(([, value]) => value);
  return peers.length > 0 ? Math.min(...peers) / (figures.get("tenon") ?? NaN) : NaN;
}

export function figure(value: number): string {
  const digits = value >= 20 ? 0 : value >= 2 ? 1 : 2;
  return value.toLocaleString("en-US", {
    minimumFractionDigits: digits,
    maximumFractionDigits: digits,
  });
}

/** Each part of a row's target, with what was reached. A part that was not measured is not met. */
export function verdict(row: Row, samples: Samples): { met: boolean; text: string } {
  const { target, unit } = row;
  const figures = figuresOf(row, samples);
  const ours = figures.get("tenon") ?? NaN;
  const overFloor = ours / (figures.get("floor") ?? NaN);
  const ahead = aheadOf(figures);
  const parts: [value: number, met: boolean, text: string][] = [];
  if (target.floor) {
    const text = `${overFloor.toFixed(2)}× floor (≤ ${target.floor})`;
    parts.push([overFloor, overFloor <= target.floor, text]);
  }
  if (target.ahead)
    parts.push([ahead, ahead >= target.ahead, `${ahead.toFixed(2)}× ahead (≥ ${target.ahead})`]);
  if (target.most) parts.push([ours, ours <= target.most, `≤ ${target.most} ${unit}`]);
  const texts = parts.map(([value, met, text]) =>
    Number.isNaN(value) ? "not measured" : `${text}: ${met ? "met" : "**missed**"}`,
  );
  return { met: parts.every(([, met]) => met), text: texts.join("; ") || "no target" };
}

/** The results in Markdown: a table of libraries, and then one of bridges. */
export function tables(results: ReadonlyMap<Row, Samples>): string {
  return [false, true]
    .map((ofBridges) => new Map([...results].filter(([row]) => !!row.ofBridges === ofBridges)))
    .filter(({ size }) => size > 0)
    .map(table)
    .join("\n\n");
}

/** An official SDK's low-level API stands in brackets. */
function table(results: ReadonlyMap<Row, Samples>): string {
  const measured = SUBJECTS.filter(({ name }) => [...results.values()].some((s) => s.has(name)));
  const columns = [...new Set(measured.map(({ column }) => column))];
  const cell = (figures: Map<string, number>, heading: string): string =>
    measured
      .filter(({ name, column }) => column === heading && figures.has(name))
      .map(({ name, args }) => {
        const text = figure(figures.get(name)!);
        return args ? `(${text})` : text;
      })
      .join(" ");
  return [
    ["Measure", ...columns, "Target"],
    ["---", ...columns.map(() => "--:"), "---"],
    ...[...results].map(([row, samples]) => [
      `${row.title}, ${row.unit}`,
      ...columns.map((heading) => cell(figuresOf(row, samples), heading)),
      verdict(row, samples).text,
    ]),
  ]
    .map((cells) => `| ${cells.join(" | ")} |`)
    .join("\n");
}
