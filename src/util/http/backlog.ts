// Keeps all that a server's HTTP clients have not taken within `limits.unsentBytes`. Near the
// limit, a client with more than an equal share gets no more notifications. Past it, those who have
// stopped reading are cut off. An answer to a client that reads is never dropped, so while such
// answers fill the limit, more requests of the same kind wait for their turn.
import { unref } from "../async.js";
import { inCurrentContext } from "./async-context.js";

/** Time is counted in beats, so that a stall of our own event loop is not taken for a client's. */
const BEAT_MS = 100;
const PATIENCE_BEATS = 20;
/** A slow client shows progress only now and then. One that has shown some gets more time. */
const PROVEN_BEATS = 3;
const LONG_PATIENCE_BEATS = 100;
/** Clients are timed above this part of the limit, and notifications leave as much for answers. */
const MARGIN = 1 / 8;

/** What a client has been seen to take, in the beats of the backlog. */
export class ReadProgress {
  lastBeat = -1;
  /** In how many different beats it took something. */
  beats = 0;
}

/** A response that may hold bytes which its client has not taken. */
export interface Holder {
  readonly unsent: number;
  /** The kind of request that it answers. */
  readonly kind: string | undefined;
  readonly reader: ReadProgress;
  abort(): void;
}

/** The responses whose clients have not taken all that was written. */
export class Backlog {
  /** Rises whenever a client takes something. */
  progress = 0;
  #bytes = 0;
  /** Each response is kept with the beat at which it began to wait. */
  readonly #holders = new Map<Holder, number>();
  readonly #kinds = new Map<string | undefined, number>();
  readonly #waiting = new Map<() => void, string>();
  /** The responses that were stalled at this beat. The one to cut off first stands last. */
  #stalled: Holder[] | undefined;
  #beat = 0;
  #turns = 1;
  #timer: ReturnType<typeof setInterval> | undefined;

  constructor(private readonly limit: number) {}

  resized(response: Holder, before: number): void {
    this.#bytes += response.unsent - before;
    if (before === 0 || response.unsent === 0) {
      const count = (this.#kinds.get(response.kind) ?? 0) + (before === 0 ? 1 : -1);
      if (count > 0) this.#kinds.set(response.kind, count);
      else this.#kinds.delete(response.kind);
      if (before === 0) this.#holders.set(response, this.#beat);
      else this.#holders.delete(response);
    }
    if (response.unsent > before) this.#cutDownTo(this.limit, response);
    this.#keepTime();
  }

  took(reader: ReadProgress): void {
    this.progress++;
    if (reader.lastBeat !== this.#beat) reader.beats++;
    reader.lastBeat = this.#beat;
  }

  /** Whether a response holds more than its share, when room is short and cannot be made. */
  isBehind(response: Holder): boolean {
    const room = this.limit * (1 - MARGIN);
    if (response.unsent === 0) return false;
    this.#cutDownTo(room, response);
    return this.#bytes > room && response.unsent >= room / this.#holders.size;
  }

  /** Whether a request of this kind has to wait. */
  holdsBack(kind: string): boolean {
    return this.#bytes > this.limit && this.#kinds.has(kind);
  }

  /**
   * Calls back when a request's turn has come, in that request's async context. Gives the function
   * that gives its place up.
   */
  wait(kind: string, proceed: () => void): () => void {
    const admit = inCurrentContext(() => this.#waiting.delete(admit) && proceed());
    this.#waiting.set(admit, kind);
    this.#keepTime();
    return () => void this.#waiting.delete(admit);
  }

  #keepTime(): void {
    if (this.#bytes > this.limit * MARGIN || this.#waiting.size > 0) {
      this.#timer ??= unref(setInterval(() => void this.#onBeat(), BEAT_MS));
    } else if (this.#timer !== undefined) {
      clearInterval(this.#timer);
      this.#timer = this.#stalled = undefined;
    }
  }

  async #onBeat(): Promise<void> {
    this.#beat++;
    this.#stalled = undefined;
    this.#cutDownTo(this.limit);
    // An answer may come a while after its request, so those who wait are let in few at first.
    const isFull = this.#bytes > this.limit || this.#waiting.size === 0;
    let turns = (this.#turns = isFull ? 1 : 2 * this.#turns);
    for (const [admit, kind] of this.#waiting) {
      if (this.holdsBack(kind)) continue;
      admit();
      // The request is served meanwhile, so that its answer counts when the next one is considered.
      await Promise.resolve();
      if (--turns === 0) break;
    }
    this.#keepTime();
  }

  /** Gives the number of beats for which a stalled client has taken nothing, or 0 for any other. */
  #stalledFor(response: Holder): number {
    const { lastBeat, beats } = response.reader;
    const quiet = this.#beat - Math.max(lastBeat, this.#holders.get(response) ?? this.#beat);
    return quiet > (beats >= PROVEN_BEATS ? LONG_PATIENCE_BEATS : PATIENCE_BEATS) ? quiet : 0;
  }

  #cutDownTo(bytes: number, spared?: Holder): void {
    if (this.#bytes <= bytes) return;
    const waste = (response: Holder): number => response.unsent * this.#stalledFor(response);
    const stalled = (this.#stalled ??= [...this.#holders.keys()]
      .filter((response) => waste(response) > 0)
      .sort((a, b) => waste(a) - waste(b)));
    while (this.#bytes > bytes && stalled.length > 0) {
      const response = stalled.pop();
      if (response && response !== spared && waste(response) > 0) response.abort();
    }
  }
}
