// In the handshake era a stream outlives its connections. Each event is also logged, so that a
// client which reconnects with `Last-Event-ID` gets what it has missed.
// Spec: https://modelcontextprotocol.io/specification/2025-11-25/basic/transports#resumability-and-redelivery
import type { Id } from "../../../jsonrpc/codec.js";
import type { Limits } from "../../../protocol/limits.js";
import { textBytes } from "../../../util/budget.js";
import { MemoryLogs } from "../../../util/memory-logs.js";
import { Sweeper } from "../../../util/sweeper.js";

/** How long a finished stream, or a standalone one that nobody reads, can still be resumed. */
export const RESUME_MS = 5 * 60_000;

/** One event of a stream. */
export interface StreamEvent {
  /** Its place in the stream, counted from 0. */
  at: number;
  data: string;
  /** No event follows this one. */
  last: boolean;
}

/** A connection on which a stream is being resumed. */
export interface EventReader {
  /** The place of the latest event that the client has. */
  readonly position: number;
  /** The client has fallen as far behind as it may. */
  readonly stalled: boolean;
  /** Sends an event, unless the client has it already. */
  write(event: StreamEvent): void;
  end(): void;
}

/** A stream that is known, and ready to be resumed. */
export interface Resumption {
  /** Gives the reader the events that are kept, and then each new one. */
  start(reader: EventReader): void;
  stop(): void;
}

/** Keeps the events of streams. A stream's `key` names its session too. */
export interface EventStore {
  /**
   * Gives the function that logs a stream's events. `request` is the id that the stream answers.
   * It is null for a batch, and absent for a standalone stream.
   */
  writer(key: string, request?: Id | null): (event: StreamEvent) => Promise<unknown>;
  /** Gives the events that are still kept, oldest first. */
  read(key: string): Promise<StreamEvent[]>;
  /** Prepares to resume a request's stream, or gives nothing if the stream is not known. */
  resume(key: string): Promise<Resumption | undefined>;
  /**
   * Whether the writer of an event still runs, in a store whose writers can stop. If that turns out
   * to be untrue a little later, `onStopped` is called.
   */
  writerLives?(event: StreamEvent, onStopped: () => void): Promise<boolean>;
  close(): void;
}

/** What a logged event costs beyond its data. */
const EVENT_BYTES = 96;

/** Keeps events in this process's memory, within one bound for all streams. */
export class MemoryEventStore implements EventStore {
  readonly #logs = new MemoryLogs<StreamEvent>(({ data }) => EVENT_BYTES + textBytes(data));
  readonly sweeper = new Sweeper([this.#logs]);
  /** The streams of requests that are still running. Their logs may have given way to others. */
  readonly #unfinished = new Set<string>();
  readonly #readers = new Map<string, EventReader>();

  constructor(private readonly limits: Limits) {}

  writer(key: string, request?: Id | null): (event: StreamEvent) => Promise<void> {
    const { requestTotalMs, replayEvents } = this.limits;
    if (request !== undefined) this.#unfinished.add(key);
    return async (event) => {
      this.#logs.append(key, event, event.last ? RESUME_MS : requestTotalMs, replayEvents);
      this.sweeper.watch();
      if (event.last) this.#unfinished.delete(key);
      const reader = this.#readers.get(key);
      if (reader?.stalled && !event.last) reader.end();
      else reader?.write(event);
    };
  }

  async read(key: string): Promise<StreamEvent[]> {
    return this.#logs.entries(key);
  }

  async resume(key: string): Promise<Resumption | undefined> {
    if (!this.#logs.slot(key) && !this.#unfinished.has(key)) return undefined;
    return {
      // A stream has one connection at a time, and the earlier one is stopped before this starts.
      start: (reader) => {
        this.#readers.set(key, reader);
        for (const event of this.#logs.entries(key)) reader.write(event);
      },
      stop: () => this.#readers.delete(key),
    };
  }

  close(): void {}
}
