import { ChangeFeed, type Change } from "../session/server/changes.js";
import { Bus } from "./bus.js";
import { storeReporter, type ClusterEnvironment } from "./environment.js";
import type { Store } from "./store.js";

/** One instance tells the others with this that some of its changes never reached them. */
const LOST = { lost: true } as const;

/** Carries changes to the listeners on this instance and on the others. */
export class SharedChangeFeed extends ChangeFeed {
  readonly #bus: Bus<Change | typeof LOST>;

  constructor(store: Store, report: ClusterEnvironment["report"]) {
    super();
    const onMessage = (message: Change | typeof LOST): void =>
      "lost" in message ? this.#assumeAllChanged() : super.announce(message);
    this.#bus = new Bus(store, "changes", onMessage, storeReporter(report), {
      onMissed: () => this.#assumeAllChanged(),
      onLost: () => this.#bus.publishEventually(LOST),
    });
  }

  override ready(): Promise<void> {
    return this.#bus.join();
  }

  override announce(change: Change): void {
    super.announce(change);
    // Who may see an entry is known only here. Other instances announce their own registrations.
    if (!change.guards) this.#bus.publishEventually(change);
  }

  /**
   * When it is not known what has changed elsewhere, each listener hears of all that it follows.
   */
  #assumeAllChanged(): void {
    for (const listener of this.listeners) listener.assumeAllChanged();
  }
}
