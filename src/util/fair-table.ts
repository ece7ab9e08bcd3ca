// Keeps a table of entries, such as sessions, within a count and a size. Only an idle entry is ever
// evicted. An owner may hold half of either bound, and beyond that replaces its own entries. When
// the table is full, room comes first from an entry that looks abandoned, then from an owner that
// holds more than the one in need, and then from that one's own.

/** What the table needs to know about an entry. */
export interface TableEntry {
  /** Entries without an owner cannot be told apart, and together may fill the table. */
  readonly owner: string | undefined;
  readonly busy: boolean;
  usedAt: number;
  /** Is called when the entry has lost its place. */
  evict(): void;
}

/** How many entries a table holds, how much memory they may take, and how long one may be idle. */
export interface TableBounds {
  count: number;
  bytes: number;
  idleMs: number;
}

/** All the entries of one owner. */
interface Share {
  count: number;
  bytes: number;
  /**
   * The longest idle comes first. An entry that has become busy is taken out when it is next met.
   */
  idle: Set<TableEntry>;
  /** The idle entries that take more than an equal part of the bytes. */
  bulky: Set<TableEntry>;
  /** The share's place in the ranks. It is listed there only while it has idle entries. */
  rank: number | undefined;
}

/** What an entry costs beyond the size that is given for it. */
const EMPTY_BYTES = 2048;
/** Up to this size an entry is never bulky, however low the bound is. */
const ORDINARY_BYTES = 8192;
/** An entry looks abandoned after this part of `idleMs`. */
const ABANDONED = 1 / 24;

/** Decides which entries are kept. The cost of a decision does not depend on their number. */
export class FairTable {
  #bytes = 0;
  #newest: TableEntry | undefined;
  readonly #sizes = new Map<TableEntry, number>();
  readonly #idle = new Set<TableEntry>();
  readonly #shares = new Map<string | undefined, Share>();
  /** The shares, ranked by the logarithm of their weight. */
  readonly #ranks: (Set<Share> | undefined)[] = [];

  constructor(
    private readonly bounds: TableBounds,
    private readonly refusal: (
      tooLarge: "entry" | "owner" | "table",
      bound: "count" | "bytes",
    ) => Error,
  ) {}

  /** Gives a new entry a place, or throws. */
  add(entry: TableEntry, bytes: number): void {
    for (let old; (old = this.#firstIdle(this.#idle)) && this.hasExpired(old);) this.#evict(old);
    this.#place(entry, EMPTY_BYTES + bytes);
  }

  /** Notes what an entry is about to hold, or throws if there is no room for it to grow. */
  resize(entry: TableEntry, bytes: number): void {
    const size = this.#sizes.get(entry);
    if (size !== undefined && size !== EMPTY_BYTES + bytes) this.#place(entry, EMPTY_BYTES + bytes);
  }

  hasExpired(entry: TableEntry): boolean {
    return Date.now() - entry.usedAt >= this.bounds.idleMs && !entry.busy;
  }

  /** Notes that an entry is being used, or has stopped being busy. */
  touch(entry: TableEntry): void {
    entry.usedAt = Date.now();
    const size = this.#sizes.get(entry);
    if (size === undefined || this.#newest === entry) return;
    this.#unlist(entry);
    const share = this.#shareOf(entry);
    this.#idle.add((this.#newest = entry));
    share.idle.add(entry);
    const { count: mostEntries, bytes: mostBytes } = this.bounds;
    if (size > Math.max(mostBytes / mostEntries, ORDINARY_BYTES)) share.bulky.add(entry);
    this.#rank(share);
  }

  remove(entry: TableEntry): void {
    const size = this.#sizes.get(entry);
    if (size === undefined) return;
    const share = this.#shareOf(entry);
    share.count--;
    share.bytes -= size;
    this.#bytes -= size;
    this.#sizes.delete(entry);
    this.#unlist(entry);
    if (share.count === 0) this.#shares.delete(entry.owner);
  }

  #place(entry: TableEntry, size: number): void {
    const before = this.#sizes.get(entry);
    const [count, bytes] = [before === undefined ? 1 : 0, size - (before ?? 0)];
    if (before !== undefined) this.#unlist(entry);
    try {
      if (bytes > 0) this.#makeRoom(entry, count, bytes, size);
      const share = this.#shareOf(entry);
      this.#shares.set(entry.owner, share);
      share.count += count;
      share.bytes += bytes;
      this.#bytes += bytes;
      this.#sizes.set(entry, size);
    } finally {
      this.touch(entry);
    }
  }

  #makeRoom(entry: TableEntry, count: number, bytes: number, size: number): void {
    const { count: mostEntries, bytes: mostBytes } = this.bounds;
    if (size > mostBytes / 2) throw this.refusal("entry", "bytes");
    for (;;) {
      const share = this.#shareOf(entry);
      const isCapped = entry.owner !== undefined && share.count > 0;
      const overBytes = isCapped && share.bytes + bytes > mostBytes / 2;
      const overShare = overBytes || (isCapped && count > 0 && share.count + 1 > mostEntries / 2);
      const needsBytes = overShare ? overBytes : this.#bytes + bytes > mostBytes;
      if (!overShare && !needsBytes && this.#sizes.size + count <= mostEntries) return;
      const victim =
        (overShare ? undefined : this.#idleOfOthers(share, needsBytes)) ??
        this.#idleOf(share, needsBytes);
      if (victim) this.#evict(victim);
      else throw this.refusal(overShare ? "owner" : "table", needsBytes ? "bytes" : "count");
    }
  }

  #idleOfOthers(needy: Share, needsBytes: boolean): TableEntry | undefined {
    const oldest = this.#firstIdle(this.#idle);
    if (!oldest || Date.now() - oldest.usedAt > this.bounds.idleMs * ABANDONED) return oldest;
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

  #firstIdle(entries: Set<TableEntry>): TableEntry | undefined {
    for (const entry of entries) {
      if (!entry.busy) return entry;
      this.#unlist(entry);
    }
    return undefined;
  }

  #evict(entry: TableEntry): void {
    this.remove(entry);
    entry.evict();
  }

  #unlist(entry: TableEntry): void {
    const share = this.#shareOf(entry);
    if (this.#newest === entry) this.#newest = undefined;
    this.#idle.delete(entry);
    share.idle.delete(entry);
    share.bulky.delete(entry);
    this.#rank(share);
  }

  #shareOf({ owner }: TableEntry): Share {
    const share = this.#shares.get(owner);
    return share ?? { count: 0, bytes: 0, idle: new Set(), bulky: new Set(), rank: undefined };
  }

  /** A share weighs as much as the limit of which it takes more. */
  #rankOf({ count, bytes }: Share): number {
    if (count === 0) return -1;
    const { count: mostEntries, bytes: mostBytes } = this.bounds;
    const byBytes = (bytes / mostBytes) * Math.min(mostEntries, Number.MAX_SAFE_INTEGER);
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
