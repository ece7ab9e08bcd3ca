import { LOG_CHARS, type Store } from "./store.js";

/** What a log costs beyond its text. */
const LOG_OVERHEAD = 512;

/** A map whose entries expire. It needs no timer: writes pay for clearing out. */
class Expiring<T> {
  readonly slots = new Map<string, { value: T; expires: number }>();
  #writesUntilSweep = 0;

  constructor(private readonly onRemove?: (value: T) => void) {}

  slot(key: string): { value: T; expires: number } | undefined {
    const slot = this.slots.get(key);
    if (!slot || slot.expires > Date.now()) return slot;
    this.delete(key);
    return undefined;
  }

  set(key: string, value: T, ttlMs: number): void {
    if (--this.#writesUntilSweep < 0) this.sweep();
    this.slots.delete(key);
    this.slots.set(key, { value, expires: Date.now() + ttlMs });
  }

  delete(key: string): void {
    const slot = this.slots.get(key);
    this.slots.delete(key);
    if (slot) this.onRemove?.(slot.value);
  }

  sweep(): void {
    for (const key of this.slots.keys()) this.slot(key);
    this.#writesUntilSweep = this.slots.size;
  }
}

/** The default store: this process's memory. */
export function memoryStore(): Store {
  let logChars = 0;
  const values = new Expiring<string>();
  const counters = new Expiring<number>();
  const logs = new Expiring<{ entries: string[]; chars: number }>((log) => (logChars -= log.chars));
  const sets = new Map<string, Expiring<true>>();
  const channels = new Map<string, Set<(message: string) => void>>();

  return {
    shared: false,
    get: async (key) => values.slot(key)?.value,
    set: async (key, value, ttlMs) => values.set(key, value, ttlMs),
    delete: async (key) => values.delete(key),

    async swap(key, expected, value) {
      const slot = values.slot(key);
      if (slot?.value !== expected) return false;
      slot.value = value;
      return true;
    },

    async touch(key, ttlMs) {
      const slot = values.slot(key);
      if (slot) slot.expires = Date.now() + ttlMs;
      return slot?.value;
    },

    async increment(key, ttlMs) {
      const slot = counters.slot(key);
      if (slot) return { count: ++slot.value, remainingMs: slot.expires - Date.now() };
      counters.set(key, 1, ttlMs);
      return { count: 1, remainingMs: ttlMs };
    },

    async admit(key, member, ttlMs, max) {
      const set = sets.get(key) ?? new Expiring<true>();
      sets.set(key, set);
      if (set.slots.size >= max) set.sweep();
      if (set.slots.size >= max) return false;
      set.set(member, true, ttlMs);
      return true;
    },

    async append(key, entry, ttlMs, max) {
      const log = logs.slot(key)?.value ?? { entries: [], chars: 0 };
      const grow = (chars: number): void => {
        log.chars += chars;
        logChars += chars;
      };
      grow(entry.length + (log.entries.length === 0 ? LOG_OVERHEAD : 0));
      log.entries.push(entry);
      while (log.entries.length > max || (log.chars > LOG_CHARS && log.entries.length > 1)) {
        grow(-(log.entries.shift() ?? "").length);
      }
      logs.set(key, log, ttlMs);
      // Logs hold what clients may never ask for again, so all together get no more room than one.
      if (logChars <= LOG_CHARS) return;
      for (const oldest of logs.slots.keys()) {
        if (logChars <= LOG_CHARS / 2 || oldest === key) break;
        logs.delete(oldest);
      }
    },

    entries: async (key) => [...(logs.slot(key)?.value.entries ?? [])],

    async publish(channel, message) {
      for (const listener of [...(channels.get(channel) ?? [])]) listener(message);
    },

    async subscribe(channel, listener) {
      const listeners = channels.get(channel) ?? new Set();
      const own = (message: string): void => listener(message);
      channels.set(channel, listeners.add(own));
      return () => {
        if (listeners.delete(own) && listeners.size === 0) channels.delete(channel);
      };
    },
  };
}
