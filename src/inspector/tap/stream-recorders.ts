import { resolveLimits } from "../../protocol/limits.js";
import type { Side } from "../../transcript/format.js";
import { CHUNK_BYTES } from "../../transcript/memory.js";
import { fromSse, type ConnectionRecorder } from "../../transcript/recorder.js";
import { LineReader } from "../../transports/lines.js";
import { SseReader } from "../../transports/sse.js";
import { Budget } from "../../util/budget.js";

const { messageBytes, receivingBytes } = resolveLimits();
const LF = 10;

/** Is given a copy of a stream's bytes, and records what the stream carries. */
export interface StreamRecorder {
  push(chunk: Uint8Array): void;
  end(): void;
}

/** A `StreamRecorder` for one HTTP body. */
export interface BodyRecorder extends StreamRecorder {
  /** Frees what has been received of a body that will never end. */
  drop(): void;
}

/** The memory that unfinished messages may take, over all the HTTP bodies in flight. */
const receiving = new Budget(receivingBytes);

/** The share of that memory that one body holds. */
class Reservation {
  bytes = 0;

  grow(bytes: number): boolean {
    if (!receiving.take(undefined, bytes)) return false;
    this.bytes += bytes;
    return true;
  }

  release(): void {
    receiving.release(undefined, this.bytes);
    this.bytes = 0;
  }
}

/** Records the messages that one side sends over stdio. */
export function stdioRecorder(record: ConnectionRecorder, from: Side): StreamRecorder {
  const lines = new LineReader(messageBytes, {
    line: (text) => record({ kind: "message", from, text }),
    oversize: () => record({ kind: "flaw", from, flaw: "oversize" }),
  });
  const strict = new TextDecoder("utf-8", { fatal: true });
  let wellEncoded = true;
  let last: number | undefined = LF;
  return {
    push(chunk) {
      last = chunk.at(-1);
      lines.push(chunk);
      try {
        if (wellEncoded) strict.decode(chunk, { stream: true });
      } catch {
        wellEncoded = false;
        record({ kind: "flaw", from, flaw: "encoding" });
      }
    },
    end() {
      lines.end();
      if (last !== LF) record({ kind: "flaw", from, flaw: "unterminated" });
      record({ kind: "end", from });
    },
  };
}

/** Records a server's standard error, line by line. */
export function stderrRecorder(record: ConnectionRecorder): StreamRecorder {
  const line = (text: string): void => record({ kind: "stderr", from: "server", text });
  return new LineReader(messageBytes, { line, oversize: line });
}

/** Records an HTTP body that is one message. */
export function bodyRecorder(
  record: ConnectionRecorder,
  from: Side,
  exchange: number,
): BodyRecorder {
  const reservation = new Reservation();
  let chunks: Uint8Array[] | undefined = [];
  let size = 0;
  const drop = (): void => {
    chunks = undefined;
    reservation.release();
  };
  return {
    drop,
    push(chunk) {
      size += chunk.length;
      const fits = chunks && size <= messageBytes && reservation.grow(chunk.length + CHUNK_BYTES);
      if (fits) chunks?.push(chunk);
      else drop();
    },
    end() {
      const text = chunks && Buffer.concat(chunks).toString();
      drop();
      if (text === undefined) record({ kind: "flaw", from, flaw: "oversize", exchange });
      else if (text) record({ kind: "message", from, text, exchange });
    },
  };
}

/** Records an event stream. `onEndpoint` is given the URL to which an HTTP+SSE client will post. */
function eventStreamRecorder(
  record: ConnectionRecorder,
  exchange: number,
  onEndpoint?: (url: string) => void,
): BodyRecorder {
  const reservation = new Reservation();
  const oversize = (): void => record({ kind: "flaw", from: "server", flaw: "oversize", exchange });
  let events: SseReader | undefined = new SseReader(messageBytes, {
    event(event) {
      reservation.release();
      if (event.event === "endpoint" && event.data) onEndpoint?.(event.data);
      for (const entry of fromSse(exchange, event)) record(entry);
    },
    oversize,
  });
  const drop = (): void => {
    events = undefined;
    reservation.release();
  };
  return {
    drop,
    end: drop,
    push(chunk) {
      events?.push(chunk);
      // The reader skips whatever is over the size limit of a message, so it never holds more.
      if (!events || reservation.bytes > messageBytes || reservation.grow(chunk.length)) return;
      drop();
      oversize();
    },
  };
}

/** Records the body of an HTTP response, as an event stream or as one message. */
export function responseRecorder(
  record: ConnectionRecorder,
  exchange: number,
  contentType: string | undefined,
  onEndpoint?: (url: string) => void,
): BodyRecorder {
  return contentType?.includes("text/event-stream")
    ? eventStreamRecorder(record, exchange, onEndpoint)
    : bodyRecorder(record, "server", exchange);
}

/** Returns a function that records the end of an HTTP exchange. Only its first call counts. */
export function exchangeEndRecorder(
  record: ConnectionRecorder,
  exchange: number,
): (from: Side, error?: string) => void {
  let ended = false;
  return (from, error) => {
    if (!ended) record({ kind: "end", from, exchange, error });
    ended = true;
  };
}
