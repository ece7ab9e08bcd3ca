// Keeps an endpoint's sessions within `limits.sessions` and `limits.sessionBytes`. Only an idle
// session ever gives way. A principal may hold half of either limit, and beyond that replaces its
// own sessions. When the table is full, room comes from a session that looks abandoned, then from a
// principal that holds more than the one in need, and then from that one's own.
import { RpcError } from "../jsonrpc/errors.js";
import { limitText, type Limits } from "../protocol/limits.js";
import { McpCode } from "../protocol/methods.js";

/** A session, as the table sees it. */
export interface TableEntry {
  /** Callers without a principal cannot be told apart, and together may fill the table. */
  readonly owner: string | undefined;
  readonly busy: boolean;
  usedAt: number;
  /** It has lost its place. */
  evict(): void;
}

/** All the sessions of one owner. */
interface Share {
  count: number;
  bytes: number;
  /** The longest idle first. A session that has become busy is taken out when it is next met. */
  idle: Set<TableEntry>;
  /** Those of them that take more than an equal part of the bytes. */
  bulky: Set<TableEntry>;
  /** Where it is listed in the ranks, which it is while it has idle sessions. */
  rank: number | undefined;
}

/** What a session costs before its client has said anything about itself. */
const EMPTY_BYTES = 2048;
/** Up to this size a session is never bulky, however low the limit is. */
const ORDINARY_BYTES = 8192;
/** A session looks abandoned after this part of `limits.sessionIdleMs`: by default, an hour. */
const ABANDONED = 1 / 24;

/** Decides which sessions are kept. The cost of a decision does not depend on their number. */
export class SessionTable {
  #bytes = 0;
  #newest: TableEntry | undefined;
  readonly #sizes = new Map<TableEntry, number>();
  readonly #idle = new Set<TableEntry>();
  readonly #shares = new Map<string | undefined, Share>();
  /** Shares by the logarithm of their weight. */
  readonly #ranks: (Set<Share> | undefined)[] = [];

  constructor(private readonly limits: Limits) {}

  /** Gives a new session a place, or throws. */
  add(session: TableEntry, bytes: number): void {
    for (let old; (old = this.#firstIdle(this.#idle)) && this.hasExpired(old);) this.#evict(old);
    this.#place(session, EMPTY_BYTES + bytes);
  }

  /** Notes what a session is about to hold, or throws if there is no room for it to grow. */
  resize(session: TableEntry, bytes: number): void {
    const size = this.#sizes.get(session);
    if (size !== undefined && size !== EMPTY_BYTES + bytes)
      this.#place(session, EMPTY_BYTES + bytes);
  }

  hasExpired(session: TableEntry): boolean {
    return Date.now() - session.usedAt > this.limits.sessionIdleMs && !session.busy;
  }

  /** A session is being used, or has stopped being busy. */
  touch(session: TableEntry): void {
    session.usedAt = Date.now();
    const size = this.#sizes.get(session);
    if (size === undefined || this.#newest === session) return;
    this.#unlist(session);
    const share = this.#shareOf(session);
    this.#idle.add((this.#newest = session));
    share.idle.add(session);
    const { sessionBytes, sessions } = this.limits;
    if (size > Math.max(sessionBytes / sessions, ORDINARY_BYTES)) share.bulky.add(session);
    this.#rank(share);
  }

  remove(session: TableEntry): void {
    const size = this.#sizes.get(session);
    if (size === undefined) return;
    const share = this.#shareOf(session);
    share.count--;
    share.bytes -= size;
    this.#bytes -= size;
    this.#sizes.delete(session);
    this.#unlist(session);
    if (share.count === 0) this.#shares.delete(session.owner);
  }

  #place(session: TableEntry, size: number): void {
    const before = this.#sizes.get(session);
    const [count, bytes] = [before === undefined ? 1 : 0, size - (before ?? 0)];
    if (before !== undefined) this.#unlist(session);
    try {
      if (bytes > 0) this.#makeRoom(session, count, bytes, size);
      const share = this.#shareOf(session);
      this.#shares.set(session.owner, share);
      share.count += count;
      share.bytes += bytes;
      this.#bytes += bytes;
      this.#sizes.set(session, size);
    } finally {
      this.touch(session);
    }
  }

  #makeRoom(session: TableEntry, count: number, bytes: number, size: number): void {
    const { sessions, sessionBytes } = this.limits;
    if (size > sessionBytes / 2)
      throw this.#refusal("sessionBytes", "One session may hold half of");
    for (;;) {
      const share = this.#shareOf(session);
      const isCapped = session.owner !== undefined && share.count > 0;
      const overBytes = isCapped && share.bytes + bytes > sessionBytes / 2;
      const overShare = overBytes || (isCapped && count > 0 && share.count + 1 > sessions / 2);
      const needsBytes = overShare ? overBytes : this.#bytes + bytes > sessionBytes;
      if (!overShare && !needsBytes && this.#sizes.size + count <= sessions) return;
      const victim =
        (overShare ? undefined : this.#idleOfOthers(share, needsBytes)) ??
        this.#idleOf(share, needsBytes);
      if (victim) this.#evict(victim);
      else {
        const holds = overShare
          ? "This caller's busy sessions take half of"
          : "Sessions in use fill";
        throw this.#refusal(needsBytes ? "sessionBytes" : "sessions", holds);
      }
    }
  }

  #refusal(limit: "sessions" | "sessionBytes", what: string): RpcError {
    return new RpcError(McpCode.LimitReached, `${what} ${limitText(this.limits, limit)}.`);
  }

  #idleOfOthers(needy: Share, needsBytes: boolean): TableEntry | undefined {
    const oldest = this.#firstIdle(this.#idle);
    if (!oldest || Date.now() - oldest.usedAt > this.limits.sessionIdleMs * ABANDONED)
      return oldest;
    for (let rank = this.#ranks.length - 1; rank > this.#rankOf(needy); rank--) {
      for (const share of this.#ranks[rank] ?? []) {
        const victim = this.#idleOf(share, needsBytes);
        if (victim) return victim;
      }
    }
    return undefined;
  }

  #idleOf(share: Share, needsBytes: boolean): TableEntry | undefined {
    return (needsBytes ? this.#firstIdle(share.bulky) : undefined) ?? this.#firstIdle(share.idle);
  }

  #firstIdle(sessions: Set<TableEntry>): TableEntry | undefined {
    for (const session of sessions) {
      if (!session.busy) return session;
      this.#unlist(session);
    }
    return undefined;
  }

  #evict(session: TableEntry): void {
    this.remove(session);
    session.evict();
  }

  #unlist(session: TableEntry): void {
    const share = this.#shareOf(session);
    if (this.#newest === session) this.#newest = undefined;
    this.#idle.delete(session);
    share.idle.delete(session);
    share.bulky.delete(session);
    this.#rank(share);
  }

  #shareOf({ owner }: TableEntry): Share {
    const share = this.#shares.get(owner);
    return share ?? { count: 0, bytes: 0, idle: new Set(), bulky: new Set(), rank: undefined };
  }

  /** A share weighs as much as the limit of which it takes more. */
  #rankOf({ count, bytes }: Share): number {
    if (count === 0) return -1;
    const { sessions, sessionBytes } = this.limits;
    const byBytes = (bytes / sessionBytes) * Math.min(sessions, Number.MAX_SAFE_INTEGER);
    return Math.floor(Math.log2(Math.max(count, byBytes)));
  }

  #rank(share: Share): void {
    const rank = share.idle.size > 0 ? this.#rankOf(share) : undefined;
    if (rank === share.rank) return;
    if (share.rank !== undefined) this.#ranks[share.rank]?.delete(share);
    if (rank !== undefined) (this.#ranks[rank] ??= new Set()).add(share);
    share.rank = rank;
  }
}
