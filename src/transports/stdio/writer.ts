/** Past this much, joining messages saves nothing and only copies them. */
const BATCH_CHARS = 65_536;

/** Writes lines, joining all that one turn of the event loop produces into one system call. */
export class LineWriter {
  #batch = "";

  constructor(private readonly write: (text: string) => unknown) {}

  push(line: string): void {
    if (this.#batch === "") process.nextTick(this.flush);
    this.#batch += `${line}\n`;
    if (this.#batch.length > BATCH_CHARS) this.flush();
  }

  readonly flush = (): void => {
    const batch = this.#batch;
    this.#batch = "";
    if (batch !== "") this.write(batch);
  };
}
