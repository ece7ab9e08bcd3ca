// Has the calls that might ask a question take turns, so that `attribution.ts` can tell whose it is.
// A turn ends when its call has asked or is answered, or after a while. The first call of each tool
// shows how many questions it asks. Unless that varies, a call that has asked as many needs no turn.
import { BoundedMap } from "../util/bounded-map.js";
import type { RelayedCall } from "./relayed-call.js";

/** How long a call holds up another at most, by what is known of their tools. */
const TURN_MS = { bothAsk: 10_000, sameUnknown: 3000, cancelled: 3000, other: 500 };
/** A question that comes within this time of a call's start may well be that call's. */
const PROMPT_MS = 1000;
/** For this long after a cancellation, the call's handler is taken to be still able to ask. */
const LINGER_MS = 30_000;
const MOST_LINGERING = 1000;
const MOST_SUBJECTS = 10_000;

const subjectOf = ({ call: { method, params } }: RelayedCall): string =>
  `${method} ${String(params.name ?? params.uri).slice(0, 256)}`;

/** The turns at one upstream. */
export class Turns {
  /** How many questions each tool, prompt and resource asks. It is infinity if that has varied. */
  readonly #asked = new BoundedMap<string, number>(MOST_SUBJECTS);
  /** Those that have asked at all, whether or not a call of them has finished. */
  readonly #askers = new BoundedMap<string, true>(MOST_SUBJECTS);
  /** The calls that were cancelled lately, each with the time of that. */
  readonly #cancelled = new Map<RelayedCall, number>();
  /** The calls that have been sent or resumed, and have not been parked since. */
  readonly #working = new Map<RelayedCall, { since: number }>();
  /** Those of them that took a turn. */
  readonly #holders = new Set<RelayedCall>();
  readonly #queue = new Map<RelayedCall, () => void>();
  #timer: ReturnType<typeof setTimeout> | undefined;
  #isAbolished = false;

  /** While `isMuddled`, a question could be any of several calls', and more would make that worse. */
  constructor(private readonly isMuddled: () => boolean) {}

  /** Whether any call is waiting for its turn. */
  get isAwaited(): boolean {
    return this.#queue.size > 0;
  }

  isWorking(call: RelayedCall): boolean {
    return this.#working.has(call);
  }

  /** The calls that were cancelled, but that the upstream may not have given up. */
  get cancelled(): RelayedCall[] {
    this.#forgetCancelled();
    return [...this.#cancelled.keys()];
  }

  /** Whether a call's tool has asked before, and more often than this call has. */
  isKnownToAsk(call: RelayedCall): boolean {
    const subject = subjectOf(call);
    const isAskingMore = call.isAsking && this.#working.has(call);
    return (
      isAskingMore ||
      (this.#askers.has(subject) && call.asked < (this.#asked.get(subject) ?? Infinity))
    );
  }

  isLikelyToAsk(call: RelayedCall): boolean {
    const hasAsked = this.#askers.has(subjectOf(call));
    const cancelledAt = this.#cancelled.get(call);
    if (cancelledAt !== undefined) return hasAsked && Date.now() - cancelledAt < TURN_MS.cancelled;
    const since = this.#working.get(call)?.since;
    if (since === undefined) return false;
    return (
      this.isKnownToAsk(call) ||
      (Date.now() - since < PROMPT_MS && (hasAsked || this.#holders.has(call)))
    );
  }

  /** From now on no call waits. */
  abolish(): void {
    this.#isAbolished = true;
    this.admit();
  }

  take(call: RelayedCall): Promise<void> | undefined {
    if (!this.#needsTurn(call)) return void this.#working.set(call, { since: Date.now() });
    return new Promise((resolve, reject) => {
      const { signal } = call;
      if (signal.aborted) return reject(signal.reason);
      signal.addEventListener("abort", () => this.#queue.delete(call) && reject(signal.reason));
      this.#queue.set(call, resolve);
      this.admit();
    });
  }

  /** A call is given a question that may have waited until its turn was over. The turn starts anew. */
  renew(call: RelayedCall): void {
    const turn = this.#working.get(call);
    if (turn) turn.since = Date.now();
  }

  /** A call has asked. Its turn lasts until `settled`, as more of its questions may be on their way. */
  park(call: RelayedCall, settled: Promise<void> | undefined): void {
    const turn = this.#working.get(call);
    const subject = subjectOf(call);
    this.#askers.set(subject, true);
    if (call.asked > (this.#asked.get(subject) ?? Infinity)) this.#asked.set(subject, Infinity);
    const release = (): void => {
      if (this.#working.get(call) !== turn) return;
      this.#working.delete(call);
      this.#holders.delete(call);
      this.admit();
    };
    if (settled) void settled.then(release);
    else release();
  }

  end(call: RelayedCall): void {
    if (call.isCancelled && call.wasSent && call.mayAsk) this.#cancelled.set(call, Date.now());
    this.#forgetCancelled();
    this.#working.delete(call);
    this.#holders.delete(call);
    // A call that has failed may have done so before it came to ask.
    if (!call.hasSucceeded) return;
    const before = this.#asked.get(subjectOf(call)) ?? call.asked;
    this.#asked.set(subjectOf(call), before === call.asked ? before : Infinity);
  }

  /** Lets in each call whose turn has come. */
  admit(): void {
    clearTimeout(this.#timer);
    let nextMs = Infinity;
    for (const [call, go] of this.#queue) {
      const needsTurn = this.#needsTurn(call);
      const waitMs = needsTurn ? this.#waitOf(call) : 0;
      if (waitMs > 0) {
        nextMs = Math.min(nextMs, waitMs);
        continue;
      }
      this.#working.set(call, { since: Date.now() });
      if (needsTurn) this.#holders.add(call);
      this.#queue.delete(call);
      go();
    }
    if (nextMs < Infinity) this.#timer = setTimeout(() => this.admit(), nextMs);
  }

  #needsTurn(call: RelayedCall): boolean {
    if (this.#isAbolished || !call.mayAsk || call.hasEnded) return false;
    return call.asked < (this.#asked.get(subjectOf(call)) ?? Infinity);
  }

  #waitOf(call: RelayedCall): number {
    if (this.isMuddled()) return Infinity;
    const isAsker = this.isKnownToAsk(call);
    let until = 0;
    for (const holder of this.#holders) {
      const subject = subjectOf(holder);
      const bothAsk = isAsker && this.#asked.has(subject) && this.isKnownToAsk(holder);
      const isAlike = subject === subjectOf(call) || (isAsker && this.isKnownToAsk(holder));
      const ms = bothAsk ? TURN_MS.bothAsk : isAlike ? TURN_MS.sameUnknown : TURN_MS.other;
      if (holder !== call) until = Math.max(until, (this.#working.get(holder)?.since ?? 0) + ms);
    }
    for (const [other, at] of isAsker ? this.#cancelled : [])
      if (this.#askers.has(subjectOf(other))) until = Math.max(until, at + TURN_MS.cancelled);
    return until - Date.now();
  }

  #forgetCancelled(): void {
    for (const [call, at] of this.#cancelled) {
      if (Date.now() - at < LINGER_MS && this.#cancelled.size <= MOST_LINGERING) break;
      this.#cancelled.delete(call);
    }
  }
}
