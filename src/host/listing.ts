import { atMost } from "../primitives/async.js";

/** One list of one server. The client caches by the server's hints; this rides out its failures. */
export class Listing<T> {
  /** The last list that arrived. */
  items: T[] = [];
  #refresh: Promise<void> | undefined;
  #started = 0;
  #arrived = 0;

  constructor(
    private readonly fetch: () => Promise<T[] | undefined>,
    private readonly waitMs: number,
  ) {}

  /** Callers share one request, and one wait for it. A slow server's last list stands in. */
  async current(): Promise<T[]> {
    await (this.#refresh ??= atMost(this.waitMs, this.#load(++this.#started)));
    return this.items;
  }

  /** The list has changed, so an answer that is already on its way will not do for later callers. */
  changed(): void {
    this.#refresh = undefined;
  }

  async #load(turn: number): Promise<void> {
    const items = await this.fetch().catch(() => undefined);
    if (items && turn > this.#arrived) [this.items, this.#arrived] = [items, turn];
    if (turn === this.#started) this.#refresh = undefined;
  }
}
