// Finds the part of a process's standard error that tells why it ended. The last line seldom does:
// Node ends with its version, and Go and Java end with a stack trace.
import { clip } from "./json.js";

const MAX_LINE_LENGTH = 200;
/** Matches the line with which a runtime reports an uncaught error. */
const NAMES_ERROR = /^\W*[\w.$]*(error|exception|panic|fatal)\b|\bpanicked at\b/i;
/** Matches what a runtime prints around an error: stack frames, carets, hints and its version. */
const DECORATION =
  /^(\s|[\^~{}\]]*$|Node\.js v|\(Use `node|note: run with|goroutine \d|created by |exit status \d|Traceback |[\w./*()-]+\(.*\)$|(file:|node:|\/)\S*:\d+$)/;
/** Matches a stack frame's file and line, outside the runtime's own code. */
const PLACE = /^\s+(?:at (?!.*node:).*?|\S*\/)([^\s()/\\]+\.\w+:\d+)\b/;

/** Whether a line of standard error reports an error. */
export function namesError(line: string): boolean {
  return NAMES_ERROR.test(clip(line, MAX_LINE_LENGTH));
}

/** Returns the last line that reports an error, without the numbers and ids that vary between runs. */
export function errorNamedIn(lines: readonly string[]): string | undefined {
  const line = lines.findLast(namesError);
  return (
    line && clip(clip(line.trim(), MAX_LINE_LENGTH).replace(/[\w./\\-]*\d[\w./\\:-]*/g, "#"), 100)
  );
}

/**
 * Returns the last line that reports an error, with the place where it arose, and the last line of
 * the program's own words if that came later.
 */
export function tellingStderr(all: readonly string[]): string | undefined {
  const lines = all.map((line) => clip(line.trimEnd(), MAX_LINE_LENGTH));
  const error = lines.findLastIndex(namesError);
  const after = lines.slice(error + 1);
  const place = error === -1 ? undefined : after.map((line) => PLACE.exec(line)?.[1]).find(Boolean);
  const last = after.findLast((line) => !DECORATION.test(line));
  const reported = lines[error] && lines[error].trim() + (place ? ` (at ${place})` : "");
  return [reported, last].filter(Boolean).join(" … ") || undefined;
}
