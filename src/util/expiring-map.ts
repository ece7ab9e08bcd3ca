// A map whose entries expire. They also stand in a binary heap, the soonest first, so setting an
// expiry and clearing out an entry each take logarithmic time.

/** One entry of the map. */
export interface Slot<T> {
  readonly key: string;
  value: T;
  expires: number;
  /** Its place in the heap. */
  index: number;
}

/** A map that never gives an entry whose time has passed. */
export class ExpiringMap<T> {
  readonly slots = new Map<string, Slot<T>>();
  readonly #heap: Slot<T>[] = [];

  constructor(private readonly onRemove?: (value: T) => void) {}

  /** When the next entry expires. */
  get soonest(): number {
    return this.#heap[0]?.expires ?? Infinity;
  }

  slot(key: string): Slot<T> | undefined {
    this.sweep();
    return this.slots.get(key);
  }

  set(key: string, value: T, ttlMs: number): void {
    const expires = Date.now() + ttlMs;
    const slot = this.slots.get(key) ?? { key, value, expires, index: this.#heap.length };
    slot.value = value;
    slot.expires = expires;
    this.slots.set(key, slot);
    this.#place(slot, slot.index);
  }

  delete(key: string): void {
    const slot = this.slots.get(key);
    if (!slot) return;
    this.slots.delete(key);
    const last = this.#heap.pop();
    if (last && last !== slot) this.#place(last, slot.index);
    this.onRemove?.(slot.value);
  }

  /** Removes all that has expired. */
  sweep(): void {
    const now = Date.now();
    for (let first = this.#heap[0]; first && first.expires <= now; first = this.#heap[0])
      this.delete(first.key);
  }

  /** Puts a slot into a vacant place, and moves it up or down until the heap is in order. */
  #place(slot: Slot<T>, vacant: number): void {
    const heap = this.#heap;
    const expiryAt = (index: number): number => heap[index]?.expires ?? Infinity;
    for (;;) {
      const parent = (vacant - 1) >> 1;
      const left = 2 * vacant + 1;
      const child = expiryAt(left + 1) < expiryAt(left) ? left + 1 : left;
      const rises = vacant > 0 && expiryAt(parent) > slot.expires;
      const from = rises ? parent : child;
      const moved = rises || expiryAt(child) < slot.expires ? heap[from] : undefined;
      const settled = moved ?? slot;
      heap[(settled.index = vacant)] = settled;
      if (!moved) return;
      vacant = from;
    }
  }
}
