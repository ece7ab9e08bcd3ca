import { appendFileSync, readFileSync, watch } from "node:fs";

/**
 * A file of lines that the checks and the server both write. It lets each see what the other did
 * without going through the bridge, however many server processes the bridge starts.
 */
export class Journal {
  /** @param {string} file A file that exists. */
  constructor(file) {
    this.file = file;
  }

  add(entry) {
    appendFileSync(this.file, `${entry}\n`);
  }

  /** The entries that start with a prefix, oldest first. */
  entries(prefix) {
    const lines = readFileSync(this.file, "utf8").split("\n");
    return lines.filter((line) => line.startsWith(prefix));
  }

  /** Resolves once the journal has an entry. Waiting does not keep the process alive. */
  until(entry) {
    return new Promise((resolve) => {
      const look = () => {
        if (!this.entries(entry).includes(entry)) return;
        watcher.close();
        resolve();
      };
      const watcher = watch(this.file, { persistent: false }, look);
      look();
    });
  }
}
