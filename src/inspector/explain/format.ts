// Formats values for the sentences of an explanation.
import { clip, show } from "../../transcript/json.js";

/**
 * Formats a peer's value for display: a string as it is, anything else as JSON. Both are clipped.
 */
export function displayValue(value: unknown): string {
  if (value === undefined) return "";
  return typeof value === "string" ? clip(value) : show(value);
}

/** Formats a length of time to about three significant digits. */
export function formatDuration(ms: number): string {
  if (ms >= 1000) return `${(ms / 1000).toFixed(ms < 10_000 ? 2 : 1)} s`;
  return `${ms.toFixed(ms < 10 ? 1 : 0)} ms`;
}

/** Formats a count with its noun, such as "1 tool" or "1,200 tools". */
export function formatCount(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}
