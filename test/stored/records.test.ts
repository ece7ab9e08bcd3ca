import { memoryStore } from "../../src/cluster/memory.js";
import { storedRecords } from "./records.js";

storedRecords(async (records) => {
  const store = memoryStore();
  for (const { key: prefixed, type, value, ttlMs } of records) {
    const key = prefixed.slice("tenon:".length);
    if (type === "list") for (const entry of value) await store.append(key, entry, ttlMs, Infinity);
    else if (type === "zset")
      for (const member of value) await store.admit(key, member.value, ttlMs, Infinity);
    else if (key.startsWith("rate:"))
      for (let count = 0; count < Number(value); count++) await store.increment(key, ttlMs);
    else await store.set(key, value, ttlMs);
  }
  return { ...store, shared: true };
});
