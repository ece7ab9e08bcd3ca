import type { Flaw } from "../../transcript/format.js";
import { namesError } from "../../transcript/stderr.js";
import { LineReader } from "../../transports/lines.js";

/** The size of the largest line, body or event that is recorded. */
export const MAX_FRAME_BYTES = 16 * 1024 * 1024;

const STDERR_BYTES = 2000;
const FIRST_STDERR_LINES = 50;
const LAST_STDERR_LINES = 10;
const ERROR_LINES = 6;

/** A consumer of a stream of bytes. */
export interface ByteSink {
  push(chunk: Uint8Array): void;
  end(): void;
}

/** Returns a function that takes a stream's chunks, and reports once if they are not UTF-8. */
export function utf8Checker(report: (flaw: Flaw) => void): (chunk: Uint8Array) => void {
  let decoder: TextDecoder | undefined = new TextDecoder("utf-8", { fatal: true });
  return (chunk) => {
    try {
      decoder?.decode(chunk, { stream: true });
    } catch {
      decoder = undefined;
      report("encoding");
    }
  };
}

/** Splits one direction of a stdio connection into lines, and reports flaws in its bytes. */
export function messageLineSink(
  onLine: (text: string) => void,
  report: (flaw: Flaw) => void,
): ByteSink {
  const lines = new LineReader(MAX_FRAME_BYTES, {
    line: onLine,
    oversize: () => report("oversize"),
  });
  const checkUtf8 = utf8Checker(report);
  let unfinished = false;
  return {
    push(chunk) {
      checkUtf8(chunk);
      unfinished = chunk.at(-1) !== 10;
      lines.push(chunk);
    },
    end() {
      lines.end();
      if (unfinished) report("unterminated");
    },
  };
}

/**
 * Passes on the first lines of standard error at once. When the stream ends, it passes on the last
 * ones, and before them the last report of an error, which a long stack trace may have followed.
 */
export function stderrLineSink(record: (text: string) => void): ByteSink {
  const last: string[] = [];
  let error: string[] = [];
  let seen = 0;
  const onLine = (text: string): void => {
    if (++seen <= FIRST_STDERR_LINES) return record(text);
    if (last.push(text) <= LAST_STDERR_LINES) return;
    const [dropped = ""] = last.splice(0, 1);
    if (namesError(dropped)) error = [dropped];
    else if (error.length > 0 && error.length < ERROR_LINES) error.push(dropped);
  };
  const lines = new LineReader(STDERR_BYTES, { line: onLine, oversize: onLine });
  return {
    push: (chunk) => lines.push(chunk),
    end() {
      lines.end();
      [...error.splice(0), ...last.splice(0)].forEach((text) => record(text));
    },
  };
}

/** Splits text into chunks that test a reader. One cut is inside a multi-byte character, if any. */
export function splitIntoTestChunks(text: string): Uint8Array[] {
  const bytes = Buffer.from(text);
  const inside = bytes.findIndex((byte) => byte >= 0xc0) + 1;
  const cuts = [...new Set([0, 1, inside, bytes.length >> 1, bytes.length - 1, bytes.length])];
  cuts.sort((a, b) => a - b);
  return cuts.slice(1).map((cut, index) => bytes.subarray(cuts[index], cut));
}
