// A session in a shared store, and the one loop that keeps this instance's copy in step with it.
// Each request reads the record, so the record stays small: once its subscriptions pass a few
// kilobytes they move to a page, which never changes and names the page before it. A copy reads
// each page once. Requests that arrive together share one read and one write.
import type { ClientCapabilities, Implementation, ListKind, LogLevel } from "../protocol/types.js";
import type { ServerSession, SessionUpdate } from "../session/server/session.js";
import { textBytes } from "../util/budget.js";
import type { ClusterEnvironment } from "./environment.js";
import { decodeRecord, encodeRecord, storeCall } from "./records.js";
import type { Store } from "./store.js";

/** Changes to a session's subscriptions, on top of those in `page`. */
interface Page {
  subscriptions: string[];
  unsubscribed?: string[];
  page?: string;
}

/** A session as a shared store holds it. */
export interface SessionRecord extends Page {
  owner: string | undefined;
  revision: string;
  clientCapabilities: ClientCapabilities;
  clientInfo?: Implementation;
  logLevel?: LogLevel;
  lists: readonly ListKind[];
  /** When the first of its pages was written, and the length of all of them. */
  paged?: { at: number; chars: number };
}

interface SyncRequest {
  update: SessionUpdate | undefined;
  resolve(exists: boolean): void;
  reject(error: unknown): void;
}

/**
 * A record with pages has a format of its own, so that nothing reads a part of it for the whole.
 */
const PAGED_FORMAT = 2;
const INLINE_CHARS = 4096;

const keyOf = (id: string): string => `session:${id}`;
const pageKeyOf = (page: string): string => `subscriptions:${page}`;

/** The record of a session, if the store has one. */
export async function readSessionRecord(
  store: Store,
  id: string,
): Promise<SessionRecord | undefined> {
  const text = await storeCall(store.get(keyOf(id)));
  return text === undefined ? undefined : decodeRecord<SessionRecord>(text, PAGED_FORMAT);
}

/** A record with these updates among its own changes. */
function withUpdates(record: SessionRecord, updates: SessionUpdate[]): SessionRecord {
  const [added, removed] = [new Set(record.subscriptions), new Set(record.unsubscribed)];
  let { logLevel } = record;
  for (const { logLevel: level, subscribe, unsubscribe } of updates) {
    logLevel = level ?? logLevel;
    if (subscribe !== undefined && added.add(subscribe)) removed.delete(subscribe);
    if (unsubscribe !== undefined && removed.add(unsubscribe)) added.delete(unsubscribe);
  }
  const unsubscribed = record.page === undefined ? undefined : [...removed];
  return { ...record, logLevel, subscriptions: [...added], unsubscribed };
}

/** Gives the update that would undo another, or nothing if that one would change nothing. */
function undoOf(update: SessionUpdate, session: ServerSession): SessionUpdate | undefined {
  const { logLevel, subscribe, unsubscribe } = update;
  const follows = (uri: string): boolean => session.subscriptions?.has(uri) ?? false;
  if (subscribe !== undefined && !follows(subscribe)) return { unsubscribe: subscribe };
  if (unsubscribe !== undefined && follows(unsubscribe)) return { subscribe: unsubscribe };
  return logLevel && { logLevel: session.settings?.logLevel };
}

/** The stored form of one session. */
export class StoredSession {
  /** The record that the copy was last made from. */
  #text: string | undefined;
  #isStale = false;
  #pagedAt = Infinity;
  /** The pages that the copy has taken in, oldest first. */
  #pages: string[] = [];
  /** Updates that other instances told of during a read, which may be older than they are. */
  #received: SessionUpdate[] = [];
  #requests: SyncRequest[] | undefined;
  #heldAt = 0;

  constructor(
    private readonly server: ClusterEnvironment,
    private readonly id: string,
    private readonly session: ServerSession,
    private readonly instance: string,
  ) {}

  /** The memory that this holds beside the session itself. */
  get bytes(): number {
    return textBytes(this.#text ?? "");
  }

  async create(record: SessionRecord): Promise<void> {
    const { store, limits } = this.server;
    const written = store.set(
      keyOf(this.id),
      (this.#text = encodeRecord(record)),
      limits.sessionIdleMs,
    );
    await Promise.all([storeCall(written), this.#hold()]);
  }

  /** Brings the copy up to date, and makes an update to both. False if the session has ended. */
  sync(update?: SessionUpdate): Promise<boolean> {
    return new Promise((resolve, reject) => {
      const isRunning = this.#requests !== undefined;
      (this.#requests ??= []).push({ update, resolve, reject });
      if (!isRunning) void this.#run();
    });
  }

  /** Another instance has stored an update. */
  onUpdate(update: SessionUpdate): void {
    this.session.apply(update);
    void this.session.updated(update);
    this.#received.push(update);
    this.#isStale = true;
    this.sync().catch(() => {});
  }

  async delete(): Promise<void> {
    await storeCall(this.server.store.delete(keyOf(this.id)));
    this.#deletePages(this.#pages);
  }

  /** This instance has dropped its copy. The session ends unless another instance has one. */
  async leave(): Promise<void> {
    const { store, limits } = this.server;
    const isHeld = async (): Promise<boolean> => !(await store.admit(this.#holders, "", 0, 1));
    await store.admit(this.#holders, this.instance, 0, Infinity);
    const [held, text] = await Promise.all([isHeld(), store.get(keyOf(this.id))]);
    if (held || text === undefined) return;
    await store.delete(keyOf(this.id));
    // An instance joins the holders before it reads, so one that has just read is seen now.
    if (await isHeld()) await store.set(keyOf(this.id), text, limits.sessionIdleMs);
    else this.#deletePages(this.#pages);
  }

  get #holders(): string {
    return `holders:${this.id}`;
  }

  /** Lists this instance among those that have a copy. */
  async #hold(): Promise<void> {
    const { store, limits } = this.server;
    const now = Date.now();
    if (now - this.#heldAt < limits.sessionIdleMs / 2) return;
    await storeCall(store.admit(this.#holders, this.instance, 2 * limits.sessionIdleMs, Infinity));
    this.#heldAt = now;
  }

  async #run(): Promise<void> {
    for (let requests; (requests = this.#requests?.splice(0))?.length;) {
      try {
        let exists: boolean | undefined;
        while (exists === undefined) exists = await this.#attempt(requests);
        for (const { resolve } of requests) resolve(exists);
      } catch (error) {
        for (const { reject } of requests) reject(error);
      }
    }
    this.#requests = undefined;
  }

  /** Whether the session exists, or nothing if another instance got in between. */
  async #attempt(requests: SyncRequest[]): Promise<boolean | undefined> {
    const { store, limits } = this.server;
    if (this.session.phase === "closed") return false;
    if (this.#isStale) this.#text = undefined;
    this.#isStale = false;
    this.#received = [];
    await this.#hold();
    const text = await storeCall(store.touch(keyOf(this.id), limits.sessionIdleMs));
    if (text === undefined) return false;
    if (
      text !== this.#text &&
      !(await this.#load(decodeRecord<SessionRecord>(text, PAGED_FORMAT)))
    ) {
      // Pages are deleted when they are replaced. Otherwise the store has lost a part of the
      // session.
      if ((await storeCall(store.get(keyOf(this.id)))) !== text) return undefined;
      return this.delete().then(() => false);
    }
    this.#text = text;
    // Pages expire too, so those of a session that lasts are written anew.
    const isAging = Date.now() - this.#pagedAt > limits.sessionIdleMs / 2;
    const updates: SessionUpdate[] = [];
    const undoing: SessionUpdate[] = [];
    for (const request of requests) {
      try {
        const undo = request.update && undoOf(request.update, this.session);
        if (!request.update || !undo) continue;
        this.session.applyWithinLimits(request.update);
        updates.push(request.update);
        undoing.push(undo);
      } catch (error) {
        request.update = undefined;
        request.reject(error);
      }
    }
    if (updates.length === 0 && !isAging) return true;
    let written = false;
    try {
      written = await this.#write(text, updates, isAging);
      return written || undefined;
    } finally {
      if (!written) for (const undo of undoing.reverse()) this.session.apply(undo);
      this.#isStale ||= !written;
    }
  }

  /** Applies a record, and those of its pages that are new. False if one of them is missing. */
  async #load(record: SessionRecord): Promise<boolean> {
    const { session } = this;
    const layers: Page[] = [record];
    const names: string[] = [];
    let { page } = record;
    while (page !== undefined && page !== this.#pages.at(-1)) {
      const text = await storeCall(this.server.store.get(pageKeyOf(page)));
      if (text === undefined) return false;
      const layer = decodeRecord<Page>(text);
      names.push(page);
      layers.push(layer);
      page = layer.page;
    }
    if (page === undefined) {
      this.#pages = [];
      for (const unsubscribe of session.subscriptions ?? []) session.apply({ unsubscribe });
    }
    for (const name of names.reverse()) this.#pages.push(name);
    for (const { subscriptions, unsubscribed = [] } of layers.reverse()) {
      for (const subscribe of subscriptions) session.apply({ subscribe });
      for (const unsubscribe of unsubscribed) session.apply({ unsubscribe });
    }
    for (const update of [{ logLevel: record.logLevel }, ...this.#received]) session.apply(update);
    this.#pagedAt = record.paged?.at ?? Infinity;
    return true;
  }

  /** Stores updates that the copy already has. False if the record is no longer `before`. */
  async #write(before: string, updates: SessionUpdate[], isAging: boolean): Promise<boolean> {
    const { session } = this;
    const { store, limits } = this.server;
    const record = withUpdates(decodeRecord<SessionRecord>(before, PAGED_FORMAT), updates);
    const { subscriptions, unsubscribed, page: previous, paged } = record;
    const changes = encodeRecord({ subscriptions, unsubscribed, page: previous });
    if (changes.length <= INLINE_CHARS && !isAging) return this.#swap(before, encodeRecord(record));

    // Once the pages are mostly changes that later ones undo, one page replaces them all.
    const kept = paged && !isAging && paged.chars < 2 * session.bytes ? paged : undefined;
    const text = kept
      ? changes
      : encodeRecord({ subscriptions: [...(session.subscriptions ?? [])] });
    const page = crypto.randomUUID();
    const now = { at: kept?.at ?? Date.now(), chars: (kept?.chars ?? 0) + text.length };
    await storeCall(store.set(pageKeyOf(page), text, 2 * limits.sessionIdleMs));
    const moved = { version: PAGED_FORMAT, subscriptions: [], unsubscribed: [], page, paged: now };
    if (!(await this.#swap(before, encodeRecord({ ...record, ...moved })))) {
      this.#deletePages([page]);
      return false;
    }
    if (!kept) this.#deletePages(this.#pages.splice(0));
    this.#pages.push(page);
    this.#pagedAt = now.at;
    return true;
  }

  async #swap(before: string, after: string): Promise<boolean> {
    const swapped = await storeCall(this.server.store.swap(keyOf(this.id), before, after));
    if (swapped) this.#text = after;
    return swapped;
  }

  /** A page that cannot be deleted now expires later. */
  #deletePages(pages: string[]): void {
    for (const page of pages) this.server.store.delete(pageKeyOf(page)).catch(() => {});
  }
}
