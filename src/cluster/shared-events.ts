// The events of resumable streams, kept in a `Store`. Each event is appended to its stream's log
// and published, so a client can resume on any instance while another still writes the stream. The
// writer holds a lease. If that runs out, the instance that resumes ends the stream with an error.
import { encode, type Id } from "../jsonrpc/codec.js";
import { McpCode } from "../protocol/errors.js";
import {
  RESUME_MS,
  type EventReader,
  type EventStore,
  type Resumption,
  type StreamEvent,
} from "../session/server/stores/event-store.js";
import { unref } from "../util/async.js";
import { storeReporter, type ClusterEnvironment } from "./environment.js";
import {
  decodeRecord,
  encodeRecord,
  holdLease,
  isTooLargeToPublish,
  leaseRanOut,
  outbox,
  storeCall,
} from "./records.js";

/** An event as it is stored. */
interface LogEntry extends StreamEvent {
  /** The instance that writes the stream. */
  writer: string;
  /** The request that the stream answers, which gets an error if the writer dies. */
  request: Id | undefined;
  /**
   * In an announcement, this says that the event is too large to publish and is only in the log.
   */
  inLog?: true;
}

const ORPHANED = {
  code: McpCode.Unavailable,
  message: "The server instance that ran this request stopped. The request may be partly done.",
};

const keyOf = (key: string): string => `stream:${key}`;

/** The logs of one transport's streams. */
export class SharedEventStore implements EventStore {
  /** The streams of requests that this instance is writing, each as an entry with no event. */
  readonly #writing = new Map<string, LogEntry>();
  #name: string | undefined;
  #lease: ReturnType<typeof holdLease> | undefined;

  constructor(private readonly server: ClusterEnvironment) {}

  /** While the store is down, events wait for it. */
  writer(stream: string, answers?: Id | null): (event: StreamEvent) => Promise<unknown> {
    const { store, limits, report } = this.server;
    const key = keyOf(stream);
    const request = answers ?? undefined;
    const writer = (this.#name ??= crypto.randomUUID());
    if (!this.#lease) {
      this.#lease = holdLease(store, `instance:${writer}`, limits.leaseMs);
      this.#lease.held.catch(() => {});
    }
    let ttlMs = limits.requestTotalMs;
    const blank = { at: -1, data: "", last: false, writer, request };
    const announcementOf = (text: string): string =>
      store.shared && isTooLargeToPublish(text) ? encodeRecord({ ...blank, inLog: true }) : text;
    const put = (text: string): Promise<unknown> =>
      Promise.all([
        store.append(key, text, ttlMs, limits.replayEvents),
        store.publish(key, announcementOf(text)),
      ]);
    const write = store.shared
      ? outbox(put, { max: limits.replayEvents, patienceMs: RESUME_MS })
      : (text: string) => put(text).catch(storeReporter(report));
    if (answers !== undefined) this.#writing.set(stream, blank);
    return (event) => {
      if (event.last) ttlMs = RESUME_MS;
      const written = write(encodeRecord({ ...event, writer, request } satisfies LogEntry));
      return event.last ? written.finally(() => this.#writing.delete(stream)) : written;
    };
  }

  async read(stream: string): Promise<LogEntry[]> {
    const entries = await storeCall(this.server.store.entries(keyOf(stream)));
    return entries.map((text) => decodeRecord<LogEntry>(text));
  }

  async resume(stream: string): Promise<Resumption | undefined> {
    const { store, limits } = this.server;
    // The subscription comes before the read, so that no event falls between them.
    const early: LogEntry[] = [];
    let onEntry = (entry: LogEntry): void => void early.push(entry);
    const unsubscribe = await this.#subscribe(stream, (entry) => onEntry(entry));
    const unfinished = this.#writing.get(stream);
    const entries = await this.read(stream).catch((error: unknown) => {
      unsubscribe();
      throw error;
    });
    const known = entries[0] ?? unfinished;
    if (!known) return void unsubscribe();
    let timer: ReturnType<typeof setInterval> | undefined;
    let isStopped = false;
    const start = (reader: EventReader): void => {
      const readAgain = coalesced(reader, async () => {
        if (!isStopped) await this.#catchUp(stream, known, reader);
      });
      // A dead writer announces nothing, and an outage loses announcements.
      if (store.shared) timer = unref(setInterval(readAgain, limits.leaseMs / 4));
      onEntry = (entry) => {
        if (!entry.last && reader.stalled) reader.end();
        else if (entry.inLog) readAgain();
        else if (entry.at > reader.position + 1) readAgain(entry);
        else reader.write(entry);
      };
      for (const entry of entries) reader.write(entry);
      early.splice(0).forEach(onEntry);
    };
    const stop = (): void => {
      isStopped = true;
      clearInterval(timer);
      unsubscribe();
    };
    return { start, stop };
  }

  async writerLives(event: StreamEvent, onStopped: () => void): Promise<boolean> {
    const { store, limits } = this.server;
    const hasStopped = (): Promise<boolean> =>
      this.#isOrphan(event as LogEntry, 0).catch(() => true);
    if (await hasStopped()) return false;
    // A writer that has only just stopped still holds its lease.
    const checkAgain = (): void => void hasStopped().then((stopped) => stopped && onStopped());
    if (store.shared) unref(setTimeout(checkAgain, limits.leaseMs));
    return true;
  }

  close(): void {
    this.#lease?.release();
  }

  /** Sends what the log has now, and ends the stream with an error if its writer has died. */
  async #catchUp(stream: string, known: LogEntry, reader: EventReader): Promise<void> {
    const isOrphan = await this.#isOrphan(known, this.server.limits.leaseMs);
    for (const entry of await this.read(stream)) reader.write(entry);
    if (!isOrphan) return;
    const data = encode({ kind: "error", id: known.request, error: ORPHANED });
    reader.write({ at: reader.position + 1, data, last: true });
  }

  #subscribe(stream: string, onEntry: (entry: LogEntry) => void): Promise<() => void> {
    const listener = (text: string): void => {
      try {
        onEntry(decodeRecord<LogEntry>(text));
      } catch (error) {
        storeReporter(this.server.report)(error);
      }
    };
    return storeCall(this.server.store.subscribe(keyOf(stream), listener));
  }

  /** Whether the instance that wrote an entry has stopped. */
  async #isOrphan({ writer }: LogEntry, graceMs: number): Promise<boolean> {
    return writer !== this.#name && leaseRanOut(this.server.store, `instance:${writer}`, graceMs);
  }
}

/**
 * Gives the function that asks for a read of the log. One read serves all who asked before it
 * began. The latest event that was announced is sent after it, as the log may have lost even that
 * by now.
 */
function coalesced(reader: EventReader, read: () => Promise<void>): (announced?: LogEntry) => void {
  let wanted: { announced?: LogEntry } | undefined;
  let reading = Promise.resolve();
  return (announced) => {
    if (!wanted) {
      reading = reading
        .then(async () => {
          const latest = wanted?.announced;
          wanted = undefined;
          await read();
          if (latest) reader.write(latest);
        })
        .catch(() => reader.end());
    }
    wanted = { announced: announced ?? wanted?.announced };
  };
}
