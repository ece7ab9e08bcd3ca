// Handshake sessions. With a shared store, the store has the truth and each instance keeps copies.
import { isId, type Decoded } from "../../../jsonrpc/codec.js";
import { isObject } from "../../../jsonrpc/json.js";
import { background, type MaybePromise } from "../../../primitives/async.js";
import { Bus } from "../../../primitives/bus.js";
import { editRecord, pack, reach, unpack } from "../../../primitives/records.js";
import { traitsOf } from "../../../protocol/revisions.js";
import type { Core } from "../../../session/server/core.js";
import type { SessionUpdate } from "../../../session/server/session.js";
import { HttpSession, type SessionNews, type SessionRecord } from "./http-session.js";

const keyOf = (id: string): string => `session:${id}`;
/** How many busy sessions are passed over in search of an idle one, when room is needed. */
const BUSY_PASSED = 100;

/** The sessions of one endpoint, the longest idle first. */
export class Sessions {
  readonly #held = new Map<string, HttpSession>();
  readonly #bus: Bus<SessionNews>;
  #newest: HttpSession | undefined;
  #renewing: ReturnType<typeof setInterval> | undefined;

  constructor(private readonly core: Core) {
    this.#bus = new Bus(core.store, "sessions", (news) => this.#hear(news), this.#report);
  }

  /** Keeps a session whose handshake has succeeded. */
  add(held: HttpSession): MaybePromise<void> {
    const { store, limits } = this.core;
    const { terms, lists = [] } = held.session;
    if (!store.shared || !terms) return this.#hold(held);
    const { traits, ...stated } = terms;
    const { owner } = held;
    const record = { owner, revision: traits.revision, ...stated, lists, subscriptions: [] };
    return reach(store.set(keyOf(held.id), pack(record), limits.sessionIdleMs)).then(() =>
      this.#hold(held),
    );
  }

  /** Another principal's session looks exactly like one that does not exist. */
  find(id: string, owner: string | undefined): MaybePromise<HttpSession | undefined> {
    if (this.core.store.shared) return this.#fetch(id, owner);
    const held = this.#held.get(id);
    if (!held || held.owner !== owner) return undefined;
    if (this.#hasExpired(held)) return void this.#drop(held);
    this.#touch(held);
    return held;
  }

  async end(held: HttpSession): Promise<void> {
    this.#drop(held);
    if (!this.core.store.shared) return;
    await reach(this.core.store.delete(keyOf(held.id)));
    await this.#bus.tell({ id: held.id, kind: "ended" });
  }

  /** Has other instances let go of a stream's connection. */
  takeOver({ id }: HttpSession, stream: string): void {
    this.#bus.tell({ id, kind: "takeover", stream }).catch(this.#report);
  }

  /** Passes on the answers and cancellations that are not for a call of this instance. */
  async forward({ id, session }: HttpSession, decoded: Decoded | Decoded[]): Promise<void> {
    for (const message of [decoded].flat()) {
      if (message.kind === "request" || (message.kind === "invalid" && !message.isResponse))
        continue;
      if (message.kind === "notification") {
        const { requestId } = isObject(message.params) ? message.params : { requestId: null };
        const cancels = message.method === "notifications/cancelled" && isId(requestId);
        if (!cancels || session.calls?.has(requestId)) continue;
      } else if (message.id == null || session.asked?.waiters.has(message.id)) continue;
      await this.#bus.tell({ id, kind: "message", message });
    }
  }

  /** Lets go of this instance's copies. Stored sessions live on. */
  close(): void {
    clearInterval(this.#renewing);
    for (const held of this.#held.values()) this.#drop(held);
  }

  readonly #report = (error: unknown): void => void this.core.report(error, "use of the store");

  #hasExpired(held: HttpSession): boolean {
    return Date.now() - held.usedAt > this.core.limits.sessionIdleMs && !held.busy;
  }

  #touch(held: HttpSession): void {
    held.usedAt = Date.now();
    if (this.#newest === held) return;
    this.#held.delete(held.id);
    this.#held.set(held.id, (this.#newest = held));
  }

  #drop(held: HttpSession): void {
    this.#held.delete(held.id);
    if (this.#newest === held) this.#newest = undefined;
    held.close();
  }

  #hold(held: HttpSession): void {
    let passed = 0;
    for (const oldest of this.#held.values()) {
      if (this.#hasExpired(oldest)) this.#drop(oldest);
      else if (this.#held.size < this.core.limits.sessions) break;
      else if (oldest.busy && ++passed < Math.min(BUSY_PASSED, this.#held.size))
        this.#touch(oldest);
      else this.end(oldest).catch(this.#report);
    }
    this.#touch(held);
    const { store, limits } = this.core;
    if (!store.shared) return;
    held.session.persist = (update) => this.#persist(held, update);
    this.#renewing ??= background(setInterval(() => this.#renewBusy(), limits.sessionIdleMs / 4));
  }

  /** The store sees only requests, and would take a session with a stream or a call for idle. */
  #renewBusy(): void {
    const { store, limits } = this.core;
    for (const { id, busy } of this.#held.values())
      if (busy) store.touch(keyOf(id), limits.sessionIdleMs).catch(() => {});
  }

  async #fetch(id: string, owner: string | undefined): Promise<HttpSession | undefined> {
    const { core } = this;
    await Promise.all([this.#bus.join(), core.changes.join()]);
    const stored = await reach(core.store.touch(keyOf(id), core.limits.sessionIdleMs));
    const copy = this.#held.get(id);
    if (stored === undefined) return copy && void this.#drop(copy);
    if (copy?.stored === stored) {
      if (copy.owner !== owner) return undefined;
      this.#touch(copy);
      return copy;
    }
    const record = unpack<SessionRecord>(stored);
    const traits = traitsOf(record.revision, core.revisions);
    if (record.owner !== owner || !traits) return undefined;
    const held = copy ?? new HttpSession(core, id, owner);
    const { clientCapabilities, clientInfo, logLevel, lists, subscriptions } = record;
    held.session.open({ traits, clientCapabilities, clientInfo, logLevel }, lists);
    // `notifications/initialized` may have gone to any instance.
    held.session.advance("initialized");
    held.session.apply({ logLevel });
    held.session.subscriptions = subscriptions.length > 0 ? new Set(subscriptions) : undefined;
    held.stored = stored;
    if (copy) this.#touch(held);
    else this.#hold(held);
    return held;
  }

  async #persist({ id }: HttpSession, update: SessionUpdate): Promise<void> {
    const { logLevel, subscribe, unsubscribe } = update;
    await editRecord<SessionRecord>(this.core.store, keyOf(id), (record) => {
      record.logLevel = logLevel ?? record.logLevel;
      const others = record.subscriptions.filter((uri) => uri !== (subscribe ?? unsubscribe));
      record.subscriptions = subscribe === undefined ? others : [...others, subscribe];
    });
    await this.#bus.tell({ id, kind: "update", update });
  }

  /** A read of the record from before the update may still be on its way, and would undo it. */
  #update(held: HttpSession, update: SessionUpdate): void {
    held.session.apply(update);
    held.stored = undefined;
    this.#fetch(held.id, held.owner).catch(() => {});
  }

  #hear(news: SessionNews): void {
    const held = this.#held.get(news.id);
    if (!held) return;
    if (news.kind === "ended") this.#drop(held);
    else if (news.kind === "update") this.#update(held, news.update);
    else if (news.kind === "takeover") held.hangUp(news.stream);
    else if (news.message.kind === "notification" && isObject(news.message.params))
      held.session.notified(news.message.method, news.message.params);
    else if (news.message.kind !== "request" && news.message.kind !== "notification")
      held.session.asked?.settle(news.message);
  }
}
