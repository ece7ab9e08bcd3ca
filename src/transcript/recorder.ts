import type { SseEvent } from "../transports/sse.js";
import {
  formatLine,
  TRANSCRIPT_VERSION,
  type Entry,
  type Happening,
  type RecordedHeaders,
  type Side,
  type Transcript,
  type TransportName,
} from "./format.js";
import { entryBytes, heapShare, mebibytes } from "./memory.js";
import { Redactor } from "./redaction.js";

/** How to record. */
export interface RecorderOptions {
  source?: string;
  subject?: Side;
  /** Values to redact wherever they occur, besides those found in headers and URLs. */
  secrets?: Iterable<string>;
  /** Gets each line as it is made, the header first. Without it, entries are kept in `transcript`. */
  write?: (line: string) => void;
  /** Hears that `transcript` has grown. */
  onEntry?: () => void;
  /** The memory that `transcript` may take. Recording stops there, with a note. */
  mostBytes?: number;
}

const MOST_BYTES = 1024 * 1024 * 1024;

/** Records one happening on a connection. */
export type ConnectionRecorder = (happening: Happening) => void;

/** Writes a transcript. Nothing reaches it before its credentials are redacted. */
export class Recorder {
  readonly transcript: Transcript;
  readonly redactor: Redactor;
  readonly #options: RecorderOptions;
  readonly #start = performance.now();
  readonly #mostBytes: number;
  #bytes = 0;
  #connections = 0;
  #exchanges = 0;

  constructor(options: RecorderOptions = {}) {
    this.#options = options;
    this.#mostBytes = Math.min(options.mostBytes ?? MOST_BYTES, heapShare(1 / 3));
    this.redactor = new Redactor(options.secrets);
    this.transcript = {
      header: {
        format: "tenon-transcript",
        version: TRANSCRIPT_VERSION,
        started: new Date().toISOString(),
        source: options.source && this.redactor.url(options.source),
        subject: options.subject,
      },
      entries: [],
    };
    options.write?.(formatLine(this.transcript.header));
  }

  /** How much of its memory the transcript has taken, from 0 to 1 and a little beyond. */
  get used(): number {
    return this.#bytes / this.#mostBytes;
  }

  /** Whether recording has stopped for want of memory. */
  get full(): boolean {
    return this.used > 1;
  }

  /** Counts memory that the conversation takes. False if there is no room, which stops recording. */
  hold(bytes: number): boolean {
    if (this.full) return false;
    this.#bytes += bytes;
    if (!this.full) return true;
    const text = `Recording stops here, at the limit of ${mebibytes(this.#mostBytes)} of memory.`;
    this.#keep({ time: this.#now, connection: this.#connections, kind: "note", text });
    return false;
  }

  /** Begins a connection to a URL, or to a command given as its words. */
  open(
    transport: TransportName,
    target?: string | readonly string[],
    revision?: string,
    scene?: string,
  ): ConnectionRecorder {
    const connection = ++this.#connections;
    const { write } = this.#options;
    const tape: ConnectionRecorder = (happening) => {
      if (!write && (this.full || !this.hold(entryBytes(happening)))) return;
      const entry: Entry = { time: this.#now, connection, ...this.redactor.happening(happening) };
      if (write) write(formatLine(entry));
      else this.#keep(entry);
    };
    const name = typeof target === "object" ? this.redactor.words(target).join(" ") : target;
    tape({ kind: "open", transport, target: name, revision, scene });
    return tape;
  }

  /** A number for the next HTTP exchange. */
  nextExchange(): number {
    return ++this.#exchanges;
  }

  get #now(): number {
    return Math.round((performance.now() - this.#start) * 10) / 10;
  }

  #keep(entry: Entry): void {
    this.transcript.entries.push(entry);
    this.#options.onEntry?.();
  }
}

/** Headers as `node:http` gives them, in the form that a transcript holds. */
export function headerMap(
  headers: Readonly<Record<string, string | number | string[] | undefined>>,
): RecordedHeaders {
  const present = Object.entries(headers).filter(([, value]) => value !== undefined);
  return Object.fromEntries(
    present.map(([name, value]) => [name.toLowerCase(), [value].flat().join(", ")]),
  );
}

/** A server-sent event as a transcript holds it: a `message` if it carries one, else an `event`. */
export function fromSse(exchange: number, sent: SseEvent): Happening[] {
  const { event, data, id, retry } = sent;
  if (!data?.trim() || (event && event !== "message"))
    return [{ kind: "event", exchange, ...sent }];
  const message: Happening = { kind: "message", from: "server", text: data, exchange, eventId: id };
  return retry === undefined ? [message] : [{ kind: "event", exchange, retry }, message];
}
