import { textBytes } from "../util/budget.js";
import { ExpiringMap } from "../util/expiring-map.js";
import { MemoryLogs } from "../util/memory-logs.js";
import { Sweeper } from "../util/sweeper.js";
import type { Store } from "./store.js";

/** The default store: this process's memory. */
export function memoryStore(): Store {
  const values = new ExpiringMap<string>();
  const counters = new ExpiringMap<number>();
  const logs = new MemoryLogs(textBytes);
  const sets = new ExpiringMap<ExpiringMap<true>>();
  const channels = new Map<string, Set<(message: string) => void>>();
  const sweeper = new Sweeper([values, counters, logs, sets]);

  function keep<T>(map: ExpiringMap<T>, key: string, value: T, ttlMs: number): void {
    map.sweep();
    map.set(key, value, ttlMs);
    sweeper.watch();
  }

  return {
    shared: false,
    get: async (key) => values.slot(key)?.value,
    set: async (key, value, ttlMs) => keep(values, key, value, ttlMs),

    async delete(key) {
      values.delete(key);
      sweeper.watch();
    },

    async swap(key, expected, value) {
      const slot = values.slot(key);
      if (slot?.value !== expected) return false;
      slot.value = value;
      return true;
    },

    async touch(key, ttlMs) {
      const value = values.slot(key)?.value;
      if (value !== undefined) keep(values, key, value, ttlMs);
      return value;
    },

    async increment(key, ttlMs) {
      const slot = counters.slot(key);
      if (slot) return { count: ++slot.value, remainingMs: slot.expires - Date.now() };
      keep(counters, key, 1, ttlMs);
      return { count: 1, remainingMs: ttlMs };
    },

    async admit(key, member, ttlMs, max) {
      const slot = sets.slot(key);
      const set = slot?.value ?? new ExpiringMap<true>();
      if (!set.slot(member) && set.slots.size >= max) return false;
      if (ttlMs > 0) set.set(member, true, ttlMs);
      else set.delete(member);
      if (set.slots.size === 0) sets.delete(key);
      else sets.set(key, set, Math.max(ttlMs, (slot?.expires ?? 0) - Date.now()));
      sweeper.watch();
      return true;
    },

    async append(key, entry, ttlMs, max) {
      logs.append(key, entry, ttlMs, max);
      sweeper.watch();
    },

    entries: async (key) => logs.entries(key),

    stopTimers: () => sweeper.pause(),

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
