// Sums a run up: how far Tenon is ahead in serving calls, and every row in which it is behind.
import type { Row } from "./rows.js";
import { isPeer } from "./subjects.js";
import { aheadOf, figure, figuresOf, type Samples } from "./table.js";

type Results = [row: Row, figures: Map<string, number>][];

function lead(results: Results): string[] {
  const ratios = results
    .filter(([row]) => row.inHeadline)
    .map(([, figures]) => aheadOf(figures))
    .filter((ratio) => !Number.isNaN(ratio));
  if (ratios.length === 0) return [];
  const range = `${Math.min(...ratios).toFixed(2)} to ${Math.max(...ratios).toFixed(2)}`;
  return [
    `With async handlers, the best Node peer takes ${range} times Tenon's server CPU per call (rows compared: ${ratios.length}).`,
  ];
}

function losses(results: Results): string[] {
  const compared = results.filter(
    ([, figures]) => figures.has("tenon") && [...figures.keys()].some(isPeer),
  );
  if (compared.length === 0) return [];
  const lines = compared.flatMap(([{ title, unit }, figures]) => {
    const ours = figures.get("tenon")!;
    const better = [...figures]
      .filter(([name, value]) => isPeer(name) && value < ours)
      .sort(([, a], [, b]) => a - b)
      .map(([name, value]) => `${name} ${figure(value)}`);
    return better.length > 0
      ? [`- ${title}, ${unit}: ${better.join(", ")}; Tenon ${figure(ours)}`]
      : [];
  });
  if (lines.length === 0) return ["No peer beats Tenon in any of these rows."];
  return ["A peer beats Tenon in these rows:", lines.join("\n")];
}

export function headline(samples: ReadonlyMap<Row, Samples>): string {
  const results: Results = [...samples].map(([row, values]) => [row, figuresOf(row, values)]);
  return [...lead(results), ...losses(results)].join("\n\n");
}
