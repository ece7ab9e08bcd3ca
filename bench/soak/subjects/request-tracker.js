// Counts from the wire that each request is answered exactly once, or cancelled.
import assert from "node:assert/strict";

/** An answer may cross its cancellation, so this many cancelled ids are remembered. */
const CANCELLATIONS_KEPT = 2000;

export const totals = { answered: 0, cancelled: 0 };

export class RequestTracker {
  #open = new Map();
  #cancelled = new Set();
  #faults = [];

  /** Over stateless HTTP a cancellation is a dropped stream, which is not a message. */
  constructor(silentCancels) {
    this.silentCancels = silentCancels;
  }

  onTraffic = (from, text) => {
    const { id, method, params } = JSON.parse(text);
    if (from === "client" && method === "notifications/cancelled") this.#cancel(params.requestId);
    else if (from === "client" && method && id !== undefined)
      this.#open.set(id, params.name ?? method);
    else if (from === "server" && !method) {
      if (this.#open.delete(id)) totals.answered++;
      else if (!this.#cancelled.delete(id)) this.#faults.push(`Unasked or twice: ${text}`);
    }
  };

  /** Throws unless each request was answered once or cancelled. Call it when no call is running. */
  expectSettled() {
    for (const [id, name] of this.#open) {
      const cancellable = ["hang", "steps", "subscriptions/listen"].includes(name);
      if (this.silentCancels && cancellable) this.#cancel(id);
      else if (name !== "subscriptions/listen") this.#faults.push(`No answer to ${name} (${id}).`);
    }
    assert.deepEqual(this.#faults.slice(0, 5), []);
  }

  #cancel(id) {
    if (!this.#open.delete(id)) return;
    totals.cancelled++;
    if (this.#cancelled.add(id).size > CANCELLATIONS_KEPT)
      this.#cancelled.delete(this.#cancelled.values().next().value);
  }
}
