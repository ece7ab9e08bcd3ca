// The connections to Redis. An outage is noticed quickly, nothing queues up during one, and it heals.
import type { createClient } from "redis";
import { backoffMs } from "../primitives/async.js";
import { messageOf } from "../protocol/text.js";

type Client = ReturnType<typeof createClient>;

/** A connection that has subscribed can do nothing else, so there are two. They end together. */
export interface Pair {
  commands: Client;
  messages: Client;
}

/** What a link needs from its owner. */
export interface LinkOptions {
  /** Names the server in errors, without its password. */
  name: string;
  timeoutMs: number;
  create(): Client;
  /** Prepares a new pair, which is not used before this resolves. */
  restore(pair: Pair): Promise<unknown>;
  onUp(): void;
  onError(error: Error): void;
}

/** Silence is counted in beats, so that a stall of our own event loop is not taken for Redis's. */
const BEATS = 8;
const LONGEST_PAUSE_MS = 500;

/** Keeps a pair of connections open until it is closed. */
export class Link {
  /** When the current pair became usable. */
  upSince: number | undefined;
  #pair: Pair | undefined;
  #problem = new Error("it is not connected yet");
  #reported: string | undefined;
  #failures = 0;
  #silentBeats = 0;
  #closed = false;
  #retry: ReturnType<typeof setTimeout> | undefined;
  readonly #waiting = new Map<Promise<unknown>, (error: Error) => void>();
  readonly #watchdog: ReturnType<typeof setInterval>;

  constructor(private readonly options: LinkOptions) {
    this.#watchdog = setInterval(() => this.#beat(), options.timeoutMs / BEATS);
  }

  /** Makes one attempt, and gives what went wrong. After a failure it goes on trying by itself. */
  async connect(): Promise<Error | undefined> {
    const { create, restore, onUp } = this.options;
    const pair = (this.#pair = { commands: create(), messages: create() });
    const open = async (client: Client): Promise<void> => {
      await client.on("error", (error: Error) => this.#drop(pair, error)).connect();
      // Closing has no effect on a socket that was still being opened.
      if (this.#pair !== pair) return client.destroy();
      // A server that wants a password, or is still loading its data, says so here.
      await client.ping();
    };
    try {
      await this.#watched(Promise.all([open(pair.commands), open(pair.messages)]));
      await this.#watched(restore(pair));
    } catch (error) {
      this.#drop(pair, error as Error);
    }
    if (this.#pair !== pair) return this.#problem;
    this.upSince = Date.now();
    this.#failures = 0;
    this.#reported = undefined;
    onUp();
    return undefined;
  }

  /** Runs a command, or rejects at once during an outage. */
  async use<T>(command: (pair: Pair) => Promise<T>): Promise<T> {
    const pair = this.#pair;
    if (!pair || this.upSince === undefined) throw this.#unusable(this.#problem);
    try {
      return await this.#watched(command(pair));
    } catch (error) {
      // After a failover the old primary refuses writes, and the address leads to the new one.
      if (messageOf(error).startsWith("READONLY")) this.#drop(pair, error as Error);
      else if (this.#pair === pair) this.#report(error as Error);
      throw this.#unusable(error as Error);
    }
  }

  /** Lets commands that are under way finish, then disconnects for good. */
  async close(): Promise<void> {
    this.#closed = true;
    clearTimeout(this.#retry);
    if (this.upSince !== undefined) await Promise.allSettled(this.#waiting.keys());
    clearInterval(this.#watchdog);
    this.#problem = new Error("the store has been closed");
    if (this.#pair) this.#drop(this.#pair, this.#problem);
  }

  #watched<T>(operation: Promise<T>): Promise<T> {
    let fail!: (error: Error) => void;
    const outcome = new Promise<T>((resolve, reject) => operation.then(resolve, (fail = reject)));
    this.#waiting.set(outcome, fail);
    return outcome.finally(() => {
      this.#waiting.delete(outcome);
      this.#silentBeats = 0;
    });
  }

  #beat(): void {
    if (!this.#pair || this.#waiting.size === 0 || ++this.#silentBeats <= BEATS) return;
    const problem = `it did not answer within ${this.options.timeoutMs} ms (timeoutMs)`;
    this.#drop(this.#pair, new Error(problem));
  }

  #drop(pair: Pair, problem: Error): void {
    if (this.#pair !== pair) return;
    this.#pair = this.upSince = undefined;
    this.#problem = problem;
    for (const fail of this.#waiting.values()) fail(problem);
    for (const client of [pair.commands, pair.messages]) if (client.isOpen) client.destroy();
    if (this.#closed) return;
    const pause = Math.min(backoffMs(this.#failures++), LONGEST_PAUSE_MS);
    this.#retry = setTimeout(() => void this.connect(), pause);
    this.#report(problem);
  }

  /** An outage is one report, not one for each attempt. */
  #report(problem: Error): void {
    const error = this.#unusable(problem);
    if (error.message === this.#reported) return;
    this.#reported = error.message;
    this.options.onError(error);
  }

  #unusable(cause: Error): Error {
    const reason = messageOf(cause) || (cause as { code?: string }).code;
    return new Error(`Redis at ${this.options.name} cannot be used: ${reason}`, { cause });
  }
}
