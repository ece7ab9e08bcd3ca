import { TransientMap } from "../util/transient.js";
import type { Decoded, Id } from "./codec.js";
import { PeerError } from "./errors.js";

/** Someone waiting for a response. */
export interface Waiter {
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

/** The requests that one side has sent and that are not answered yet. */
export class PendingRequests<W extends Waiter = Waiter> {
  readonly waiters = new TransientMap<Id, W>();

  /** `onTaken` is called for each waiter that stops waiting, for whatever reason. */
  constructor(private readonly onTaken?: (waiter: W) => void) {}

  /** Stops waiting for a request, and gives its waiter if it was still open. */
  take(id: Id): W | undefined {
    const waiter = this.waiters.get(id);
    this.waiters.delete(id);
    if (waiter) this.onTaken?.(waiter);
    return waiter;
  }

  /** Hands a response to its waiter. It gives false if nobody waits for it. */
  settle(response: Extract<Decoded, { kind: "result" | "error" | "invalid" }>): boolean {
    const waiter = response.id == null ? undefined : this.take(response.id);
    if (!waiter) return false;
    if (response.kind === "result") waiter.resolve(response.result);
    else {
      const { code, message, data } = response.error;
      waiter.reject(new PeerError(code, message, data));
    }
    return true;
  }

  /** Fails every open request. */
  failAll(error: unknown): void {
    for (const id of [...this.waiters.keys()]) this.take(id)?.reject(error);
  }
}
