// A map for what every request enters and soon leaves. V8 makes a `Map` a new table every few
// deletions. Once the map has lived long, those tables are collected only by a full garbage
// collection, and each keeps the requests that were in it alive until then. A copy is young again.
// With a plain `Map`, the benchmark's row `stdio-handshake` takes about a third more CPU.

/** The map is copied after this many insertions, or as many as it has entries. */
const INSERTIONS_PER_COPY = 256;

/** A `Map` whose entries are cheap if they do not stay long. */
export class TransientMap<Key, Value> {
  #map = new Map<Key, Value>();
  #insertions = 0;

  get size(): number {
    return this.#map.size;
  }

  has(key: Key): boolean {
    return this.#map.has(key);
  }

  get(key: Key): Value | undefined {
    return this.#map.get(key);
  }

  set(key: Key, value: Value): void {
    if (++this.#insertions > INSERTIONS_PER_COPY + this.#map.size) {
      this.#map = new Map(this.#map);
      this.#insertions = 0;
    }
    this.#map.set(key, value);
  }

  delete(key: Key): boolean {
    return this.#map.delete(key);
  }

  /** Gives a copy of the values, so that the map may change while they are gone through. */
  values(): Value[] {
    return [...this.#map.values()];
  }
}
