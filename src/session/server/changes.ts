import { Bus } from "../../cluster/bus.js";
import type { Store } from "../../cluster/store.js";
import type { ListKind } from "../../protocol/types.js";

/** Something that subscribers want to hear about. */
export type Change = { list: ListKind; uri?: undefined } | { list?: undefined; uri: string };

/** The notification that announces a change. */
export function notificationOf({ list, uri }: Change): {
  method: string;
  params: { uri?: string };
} {
  return {
    method: list ? `notifications/${list}/list_changed` : "notifications/resources/updated",
    params: { uri },
  };
}

/** Word from another instance that some of its changes were lost. */
const LOST = { lost: true } as const;

/** Carries changes to everyone who listens, on this instance and on the others. */
export class ChangeFeed {
  readonly #listeners = new Map<(change: Change) => void, (() => Iterable<Change>) | undefined>();
  readonly #changedLists = new Set<ListKind>();
  readonly #bus: Bus<Change | typeof LOST>;

  constructor(store: Store, report: (error: unknown) => void) {
    const hear = (news: Change | typeof LOST): void =>
      "lost" in news ? this.#deliverAll() : this.#deliver(news);
    this.#bus = new Bus(store, "changes", hear, report, {
      onMissed: () => this.#deliverAll(),
      onLost: () => this.#bus.publishEventually(LOST),
    });
  }

  /** Resolves once other instances' changes arrive here too. */
  join(): Promise<void> {
    return this.#bus.join();
  }

  /**
   * Adds a listener, and gives the function that removes it. When it is not known what has changed
   * on other instances, the listener hears of all that `followed` gives.
   */
  listen(listener: (change: Change) => void, followed?: () => Iterable<Change>): () => void {
    this.#listeners.set(listener, followed);
    return () => this.#listeners.delete(listener);
  }

  /** Many changes to a list in one go make one notification. */
  listChanged(list: ListKind): void {
    if (this.#changedLists.has(list)) return;
    this.#changedLists.add(list);
    queueMicrotask(() => {
      this.#changedLists.delete(list);
      this.announce({ list });
    });
  }

  announce(change: Change): void {
    this.#deliver(change);
    this.#bus.publishEventually(change);
  }

  #deliver(change: Change): void {
    for (const listener of this.#listeners.keys()) listener(change);
  }

  #deliverAll(): void {
    for (const [listener, followed] of this.#listeners)
      for (const change of followed?.() ?? []) if (this.#listeners.has(listener)) listener(change);
  }
}
