// Who follows what at one upstream. A follower is a session or a listen request. The upstream has
// one subscription for each resource, however many follow it, and gets them all again after a restart.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/patterns/subscriptions
import { announcedLists, listFilterOf } from "../protocol/methods.js";
import type { ListKind } from "../protocol/types.js";
import { ListenStreams } from "../session/client/listen-streams.js";
import { SUBSCRIBING_LANES } from "../session/client/restore.js";
import { withParents } from "../session/client/subscriptions.js";
import type { Change } from "../session/server/changes.js";
import { Lanes, waitAtMost } from "../util/async.js";
import type { JsonObject } from "../util/json/values.js";
import { messageOf, quote } from "../util/text.js";
import type { UpstreamConnection } from "./connection.js";

/** How long a new connection waits for its subscriptions. They go on after that. */
const RESTORE_MS = 1000;

/** One that hears of changes. */
export interface Follower {
  readonly lists: readonly ListKind[];
  readonly isConnected: boolean;
  onChange(change: Change): void;
}

interface FollowedResource {
  /** Each follower, with the URIs under which it knows the resource. */
  followers: Map<Follower, Set<string>>;
  subscribed: Promise<unknown>;
}

/** The followers of one upstream. */
export class Followers {
  readonly #resources = new Map<string, FollowedResource>();
  readonly #all = new Set<Follower>();
  readonly #lanes = new Lanes(SUBSCRIBING_LANES);
  #connection: UpstreamConnection | undefined;
  #streams: ListenStreams | undefined;

  /** `onListChanged` hears of each change to a list before any follower does. */
  constructor(
    private readonly onListChanged: (list: ListKind) => void,
    private readonly warn: (message: string) => void,
  ) {}

  get size(): number {
    return this.#all.size;
  }

  /** Whether somebody who is still there waits for a resource to change. */
  get isWaitedFor(): boolean {
    for (const { followers } of this.#resources.values())
      for (const { isConnected } of followers.keys()) if (isConnected) return true;
    return false;
  }

  /** Whether anything would be lost with this object but one follower's interest in lists. */
  hasMoreThan(follower: Follower | undefined): boolean {
    return this.#resources.size > 0 || [...this.#all].some((one) => one !== follower);
  }

  /** Lets go of a connection that has ended. */
  disconnect(): void {
    this.#connection = this.#streams = undefined;
  }

  add(follower: Follower): void {
    this.#all.add(follower);
  }

  delete(follower: Follower): void {
    this.#all.delete(follower);
    this.unfollow(follower);
  }

  /** Resolves once the upstream has agreed to report a resource. `known` is the caller's URI for it. */
  async follow(follower: Follower, uri: string, known: string, meta?: JsonObject): Promise<void> {
    const resource = this.#resources.get(uri) ?? {
      followers: new Map(),
      subscribed: this.#subscribe(uri, meta),
    };
    this.#resources.set(uri, resource);
    resource.followers.set(follower, new Set(resource.followers.get(follower)).add(known));
    try {
      await resource.subscribed;
    } catch (error) {
      if (this.#resources.get(uri) === resource) this.#resources.delete(uri);
      throw error;
    }
  }

  /** Ends one of a follower's subscriptions, or all of them. */
  unfollow(follower: Follower, only?: { uri: string; known: string }): void {
    for (const uri of only ? [only.uri] : this.#resources.keys()) {
      const followers = this.#resources.get(uri)?.followers;
      if (only) followers?.get(follower)?.delete(only.known);
      if (only && followers?.get(follower)?.size) continue;
      if (!followers?.delete(follower) || followers.size > 0) continue;
      this.#resources.delete(uri);
      if (this.#streams) this.#streams.remove(uri);
      else
        this.#connection?.session.connection
          .request("resources/unsubscribe", { uri })
          .catch(() => {});
    }
  }

  /** Asks a new connection for all that is followed. */
  async restore(connection: UpstreamConnection): Promise<void> {
    const { session, features, capabilities } = (this.#connection = connection);
    const missed = (uris: string[]): void => uris.forEach((uri) => this.updated({ uri }));
    this.#streams =
      features.era === "stateless" ? new ListenStreams(session, missed, () => {}) : undefined;
    const warn = (what: string) => (error: unknown) => {
      if (session.connection.phase !== "closed")
        this.warn(`${what} cannot be followed: ${messageOf(error)}`);
    };
    const lists = announcedLists(capabilities);
    const reopened = (): void => lists.forEach((list) => this.listChanged(list));
    const listening =
      lists.length > 0 &&
      this.#streams
        ?.listen(() => listFilterOf(lists), undefined, reopened)
        .catch(warn("Its lists"));
    const resources = [...this.#resources.keys()].map((uri) =>
      this.#subscribe(uri).catch(warn(quote(uri))),
    );
    await waitAtMost(RESTORE_MS, Promise.all([listening, ...resources]));
  }

  listChanged(list: ListKind, relayed: JsonObject = {}): void {
    this.onListChanged(list);
    for (const follower of this.#all)
      if (follower.lists.includes(list)) follower.onChange({ list, relayed });
  }

  /** Passes an update on. It may name something within the resource that is followed. */
  updated(params: JsonObject & { uri: string }): void {
    const told = new Set<Follower>();
    for (const uri of withParents(params.uri)) {
      for (const [follower, names] of this.#resources.get(uri)?.followers ?? []) {
        if (told.size === told.add(follower).size) continue;
        for (const known of names)
          follower.onChange({
            uri: known,
            relayed: { ...params, uri: known + params.uri.slice(uri.length) },
          });
      }
    }
  }

  /** Whatever was sent during a gap is gone, so everything counts as changed. */
  assumeAllChanged(lists: readonly ListKind[]): void {
    for (const list of lists) this.listChanged(list);
    for (const uri of this.#resources.keys()) this.updated({ uri });
  }

  #subscribe(uri: string, meta?: JsonObject): Promise<unknown> {
    const request = async (): Promise<unknown> =>
      this.#connection?.session.connection.request("resources/subscribe", { uri }, { meta });
    return this.#streams?.add(uri) ?? this.#lanes.run(request);
  }
}
