// Writes what is not a command's result to stderr: progress, logs and warnings.
import type { Progress } from "../protocol/types.js";
import { printableLine } from "../util/text.js";
import { paint } from "./terminal.js";

const BAR_WIDTH = 20;
const { stderr } = process;
let barShown = false;

/** Takes the progress bar off the screen. */
export function clearProgress(): void {
  if (barShown) stderr.write("\r\x1b[K");
  barShown = false;
}

/** Writes one dim line. */
export function printNote(text: string): void {
  clearProgress();
  stderr.write(`${paint("dim", printableLine(text), stderr)}\n`);
}

/** Shows progress. A terminal gets a bar that is redrawn, and anything else a line per update. */
export function showProgress({ progress, total, message = "" }: Progress): void {
  const count = `${progress}${total ? `/${total}` : ""} ${message}`.trim();
  if (!stderr.isTTY) return printNote(`progress: ${count}`);
  const share = total ? Number(progress) / Number(total) : 0;
  const filled = Math.round(BAR_WIDTH * Math.min(1, Math.max(0, share)));
  const bar = total ? `${"█".repeat(filled).padEnd(BAR_WIDTH, "░")} ` : "";
  stderr.write(`\r\x1b[K${printableLine(bar + count).slice(0, (stderr.columns || 80) - 1)}`);
  barShown = true;
}

/** Prints a message on standard error, as one line with its control characters escaped. */
export function printWarning(text: string): void {
  process.stderr.write(`tenon: ${printableLine(text, 1000)}\n`);
}
