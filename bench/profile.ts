import { readFileSync } from "node:fs";
import type { Profiler } from "node:inspector";
import { basename } from "node:path";

/** The functions of a `.cpuprofile` that took the most time themselves, as shares of busy time. */
export function hottest(file: string, count = 30): string {
  const profile: Profiler.Profile = JSON.parse(readFileSync(file, "utf8"));
  const names = new Map(
    profile.nodes.map(({ id, callFrame: { functionName, url, lineNumber } }) => [
      id,
      `${functionName || "(anonymous)"} ${url && `${basename(url)}:${lineNumber + 1}`}`.trim(),
    ]),
  );
  const times = new Map<string, number>();
  profile.samples?.forEach((id, index) => {
    const name = names.get(id)!;
    times.set(name, (times.get(name) ?? 0) + (profile.timeDeltas?.[index] ?? 0));
  });
  times.delete("(idle)");
  const busy = [...times.values()].reduce((sum, time) => sum + time, 0);
  return [...times]
    .sort(([, a], [, b]) => b - a)
    .slice(0, count)
    .map(([name, time]) => `${((100 * time) / busy).toFixed(1).padStart(6)}%  ${name}`)
    .join("\n");
}
