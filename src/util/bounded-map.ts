/** A map that forgets its oldest entries once all of them together weigh too much. */
export class BoundedMap<Key, Value> {
  readonly #entries = new Map<Key, { value: Value; weight: number }>();
  #weight = 0;

  constructor(private readonly limit: number) {}

  has(key: Key): boolean {
    return this.#entries.has(key);
  }

  get(key: Key): Value | undefined {
    return this.#entries.get(key)?.value;
  }

  /** The keys, oldest first. */
  keys(): IterableIterator<Key> {
    return this.#entries.keys();
  }

  /** Adds an entry as the newest. One that is over the limit by itself is not kept. */
  set(key: Key, value: Value, weight = 1): void {
    this.delete(key);
    if (weight > this.limit) return;
    this.#entries.set(key, { value, weight });
    this.#weight += weight;
    if (this.#weight <= this.limit) return;
    // A walk starts by skipping the entries that were deleted, so each one makes room for many.
    for (const oldest of this.#entries.keys()) {
      if (this.#weight <= this.limit * 0.75 || oldest === key) break;
      this.delete(oldest);
    }
  }

  delete(key: Key): void {
    this.#weight -= this.#entries.get(key)?.weight ?? 0;
    this.#entries.delete(key);
  }
}
