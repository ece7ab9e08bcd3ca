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

/** A change that waits for its check, and how many times it has been announced meanwhile. */
interface Waiting {
  change: Change;
  count: number;
  /** How many checks of it have come to nothing. */
  repeats: number;
}

const CHECKS_AT_ONCE = 16;
/** How long the answer to a subscription waits for the first checks. They go on after that. */
const FIRST_CHECKS_MS = 10_000;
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
  readonly #checking = new Set<string | Change>();
  readonly #timers = new Map<string | Change, ReturnType<typeof setTimeout>>();
  #wake: (() => void) | undefined;
  #onIdle: (() => void)[] = [];
  #isStopped = false;

  /** A session's new subscriber takes over what the one `before` it knew. */
  constructor(
    private readonly server: SubscriberEnvironment,
    readonly requester: Requester,
    private readonly subscription: Subscription,
    before?: Subscriber,
  ) {
    this.#readable = before ? before.#readable : new Set();
    void this.#run();
  }

  /** Begins to send changes. */
  start(): void {
    this.server.changes.listeners.add(this);
  }

  stop(): void {
    this.server.changes.listeners.delete(this);
    this.#isStopped = true;
    this.#waiting.clear();
    for (const timer of this.#timers.values()) clearTimeout(timer);
    this.#wake?.();
  }

  /** Finds out which of these resources can be read now. */
  follow(uris: Iterable<string>): Promise<void> | undefined {
    for (const uri of uris)
      if (!this.#readable.has(uri) && this.server.needsCheck({ uri }, this.requester))
        this.#enqueue({ uri }, 0);
    if (this.#waiting.size === 0) return undefined;
    return waitAtMost(FIRST_CHECKS_MS, new Promise<void>((idle) => this.#onIdle.push(idle)));
  }

  forget(uri: string): void {
    this.#readable.delete(uri);
    clearTimeout(this.#timers.get(uri));
    this.#timers.delete(uri);
  }

  onChange(change: Change): void {
    if (this.#isStopped || !this.subscription.follows(change)) return;
    const id = principalOf(this.requester.caller)?.id;
    if (change.principals && !change.principals.some((one) => one === id)) return;
    if (this.server.needsCheck(change, this.requester)) this.#enqueue(change, 1);
    else this.subscription.send(change);
  }

  assumeAllChanged(): void {
    for (const change of this.subscription.followed()) this.onChange(change);
  }

  #enqueue(change: Change, count: number, repeats = 0): void {
    if (this.#isStopped) return;
    const key = change.uri ?? change;
    // This check takes the place of a repeat that is due, and then owes that one's notice.
    const owed = this.#waiting.get(key)?.count ?? Number(count === 0 && this.#timers.has(key));
    clearTimeout(this.#timers.get(key));
    this.#timers.delete(key);
    this.#waiting.set(key, { change, count: count + owed, repeats });
    this.#wake?.();
  }

  /**
   * Starts every check. This loop began within the subscriber's own request, so a check sees that
   * request's `AsyncLocalStorage`, and never that of the caller who made the change.
   */
  async #run(): Promise<void> {
    let started = 0;
    while (!this.#isStopped) {
      for (const [key, waiting] of this.#waiting) {
        if (this.#checking.size >= CHECKS_AT_ONCE) break;
        if (this.#checking.has(key)) continue;
        this.#waiting.delete(key);
        this.#checking.add(key);
        started++;
        void this.#check(waiting)
          .catch((error) => this.server.report(error, "the transport"))
          .finally(() => {
            this.#checking.delete(key);
            this.#wake?.();
          });
      }
      // Checks that never wait would keep the process from serving anyone else.
      if (started >= CHECKS_AT_ONCE && this.#waiting.size > 0) {
        started = 0;
        await sleep(0);
        if (this.#checking.size < CHECKS_AT_ONCE) continue;
      }
      if (this.#checking.size === 0) for (const idle of this.#onIdle.splice(0)) idle();
      await new Promise<void>((wake) => (this.#wake = wake));
    }
  }

  async #check({ change, count, repeats }: Waiting): Promise<void> {
    const settings = this.subscription.settings();
    if (!settings) return;
    // A first check follows a request that has just been authenticated.
    const requester = count > 0 ? this.requester : { ...this.requester, reauthenticate: undefined };
    const access = await this.server.checkAccess(change, requester, settings);
    if (this.#isStopped || !this.subscription.follows(change)) return;
    let times = access === "granted" ? count : 0;
    const { uri } = change;
    if (uri !== undefined) {
      const isLastNotice = this.#readable.has(uri) && (access === "gone" || access === "unknown");
      if (isLastNotice && repeats === 0) times = Math.min(count, 1);
      if (access === "granted") this.#readable.add(uri);
      else if (access === "refused" || (access === "gone" && count > 0)) this.#readable.delete(uri);
      const isSettled = access === "granted" || access === "refused" || this.#waiting.has(uri);
      if (!isSettled && count > 0) this.#repeatLater(change, uri, repeats);
    }
    for (let sent = 0; sent < times && !this.#isStopped; sent++) this.subscription.send(change);
  }

  #repeatLater(change: Change, uri: string, repeats: number): void {
    const ms = REPEAT_AFTER_MS[repeats];
    if (ms === undefined) return;
    this.#timers.set(uri, unref(setTimeout(() => this.#enqueue(change, 1, repeats + 1), ms)));
  }
}
