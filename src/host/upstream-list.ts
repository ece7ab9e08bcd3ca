import { isPromise, waitAtMost } from "../util/async.js";

/** Each request may hold a whole list, and a server can announce changes faster than it answers. */
const MAX_OPEN_REQUESTS = 4;

/** Where a list comes from. */
export interface ListSource<T> {
  /** Gives nothing if the list cannot be had. */
  fetch(): Promise<T[] | undefined>;
  /** Gives a value that is the same for as long as the host's credentials are. */
  caller(): unknown;
}

interface Refresh<T> {
  caller: unknown;
  /** Its place among the requests that were sent. It is 0 while it waits to be sent. */
  sequence: number;
  waited?: Promise<void>;
  items?: T[];
}

/** One list of one server. The client caches by the server's hints; this rides out its failures. */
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

  /** The last list that arrived, under any credentials. It only tells which server to ask. */
  get items(): T[] {
    return this.#last?.items ?? [];
  }

  /** The list, which is empty if there is none to be had. */
  async current(): Promise<T[]> {
    return (await this.latest()) ?? [];
  }

  /**
   * Callers share one request, and one wait for it. A slow server's last list stands in. A list may
   * be private, so neither holds once the credentials have changed.
   */
  async latest(): Promise<T[] | undefined> {
    const caller = await this.#caller();
    if (!this.#refresh || this.#refresh.caller !== caller) this.#refresh = { caller, sequence: 0 };
    const refresh = this.#refresh;
    await (refresh.waited ??= waitAtMost(this.waitMs, this.#load(refresh)));
    return this.#last && this.#last.caller === caller ? this.#last.items : refresh.items;
  }

  /** The list has changed, so an answer that is already on its way will not do for later callers. */
  changed(): void {
    if (this.#refresh?.sequence) this.#refresh = undefined;
  }

  /** Credentials that cannot be had in time count as nobody's. */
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
