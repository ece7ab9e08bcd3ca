// A resumable stream outlives its connections: each event also goes into a log in the store.
import type { Id } from "../jsonrpc/codec.js";
import type { ServerState } from "../session/server/state.js";
import {
  decodeRecord,
  encodeRecord,
  holdLease,
  isTooLargeToPublish,
  leaseRanOut,
  outbox,
  storeCall,
} from "./records.js";

/** One event of a stream. */
export interface LogEntry {
  /** Its place in the stream, from 0. */
  at: number;
  data: string;
  /** Nothing follows. */
  last: boolean;
  /** The instance that writes the stream, and the request that it answers, for when it dies. */
  writer: string;
  request: Id | undefined;
  /** In an announcement: the event is too large to be published, and is only in the log. */
  inLog?: true;
}

/** How long a finished stream, or a standalone one that nobody reads, can still be resumed. */
export const RESUME_MS = 5 * 60_000;

const keyOf = (session: string, stream: string): string => `stream:${session}:${stream}`;

/** The logs of one endpoint's streams. */
export class StreamLogs {
  /** The streams of requests that this instance is writing, each as an entry with no event. */
  readonly #writing = new Map<string, LogEntry>();
  #name: string | undefined;
  #lease: ReturnType<typeof holdLease> | undefined;

  constructor(private readonly core: ServerState) {}

  /** Gives the function that adds an event. While the store is down, events wait for it. */
  writer(
    session: string,
    stream: string,
    request: Id | undefined,
  ): (at: number, data: string, last: boolean) => Promise<unknown> {
    const { store, limits } = this.core;
    const key = keyOf(session, stream);
    const writer = (this.#name ??= crypto.randomUUID());
    if (!this.#lease) {
      this.#lease = holdLease(store, `instance:${writer}`, limits.leaseMs);
      this.#lease.held.catch(() => {});
    }
    let ttlMs = limits.requestTotalMs;
    const blank = { at: -1, data: "", last: false, writer, request };
    const put = (text: string): Promise<unknown> =>
      Promise.all([
        store.append(key, text, ttlMs, limits.replayEvents),
        store.publish(
          key,
          store.shared && isTooLargeToPublish(text)
            ? encodeRecord({ ...blank, inLog: true })
            : text,
        ),
      ]);
    const write = store.shared
      ? outbox(put, { max: limits.replayEvents, patienceMs: RESUME_MS })
      : (text: string) => put(text).catch((error) => this.core.report(error, "use of the store"));
    if (stream.startsWith("r")) this.#writing.set(key, blank);
    return (at, data, last) => {
      if (last) ttlMs = RESUME_MS;
      const written = write(encodeRecord({ at, data, last, writer, request } satisfies LogEntry));
      return last ? written.finally(() => this.#writing.delete(key)) : written;
    };
  }

  /** Stands in for the entries of a stream that is still being written here, if none is kept. */
  unfinished(session: string, stream: string): LogEntry | undefined {
    return this.#writing.get(keyOf(session, stream));
  }

  /** The events that are still kept, oldest first. */
  async read(session: string, stream: string): Promise<LogEntry[]> {
    const entries = await storeCall(this.core.store.entries(keyOf(session, stream)));
    return entries.map((text) => decodeRecord<LogEntry>(text));
  }

  /** Hears each event as it is added. Resolves with the function that stops it. */
  follow(session: string, stream: string, hear: (entry: LogEntry) => void): Promise<() => void> {
    const listener = (text: string): void => {
      try {
        hear(decodeRecord<LogEntry>(text));
      } catch (error) {
        this.core.report(error, "use of the store");
      }
    };
    return storeCall(this.core.store.subscribe(keyOf(session, stream), listener));
  }

  /** Whether the instance that wrote an entry has stopped. */
  async isOrphan({ writer }: LogEntry, graceMs = this.core.limits.leaseMs): Promise<boolean> {
    return writer !== this.#name && leaseRanOut(this.core.store, `instance:${writer}`, graceMs);
  }

  close(): void {
    this.#lease?.release();
  }
}
