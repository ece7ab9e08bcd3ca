// Handshake sessions on many instances. The store has the true session, and each instance that is
// asked about it keeps a copy. Calls run on the instance that received them, so the responses and
// cancellations that arrive elsewhere cross the bus. So does what is pushed to a client whose
// standalone stream is on another instance.
import { isId, type Decoded, type Id } from "../jsonrpc/codec.js";
import { featuresOf } from "../protocol/revisions.js";
import type { Change } from "../session/server/changes.js";
import type { SessionUpdate } from "../session/server/session.js";
import { HeldSession } from "../session/server/stores/held-session.js";
import type { SessionStore } from "../session/server/stores/session-store.js";
import { unref } from "../util/async.js";
import { Budget, textBytes, valueBytes } from "../util/budget.js";
import type { FairTable } from "../util/fair-table.js";
import { isObject } from "../util/json/values.js";
import { Bus } from "./bus.js";
import { storeReporter, type ClusterEnvironment } from "./environment.js";
import { readSessionRecord, StoredSession } from "./stored-session.js";

/** A message or a change for a session's standalone stream. */
type Pushed = string | Change;

/** What one instance tells the others about a session. */
type SessionNews = { id: string } & (
  | { kind: "update"; update: SessionUpdate }
  /** This is a response or a cancellation for a call that runs elsewhere. */
  | { kind: "message"; message: Decoded }
  /** A newer connection carries this stream now. */
  | { kind: "takeover"; stream: string }
  /** This is for the instance that has the standalone stream. */
  | { kind: "push"; pushed: Pushed }
  | { kind: "ended" }
);

const CANCELLED = "notifications/cancelled";
/** The server's requests have short ids, so a response with a longer one is for nobody. */
const REQUEST_ID_CHARS = 36;

/** Addresses a message by its session and, if it is a response, by the request that it answers. */
const addressOf = (session: string, request?: Id): string => `${session} ${request ?? ""}`;

/** The address of a push is this prefix, and then the session's id. */
const PUSH = "push:";
/** What a push that waits for its turn costs beyond its content. */
const PUSH_OVERHEAD = 1024;

/** This instance's copy of a session. */
class SessionCopy extends HeldSession {
  /** It is absent until the handshake has succeeded. */
  stored: StoredSession | undefined;
  onUpdated: ((update: SessionUpdate) => Promise<void>) | undefined;
  /** Takes a push that cannot be sent from here at once, and gives false if there is no room. */
  onPush: ((pushed: Pushed) => boolean) | undefined;
  /** While pushes wait for their turn, this resolves when the last of them has gone out. */
  pushing: Promise<void> | undefined;

  override push(text: string): boolean {
    return this.#pushAnywhere(text);
  }

  override pushChange(change: Change): boolean {
    return this.#pushAnywhere(change);
  }

  /**
   * Pushes if the latest standalone stream was opened on this instance. If its connection has been
   * cut, the push is logged for the client's return.
   */
  pushHere(pushed: Pushed): boolean {
    return typeof pushed === "string" ? super.push(pushed) : super.pushChange(pushed);
  }

  /** Several instances may be sending requests in one session, so a counter would not do. */
  override newRequestId(): Id {
    return crypto.randomUUID();
  }

  override resize(bytes = this.bytes): void {
    super.resize(bytes + (this.stored?.bytes ?? 0));
  }

  protected override async commit(update: SessionUpdate): Promise<void> {
    if (await this.stored?.sync(update)) await this.onUpdated?.(update);
  }

  #pushAnywhere(pushed: Pushed): boolean {
    if (!this.stored || this.phase === "closed") return false;
    return (!this.pushing && this.pushHere(pushed)) || (this.onPush?.(pushed) ?? false);
  }
}

/** The sessions of one transport, shared with the other instances. */
export class SharedSessionStore implements SessionStore {
  readonly #copies = new Map<string, SessionCopy>();
  readonly #bus: Bus<SessionNews>;
  /** The memory of the pushes that wait for the store. */
  readonly #pushes: Budget;
  #name: string | undefined;
  /** The latest eviction, until the store knows of it. */
  #leaving: Promise<void> | undefined;
  #renewing: ReturnType<typeof setInterval> | undefined;

  constructor(
    private readonly server: ClusterEnvironment,
    private readonly table: FairTable,
  ) {
    const { store, limits, report } = server;
    this.#pushes = new Budget(limits.unsentBytes);
    this.#bus = new Bus(store, "sessions", (news) => this.#onNews(news), storeReporter(report), {
      onMissed: () => this.#renewBusy(),
      parcels: { bytes: limits.receivingBytes, isOurs: (address) => this.#awaits(address) },
    });
  }

  create(id: string, owner: string | undefined): SessionCopy {
    const session: SessionCopy = new SessionCopy(this.server, id, owner, this.table, () =>
      this.#evict(session),
    );
    session.onUpdated = (update) => this.#bus.publish({ id, kind: "update", update });
    session.onPush = (pushed) => this.#passOn(session, pushed);
    return session;
  }

  async add(session: SessionCopy): Promise<void> {
    const { owner, settings, lists = [] } = session;
    const stored = this.#hold(session);
    if (!settings) return;
    const { features, ...stated } = settings;
    const record = { owner, revision: features.revision, ...stated, lists, subscriptions: [] };
    try {
      await session.during(Promise.all([stored.create(record), this.#leaving]));
      session.resize();
    } catch (error) {
      this.#evict(session);
      throw error;
    }
  }

  async find(id: string, owner: string | undefined): Promise<SessionCopy | undefined> {
    const { store, changes, revisions } = this.server;
    await Promise.all([this.#bus.join(), changes.ready()]);
    const record = this.#copies.has(id) ? undefined : await readSessionRecord(store, id);
    let session = this.#copies.get(id);
    if (!session) {
      const features = featuresOf(record?.revision, revisions);
      if (!record || record.owner !== owner || !features) return undefined;
      const { clientCapabilities, clientInfo, logLevel, lists } = record;
      session = this.create(id, owner);
      session.initialize({ features, clientCapabilities, clientInfo, logLevel }, lists);
      this.#hold(session);
    }
    if (session.owner !== owner || !session.stored) return undefined;
    if (!(await session.during(session.stored.sync())) || session.phase === "closed") {
      // Work that has begun is stopped only by word that the client has ended the session.
      if (!session.calls?.size) this.#drop(session);
      return undefined;
    }
    // The client may have sent this notification to any instance.
    session.onNotification("notifications/initialized");
    try {
      session.resize();
    } catch (error) {
      // It has grown elsewhere. The client of a running call must still be able to reach it.
      if (session.busy) return session;
      this.#evict(session);
      throw error;
    }
    return session;
  }

  async end(session: SessionCopy): Promise<void> {
    const { id, stored } = session;
    this.#drop(session);
    await stored?.delete();
    await Promise.all([this.#bus.publish({ id, kind: "ended" }), stored?.leave()]);
  }

  takeOver({ id }: HeldSession, stream: string): void {
    this.#bus.publish({ id, kind: "takeover", stream }).catch(storeReporter(this.server.report));
  }

  async forward(session: HeldSession, decoded: Decoded | Decoded[]): Promise<void> {
    const { id, owner } = session;
    const pass = (message: Decoded, request?: Id): Promise<void> =>
      this.#bus.publish({ id, kind: "message", message }, addressOf(id, request), owner);
    for (const message of [decoded].flat()) {
      if (message.kind === "request" || (message.kind === "invalid" && !message.isResponse))
        continue;
      if (message.kind === "notification") {
        const { requestId } = isObject(message.params) ? message.params : { requestId: null };
        if (message.method !== CANCELLED || !isId(requestId) || session.calls?.has(requestId))
          continue;
        await pass({ kind: "notification", method: CANCELLED, params: { requestId } });
      } else if (message.id != null && String(message.id).length <= REQUEST_ID_CHARS) {
        if (!session.sentRequests?.waiters.has(message.id)) await pass(message, message.id);
      }
    }
  }

  /** Lets go of this instance's copies. The stored sessions live on. */
  close(): void {
    clearInterval(this.#renewing);
    for (const session of this.#copies.values()) this.#drop(session);
  }

  /** Drops a copy, and with it the session unless another instance has a copy too. */
  #evict(session: SessionCopy): void {
    this.#drop(session);
    // While the store is down the record stays, and expires by itself.
    this.#leaving = session.stored?.leave().catch(() => {});
  }

  #drop(session: SessionCopy): void {
    if (this.#copies.get(session.id) === session) this.#copies.delete(session.id);
    this.table.remove(session);
    session.close();
  }

  #hold(session: SessionCopy): StoredSession {
    const { server } = this;
    this.table.add(session, session.bytes);
    this.#copies.set(session.id, session);
    this.#renewing ??= unref(setInterval(() => this.#renewBusy(), server.limits.sessionIdleMs / 4));
    this.#name ??= crypto.randomUUID();
    return (session.stored = new StoredSession(server, session.id, session, this.#name));
  }

  /** The store sees only requests, and would take a session with a stream or a call for idle. */
  #renewBusy(): void {
    for (const { stored, busy } of this.#copies.values()) if (busy) stored?.sync().catch(() => {});
  }

  /** Publishes a session's pushes one at a time, since a small one would overtake a parcel. */
  #passOn(session: SessionCopy, pushed: Pushed): boolean {
    const { id, owner } = session;
    const party = owner ?? id;
    const bytes =
      PUSH_OVERHEAD + (typeof pushed === "string" ? textBytes(pushed) : valueBytes(pushed));
    if (!this.#pushes.take(party, bytes)) return false;
    const send = async (): Promise<void> => {
      // The stream may have come here meanwhile, and the bus brings no instance its own messages.
      if (!session.pushHere(pushed))
        await this.#bus.publish({ id, kind: "push", pushed }, PUSH + id, party);
    };
    const sent = Promise.resolve(session.pushing)
      .then(send)
      .catch(storeReporter(this.server.report))
      .finally(() => {
        this.#pushes.release(party, bytes);
        if (session.pushing === sent) session.pushing = undefined;
      });
    session.pushing = sent;
    return true;
  }

  /** Whether a message with this address is for a call or a stream of this instance. */
  #awaits(address: string): boolean {
    if (address.startsWith(PUSH))
      return this.#copies.get(address.slice(PUSH.length))?.outlet !== undefined;
    const [id = "", request] = address.split(" ");
    const session = this.#copies.get(id);
    return Boolean(request ? session?.sentRequests?.waiters.has(request) : session?.calls?.size);
  }

  #onNews(news: SessionNews): void {
    const session = this.#copies.get(news.id);
    if (!session) return;
    if (news.kind === "ended") this.#evict(session);
    else if (news.kind === "update") session.stored?.onUpdate(news.update);
    else if (news.kind === "push") session.pushHere(news.pushed);
    else if (news.kind === "takeover") session.hangUp(news.stream);
    else if (news.message.kind === "notification" && isObject(news.message.params))
      session.onNotification(news.message.method, news.message.params);
    else if (news.message.kind !== "request" && news.message.kind !== "notification")
      session.sentRequests?.settle(news.message);
  }
}
