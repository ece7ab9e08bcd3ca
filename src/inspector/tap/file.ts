import { appendFileSync, lstatSync, openSync, renameSync } from "node:fs";
import { messageOf } from "../../protocol/text.js";

/**
 * Opens a transcript file, and gives the function that writes a line to it. Each line is in the
 * file before that function returns, so a killed process loses nothing.
 */
export function openTranscript(path: string, warn: (text: string) => void): (line: string) => void {
  let file: number | undefined;
  try {
    // A host restarts a server that crashed, and the crash is the run that one wants to read.
    const earlier = lstatSync(path, { throwIfNoEntry: false });
    if (earlier?.isFile() && earlier.size > 0) renameSync(path, `${path}.previous`);
    file = openSync(path, "w", 0o600);
  } catch (cause) {
    throw new Error(`Cannot write the transcript ${path}: ${messageOf(cause)}`, { cause });
  }
  return (line) => {
    try {
      if (file !== undefined) appendFileSync(file, line);
    } catch (error) {
      file = undefined;
      warn(`Recording to ${path} has stopped, and traffic still passes: ${messageOf(error)}`);
    }
  };
}
