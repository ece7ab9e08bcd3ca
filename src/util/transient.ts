// Collections for what every request enters and soon leaves. V8 makes a new table for a `Map` or a
// `Set` every few deletions. Once the collection has lived long, only a full garbage collection frees
// those tables, and each keeps the requests that were in it alive until then. A copy is young again.
// With plain collections, the benchmark's row `stdio-handshake` takes about a third more CPU.

/** A map is copied after this many insertions more than it has entries, so the cost stays linear. */
const INSERTIONS_PER_COPY = 256;

/** A `Map` whose entries are cheap if they do not stay. Do not add any while going through it. */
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

  keys(): IterableIterator<Key> {
    return this.#map.keys();
  }

  values(): IterableIterator<Value> {
    return this.#map.values();
  }
}

/** The same for a `Set`. */
export class TransientSet<Value> extends TransientMap<Value, Value> {
  add(value: Value): void {
    this.set(value, value);
  }

  [Symbol.iterator](): IterableIterator<Value> {
    return this.values();
  }
}
