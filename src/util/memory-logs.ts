// Logs in memory. They hold what clients may never ask for again, so all of them together get no
// more room than one, apart from the latest log that is large by itself.
import { textBytes } from "./budget.js";
import { ExpiringMap } from "./expiring-map.js";

/** Past this size a log's oldest entries are dropped, however few they are. */
export const LOG_BYTES = 16 * 1024 * 1024;
/** What a log costs beyond its key and its entries. */
const LOG_OVERHEAD = 512;
/** What an entry's places in its log cost. */
const ENTRY_OVERHEAD = 32;

interface Log<Entry = unknown> {
  entries: Entry[];
  sizes: number[];
  bytes: number;
  /** The number of the append that last added to it. */
  written: number;
}

/** Logs that are bounded in bytes of memory. */
export class MemoryLogs<Entry> extends ExpiringMap<Log<Entry>> {
  readonly #all: { bytes: number; large?: Log };
  #appends = 0;

  constructor(private readonly bytesOf: (entry: Entry) => number) {
    const all: { bytes: number; large?: Log } = { bytes: 0 };
    super((log) => {
      all.bytes -= log.bytes;
      if (all.large === log) all.large = undefined;
    });
    this.#all = all;
  }

  append(key: string, entry: Entry, ttlMs: number, max: number): void {
    const log = this.slot(key)?.value ?? { entries: [], sizes: [], bytes: 0, written: 0 };
    const size = this.bytesOf(entry) + ENTRY_OVERHEAD;
    this.#grow(log, size + (log.bytes === 0 ? LOG_OVERHEAD + textBytes(key) : 0));
    log.entries.push(entry);
    log.sizes.push(size);
    log.written = ++this.#appends;
    while (log.entries.length > max || (log.bytes > LOG_BYTES && log.entries.length > 1)) {
      log.entries.shift();
      this.#grow(log, -(log.sizes.shift() ?? 0));
    }
    this.set(key, log, ttlMs);
    if (log.bytes > LOG_BYTES / 2) this.#all.large = log;
    if (this.#counted > LOG_BYTES) this.#clearHalf();
  }

  /** Gives a copy of a log's entries, oldest first. */
  entries(key: string): Entry[] {
    return [...(this.slot(key)?.value.entries ?? [])];
  }

  get #counted(): number {
    return this.#all.bytes - (this.#all.large?.bytes ?? 0);
  }

  #grow(log: Log, bytes: number): void {
    log.bytes += bytes;
    this.#all.bytes += bytes;
  }

  /** What is both large and old goes first, so that a flood pushes out its own logs. */
  #clearHalf(): void {
    const cost = ({ bytes, written }: Log): number => bytes * (this.#appends - written);
    const dearest = [...this.slots.values()].sort((a, b) => cost(b.value) - cost(a.value));
    for (const { key, value } of dearest) {
      if (this.#counted <= LOG_BYTES / 2) return;
      if (value !== this.#all.large && value.written < this.#appends) this.delete(key);
    }
  }
}
