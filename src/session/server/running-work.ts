// Work outlives its answer. A cancelled handler still has to roll back, its middleware still has to
// write the audit record, and a task goes on by itself. All of it is counted here, so that a server
// knows what it holds, and does not close between a debit and its rollback.
import { RpcError } from "../../jsonrpc/errors.js";
import type { Caller } from "../../protocol/caller.js";
import { McpCode } from "../../protocol/errors.js";
import { limitText, type Limits } from "../../protocol/limits.js";
import { unref, waitAtMost } from "../../util/async.js";
import { Budget, valueBytes } from "../../util/budget.js";
import type { ClosingLimit, Work } from "../transport.js";

/** What a request holds beside its parameters: promises, a signal, and perhaps a socket. */
const REQUEST_BYTES = 4096;
const LARGE_BYTES = 65_536;
/** Large requests from callers that cannot be told apart are one party, and leave room for small ones. */
const LARGE_AND_ANONYMOUS = Symbol("large and anonymous");

/** The refusal of a request that has not begun. */
export function noRoom(limits: Limits): RpcError {
  return new RpcError(
    McpCode.LimitReached,
    `The requests that are running leave this caller no room within ${limitText(limits, "runningBytes")}.`,
  );
}

/** The memory that one request holds, from its arrival until all that it started has ended. */
export class Claim {
  /** What is stopped when the server closes. A task takes the place of the call that started it. */
  work: Work | undefined = undefined;
  /** The work goes on after its request has been answered. */
  isDetached = false;
  #holds = 1;
  #expiry: ReturnType<typeof setTimeout> | undefined = undefined;

  constructor(
    private readonly owner: RunningWork,
    readonly party: unknown,
    public bytes: number,
  ) {}

  /** Keeps the claim until a promise has settled. */
  hold(promise: PromiseLike<unknown>): void {
    if (this.#holds === 0) return;
    this.#holds++;
    if (!this.#expiry) this.owner.running.add(this);
    const release = (): void => this.release();
    promise.then(release, release);
  }

  /** Claims more memory. False if there is no room. */
  grow(bytes: number): boolean {
    if (this.#holds === 0 || !this.owner.budget.take(this.party, bytes)) return false;
    this.bytes += bytes;
    return true;
  }

  /** Notes that the work was aborted. A handler that never ends is forgotten in the end. */
  abort(): void {
    if (this.#holds === 0 || this.#expiry) return;
    this.work = undefined;
    const { requestTotalMs } = this.owner.limits;
    this.#expiry = unref(setTimeout(() => this.release(this.#holds), requestTotalMs));
    this.owner.aborted(this);
  }

  release(holds = 1): void {
    if (this.#holds === 0 || (this.#holds -= holds) > 0) return;
    clearTimeout(this.#expiry);
    this.owner.ended(this);
  }
}

/** All that a server is doing. */
export class RunningWork {
  readonly running = new Set<Claim>();
  readonly #aborted = new Set<Claim>();
  readonly budget: Budget;
  readonly #waiting = new Set<() => void>();

  constructor(readonly limits: Limits) {
    this.budget = new Budget(limits.runningBytes);
  }

  /** Makes room for a request, or throws. Whoever gets the claim releases it. */
  claim(caller: Caller, session: object | undefined, params: unknown): Claim {
    // A handler gets a copy of its arguments.
    const held = 2 * valueBytes(params);
    // A request that is within `messageBytes` is served if it is alone.
    const bytes = Math.min(REQUEST_BYTES + held, this.limits.runningBytes);
    const anonymous = bytes > LARGE_BYTES ? LARGE_AND_ANONYMOUS : session;
    const party = caller === "local" ? undefined : caller === "anonymous" ? anonymous : caller.id;
    if (!this.budget.take(party, bytes)) throw noRoom(this.limits);
    return new Claim(this, party, bytes);
  }

  aborted(claim: Claim): void {
    this.#aborted.add(claim);
    this.#stopped(claim);
  }

  ended(claim: Claim): void {
    this.budget.release(claim.party, claim.bytes);
    this.#aborted.delete(claim);
    this.#stopped(claim);
  }

  /** Gives work `ms` to finish, and then aborts it in the name of a limit. */
  async stop(
    which: "all" | "detached",
    limit: ClosingLimit,
    ms = this.limits[limit],
  ): Promise<void> {
    const chosen = (): Claim[] =>
      [...this.running].filter((one) => which === "all" || one.isDetached);
    const left = new Set(chosen());
    for (const { work } of left) work?.windDown();
    await this.#until(ms, () => {
      for (const claim of left) {
        if (this.running.has(claim)) return false;
        left.delete(claim);
      }
      return true;
    });
    for (const { work } of chosen()) work?.abandon(limit);
  }

  /** Gives the work that was aborted `limits.settleMs` to roll back and be audited. */
  settle(): Promise<void> {
    return this.#until(this.limits.settleMs, () => this.#aborted.size === 0);
  }

  #stopped(claim: Claim): void {
    this.running.delete(claim);
    if (this.#waiting.size > 0) this.#waiting.forEach((look) => look());
  }

  async #until(ms: number, isDone: () => boolean): Promise<void> {
    if (isDone()) return;
    let look = (): void => {};
    const done = new Promise<void>((resolve) => {
      this.#waiting.add((look = () => void (isDone() && resolve())));
    });
    await waitAtMost(ms, done);
    this.#waiting.delete(look);
  }
}
