/**
 * State and a message bus for the instances of one server. Every key expires. While the store
 * cannot be reached, each method rejects quickly. Keys of values, counters, logs and sets are
 * never mixed.
 */
export interface Store {
  /** Whether other processes see the same data. */
  readonly shared: boolean;
  /** When its latest outage ended, in milliseconds since 1970. Leases get time to be renewed. */
  readonly upSince?: number | undefined;
  get(key: string): Promise<string | undefined>;
  set(key: string, value: string, ttlMs: number): Promise<void>;
  /** Atomically replaces the value if it is still `expected`, keeping its expiry. */
  swap(key: string, expected: string, value: string): Promise<boolean>;
  /** Gives the value and restarts its expiry. */
  touch(key: string, ttlMs: number): Promise<string | undefined>;
  delete(key: string): Promise<void>;
  /** Atomically adds one to a counter that expires `ttlMs` after its first increment. */
  increment(key: string, ttlMs: number): Promise<{ count: number; remainingMs: number }>;
  /**
   * Atomically adds a member that expires by itself to a set, unless it holds `max` already. A
   * member that is in the set gets the new expiry, and a `ttlMs` of 0 frees its place at once. The
   * time that this takes must not grow in proportion to the set.
   */
  admit(key: string, member: string, ttlMs: number, max: number): Promise<boolean>;
  /**
   * Adds to a log that expires `ttlMs` after its last entry. It keeps the last `max`, or as many as
   * fit in about 16 MiB, but always one.
   */
  append(key: string, entry: string, ttlMs: number, max: number): Promise<void>;
  /** A log's entries, oldest first. */
  entries(key: string): Promise<string[]>;
  /** Reaches every current subscriber, this process's included. Calls take effect in order. */
  publish(channel: string, message: string): Promise<void>;
  /**
   * Resolves once the subscription is live, with the function that ends it. It outlasts outages,
   * and calls `onRestored` after each, because what was published meanwhile is lost.
   */
  subscribe(
    channel: string,
    listener: (message: string) => void,
    onRestored?: () => void,
  ): Promise<() => void>;
  /**
   * For a store that is not shared: the server has closed, so no timer runs until the next write.
   */
  stopTimers?(): void;
}
