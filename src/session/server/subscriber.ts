// A client that follows changes hears only of what it may see. That can differ from one moment to
// the next, so `access-check.ts` is asked about each change before it is sent.
//
// A resource that has been deleted cannot be read by anyone. So a subscriber remembers which of its
// resources it could read, beginning when it subscribes, and hears once that such a one has gone.
// A change may also be announced before its transaction commits, or while the database is busy. So
// a check that neither grants nor refuses is made again a few times.
import { principalOf, type Caller } from "../../protocol/caller.js";
import { sleep, unref, waitAtMost } from "../../util/async.js";
import type { JsonObject } from "../../util/json/values.js";
import type { HeaderSource, Reauthenticate } from "../transport.js";
import type { Change, ChangeFeed, ChangeListener } from "./changes.js";
import type { RequestSettings } from "./settings.js";

/** The one on whose behalf the server makes an access check. */
export interface Requester {
  caller: Caller;
  headers?: HeaderSource;
  meta: JsonObject;
  reauthenticate?: Reauthenticate;
}

/**
 * What an access check has found. "declined" may be a refusal or a failure, as a `ToolError` may.
 * It is "unknown" if the server was too busy or too slow to tell.
 */
export type Access = "granted" | "refused" | "declined" | "gone" | "unknown";

/** What a subscriber needs from its server. */
export interface SubscriberEnvironment {
  readonly changes: ChangeFeed;
  report(error: unknown, during: string): string;
  /** Whether a change needs an access check before this requester may hear of it. */
  needsCheck(change: Change, requester: Requester): boolean;
  /** Makes that check. It never rejects. */
  checkAccess(change: Change, requester: Requester, settings: RequestSettings): Promise<Access>;
}

/** A session or a listen request, as its subscriber sees it. */
export interface Subscription {
  settings(): RequestSettings | undefined;
  follows(change: Change): boolean | undefined;
  /** Gives one change for each list and each resource that is followed. */
  followed(): Change[];
  send(change: Change): void;
}

/** A change that waits for its turn. */
interface Waiting {
  change: Change;
  /** How many times it has been announced. With 0, a new subscription is having its first check. */
  count: number;
  /** How many checks of it have come to nothing. */
  repeats: number;
  onChecked: (() => void)[];
}

const CHECKS_AT_ONCE = 16;
/** How long the answer to a subscription waits for the first checks. They go on after that. */
const FIRST_CHECKS_MS = 10_000;
/** How long a notification waits for the one before it, whose check may be slow. */
const IN_ORDER_MS = 1000;
const REPEAT_AFTER_MS = [200, 2000, 20_000];

/** Gives the requester behind a call. It holds nothing of the HTTP request, which it may outlive. */
export function requesterOf(call: {
  source: Omit<Requester, "meta">;
  meta: JsonObject;
}): Requester {
  const headers = call.source.headers?.();
  return { caller: call.source.caller, headers: headers && (() => headers), meta: call.meta };
}

/** Passes on to one client the changes that it may hear of. */
export class Subscriber implements ChangeListener {
  /** The resources that could be read at their last check. */
  readonly #readable: Set<string>;
  /** The changes that wait, by URI. Those of lists are never merged, and stand under themselves. */
  readonly #waiting = new Map<string | Change, Waiting>();
  readonly #checking = new Set<Waiting>();
  /** The checks that are to be repeated, by URI. */
  readonly #timers = new Map<string, ReturnType<typeof setTimeout>>();
  #wake: (() => void) | undefined;
  #isStopped = false;

  /** A session's new subscriber takes over what the one `before` it knew, and had not yet sent. */
  constructor(
    private readonly server: SubscriberEnvironment,
    readonly requester: Requester,
    private readonly subscription: Subscription,
    before?: Subscriber,
  ) {
    this.#readable = before ? before.#readable : new Set();
    void this.#run();
    if (!before) return;
    for (const { change, count } of [...before.#checking, ...before.#waiting.values()])
      this.#enqueue(change, count);
    for (const uri of before.#timers.keys()) this.#enqueue({ uri }, 1, 1);
  }

  /** Begins to send changes. */
  start(): void {
    this.server.changes.listeners.add(this);
  }

  stop(): void {
    this.server.changes.listeners.delete(this);
    this.#isStopped = true;
    for (const { onChecked } of this.#waiting.values()) onChecked.forEach((resolve) => resolve());
    for (const timer of this.#timers.values()) clearTimeout(timer);
    // The loop is left asleep. Its request may be over, and some runtimes then forbid waking it.
    this.#wake = undefined;
  }

  /** Finds out which of these resources can be read now. */
  follow(uris: Iterable<string>): Promise<void> | undefined {
    if (this.#isStopped) return undefined;
    const checks = [...uris]
      .filter((uri) => !this.#readable.has(uri) && this.server.needsCheck({ uri }, this.requester))
      .map((uri) => new Promise<void>((done) => this.#enqueue({ uri }, 0).onChecked.push(done)));
    return checks.length > 0 ? waitAtMost(FIRST_CHECKS_MS, Promise.all(checks)) : undefined;
  }

  forget(uri: string): void {
    this.#readable.delete(uri);
    this.#cancelRepeat(uri);
  }

  onChange(change: Change): void {
    if (this.#isStopped || !this.subscription.follows(change)) return;
    const id = principalOf(this.requester.caller)?.id;
    if (change.principals && !change.principals.some((one) => one === id)) return;
    const isBusy = this.#waiting.size + this.#checking.size > 0;
    if (isBusy || this.server.needsCheck(change, this.requester)) this.#enqueue(change, 1);
    else this.subscription.send(change);
  }

  assumeAllChanged(): void {
    for (const change of this.subscription.followed()) this.onChange(change);
  }

  #enqueue(change: Change, count: number, repeats = 0): Waiting {
    // An upstream's update may name something within the resource, and then stands for no other.
    const isWithin = change.relayed !== undefined && change.relayed.uri !== change.uri;
    const key = isWithin ? change : (change.uri ?? change);
    const before = this.#waiting.get(key);
    // A first check may take the place of a repeat that is due, and then owes that one's notice.
    const wasDue = change.uri !== undefined && this.#cancelRepeat(change.uri);
    count += before?.count ?? Number(count === 0 && wasDue);
    const waiting = { change, count, repeats, onChecked: before?.onChecked ?? [] };
    // A change takes its place in the order when it is first announced.
    if (!before?.count) this.#waiting.delete(key);
    this.#waiting.set(key, waiting);
    this.#wake?.();
    return waiting;
  }

  /**
   * Checks and sends the changes, a few at a time. This loop began within the subscriber's own
   * request, so a check sees that request's `AsyncLocalStorage`, and never that of the caller who
   * made the change.
   */
  async #run(): Promise<void> {
    for (let sincePause = 0; !this.#isStopped;) {
      const turns: Promise<void>[] = [];
      for (const [key, waiting] of this.#waiting) {
        this.#waiting.delete(key);
        if (turns.push(this.#takeTurn(waiting, turns.at(-1))) === CHECKS_AT_ONCE) break;
      }
      if (turns.length > 0) await waitAtMost(IN_ORDER_MS, Promise.all(turns));
      else await new Promise<void>((wake) => (this.#wake = wake));
      // Checks that never wait would keep the process from serving anyone else.
      if ((sincePause += turns.length) < CHECKS_AT_ONCE || this.#waiting.size === 0) continue;
      sincePause = 0;
      await sleep(0);
    }
  }

  /** Checks a change, and sends it as often as that allows, after the change before it. */
  async #takeTurn(waiting: Waiting, earlier: Promise<void> | undefined): Promise<void> {
    this.#checking.add(waiting);
    try {
      const inOrder = earlier && waitAtMost(IN_ORDER_MS, earlier);
      const [times] = await Promise.all([this.#check(waiting), inOrder]);
      for (let sent = 0; sent < times && !this.#isStopped; sent++)
        this.subscription.send(waiting.change);
    } catch (error) {
      this.server.report(error, "the transport");
    }
    if (!this.#isStopped) this.#checking.delete(waiting);
    for (const resolve of waiting.onChecked) resolve();
  }

  /** Gives how many notifications a change is to get. */
  async #check({ change, count, repeats }: Waiting): Promise<number> {
    const settings = this.subscription.settings();
    if (!settings || !this.subscription.follows(change)) return 0;
    if (!this.server.needsCheck(change, this.requester)) return count;
    // A first check follows a request that has just been authenticated.
    const requester = count > 0 ? this.requester : { ...this.requester, reauthenticate: undefined };
    const access = await this.server.checkAccess(change, requester, settings);
    if (this.#isStopped || !this.subscription.follows(change)) return 0;
    const { uri } = change;
    if (uri === undefined) return access === "granted" ? count : 0;
    if (access === "granted") {
      this.#readable.add(uri);
      return count;
    }
    const isLastNotice = this.#readable.has(uri) && (access === "gone" || access === "unknown");
    if (access === "refused" || (access === "gone" && count > 0)) this.#readable.delete(uri);
    if (access !== "refused" && count > 0) this.#repeatLater(change, uri, repeats);
    return isLastNotice && repeats === 0 ? Math.min(count, 1) : 0;
  }

  #repeatLater(change: Change, uri: string, repeats: number): void {
    const ms = REPEAT_AFTER_MS[repeats];
    if (ms === undefined || this.#waiting.has(uri)) return;
    this.#cancelRepeat(uri);
    this.#timers.set(uri, unref(setTimeout(() => this.#enqueue(change, 1, repeats + 1), ms)));
  }

  #cancelRepeat(uri: string): boolean {
    clearTimeout(this.#timers.get(uri));
    return this.#timers.delete(uri);
  }
}
