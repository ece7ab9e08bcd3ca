/**
 * Small records that expire, such as which single-use credentials have been spent. This is a part of
 * the server's `Store`, so every instance that shares that store sees the same records.
 */
export interface RecordStore {
  get(key: string): Promise<string | undefined>;
  set(key: string, value: string, ttlMs: number): Promise<void>;
  /** Atomically adds one to a counter that expires `ttlMs` after its first increment. */
  increment(key: string, ttlMs: number): Promise<{ count: number }>;
  /** Atomically adds a member to a set, unless it holds `max` others. A `ttlMs` of 0 removes it. */
  admit(key: string, member: string, ttlMs: number, max: number): Promise<boolean>;
}
