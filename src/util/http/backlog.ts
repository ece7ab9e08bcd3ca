// Keeps all that a server's HTTP clients have not taken within `limits.unsentBytes`. Near the
// limit, a client with more than an equal share gets no more notifications. Past it, those who have
// stopped reading are cut off. An answer to a client that reads is never dropped, so while such
// answers fill the limit, more requests of the same kind wait for their turn.
import { principalOf, type Caller } from "../../primitives/context.js";
import type { ServerState } from "../../session/server/state.js";
import { unref } from "../async.js";
import type { ReadProgress, ResponseStream } from "./response-stream.js";

/** Time is counted in beats, so that a stall of our own event loop is not taken for a client's. */
const BEAT_MS = 100;
const PATIENCE_BEATS = 20;
/** A slow client shows progress only now and then. One that has shown some gets more time. */
const PROVEN_BEATS = 3;
const LONG_PATIENCE_BEATS = 100;
/** Clients are timed above this part of the limit, and notifications leave as much for answers. */
const MARGIN = 1 / 8;

const backlogs = new WeakMap<ServerState, Backlog>();

/** The one backlog of a server, however many endpoints it has. */
export function backlogOf(core: ServerState): Backlog {
  const backlog = backlogs.get(core) ?? new Backlog(core.limits.unsentBytes);
  backlogs.set(core, backlog);
  return backlog;
}

/** Names the requests that one caller makes for one thing. */
export function kindOf(caller: Caller, subject: string): string {
  return `${principalOf(caller)?.id ?? ""} ${subject}`;
}

/** The responses whose clients have not taken all that was written. */
export class Backlog {
  /** Rises whenever a client takes something. */
  progress = 0;
  #bytes = 0;
  /** Each with the beat at which it began to wait. */
  readonly #holders = new Map<ResponseStream, number>();
  readonly #kinds = new Map<string | undefined, number>();
  readonly #waiting = new Map<() => void, string>();
  /** Those that had stopped reading at this beat, the first to be cut at the end. */
  #stalled: ResponseStream[] | undefined;
  #beat = 0;
  #turns = 1;
  #timer: ReturnType<typeof setInterval> | undefined;

  constructor(private readonly limit: number) {}

  resized(output: ResponseStream, before: number): void {
    this.#bytes += output.unsent - before;
    if (before === 0 || output.unsent === 0) {
      const count = (this.#kinds.get(output.kind) ?? 0) + (before === 0 ? 1 : -1);
      if (count > 0) this.#kinds.set(output.kind, count);
      else this.#kinds.delete(output.kind);
      if (before === 0) this.#holders.set(output, this.#beat);
      else this.#holders.delete(output);
    }
    if (output.unsent > before) this.#cutDownTo(this.limit, output);
    this.#keepTime();
  }

  took(reader: ReadProgress): void {
    this.progress++;
    if (reader.lastBeat !== this.#beat) reader.beats++;
    reader.lastBeat = this.#beat;
  }

  /** Whether a response holds more than its share, when room is short and cannot be made. */
  isBehind(output: ResponseStream): boolean {
    const room = this.limit * (1 - MARGIN);
    if (output.unsent === 0) return false;
    this.#cutDownTo(room, output);
    return this.#bytes > room && output.unsent >= room / this.#holders.size;
  }

  /** Whether a request of this kind has to wait. */
  holdsBack(kind: string): boolean {
    return this.#bytes > this.limit && this.#kinds.has(kind);
  }

  /** Calls back when a request's turn has come. Gives the function that gives its place up. */
  wait(kind: string, proceed: () => void): () => void {
    this.#waiting.set(proceed, kind);
    this.#keepTime();
    return () => void this.#waiting.delete(proceed);
  }

  #keepTime(): void {
    if (this.#bytes > this.limit * MARGIN || this.#waiting.size > 0) {
      this.#timer ??= unref(setInterval(() => this.#onBeat(), BEAT_MS));
    } else if (this.#timer !== undefined) {
      clearInterval(this.#timer);
      this.#timer = this.#stalled = undefined;
    }
  }

  #onBeat(): void {
    this.#beat++;
    this.#stalled = undefined;
    this.#cutDownTo(this.limit);
    // An answer may come a while after its request, so those who wait are let in few at first.
    const isFull = this.#bytes > this.limit || this.#waiting.size === 0;
    let turns = (this.#turns = isFull ? 1 : 2 * this.#turns);
    for (const [proceed, kind] of this.#waiting) {
      if (this.holdsBack(kind)) continue;
      this.#waiting.delete(proceed);
      proceed();
      if (--turns === 0) break;
    }
    this.#keepTime();
  }

  /** For how many beats a client that counts as stalled has taken nothing. Zero for any other. */
  #stalledFor(output: ResponseStream): number {
    const { lastBeat, beats } = output.reader;
    const quiet = this.#beat - Math.max(lastBeat, this.#holders.get(output) ?? this.#beat);
    return quiet > (beats >= PROVEN_BEATS ? LONG_PATIENCE_BEATS : PATIENCE_BEATS) ? quiet : 0;
  }

  #cutDownTo(bytes: number, spared?: ResponseStream): void {
    if (this.#bytes <= bytes) return;
    const waste = (output: ResponseStream): number => output.unsent * this.#stalledFor(output);
    const stalled = (this.#stalled ??= [...this.#holders.keys()]
      .filter((output) => waste(output) > 0)
      .sort((a, b) => waste(a) - waste(b)));
    while (this.#bytes > bytes && stalled.length > 0) {
      const output = stalled.pop();
      if (output && output !== spared && waste(output) > 0) output.abort();
    }
  }
}
