// Changes to lists and to resources, on their way to the clients that follow them.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/patterns/subscriptions
import type { Visible } from "../../primitives/context.js";
import type { ListKind } from "../../protocol/types.js";
import type { JsonObject } from "../../util/json/values.js";

/** The option `visible` of an entry that has come or gone, and the registry that it belongs to. */
export interface Guard {
  provider: object;
  visible: Visible;
}

/** Whom a change concerns, if not everyone. */
export interface Audience {
  /** It is only for the principals with these ids. */
  principals?: readonly string[];
  /** It is only for the callers that one of these lets see its entry. */
  guards?: Guard[];
  /** It comes from the caller's own upstream, whose notification had these parameters. */
  relayed?: JsonObject;
}

/** A list has changed. */
export type ListChange = Audience & { list: ListKind; uri?: undefined };

/** A list or a resource has changed. */
export type Change = ListChange | (Audience & { list?: undefined; uri: string });

/** What a feed tells of its changes. */
export interface ChangeListener {
  onChange(change: Change): void;
  /** It is not known what has changed. */
  assumeAllChanged(): void;
}

/** Gives the notification that announces a change. */
export function notificationOf({ list, uri, relayed }: Change): {
  kind: "notification";
  method: string;
  params: { uri?: string };
} {
  const method = list ? `notifications/${list}/list_changed` : "notifications/resources/updated";
  return { kind: "notification", method, params: { uri, ...relayed } };
}

/** Gives one change for each of these lists and resources. */
export function everyChangeOf(lists: readonly ListKind[], uris: Iterable<string>): Change[] {
  return [...lists.map((list) => ({ list })), ...Array.from(uris, (uri) => ({ uri }))];
}

/** Carries a server's changes to everyone who listens. */
export class ChangeFeed {
  readonly listeners = new Set<ChangeListener>();
  readonly #changedLists = new Map<string, ListChange>();

  /** Resolves once no change can be missed. A feed that has to connect first overrides this. */
  ready(): Promise<void> | undefined {
    return undefined;
  }

  /** Announces a change to a list. Many changes in one go make one notification. */
  listChanged({ list, principals, guards }: ListChange): void {
    const key = JSON.stringify([list, principals]);
    const waiting = this.#changedLists.get(key);
    if (waiting && guards) return void waiting.guards?.push(...guards);
    if (waiting) return void (waiting.guards = undefined);
    const change = { list, principals, guards: guards && [...guards] };
    this.#changedLists.set(key, change);
    queueMicrotask(() => {
      this.#changedLists.delete(key);
      this.announce(change);
    });
  }

  announce(change: Change): void {
    for (const listener of this.listeners) listener.onChange(change);
  }
}
