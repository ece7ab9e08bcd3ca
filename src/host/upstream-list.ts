import { isPromise, waitAtMost } from "../util/async.js";

/** Each request may hold a whole list, and a server can announce changes faster than it answers. */
const MAX_OPEN_REQUESTS = 4;

/** The source of one list. */
export interface ListSource<T> {
  /** Fetches the list, or returns undefined if that fails. */
  fetch(): Promise<T[] | undefined>;
  /** Returns a value that stays the same for as long as the host's credentials do. */
  caller(): unknown;
}

/** One request for the list, and its result. */
interface Refresh<T> {
  caller: unknown;
  /**
   * The order in which the request was sent, from 1. It is 0 while the request waits to be sent.
   */
  sequence: number;
  waited?: Promise<void>;
  items?: T[];
}

/**
 * One list of one server, such as its tools. The client already caches lists by the server's hints.
 * This class keeps the last list, to use when a request fails or is slow.
 */
export class UpstreamList<T> {
  #last: Refresh<T> | undefined;
  #refresh: Refresh<T> | undefined;
  #sentCount = 0;
  #openRequests = 0;
  readonly #queue: (() => void)[] = [];

  constructor(
    private readonly source: ListSource<T>,
    private readonly waitMs: number,
  ) {}

  /**
   * The last list that arrived, under any credentials. Use it only to learn which server to ask.
   */
  get items(): T[] {
    return this.#last?.items ?? [];
  }

  /** Returns the latest list, or an empty one if there is none. */
  async current(): Promise<T[]> {
    return (await this.latest()) ?? [];
  }

  /**
   * Fetches the list. Concurrent callers share one request and one wait, and get the last list if
   * the server is slow or fails. A list may be private, so neither a request nor a list is shared
   * between different credentials.
   */
  async latest(): Promise<T[] | undefined> {
    const caller = await this.#caller();
    if (!this.#refresh || this.#refresh.caller !== caller) this.#refresh = { caller, sequence: 0 };
    const refresh = this.#refresh;
    await (refresh.waited ??= waitAtMost(this.waitMs, this.#load(refresh)));
    return this.#last && this.#last.caller === caller ? this.#last.items : refresh.items;
  }

  /** Notes that the list has changed, so that later callers do not share a request already sent. */
  changed(): void {
    if (this.#refresh?.sequence) this.#refresh = undefined;
  }

  /** Identifies the credentials. If that fails or takes too long, the value matches no other. */
  async #caller(): Promise<unknown> {
    let caller: unknown = Symbol("unknown");
    try {
      const given = this.source.caller();
      if (!isPromise(given)) return given;
      await waitAtMost(
        this.waitMs,
        given.then((value) => (caller = value)),
      );
    } catch {
      // The request for the list meets the same error, and reports it.
    }
    return caller;
  }

  async #load(refresh: Refresh<T>): Promise<void> {
    if (++this.#openRequests > MAX_OPEN_REQUESTS)
      await new Promise<void>((go) => this.#queue.push(go));
    refresh.sequence = ++this.#sentCount;
    refresh.items = await this.source.fetch().catch(() => undefined);
    this.#openRequests--;
    this.#queue.shift()?.();
    if (refresh.items && refresh.sequence > (this.#last?.sequence ?? 0)) this.#last = refresh;
    if (refresh === this.#refresh) this.#refresh = undefined;
  }
}
