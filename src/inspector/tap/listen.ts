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
export interface Listener {
  push(chunk: Uint8Array): void;
  end(): void;
}

/** A `StreamRecorder` for one HTTP body. */
export interface BodyListener extends Listener {
  /** Frees what has been received of a body that will never end. */
  drop(): void;
}

/** The memory that unfinished messages may take, over all the HTTP bodies in flight. */
const receiving = new Budget(receivingBytes);

/** The share of that memory that one body holds. */
class Claim {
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
export function messageLines(tape: ConnectionRecorder, from: Side): Listener {
  const lines = new LineReader(messageBytes, {
    line: (text) => tape({ kind: "message", from, text }),
    oversize: () => tape({ kind: "flaw", from, flaw: "oversize" }),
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
        tape({ kind: "flaw", from, flaw: "encoding" });
      }
    },
    end() {
      lines.end();
      if (last !== LF) tape({ kind: "flaw", from, flaw: "unterminated" });
      tape({ kind: "end", from });
    },
  };
}

/** Records a server's standard error, line by line. */
export function stderrLines(tape: ConnectionRecorder): Listener {
  const line = (text: string): void => tape({ kind: "stderr", from: "server", text });
  return new LineReader(messageBytes, { line, oversize: line });
}

/** Records an HTTP body that is one message. */
export function wholeBody(tape: ConnectionRecorder, from: Side, exchange: number): BodyListener {
  const claim = new Claim();
  let chunks: Uint8Array[] | undefined = [];
  let size = 0;
  const drop = (): void => {
    chunks = undefined;
    claim.release();
  };
  return {
    drop,
    push(chunk) {
      size += chunk.length;
      const fits = chunks && size <= messageBytes && claim.grow(chunk.length + CHUNK_BYTES);
      if (fits) chunks?.push(chunk);
      else drop();
    },
    end() {
      const text = chunks && Buffer.concat(chunks).toString();
      drop();
      if (text === undefined) tape({ kind: "flaw", from, flaw: "oversize", exchange });
      else if (text) tape({ kind: "message", from, text, exchange });
    },
  };
}

/** Records an event stream. `onEndpoint` is given the URL to which an HTTP+SSE client will post. */
export function eventStream(
  tape: ConnectionRecorder,
  exchange: number,
  onEndpoint?: (url: string) => void,
): BodyListener {
  const claim = new Claim();
  const oversize = (): void => tape({ kind: "flaw", from: "server", flaw: "oversize", exchange });
  let events: SseReader | undefined = new SseReader(messageBytes, {
    event(event) {
      claim.release();
      if (event.event === "endpoint" && event.data) onEndpoint?.(event.data);
      for (const happening of fromSse(exchange, event)) tape(happening);
    },
    oversize,
  });
  const drop = (): void => {
    events = undefined;
    claim.release();
  };
  return {
    drop,
    end: drop,
    push(chunk) {
      events?.push(chunk);
      // The reader skips whatever is over the size limit of a message, so it never holds more.
      if (!events || claim.bytes > messageBytes || claim.grow(chunk.length)) return;
      drop();
      oversize();
    },
  };
}
