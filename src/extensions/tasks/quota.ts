// What tasks may take up. A task has a place in `limits.tasks` until its caller has collected the
// result. The result is then kept only while `limits.taskBytes` has room, so those that nobody has
// seen yet never give way. Places are counted in the store, and bytes by the instance that ran the
// task.
import { Bus } from "../../cluster/bus.js";
import { storeCall } from "../../cluster/records.js";
import type { Store } from "../../cluster/store.js";
import { RpcError } from "../../jsonrpc/errors.js";
import { McpCode } from "../../protocol/errors.js";
import { limitText, type Limits } from "../../protocol/limits.js";
import { Budget } from "../../util/budget.js";

interface Entry {
  owner: string | undefined;
  bytes: number;
  /** When the store forgets the record of a task that has ended. */
  expires: number;
}

/** What a task's record holds beside its result. */
const RECORD_BYTES = 1024;
const PLACES = "tasks";

/** The key of a task's record. */
export const taskKeyOf = (taskId: string): string => `task:${taskId}`;

/** The places and the memory that this instance's tasks hold. */
export class TaskQuota {
  readonly #budget: Budget;
  readonly #bus: Bus<string>;
  readonly #entries = new Map<string, Entry>();
  /** The tasks that have ended, and of those the ones that were collected, each oldest first. */
  readonly #ended = new Map<string, Entry>();
  readonly #collected = new Set<string>();
  /** How many places each principal holds. */
  readonly #places = new Map<string | undefined, number>();

  constructor(
    private readonly store: Store,
    private readonly limits: Limits,
    report: (error: unknown) => void,
  ) {
    this.#budget = new Budget(limits.taskBytes);
    this.#bus = new Bus(store, "collected", (taskId) => this.#onCollected(taskId), report);
  }

  /** Gives a new task a place for `ttlMs`, or refuses it before it has done anything. */
  async admit(taskId: string, owner: string | undefined, ttlMs: number): Promise<void> {
    const { store, limits } = this;
    await this.#bus.join();
    for (const [id, { expires }] of this.#ended) {
      if (expires > Date.now()) break;
      this.forget(id);
    }
    // There must be room for as much again as the caller holds, so that its result is likely to
    // fit.
    if (!this.#makeRoom(owner, () => this.#budget.heldBy(owner) + RECORD_BYTES)) {
      throw new RpcError(
        McpCode.LimitReached,
        `The results that nobody has collected leave this caller no room within ${limitText(limits, "taskBytes")}. Collect some, or try again later.`,
      );
    }
    // A principal leaves as many places free as it holds.
    const most = limits.tasks - (owner === undefined ? 0 : (this.#places.get(owner) ?? 0));
    this.#budget.take(owner, RECORD_BYTES);
    this.#entries.set(taskId, { owner, bytes: RECORD_BYTES, expires: Infinity });
    this.#count(owner, 1);
    let admitted = false;
    try {
      admitted = await storeCall(store.admit(PLACES, taskId, ttlMs, most));
    } finally {
      if (!admitted) this.forget(taskId);
    }
    if (admitted) return;
    throw new RpcError(
      McpCode.LimitReached,
      `The server holds as many tasks as ${limitText(limits, "tasks")} allows this caller. Try again later.`,
    );
  }

  /** Makes room for a task's record to hold this much. False if there is none. */
  resize(taskId: string, contentBytes: number): boolean {
    const entry = this.#entries.get(taskId);
    if (!entry) return false;
    const more = RECORD_BYTES + contentBytes - entry.bytes;
    if (more <= 0) this.#budget.release(entry.owner, -more);
    else if (this.#makeRoom(entry.owner, () => more)) this.#budget.take(entry.owner, more);
    else return false;
    entry.bytes += more;
    return true;
  }

  /** Keeps a task's record, and its place if it has one, for `ttlMs` from now. */
  async renew(taskId: string, ttlMs: number): Promise<void> {
    const hasPlace = this.#entries.has(taskId) && !this.#collected.has(taskId);
    await Promise.all([
      this.store.touch(taskKeyOf(taskId), ttlMs),
      hasPlace && this.#setPlace(taskId, ttlMs),
    ]);
  }

  /** Notes that a task has ended, and that its record is kept for `limits.taskMs`. */
  end(taskId: string): void {
    const entry = this.#entries.get(taskId);
    if (!entry || this.#ended.has(taskId)) return;
    entry.expires = Date.now() + this.limits.taskMs;
    this.#ended.set(taskId, entry);
  }

  /** Notes that its caller has seen how a task ended, whichever instance ran it. */
  collect(taskId: string): void {
    if (this.#entries.has(taskId)) return this.#onCollected(taskId);
    this.#setPlace(taskId, 0).catch(() => {});
    this.#bus.publishEventually(taskId);
  }

  forget(taskId: string): void {
    const entry = this.#entries.get(taskId);
    if (!entry) return;
    if (!this.#collected.delete(taskId)) this.#count(entry.owner, -1);
    this.#entries.delete(taskId);
    this.#ended.delete(taskId);
    this.#budget.release(entry.owner, entry.bytes);
  }

  #onCollected(taskId: string): void {
    const entry = this.#entries.get(taskId);
    if (!entry || this.#collected.has(taskId)) return;
    this.#collected.add(taskId);
    this.#count(entry.owner, -1);
    // If the store is down, the place is freed when it expires.
    this.#setPlace(taskId, 0).catch(() => {});
  }

  #setPlace(taskId: string, ttlMs: number): Promise<unknown> {
    return this.store.admit(PLACES, taskId, ttlMs, Number.MAX_SAFE_INTEGER);
  }

  #count(owner: string | undefined, change: number): void {
    const count = (this.#places.get(owner) ?? 0) + change;
    if (count > 0) this.#places.set(owner, count);
    else this.#places.delete(owner);
  }

  /** Drops the oldest results that were collected, until a caller has the room that it needs. */
  #makeRoom(owner: string | undefined, needed: () => number): boolean {
    for (const taskId of this.#collected) {
      if (this.#budget.hasRoom(owner, needed())) break;
      this.forget(taskId);
      this.store.delete(taskKeyOf(taskId)).catch(() => {});
    }
    return this.#budget.hasRoom(owner, needed());
  }
}
