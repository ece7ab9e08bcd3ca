import { constants } from "node:buffer";
import { readTextWithin } from "../inspector/files.js";
import { readTranscript, type ReadTranscript } from "../transcript/reader.js";
import { printWarning } from "./status.js";

const WARNINGS_SHOWN = 20;

/** Reads the one transcript that a command line names, and warns about any lines it skips. */
export async function loadTranscript(paths: string[]): Promise<ReadTranscript> {
  const [path] = paths;
  if (path === undefined || paths.length > 1) {
    throw new Error('Name one transcript. "tenon tap --out FILE" records one.');
  }
  const content = await readTextWithin(path, constants.MAX_STRING_LENGTH);
  const transcript = readTranscript(content);
  const { warnings } = transcript;
  for (const { message } of warnings.slice(0, WARNINGS_SHOWN)) printWarning(message);
  if (warnings.length > WARNINGS_SHOWN) {
    printWarning(`${warnings.length - WARNINGS_SHOWN} more lines were skipped.`);
  }
  return transcript;
}
