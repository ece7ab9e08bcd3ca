// Work outlives its answer. A cancelled handler still has to roll back, its middleware still has to
// write the audit record, and a task goes on by itself. All of it is counted here, so that a server
// knows what it holds, and does not close between a debit and its rollback.
import { unref, waitAtMost } from "./async.js";
import { Budget } from "./budget.js";
import { TransientSet } from "./transient.js";

/** The limits on how long running work may take to finish, on stdio and over HTTP. */
export type ClosingLimit = "shutdownMs" | "drainMs";

/** A request that is still being served, as its transport sees it. */
export interface Work {
  /** Stops the work, since nobody will read its answer. */
  cancel(): void;
  /** Says that the server is closing. A subscription ends now, and other work may finish. */
  windDown(): void;
  /** Answers with an error and stops, since the time that this limit allows is up. */
  abandon(limit: ClosingLimit): void;
}

/** The limits that running work is held to. */
export type WorkLimits = Record<
  ClosingLimit | "runningBytes" | "requestTotalMs" | "settleMs",
  number
>;

/** The memory that one request holds, from its arrival until all that it started has ended. */
export class Claim {
  /** What is stopped when the server closes. */
  work: Work | undefined = undefined;
  /** The work goes on after its request has been answered. */
  isDetached = false;
  #holds = 1;
  #expiry: ReturnType<typeof setTimeout> | undefined = undefined;
  #deferred: (() => Promise<unknown>)[] | undefined = undefined;

  constructor(
    private readonly owner: RunningWork,
    readonly party: unknown,
    public bytes: number,
  ) {}

  /** Keeps the claim until a promise has settled. */
  hold(promise: PromiseLike<unknown>): void {
    this.retain();
    const release = (): void => this.release();
    promise.then(release, release);
  }

  /** Keeps the claim until `release` has been called once more. */
  retain(): void {
    if (this.#holds === 0) return;
    this.#holds++;
    if (!this.#expiry) this.owner.running.add(this);
  }

  /** Has a step run when all the work has ended, or now if it has. The step must not reject. */
  defer(step: () => Promise<unknown>): void {
    if (this.#holds === 0) void step();
    else (this.#deferred ??= []).push(step);
  }

  /** Runs the deferred steps one after another, the last one first. */
  runDeferred(): Promise<void> | undefined {
    return this.#deferred
      ?.pop()?.()
      .then(() => this.runDeferred());
  }

  /** Claims more memory, and gives false if there is no room. */
  grow(bytes: number): boolean {
    if (this.#holds === 0 || !this.owner.budget.take(this.party, bytes)) return false;
    this.bytes += bytes;
    return true;
  }

  /** Notes that the work was aborted. If it never ends, it is forgotten after a while. */
  abort(): void {
    if (this.#holds === 0 || this.#expiry) return;
    this.work = undefined;
    const { requestTotalMs } = this.owner.limits;
    this.#expiry = unref(setTimeout(() => this.release(this.#holds), requestTotalMs));
    this.owner.aborted(this);
  }

  release(holds = 1): void {
    if (this.#holds === 0 || (this.#holds -= holds) > 0) return;
    const deferred = this.runDeferred();
    if (deferred) {
      // The deferred steps are work too, which a closing server waits for.
      this.#holds = 1;
      this.isDetached = true;
      this.hold(deferred);
      return this.release();
    }
    if (this.#expiry) clearTimeout(this.#expiry);
    this.owner.ended(this);
  }
}

/** All that a server is doing. */
export class RunningWork {
  readonly running = new TransientSet<Claim>();
  readonly #aborted = new Set<Claim>();
  readonly budget: Budget;
  readonly #waiting = new Set<() => void>();

  constructor(readonly limits: WorkLimits) {
    this.budget = new Budget(limits.runningBytes);
  }

  /** Makes room for some work, if there is any. Whoever gets the claim releases it. */
  claim(party: unknown, bytes: number): Claim | undefined {
    return this.budget.take(party, bytes) ? new Claim(this, party, bytes) : undefined;
  }

  aborted(claim: Claim): void {
    this.#aborted.add(claim);
    this.#stopped(claim);
  }

  ended(claim: Claim): void {
    this.budget.release(claim.party, claim.bytes);
    if (this.#aborted.size > 0) this.#aborted.delete(claim);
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
