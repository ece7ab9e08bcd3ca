// Handshake sessions. With a shared store, the store has the truth and each instance keeps copies.
import { isId, type Decoded, type Id } from "../jsonrpc/codec.js";
import { featuresOf } from "../protocol/revisions.js";
import { HeldSession, type SessionNews } from "../session/server/held-session.js";
import type { ServerState } from "../session/server/state.js";
import { unref, type MaybePromise } from "../util/async.js";
import type { SessionTable } from "../util/fair-table.js";
import { isObject } from "../util/json/values.js";
import { Bus } from "./bus.js";
import { readRecord, StoredSession } from "./stored-session.js";

const CANCELLED = "notifications/cancelled";
/** Our questions have short ids, so an answer with a longer one is for nobody. */
const QUESTION_ID_CHARS = 36;

/** Names a message for a call that runs elsewhere: the session, and for an answer the question. */
const addressOf = (session: string, question?: Id): string => `${session} ${question ?? ""}`;

/** The sessions of one endpoint. */
export class Sessions {
  readonly #held = new Map<string, HeldSession>();
  readonly #bus: Bus<SessionNews>;
  #name: string | undefined;
  /** The latest eviction, until the store knows of it. */
  #leaving: Promise<void> | undefined;
  #renewing: ReturnType<typeof setInterval> | undefined;

  constructor(
    private readonly core: ServerState,
    private readonly table: SessionTable,
  ) {
    this.#bus = new Bus(core.store, "sessions", (news) => this.#hear(news), this.#report, {
      onMissed: () => this.#renewBusy(),
      parcels: { bytes: core.limits.receivingBytes, isOurs: (address) => this.#awaits(address) },
    });
  }

  /** A session that has no place yet. */
  create(id: string, owner: string | undefined): HeldSession {
    return new HeldSession(this.core, id, owner, this.table, this.#evict);
  }

  /** Keeps a session whose handshake has succeeded, or rejects if there is no room for it. */
  async add(held: HeldSession): Promise<void> {
    const { settings: terms, lists = [] } = held.session;
    this.#hold(held);
    if (!held.stored || !terms) return;
    const { features: traits, ...stated } = terms;
    const { owner } = held;
    const record = { owner, revision: traits.revision, ...stated, lists, subscriptions: [] };
    try {
      await held.during(Promise.all([held.stored.create(record), this.#leaving]));
      held.resize();
    } catch (error) {
      this.#evict(held);
      throw error;
    }
  }

  /** Another principal's session looks exactly like one that does not exist. */
  find(id: string, owner: string | undefined): MaybePromise<HeldSession | undefined> {
    if (this.core.store.shared) return this.#fetch(id, owner);
    const held = this.#held.get(id);
    if (!held || held.owner !== owner) return undefined;
    if (this.table.hasExpired(held)) return void this.#drop(held);
    this.table.touch(held);
    return held;
  }

  async end(held: HeldSession): Promise<void> {
    this.#drop(held);
    if (!held.stored) return;
    await held.stored.delete();
    await Promise.all([this.#bus.publish({ id: held.id, kind: "ended" }), held.stored.leave()]);
  }

  /** Has other instances let go of a stream's connection. */
  takeOver({ id }: HeldSession, stream: string): void {
    this.#bus.publish({ id, kind: "takeover", stream }).catch(this.#report);
  }

  /** Passes on the answers and cancellations that are not for a call of this instance. */
  async forward({ id, owner, session }: HeldSession, decoded: Decoded | Decoded[]): Promise<void> {
    const pass = (message: Decoded, question?: Id): Promise<void> =>
      this.#bus.publish({ id, kind: "message", message }, addressOf(id, question), owner);
    for (const message of [decoded].flat()) {
      if (message.kind === "request" || (message.kind === "invalid" && !message.isResponse))
        continue;
      if (message.kind === "notification") {
        const { requestId } = isObject(message.params) ? message.params : { requestId: null };
        if (message.method !== CANCELLED || !isId(requestId) || session.calls?.has(requestId))
          continue;
        await pass({ kind: "notification", method: CANCELLED, params: { requestId } });
      } else if (message.id != null && String(message.id).length <= QUESTION_ID_CHARS) {
        if (!session.asked?.waiters.has(message.id)) await pass(message, message.id);
      }
    }
  }

  /** Lets go of this instance's copies. Stored sessions live on. */
  close(): void {
    clearInterval(this.#renewing);
    for (const held of this.#held.values()) this.#drop(held);
  }

  readonly #report = (error: unknown): void => void this.core.report(error, "use of the store");

  /** Drops a copy, and with it the session unless another instance has a copy too. */
  readonly #evict = (held: HeldSession): void => {
    this.#drop(held);
    // While the store is down the record stays, and expires by itself.
    this.#leaving = held.stored?.leave().catch(() => {});
  };

  #drop(held: HeldSession): void {
    if (this.#held.get(held.id) === held) this.#held.delete(held.id);
    this.table.remove(held);
    held.close();
  }

  #hold(held: HeldSession): void {
    const { store, limits } = this.core;
    const { id, session } = held;
    this.table.add(held, session.bytes);
    this.#held.set(id, held);
    if (!store.shared) return;
    const stored = new StoredSession(id, session, (this.#name ??= crypto.randomUUID()));
    held.stored = stored;
    session.persist = async (update) => {
      if (await stored.sync(update)) await this.#bus.publish({ id, kind: "update", update });
    };
    this.#renewing ??= unref(setInterval(() => this.#renewBusy(), limits.sessionIdleMs / 4));
  }

  /** The store sees only requests, and would take a session with a stream or a call for idle. */
  #renewBusy(): void {
    for (const { stored, busy } of this.#held.values()) if (busy) stored?.sync().catch(() => {});
  }

  async #fetch(id: string, owner: string | undefined): Promise<HeldSession | undefined> {
    const { core } = this;
    await Promise.all([this.#bus.join(), core.changes.join()]);
    const record = this.#held.has(id) ? undefined : await readRecord(core.store, id);
    let held = this.#held.get(id);
    if (!held) {
      const features = featuresOf(record?.revision, core.revisions);
      if (!record || record.owner !== owner || !features) return undefined;
      const { clientCapabilities, clientInfo, logLevel, lists } = record;
      held = this.create(id, owner);
      held.session.open({ features, clientCapabilities, clientInfo, logLevel }, lists);
      this.#hold(held);
    }
    if (held.owner !== owner || !held.stored) return undefined;
    if (!(await held.during(held.stored.sync())) || held.session.phase === "closed") {
      // Work that has begun is stopped only by word that the client has ended the session.
      if (!held.session.calls?.size) this.#drop(held);
      return undefined;
    }
    // `notifications/initialized` may have gone to any instance.
    held.session.advance("initialized");
    try {
      held.resize();
    } catch (error) {
      // It has grown elsewhere. The client of a running call must still be able to reach it.
      if (held.busy) return held;
      this.#evict(held);
      throw error;
    }
    return held;
  }

  /** Whether a message with this address is for a call of this instance. */
  #awaits(address: string): boolean {
    const [id = "", question] = address.split(" ");
    const session = this.#held.get(id)?.session;
    return Boolean(question ? session?.asked?.waiters.has(question) : session?.calls?.size);
  }

  #hear(news: SessionNews): void {
    const held = this.#held.get(news.id);
    if (!held) return;
    if (news.kind === "ended") this.#evict(held);
    else if (news.kind === "update") held.stored?.hear(news.update);
    else if (news.kind === "takeover") held.hangUp(news.stream);
    else if (news.message.kind === "notification" && isObject(news.message.params))
      held.session.notified(news.message.method, news.message.params);
    else if (news.message.kind !== "request" && news.message.kind !== "notification")
      held.session.asked?.settle(news.message);
  }
}
