// The body of one response, handed to the runtime a piece at a time. What the client has not taken
// waits here as bytes, where it can be counted, and where it shows whether the client is reading.
import { KEEPING_UP_BYTES } from "../budget.js";
import type { Backlog, ReadProgress } from "./backlog.js";

/** Where an adapter puts a response's body. */
export interface ResponseSink {
  /** The responses on one connection share this. */
  readonly reader: ReadProgress;
  /** Takes a piece, and gives false if no more are wanted until the adapter calls `resume`. */
  write(piece: string | Uint8Array): boolean;
  end(): void;
  /** Breaks the connection. */
  abort(): void;
}

/** A body up to this length is not worth pacing: it costs no more than its connection does. */
export const SMALL_CHARS = 16 * 1024;
const PIECE_CHARS = 64 * 1024;
/** What one piece, or one part of joined text, costs beyond its content. */
const PIECE_OVERHEAD = 256;
/** What a runtime may hold besides the last piece, once it asks for no more. */
const SINK_BYTES = 32 * 1024;

const utf8 = new TextEncoder();
const costOf = (piece: string | Uint8Array): number =>
  PIECE_OVERHEAD + (typeof piece === "string" ? 2 : 1) * piece.length;

/** Text as UTF-8, in pieces that can each be freed once they have been sent. */
export function piecesOf(text: string): Uint8Array[] {
  const pieces: Uint8Array[] = [];
  for (let start = 0, end; start < text.length; start = end) {
    end = start + PIECE_CHARS;
    // A surrogate pair stays in one piece.
    if ((text.codePointAt(end - 1) ?? 0) > 0xffff) end++;
    pieces.push(utf8.encode(text.slice(start, end)));
  }
  return pieces;
}

/** The body of a response that is large, or that stays open. */
export class ResponseStream {
  /** The memory held by what the client has not taken. */
  unsent = 0;
  /** Is called when the client has caught up. */
  onDrained: (() => void) | undefined;
  #pieces: Uint8Array[] = [];
  #pieceBytes = 0;
  /**
   * Small writes that follow the pieces. They are joined, as each would cost more than its text.
   */
  #joined = "";
  #joinedBytes = 0;
  /** What the sink holds. It is zero while the sink has room, and then nothing waits here. */
  #handedBytes = 0;
  #state: "open" | "ending" | "closed" = "open";
  /** All who wait for the client share this. */
  #catchingUp: Promise<void> | undefined;
  #onCaughtUp: (() => void) | undefined;

  constructor(
    private readonly backlog: Backlog,
    private readonly sink: ResponseSink,
    /** The kind of request that this answers. */
    readonly kind: string | undefined,
  ) {}

  get reader(): ReadProgress {
    return this.sink.reader;
  }

  /** Whether the client is so far behind that it should get nothing but its answer. */
  get behind(): boolean {
    return this.backlog.isBehind(this);
  }

  /**
   * Gives nothing while the client keeps up. Otherwise it gives a promise, which resolves once the
   * client has taken everything, or nothing more can be written.
   */
  caughtUp(): Promise<void> | undefined {
    if (this.#state !== "open" || (this.unsent < KEEPING_UP_BYTES && !this.behind)) return;
    return (this.#catchingUp ??= new Promise((resolve) => (this.#onCaughtUp = resolve)));
  }

  write(text: string): void {
    if (this.#state !== "open") return;
    if (text.length > SMALL_CHARS) return this.writePieces(piecesOf(text));
    this.#joined += text;
    this.#joinedBytes += costOf(text);
    if (this.#joined.length > SMALL_CHARS) this.#sealJoined();
    this.#pump();
  }

  writePieces(pieces: readonly Uint8Array[]): void {
    if (this.#state !== "open") return;
    this.#sealJoined();
    for (const piece of pieces) this.#enqueue(piece);
    this.#pump();
  }

  /** Ends the response once the client has taken all of it. */
  end(): void {
    if (this.#state !== "open") return;
    this.#state = "ending";
    this.#endWait();
    this.#pump();
  }

  /** Breaks the connection, and lets go of what is unsent. */
  abort(): void {
    if (this.#state === "closed") return;
    this.release();
    this.sink.abort();
  }

  /** The sink has room again. */
  resume(): void {
    if (this.#handedBytes === 0) return;
    this.#handedBytes = 0;
    this.backlog.took(this.reader);
    this.#pump();
    if (this.unsent > 0) return;
    this.#endWait();
    this.onDrained?.();
  }

  /** The connection has gone. */
  release(): void {
    this.#state = "closed";
    this.#pieces = [];
    this.#joined = "";
    this.#pieceBytes = this.#joinedBytes = this.#handedBytes = 0;
    this.#count();
    this.#endWait();
  }

  #endWait(): void {
    this.#onCaughtUp?.();
    this.#catchingUp = this.#onCaughtUp = undefined;
  }

  #enqueue(piece: Uint8Array): void {
    this.#pieces.push(piece);
    this.#pieceBytes += costOf(piece);
  }

  #sealJoined(): void {
    if (this.#joined) this.#enqueue(utf8.encode(this.#takeJoined()));
  }

  #takeJoined(): string {
    const text = this.#joined;
    this.#joined = "";
    this.#joinedBytes = 0;
    return text;
  }

  #pump(): void {
    while (this.#handedBytes === 0 && (this.#pieces.length > 0 || this.#joined)) {
      const piece = this.#pieces.shift() ?? this.#takeJoined();
      if (typeof piece !== "string") this.#pieceBytes -= costOf(piece);
      const hasRoom = this.sink.write(piece);
      if (!hasRoom && this.#state !== "closed") this.#handedBytes = SINK_BYTES + costOf(piece);
    }
    this.#count();
    if (this.#state !== "ending" || this.unsent > 0) return;
    this.#state = "closed";
    this.sink.end();
  }

  #count(): void {
    const before = this.unsent;
    this.unsent = this.#pieceBytes + this.#joinedBytes + this.#handedBytes;
    if (this.unsent !== before) this.backlog.resized(this, before);
  }
}
