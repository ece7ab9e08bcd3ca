import { fstatSync, ftruncateSync, lstatSync, renameSync, writeFileSync } from "node:fs";
import { messageOf } from "../../util/text.js";
import { openToWrite } from "../files.js";

/** A transcript that is written as it happens. Only its owner can read it. */
export class TranscriptFile {
  /** Why recording stopped, if it did. */
  failure: Error | undefined;
  readonly #file: number;
  #size = 0;

  constructor(
    private readonly path: string,
    private readonly warn: (text: string) => void,
  ) {
    try {
      // A host restarts a server that crashed, and the crash is the run that one wants to read.
      const earlier = lstatSync(path, { throwIfNoEntry: false });
      if (earlier?.isFile() && earlier.size > 0) renameSync(path, `${path}.previous`);
      this.#file = openToWrite(path, true);
    } catch (cause) {
      throw new Error(`Cannot write the transcript ${path}: ${messageOf(cause)}`, { cause });
    }
  }

  /** Each line is in the file before this returns, so a killed process loses nothing. */
  readonly write = (line: string): void => {
    if (this.failure) return;
    try {
      const bytes = Buffer.from(line);
      writeFileSync(this.#file, bytes);
      this.#size += bytes.length;
    } catch (cause) {
      const reason = messageOf(cause);
      this.failure = new Error(`The transcript ${this.path} is incomplete: ${reason}`, { cause });
      this.warn(`Recording to ${this.path} has stopped, and traffic still passes: ${reason}`);
      this.#dropPartialLine();
    }
  };

  #dropPartialLine(): void {
    try {
      if (fstatSync(this.#file).isFile()) ftruncateSync(this.#file, this.#size);
    } catch {
      // A reader skips a last line that is cut off.
    }
  }
}
