// How a client follows changes. A server of the handshake era is sent `resources/subscribe`, and a
// stateless one is sent `subscriptions/listen`, by `listen-streams.ts`.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/patterns/subscriptions
// Spec: https://modelcontextprotocol.io/specification/2025-11-25/server/resources#subscriptions
import { announcedLists, listFilterOf, Meta } from "../../protocol/methods.js";
import { LISTS, type ListKind } from "../../protocol/types.js";
import { Lanes } from "../../util/async.js";
import { isObject, type JsonObject } from "../../util/json/values.js";
import { Backoff, retry } from "../../util/retry.js";
import { messageOf, printableLine } from "../../util/text.js";
import { ClientError, failedBy, isRetryable } from "./errors.js";
import { ListenStreams } from "./listen-streams.js";
import type { ClientSession, SessionObserver } from "./session.js";

/** Hears that a resource has changed, or may have while the connection was down. */
export type ResourceListener = (uri: string) => unknown;

interface Followed {
  listeners: Set<{ listener: ResourceListener }>;
  started: Promise<unknown>;
}

const LONGEST_PARENT = 2048;
/** Over HTTP each request that is under way takes a socket, so only this many subscribe at once. */
const LANES = 6;

/** What a client follows. It is all restored after a lost session or a dropped stream. */
export class Subscriptions implements SessionObserver {
  readonly #followed = new Map<string, Followed>();
  readonly #streams: ListenStreams;
  readonly #lanes = new Lanes(LANES);
  /** How many sessions or connections there have been. */
  #openings = 0;

  constructor(private readonly session: ClientSession) {
    this.#streams = new ListenStreams(session, (uris) => this.#updated(uris));
    session.observer = this;
  }

  /** Asks a new session or connection for all that this client wants to hear. */
  async onOpened(): Promise<void> {
    const { connection, description } = this.session;
    const { logLevel, options } = connection;
    const asked: Promise<void>[] = [];
    this.#openings++;
    if (logLevel && this.session.offers("logging/setLevel")) {
      const setLevel = (): Promise<unknown> =>
        connection.request("logging/setLevel", { level: connection.logLevel });
      asked.push(this.#restore(setLevel));
    }
    if (description.features.era === "handshake") {
      // These get lanes of their own, since the requests in the others wait for this session.
      const lanes = new Lanes(LANES);
      for (const uri of this.#followed.keys()) {
        const subscribe = async (): Promise<unknown> =>
          this.#followed.has(uri) && connection.request("resources/subscribe", { uri });
        const missed = (): void => this.#updated([uri]);
        asked.push(this.#restore(() => lanes.run(subscribe), missed));
      }
    } else if (options.onListChanged) {
      const lists = announcedLists(description.capabilities);
      const missed = (): void => lists.forEach((list) => this.#listChanged(list));
      const listen = (): Promise<unknown> =>
        this.#streams.listen(() => listFilterOf(lists), undefined, missed);
      if (lists.length > 0) asked.push(this.#restore(listen, missed));
    }
    await Promise.all(asked);
  }

  async subscribe(uri: string, listener: ResourceListener): Promise<() => Promise<void>> {
    const { session } = this;
    if (!session.description.capabilities.resources?.subscribe) {
      throw new ClientError("unsupported", "The server does not declare resource subscriptions.");
    }
    const followed = this.#followed.get(uri) ?? this.#follow(uri);
    const entry = { listener };
    followed.listeners.add(entry);
    await followed.started;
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
    if (this.#followed.size === 0 && !connection.options.onListChanged) return;
    const reconnect = async (): Promise<void> => {
      for (const backoff = new Backoff(); connection.phase === "new";) {
        await backoff.wait(connection.ended.signal);
        await session.reopen()?.catch(() => {});
      }
    };
    reconnect().catch(() => {});
  }

  /**
   * Makes one request of `onOpened`. If its failure may pass, it is repeated in the background for
   * as long as the session lasts, and `missed` is called once it has succeeded.
   */
  async #restore(request: () => Promise<unknown>, missed?: () => void): Promise<void> {
    const { connection } = this.session;
    const opening = this.#openings;
    const isCurrent = (): boolean => opening === this.#openings && connection.phase !== "closed";
    const warn = (error: unknown, outlook = "will not come"): void => {
      if (isCurrent())
        connection.warning(`Some notifications ${outlook}: ${printableLine(messageOf(error))}`);
    };
    const when = (error: unknown): boolean => isCurrent() && isRetryable(error);
    await request().catch((error: unknown) => {
      if (!when(error)) return warn(error);
      warn(error, "are delayed, and asked for again");
      retry(request, { when, inBackground: true }).then(missed, (last: unknown) => {
        // The session that replaces a lost one asks for everything again.
        if (!failedBy(last, "session")) warn(last);
      });
    });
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

  #follow(uri: string): Followed {
    const { session } = this;
    const starting =
      session.description.features.era === "handshake"
        ? this.#lanes.run(() => session.request("resources/subscribe", { uri }))
        : this.#streams.add(uri);
    const started = starting.catch((error: unknown) => {
      this.#followed.delete(uri);
      throw error;
    });
    const followed: Followed = { listeners: new Set(), started };
    this.#followed.set(uri, followed);
    return followed;
  }
}

/** Gives a URI, and all the URIs that it lies within. */
function withParents(uri: string): string[] {
  const marks = [...uri.slice(0, LONGEST_PARENT).matchAll(/[/?#]/g)];
  const parents = marks.flatMap(({ index }) => [uri.slice(0, index), uri.slice(0, index + 1)]);
  return [...new Set([uri, ...parents])];
}
