import type { ListKind } from "../protocol/model.js";
import type { Store } from "../store/store.js";
import { Bus } from "./bus.js";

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

/** Carries changes to everyone who listens, on this instance and on the others. */
export class Changes {
  readonly #listeners = new Set<(change: Change) => void>();
  readonly #changedLists = new Set<ListKind>();
  readonly #bus: Bus<Change>;

  constructor(store: Store, report: (error: unknown) => void) {
    this.#bus = new Bus(store, "changes", (change) => this.#deliver(change), report);
  }

  /** Resolves once other instances' changes arrive here too. */
  join(): Promise<void> {
    return this.#bus.join();
  }

  /** Adds a listener, and gives the function that removes it. */
  listen(listener: (change: Change) => void): () => void {
    this.#listeners.add(listener);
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
    this.#bus.announce(change);
  }

  #deliver(change: Change): void {
    for (const listener of this.#listeners) listener(change);
  }
}
