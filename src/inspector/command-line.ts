import { constants } from "node:buffer";
import { readTranscript, type ReadTranscript } from "../transcript/reader.js";
import { printableLine } from "../util/text.js";
import { readText } from "./files.js";

/** Prints a message on standard error, as one line with its control characters escaped. */
export function warn(text: string): void {
  process.stderr.write(`tenon: ${printableLine(text, 1000)}\n`);
}

const WARNINGS_SHOWN = 20;

/** Reads the one transcript that a command line names, and warns about any lines it skips. */
export async function loadTranscript(paths: string[]): Promise<ReadTranscript> {
  const [path] = paths;
  if (path === undefined || paths.length > 1) {
    throw new Error('Name one transcript. "tenon tap --out FILE" records one.');
  }
  const content = await readText(path, constants.MAX_STRING_LENGTH);
  const transcript = readTranscript(content);
  const { warnings } = transcript;
  for (const { message } of warnings.slice(0, WARNINGS_SHOWN)) warn(message);
  if (warnings.length > WARNINGS_SHOWN) {
    warn(`${warnings.length - WARNINGS_SHOWN} more lines were skipped.`);
  }
  return transcript;
}

/** Parses the value of `--port`. */
export function portNumber(value: string | undefined): number | undefined {
  if (value === undefined) return undefined;
  if (/^\d+$/.test(value) && Number(value) <= 65_535) return Number(value);
  throw new Error(`--port takes a whole number up to 65535, not "${printableLine(value)}".`);
}
