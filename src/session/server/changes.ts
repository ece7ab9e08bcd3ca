// Changes to lists and to resources, on their way to the clients that follow them.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/patterns/subscriptions
import type { ListKind } from "../../protocol/types.js";

/** A list or a resource has changed. */
export type Change = { list: ListKind; uri?: undefined } | { list?: undefined; uri: string };

/** Gives the notification that announces a change. */
export function notificationOf({ list, uri }: Change): {
  kind: "notification";
  method: string;
  params: { uri?: string };
} {
  const method = list ? `notifications/${list}/list_changed` : "notifications/resources/updated";
  return { kind: "notification", method, params: { uri } };
}

/** Gives one change for each of these lists and resources. */
export function everyChangeOf(lists: readonly ListKind[], uris: Iterable<string>): Change[] {
  return [...lists.map((list) => ({ list })), ...Array.from(uris, (uri) => ({ uri }))];
}

/** Carries a server's changes to everyone who listens. */
export class ChangeFeed {
  /** Each listener is kept with the function that lists all that it follows. */
  protected readonly listeners = new Map<(change: Change) => void, () => Change[]>();
  readonly #changedLists = new Set<ListKind>();

  /** Resolves once no change can be missed. A feed that has to connect first overrides this. */
  ready(): Promise<void> | undefined {
    return undefined;
  }

  /** Adds a listener, and gives the function that removes it. */
  listen(listener: (change: Change) => void, followed: () => Change[]): () => void {
    this.listeners.set(listener, followed);
    return () => this.listeners.delete(listener);
  }

  /** Announces a change to a list. Many changes in one go make one notification. */
  listChanged(list: ListKind): void {
    if (this.#changedLists.has(list)) return;
    this.#changedLists.add(list);
    queueMicrotask(() => {
      this.#changedLists.delete(list);
      this.announce({ list });
    });
  }

  announce(change: Change): void {
    for (const listener of this.listeners.keys()) listener(change);
  }
}
