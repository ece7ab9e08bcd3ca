import { fstatSync, ftruncateSync, lstatSync, renameSync, writeFileSync } from "node:fs";
import { messageOf } from "../../util/text.js";
import { openToWrite } from "../files.js";

/** A transcript file that is written while the conversation goes on. Only its owner can read it. */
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
      // A host restarts a server that crashed, and the run that crashed is the one worth reading.
      const earlier = lstatSync(path, { throwIfNoEntry: false });
      if (earlier?.isFile() && earlier.size > 0) renameSync(path, `${path}.previous`);
      this.#file = openToWrite(path, true);
    } catch (cause) {
      throw new Error(`Cannot write the transcript ${path}: ${messageOf(cause)}`, { cause });
    }
  }

  /** Writes a line synchronously, so that nothing is lost if the process is killed. */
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
