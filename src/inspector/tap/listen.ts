import { fromSse, type Tape } from "../../conformance/recorder.js";
import type { Side } from "../../conformance/transcript.js";
import { resolveLimits } from "../../protocol/limits.js";
import { LineReader } from "../../transports/lines.js";
import { SseReader } from "../../transports/sse.js";

const { messageBytes } = resolveLimits();
const LF = 10;

/** Overhears a stream of bytes, and records what it carries. */
export interface Listener {
  push(chunk: Uint8Array): void;
  end(): void;
}

/** Overhears one side of a stdio conversation. */
export function messageLines(tape: Tape, from: Side): Listener {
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

/** Overhears a server's standard error. */
export function stderrLines(tape: Tape): Listener {
  const line = (text: string): void => tape({ kind: "stderr", from: "server", text });
  return new LineReader(messageBytes, { line, oversize: line });
}

/** Overhears an HTTP body that is one message. */
export function wholeBody(tape: Tape, from: Side, exchange: number): Listener {
  let chunks: Uint8Array[] = [];
  let size = 0;
  return {
    push(chunk) {
      size += chunk.length;
      if (size <= messageBytes) chunks.push(chunk);
      else chunks = [];
    },
    end() {
      if (size > messageBytes) tape({ kind: "flaw", from, flaw: "oversize", exchange });
      else if (size > 0) {
        tape({ kind: "message", from, text: Buffer.concat(chunks).toString(), exchange });
      }
    },
  };
}

/** Overhears an event stream. `onEndpoint` learns where an HTTP+SSE client will post. */
export function eventStream(
  tape: Tape,
  exchange: number,
  onEndpoint?: (url: string) => void,
): Listener {
  const events = new SseReader(messageBytes, {
    event(event) {
      if (event.event === "endpoint" && event.data) onEndpoint?.(event.data);
      for (const happening of fromSse(exchange, event)) tape(happening);
    },
    oversize: () => tape({ kind: "flaw", from: "server", flaw: "oversize", exchange }),
  });
  return { push: (chunk) => events.push(chunk), end() {} };
}
