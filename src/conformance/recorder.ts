import type { SseEvent } from "../transports/sse.js";
import { Redactor } from "./redact.js";
import {
  TRANSCRIPT_VERSION,
  type Entry,
  type Happening,
  type HeaderMap,
  type Side,
  type Transcript,
  type TransportName,
} from "./transcript.js";

/** How to record. */
export interface RecorderOptions {
  source?: string;
  subject?: Side;
  /** Values to redact wherever they occur, besides those found in headers and URLs. */
  secrets?: Iterable<string>;
  /** Gets each line as it is made, line end included, the header first. */
  write?: (line: string) => void;
  /** Whether entries are also kept in `transcript`. By default they are, unless `write` is given. */
  keep?: boolean;
}

/** Records one happening on a connection. */
export type Tape = (happening: Happening) => void;

/** Writes a transcript. Nothing reaches it before its credentials are redacted. */
export class Recorder {
  readonly transcript: Transcript;
  readonly redactor: Redactor;
  readonly #options: RecorderOptions;
  readonly #start = performance.now();
  #connections = 0;
  #exchanges = 0;

  constructor(options: RecorderOptions = {}) {
    this.#options = options;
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
    options.write?.(`${JSON.stringify(this.transcript.header)}\n`);
  }

  /** Begins a connection to a URL, or to a command given as its words. */
  open(
    transport: TransportName,
    target?: string | readonly string[],
    revision?: string,
    scene?: string,
  ): Tape {
    const connection = ++this.#connections;
    const { write, keep = !write } = this.#options;
    const tape: Tape = (happening) => {
      const time = Math.round((performance.now() - this.#start) * 10) / 10;
      const entry: Entry = { time, connection, ...this.redactor.happening(happening) };
      if (keep) this.transcript.entries.push(entry);
      write?.(`${JSON.stringify(entry)}\n`);
    };
    const name = typeof target === "object" ? this.redactor.words(target).join(" ") : target;
    tape({ kind: "open", transport, target: name, revision, scene });
    return tape;
  }

  /** A number for the next HTTP exchange. */
  nextExchange(): number {
    return ++this.#exchanges;
  }
}

/** Headers as `node:http` gives them, in the form that a transcript holds. */
export function headerMap(
  headers: Readonly<Record<string, string | number | string[] | undefined>>,
): HeaderMap {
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
