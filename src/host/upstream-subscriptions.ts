import type { Client } from "../client.js";
import type { ResourceListener } from "../session/client/subscriptions.js";

interface Subscription {
  uri: string;
  listener: ResourceListener;
  stop: () => Promise<void>;
}

/** The resource subscriptions at one server. They are kept here so that they outlive a restart. */
export class UpstreamSubscriptions {
  readonly #active = new Set<Subscription>();

  /** Remembers a subscription that was just made, and returns the function that ends it. */
  add(subscription: Subscription): () => Promise<void> {
    this.#active.add(subscription);
    return async () => {
      if (this.#active.delete(subscription)) await subscription.stop().catch(() => {});
    };
  }

  /** Makes every subscription again on a new client. One that fails is passed to `onError`. */
  async renew(client: Client, onError: (error: unknown, uri: string) => void): Promise<void> {
    const renewOne = async (subscription: Subscription): Promise<void> => {
      try {
        subscription.stop = await client.subscribe(subscription.uri, subscription.listener);
        // The user may have unsubscribed while the request was open.
        if (!this.#active.has(subscription)) await subscription.stop();
      } catch (error) {
        onError(error, subscription.uri);
      }
    };
    await Promise.all([...this.#active].map(renewOne));
  }

  [Symbol.iterator](): Iterator<Subscription> {
    return this.#active.values();
  }
}
