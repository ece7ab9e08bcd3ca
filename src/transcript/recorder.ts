import type { SseEvent } from "../transports/sse.js";
import {
  formatLine,
  TRANSCRIPT_VERSION,
  type Entry,
  type EntryData,
  type RecordedHeaders,
  type Side,
  type Transcript,
  type TransportName,
} from "./format.js";
import { entryBytes, heapShare, mebibytes } from "./memory.js";
import { Redactor } from "./redaction.js";

/** The options of a `Recorder`. */
export interface RecorderOptions {
  source?: string;
  subject?: Side;
  /** Values to redact wherever they occur, besides those found in headers and URLs. */
  secrets?: Iterable<string>;
  /** Receives each line as it is made, the header first. Without it, entries go to `transcript`. */
  write?: (line: string) => void;
  /** Is called after an entry has been added to `transcript`. */
  onEntry?: () => void;
  /** The most memory that `transcript` may take. At that limit, recording stops with a note. */
  maxBytes?: number;
}

const MAX_BYTES = 1024 * 1024 * 1024;

/** A function that records one entry of a connection. */
export type ConnectionRecorder = (entryData: EntryData) => void;

/** Records a transcript, in memory or line by line. Every entry is redacted before it is stored. */
export class Recorder {
  readonly transcript: Transcript;
  readonly redactor: Redactor;
  readonly #options: RecorderOptions;
  readonly #start = performance.now();
  readonly #maxBytes: number;
  #bytes = 0;
  #connections = 0;
  #exchanges = 0;

  constructor(options: RecorderOptions = {}) {
    this.#options = options;
    this.#maxBytes = Math.min(options.maxBytes ?? MAX_BYTES, heapShare(1 / 3));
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

  /** The fraction of the memory limit that is used. It exceeds 1 once the limit has been passed. */
  get used(): number {
    return this.#bytes / this.#maxBytes;
  }

  /** Whether recording has stopped at the memory limit. */
  get full(): boolean {
    return this.used > 1;
  }

  /**
   * Counts bytes against the memory limit. If they do not fit, stops recording and returns false.
   */
  reserve(bytes: number): boolean {
    if (this.full) return false;
    this.#bytes += bytes;
    if (!this.full) return true;
    const text = `Recording stops here, at the limit of ${mebibytes(this.#maxBytes)} of memory.`;
    this.#append({ time: this.#now, connection: this.#connections, kind: "note", text });
    return false;
  }

  /** Begins to record a connection. `target` is a URL, or a command with its arguments. */
  open(
    transport: TransportName,
    target?: string | readonly string[],
    revision?: string,
    scene?: string,
  ): ConnectionRecorder {
    const connection = ++this.#connections;
    const { write } = this.#options;
    const record: ConnectionRecorder = (entryData) => {
      if (!write && (this.full || !this.reserve(entryBytes(entryData)))) return;
      const entry: Entry = { time: this.#now, connection, ...this.redactor.entry(entryData) };
      if (write) write(formatLine(entry));
      else this.#append(entry);
    };
    const name = typeof target === "object" ? this.redactor.command(target).join(" ") : target;
    record({ kind: "open", transport, target: name, revision, scene });
    return record;
  }

  /** Returns an unused number for an HTTP exchange. */
  nextExchange(): number {
    return ++this.#exchanges;
  }

  get #now(): number {
    return Math.round((performance.now() - this.#start) * 10) / 10;
  }

  #append(entry: Entry): void {
    this.transcript.entries.push(entry);
    this.#options.onEntry?.();
  }
}

/** Converts headers from the form that `node:http` uses to the form that a transcript holds. */
export function headerMap(
  headers: Readonly<Record<string, string | number | string[] | undefined>>,
): RecordedHeaders {
  const present = Object.entries(headers).filter(([, value]) => value !== undefined);
  return Object.fromEntries(
    present.map(([name, value]) => [name.toLowerCase(), [value].flat().join(", ")]),
  );
}

/** Converts a server-sent event to entries: a `message` if it carries one, and else an `event`. */
export function fromSse(exchange: number, sent: SseEvent): EntryData[] {
  const { event, data, id, retry } = sent;
  if (!data?.trim() || (event && event !== "message"))
    return [{ kind: "event", exchange, ...sent }];
  const message: EntryData = { kind: "message", from: "server", text: data, exchange, eventId: id };
  return retry === undefined ? [message] : [{ kind: "event", exchange, retry }, message];
}
