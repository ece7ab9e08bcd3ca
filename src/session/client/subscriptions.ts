// How a client follows changes. A server of the handshake era is sent `resources/subscribe`, and a
// stateless one is sent `subscriptions/listen`, by `listen-streams.ts`.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/patterns/subscriptions
// Spec: https://modelcontextprotocol.io/specification/2025-11-25/server/resources#subscriptions
import { announcedLists, listFilterOf, Meta } from "../../protocol/methods.js";
import { LISTS, type ListKind } from "../../protocol/types.js";
import { Lanes } from "../../util/async.js";
import { isObject, type JsonObject } from "../../util/json/values.js";
import { Backoff } from "../../util/retry.js";
import { ClientError } from "./errors.js";
import { ListenStreams } from "./listen-streams.js";
import { restore, SUBSCRIBING_LANES, type Restorable } from "./restore.js";
import type { ClientSession, SessionObserver } from "./session.js";

/** Hears that a resource has changed, or may have while the connection was down. */
export type ResourceListener = (uri: string) => unknown;

interface Followed {
  listeners: Set<{ listener: ResourceListener }>;
  /** This is absent while the server does not know of the subscription. */
  started?: Promise<unknown>;
}

const LONGEST_PARENT = 2048;

/** What a client follows. It is all restored after a lost session or a dropped stream. */
export class Subscriptions implements SessionObserver {
  readonly #followed = new Map<string, Followed>();
  readonly #streams: ListenStreams;
  readonly #lanes = new Lanes(SUBSCRIBING_LANES);
  /** How many sessions have been lost. */
  #losses = 0;

  constructor(private readonly session: ClientSession) {
    this.#streams = new ListenStreams(
      session,
      (uris) => this.#updated(uris),
      (uris) => this.#lost(uris),
    );
    session.observer = this;
  }

  /** Asks a new session or connection for all that this client wants to hear. */
  async onOpened(): Promise<void> {
    const { connection, description } = this.session;
    const wanted: Restorable[] = [];
    if (connection.logLevel && this.session.offers("logging/setLevel")) {
      wanted.push({
        request: () => connection.request("logging/setLevel", { level: connection.logLevel }),
      });
    }
    if (description.features.era === "handshake") {
      for (const [uri, followed] of this.#followed) {
        const request = async (): Promise<void> => {
          if (this.#followed.get(uri) !== followed) return;
          await connection.request("resources/subscribe", { uri });
          followed.started ??= Promise.resolve();
        };
        wanted.push({ request, missed: () => this.#updated([uri]) });
      }
    } else if (connection.options.onListChanged) {
      const lists = announcedLists(description.capabilities);
      const missed = (): void => lists.forEach((list) => this.#listChanged(list));
      const request = (): Promise<unknown> =>
        this.#streams.listen(() => listFilterOf(lists), undefined, missed);
      if (lists.length > 0) wanted.push({ request, missed });
    }
    const losses = this.#losses;
    const isCurrent = (): boolean => losses === this.#losses && connection.phase !== "closed";
    await restore(connection, wanted, isCurrent);
  }

  async subscribe(uri: string, listener: ResourceListener): Promise<() => Promise<void>> {
    const { session } = this;
    if (!session.description.capabilities.resources?.subscribe) {
      throw new ClientError("unsupported", "The server does not declare resource subscriptions.");
    }
    const followed: Followed = this.#followed.get(uri) ?? { listeners: new Set() };
    const entry = { listener };
    this.#followed.set(uri, followed);
    followed.listeners.add(entry);
    try {
      await (followed.started ??= this.#start(uri));
    } catch (error) {
      followed.started = undefined;
      if (followed.listeners.delete(entry) && followed.listeners.size === 0)
        this.#followed.delete(uri);
      throw error;
    }
    return async () => {
      if (!followed.listeners.delete(entry) || followed.listeners.size > 0) return;
      this.#followed.delete(uri);
      this.#streams.remove(uri);
      if (session.connection.phase === "ready")
        await session.request("resources/unsubscribe", { uri });
    };
  }

  onNotification(method: string, { uri, _meta }: JsonObject): void {
    const list = LISTS.find((one) => method === `notifications/${one}/list_changed`);
    if (list) return this.#listChanged(list);
    if (method !== "notifications/resources/updated" || typeof uri !== "string") return;
    // An update may name something inside the resource that was subscribed to.
    const id = isObject(_meta) ? _meta[Meta.subscriptionId] : undefined;
    const stream =
      typeof id === "number" && this.session.connection.requests.pending.waiters.get(id);
    const within = withParents(uri);
    this.#updated(stream ? this.#streams.concerned(stream.options.signal, within) : within, uri);
  }

  /** Whatever was sent during a gap is gone, so everything counts as changed. */
  onGap(): void {
    for (const list of LISTS) {
      if (this.session.description.capabilities[list]) this.#listChanged(list);
    }
    this.#updated([...this.#followed.keys()]);
  }

  /** A client that is waiting to hear something cannot wait for its next request to reconnect. */
  onSessionLost(): void {
    const { session } = this;
    const { connection } = session;
    this.#losses++;
    this.#lost(this.#followed.keys());
    if (this.#followed.size === 0 && !connection.options.onListChanged) return;
    const reconnect = async (): Promise<void> => {
      for (const backoff = new Backoff(); connection.phase === "new";) {
        await backoff.wait(connection.ended.signal);
        await session.reopen()?.catch(() => {});
      }
    };
    reconnect().catch(() => {});
  }

  #listChanged(list: ListKind): void {
    const { connection } = this.session;
    this.session.forget(list);
    connection.callListener(connection.options.onListChanged, list);
  }

  /** Tells the listeners of these resources that they have changed, or that `part` of them has. */
  #updated(uris: readonly string[], part?: string): void {
    this.session.forget("resources/read");
    for (const uri of uris) {
      for (const { listener } of this.#followed.get(uri)?.listeners ?? [])
        this.session.connection.callListener(listener, part ?? uri);
    }
  }

  #start(uri: string): Promise<unknown> {
    const { session } = this;
    if (session.description.features.era === "stateless") return this.#streams.add(uri);
    return this.#lanes.run(() => session.request("resources/subscribe", { uri }));
  }

  /** The server has forgotten these subscriptions, so another listener has to ask for them anew. */
  #lost(uris: Iterable<string>): void {
    for (const uri of uris) delete this.#followed.get(uri)?.started;
  }
}

/** Gives a URI, and all the URIs that it lies within. */
export function withParents(uri: string): string[] {
  const marks = [...uri.slice(0, LONGEST_PARENT).matchAll(/[/?#]/g)];
  const parents = marks.flatMap(({ index }) => [uri.slice(0, index), uri.slice(0, index + 1)]);
  return [...new Set([uri, ...parents])];
}
