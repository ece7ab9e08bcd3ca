import type { Writable } from "node:stream";

/** Past this much, joining messages saves nothing and only copies them. */
const BATCH_CHARS = 65_536;

/** What a stream spends on each write that waits in it. */
const WRITE_BYTES = 256;
const SHORTEST_LINE = 32;

/** Writes lines, joining all that one turn of the event loop produces into one system call. */
export class LineWriter {
  #batch = "";
  /** The writes since the stream last held nothing. */
  #writes = 0;

  /** `later` decides how long lines are gathered. By default, it is to the end of the callback. */
  constructor(
    private readonly stream: Pick<Writable, "writableLength" | "writableNeedDrain">,
    private readonly write: (chunk: string | Buffer) => unknown,
    private readonly later: (flush: () => void) => unknown = process.nextTick,
  ) {}

  /**
   * The memory held by what the reader has not taken. If it is not 0, a `drain` event will follow.
   */
  get unsentBytes(): number {
    const { writableLength: bytes, writableNeedDrain } = this.stream;
    return writableNeedDrain
      ? bytes + WRITE_BYTES * Math.min(this.#writes, bytes / SHORTEST_LINE)
      : 0;
  }

  push(line: string): void {
    if (this.#batch === "") this.later(this.flush);
    this.#batch += `${line}\n`;
    if (this.#batch.length > BATCH_CHARS) this.flush();
  }

  readonly flush = (): void => {
    const batch = this.#batch;
    this.#batch = "";
    if (batch === "") return;
    // What has to wait does so as bytes, which the stream counts truly.
    const waits = this.stream.writableLength > 0;
    this.#writes = waits ? this.#writes + 1 : 1;
    this.write(waits ? Buffer.from(batch) : batch);
  };
}
