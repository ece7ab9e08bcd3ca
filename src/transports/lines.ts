// The framing of stdio: one message on each line.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/transports/stdio
import { concat } from "../util/encoding.js";

/** Where a `LineReader` delivers. */
export interface LineSink {
  /** Takes one line, without its line end. Blank lines are delivered too. */
  line(text: string): void;
  /** Is called once, when a line passes the limit. The rest of that line is skipped. */
  oversize(head: string): void;
  /** Is called when the skipped line ends, with the end of its text. */
  skipped?(tail: string): void;
}

const LF = 10;
const EDGE_BYTES = 1024;
const SMALL_CHUNK = 4096;
// A byte order mark is data here: the reader of each line decides what it means.
const utf8 = new TextDecoder("utf-8", { ignoreBOM: true });

function endOf(chunks: readonly Uint8Array[]): Uint8Array {
  return concat(chunks.map((chunk) => chunk.subarray(-EDGE_BYTES))).subarray(-EDGE_BYTES);
}

/**
 * Cuts a byte stream into lines at LF or CRLF. Only whole lines are decoded, so a character may be
 * split across chunks, and only the new chunk is ever scanned, so the cost is linear.
 */
export class LineReader {
  #held: Uint8Array[] = [];
  #heldBytes = 0;
  /** While a line is being skipped, this holds its latest bytes. */
  #tail: Uint8Array | undefined;

  constructor(
    private readonly maxBytes: number,
    private readonly sink: LineSink,
  ) {}

  /** Takes the next chunk, which the caller must not change afterwards. */
  push(chunk: Uint8Array): void {
    let start = 0;
    if (this.#heldBytes > 0 || this.#tail) {
      const end = chunk.indexOf(LF);
      if (end === -1) return this.#hold(chunk);
      this.#finishLine(chunk.subarray(0, end));
      start = end + 1;
    }
    const last = chunk.lastIndexOf(LF);
    if (last >= start && last - start <= this.maxBytes) {
      // None of these lines can be too long, so they are decoded together.
      for (const line of utf8.decode(chunk.subarray(start, last)).split("\n")) this.#deliver(line);
      start = last + 1;
    }
    while (start <= last) {
      const end = chunk.indexOf(LF, start);
      this.#finishLine(chunk.subarray(start, end));
      start = end + 1;
    }
    if (start < chunk.length) this.#hold(chunk.subarray(start));
  }

  /** The stream has ended: a last line without a line end still counts. */
  end(): void {
    if (this.#heldBytes > 0) this.#finishLine(new Uint8Array(0));
  }

  #hold(bytes: Uint8Array): void {
    if (this.#tail) {
      this.#tail = endOf([this.#tail, bytes]);
      return;
    }
    // A trickle of tiny chunks is merged, or their wrappers would outweigh the bytes.
    const previous = this.#held.at(-1);
    if (previous && previous.length + bytes.length < SMALL_CHUNK) {
      this.#held[this.#held.length - 1] = concat([previous, bytes]);
    } else {
      this.#held.push(bytes);
    }
    this.#heldBytes += bytes.length;
    if (this.#heldBytes <= this.maxBytes) return;
    // Any two neighbours hold more than an edge, or they would have been merged.
    const head = concat(this.#held.slice(0, 2).map((part) => part.subarray(0, EDGE_BYTES)));
    this.#tail = endOf(this.#held.slice(-2));
    this.#held = [];
    this.#heldBytes = 0;
    this.sink.oversize(utf8.decode(head.subarray(0, EDGE_BYTES)));
  }

  #finishLine(last: Uint8Array): void {
    this.#hold(last);
    if (this.#tail) {
      const skipped = utf8.decode(this.#tail);
      this.#tail = undefined;
      return this.sink.skipped?.(skipped);
    }
    const text = utf8.decode(concat(this.#held));
    this.#held = [];
    this.#heldBytes = 0;
    this.#deliver(text);
  }

  #deliver(line: string): void {
    this.sink.line(line.endsWith("\r") ? line.slice(0, -1) : line);
  }
}
