import type { Happening } from "../../transcript/format.js";
import { dig, isRecord, readJson, type JsonRecord } from "../../transcript/json.js";
import { CHUNK_BYTES } from "../../transcript/memory.js";
import type { ConnectionRecorder, Recorder } from "../../transcript/recorder.js";
import { META } from "../../transcript/revisions.js";
import type { Inbox } from "./link.js";
import { after, deferred } from "./time.js";
import type { Visit } from "./visit.js";

/** More unrequested output than this on one connection counts as a flood. */
const FLOOD = { messages: 10_000, characters: 16 * 1024 * 1024 };

/** The outcome of a request. If it has neither a result nor an error, no usable response came. */
export interface Answer {
  result?: JsonRecord;
  error?: JsonRecord;
  /** Whether any response came, even a malformed one. */
  responded?: boolean;
  timedOut?: boolean;
  visit?: Visit;
  ms: number;
}

/** A request that has been sent and is waiting for its response. */
export interface Awaited {
  id: string | number;
  method: string;
  /** The HTTP exchange on which the response is expected. */
  visit?: Visit;
  answer: Promise<Answer>;
  open: boolean;
  /** Stops waiting. */
  settle(outcome?: Partial<Answer>): void;
  /** Stops waiting, and records a timeout. */
  expire(): void;
}

/**
 * The receiving half of a probe client. It records what the server sends, within limits, and
 * settles the pending requests. It matches responses to requests loosely, so that a probe can
 * continue against a faulty server. The rules match them exactly later.
 */
export class Line implements Inbox {
  /** Whether the connection can still deliver messages. */
  alive = true;
  flooded = false;
  /** These count the frames that have arrived and the waits that have timed out. */
  frames = 0;
  timeouts = 0;
  /** Receives the server's requests and notifications. */
  onCall: (message: JsonRecord) => void = () => {};
  readonly #awaited = new Map<string, Awaited>();
  readonly #used = new Set<string>();
  readonly #unasked = { messages: 0, characters: 0 };
  #lastAnswer = 0;

  constructor(
    readonly tape: ConnectionRecorder,
    /** Whether each response is expected on its request's own HTTP exchange. */
    private readonly byExchange: boolean,
    private readonly recorder: Recorder,
  ) {}

  /** Starts to wait for the response to a request. */
  expect(id: string | number, method: string, ms: number): Awaited {
    const { promise, resolve } = deferred<Answer>();
    const start = performance.now();
    // Any response extends the deadline, because a server may handle its requests one by one.
    const check = (): void => {
      const left = Math.max(start, this.#lastAnswer) + ms - performance.now();
      if (left > 1) callOff = after(left, check);
      else awaited.expire();
    };
    let callOff = after(ms, check);
    const awaited: Awaited = {
      id,
      method,
      answer: promise,
      open: true,
      settle: (outcome) => {
        callOff();
        awaited.open = false;
        this.#awaited.delete(String(id));
        resolve({ visit: awaited.visit, ms: performance.now() - start, ...outcome });
      },
      expire: () => {
        if (!awaited.open) return;
        const exchange = this.byExchange ? awaited.visit?.exchange : undefined;
        const waited = Math.min(ms, Math.round(performance.now() - start));
        this.tape({ kind: "timeout", from: "server", ms: waited, id, exchange });
        this.timeouts++;
        awaited.settle({ timedOut: true });
      },
    };
    this.#awaited.set(String(id), awaited);
    this.#used.add(String(id));
    if (!this.alive) awaited.settle();
    return awaited;
  }

  heard(happening: Happening): void {
    if (this.flooded) return;
    this.tape(happening);
    if (this.recorder.full) return this.gone();
    if (happening.kind === "flaw" && happening.flaw === "oversize") return this.#cutOff();
    const text = happening.kind === "message" ? happening.text : undefined;
    const size = text?.length ?? (happening.kind === "event" ? (happening.data?.length ?? 0) : 0);
    if (text !== undefined) {
      this.frames++;
      const messages = [readJson(text)].flat().filter(isRecord);
      if (messages.map((message) => this.#take(message, happening)).includes(true)) return;
    }
    const unasked = this.#unasked;
    unasked.characters += size;
    if (++unasked.messages <= FLOOD.messages && unasked.characters <= FLOOD.characters) return;
    this.tape({ kind: "flaw", from: "server", flaw: "flood" });
    this.flooded = true;
    this.#cutOff();
  }

  hasRoomFor(chunk: Uint8Array): boolean {
    if (!this.recorder.hold(chunk.length + CHUNK_BYTES)) this.gone();
    return !this.recorder.full;
  }

  gone(): void {
    this.alive = false;
    for (const awaited of this.#awaited.values()) awaited.settle();
  }

  #cutOff(): void {
    for (const awaited of this.#awaited.values()) awaited.expire();
    this.gone();
  }

  /** Dispatches a message, and returns whether it was the response to a pending request. */
  #take(message: JsonRecord, happening: Happening): boolean {
    const { id, method, result, error } = message;
    if (method === "notifications/subscriptions/acknowledged") {
      const tag = dig(message, "params", "_meta", META.subscription);
      const listen = this.#find(tag, happening);
      if (listen?.method === "subscriptions/listen") listen.settle();
    }
    if (method !== undefined) {
      this.onCall(message);
      return false;
    }
    // An error without an id more likely refers to a malformed message than to a pending request.
    const unnamed = (id ?? null) === null && result === undefined;
    const awaited = unnamed || !("id" in message || result) ? undefined : this.#find(id, happening);
    if (!awaited) return false;
    this.#lastAnswer = performance.now();
    awaited.settle({
      responded: true,
      result: isRecord(result) ? result : undefined,
      error: isRecord(error) ? error : undefined,
    });
    return true;
  }

  /** Finds the pending request with this id. If the id was never sent, picks the likeliest one. */
  #find(id: unknown, happening: Happening): Awaited | undefined {
    const named = typeof id === "string" || typeof id === "number";
    if (named && this.#used.has(String(id))) return this.#awaited.get(String(id));
    const exchange = this.byExchange && "exchange" in happening ? happening.exchange : undefined;
    const open = [...this.#awaited.values()];
    return open.find(({ visit }) => exchange === undefined || visit?.exchange === exchange);
  }
}
