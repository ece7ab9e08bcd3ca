// Reads what Linux knows of a process. See proc_pid_stat(5).
import { readFileSync } from "node:fs";

/** Linux counts a process's CPU time in hundredths of a second. */
const TICK_MICROSECONDS = 10_000;

/** A process's parent, and the microseconds of CPU time of all its threads and ended children. */
export function statOf(pid: number): { parent: number; cpu: number } {
  const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
  // After the name come the state, the parent and, later, the four user and system times.
  const fields = stat
    .slice(stat.lastIndexOf(")") + 2)
    .split(" ")
    .map(Number);
  const ticks = fields.slice(11, 15).reduce((sum, time) => sum + time);
  return { parent: fields[1]!, cpu: ticks * TICK_MICROSECONDS };
}
