import { idKey } from "../../transcript/envelope.js";
import type { EntryData } from "../../transcript/format.js";
import { dig, isRecord, readJson, type JsonRecord } from "../../transcript/json.js";
import { CHUNK_BYTES } from "../../transcript/memory.js";
import type { ConnectionRecorder, Recorder } from "../../transcript/recorder.js";
import { META } from "../../transcript/revisions.js";
import type { ProbeExchange } from "./exchange.js";
import type { ProbeListener } from "./listener.js";
import { deferred, scheduleAfterInput, settlesWithin } from "./time.js";

/** More unrequested output than this on one connection counts as a flood. */
const FLOOD_LIMITS = { messages: 10_000, characters: 16 * 1024 * 1024 };

/** The outcome of a request. If it has neither a result nor an error, no usable response came. */
export interface ProbeOutcome {
  result?: JsonRecord;
  error?: JsonRecord;
  /** Whether any response came, even a malformed one. */
  responded?: boolean;
  timedOut?: boolean;
  exchange?: ProbeExchange;
  ms: number;
}

/** A request that has been sent and is waiting for its response. */
export interface PendingProbeRequest {
  id: string | number;
  method: string;
  /** The HTTP exchange on which the response is expected. */
  exchange?: ProbeExchange;
  outcome: Promise<ProbeOutcome>;
  open: boolean;
  /** Stops waiting. */
  settle(outcome?: Partial<ProbeOutcome>): void;
  /** Stops waiting, and records a timeout. */
  expire(): void;
}

/**
 * The receiving half of a probe client. It records what the server sends, within limits, and
 * settles the pending requests. It matches responses to requests loosely, so that a probe can
 * continue against a faulty server. The rules match them exactly later.
 */
export class ProbeReceiver implements ProbeListener {
  /** Whether the connection can still deliver messages. */
  alive = true;
  flooded = false;
  /** These count the frames that have arrived and the waits that have timed out. */
  frameCount = 0;
  timeoutCount = 0;
  /** Receives the server's requests and notifications. */
  onServerMessage: (message: JsonRecord) => void = () => {};
  readonly #pending = new Map<string, PendingProbeRequest>();
  readonly #usedIds = new Set<string>();
  readonly #unrequested = { messages: 0, characters: 0 };

  constructor(
    readonly record: ConnectionRecorder,
    /** Whether each response is expected on its request's own HTTP exchange. */
    private readonly byExchange: boolean,
    private readonly recorder: Recorder,
    /** When the server last responded. The connections to one URL share this. */
    private readonly activity = { respondedAt: 0 },
  ) {}

  /** Whether a promise settles before the server has given no response at all for `ms`. */
  async waitFor(promise: Promise<unknown>, ms: number): Promise<boolean> {
    for (let left = ms; left > 1; left = this.activity.respondedAt + ms - performance.now())
      if (await settlesWithin(left, promise)) return true;
    return false;
  }

  /** Starts to wait for the response to a request. */
  expectResponse(id: string | number, method: string, ms: number): PendingProbeRequest {
    const { promise, resolve } = deferred<ProbeOutcome>();
    const start = performance.now();
    // Any response extends the deadline, because a server may handle its requests one by one.
    const check = (): void => {
      const left = Math.max(start, this.activity.respondedAt) + ms - performance.now();
      if (left > 1) cancelTimer = scheduleAfterInput(left, check);
      else pending.expire();
    };
    let cancelTimer = scheduleAfterInput(ms, check);
    const pending: PendingProbeRequest = {
      id,
      method,
      outcome: promise,
      open: true,
      settle: (outcome) => {
        cancelTimer();
        pending.open = false;
        if (this.#pending.get(idKey(id)) === pending) this.#pending.delete(idKey(id));
        resolve({ exchange: pending.exchange, ms: performance.now() - start, ...outcome });
      },
      expire: () => {
        if (!pending.open) return;
        const exchangeId = this.byExchange ? pending.exchange?.id : undefined;
        const waited = Math.min(ms, Math.round(performance.now() - start));
        this.record({ kind: "timeout", from: "server", ms: waited, id, exchange: exchangeId });
        this.timeoutCount++;
        pending.settle({ timedOut: true });
      },
    };
    this.#pending.set(idKey(id), pending);
    this.#usedIds.add(idKey(id));
    if (!this.alive) pending.settle();
    return pending;
  }

  receive(entryData: EntryData): void {
    if (this.flooded) return;
    this.record(entryData);
    if (this.recorder.full) return this.markClosed();
    if (entryData.kind === "flaw" && entryData.flaw === "oversize") return this.#expireAndClose();
    const text = entryData.kind === "message" ? entryData.text : undefined;
    const size = text?.length ?? (entryData.kind === "event" ? (entryData.data?.length ?? 0) : 0);
    if (text !== undefined) {
      this.frameCount++;
      const messages = [readJson(text)].flat().filter(isRecord);
      if (messages.map((message) => this.#dispatch(message, entryData)).includes(true)) return;
    }
    const unrequested = this.#unrequested;
    unrequested.characters += size;
    if (
      ++unrequested.messages <= FLOOD_LIMITS.messages &&
      unrequested.characters <= FLOOD_LIMITS.characters
    )
      return;
    this.record({ kind: "flaw", from: "server", flaw: "flood" });
    this.flooded = true;
    this.#expireAndClose();
  }

  hasRoomFor(chunk: Uint8Array): boolean {
    if (!this.recorder.reserve(chunk.length + CHUNK_BYTES)) this.markClosed();
    return !this.recorder.full;
  }

  markClosed(): void {
    this.alive = false;
    for (const pending of this.#pending.values()) pending.settle();
  }

  #expireAndClose(): void {
    for (const pending of this.#pending.values()) pending.expire();
    this.markClosed();
  }

  /** Dispatches a message, and returns whether it was the response to a pending request. */
  #dispatch(message: JsonRecord, entryData: EntryData): boolean {
    const { id, method, result, error } = message;
    if (method === "notifications/subscriptions/acknowledged") {
      const tag = dig(message, "params", "_meta", META.subscription);
      const listen = this.#find(tag, entryData);
      if (listen?.method === "subscriptions/listen") listen.settle();
    }
    if (method !== undefined) {
      this.onServerMessage(message);
      return false;
    }
    // An error without an id more likely refers to a malformed message than to a pending request.
    const unnamed = (id ?? null) === null && result === undefined;
    const pending = unnamed || !("id" in message || result) ? undefined : this.#find(id, entryData);
    if (!pending) return false;
    this.activity.respondedAt = performance.now();
    pending.settle({
      responded: true,
      result: isRecord(result) ? result : undefined,
      error: isRecord(error) ? error : undefined,
    });
    return true;
  }

  /** Finds the pending request with this id. If the id was never sent, picks the likeliest one. */
  #find(id: unknown, entryData: EntryData): PendingProbeRequest | undefined {
    const otherType = typeof id === "number" ? String(id) : typeof id === "string" && Number(id);
    const used = [id, otherType].map(idKey).find((key) => this.#usedIds.has(key));
    if (used !== undefined) return this.#pending.get(used);
    const exchangeId = this.byExchange && "exchange" in entryData ? entryData.exchange : undefined;
    const open = [...this.#pending.values()];
    return open.find(({ exchange }) => exchangeId === undefined || exchange?.id === exchangeId);
  }
}
