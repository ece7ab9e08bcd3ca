// When an upstream goes, what its callers have done there goes with it. Each of them is told so once,
// by an error, before a new upstream serves it.
import { ErrorCode, RpcError } from "../jsonrpc/errors.js";
import type { Method } from "../protocol/methods.js";
import type { ServerSession } from "../session/server/session.js";
import { BoundedMap } from "../util/bounded-map.js";
import { quote } from "../util/text.js";

const MOST_UNTOLD = 100_000;

/** Tells a caller from all others: its session, or else words that name it. */
export type CallerKey = ServerSession | string;

/** Why an upstream has gone. */
export interface UpstreamLoss {
  cause: string;
  /** Nobody was using it, and the gateway ended it. */
  wasIdle: boolean;
}

/** Whether a request may depend on what the caller has done before. A list is taken not to. */
export function usesState(row: Method | undefined): boolean {
  return !row || Boolean(row.mayRequireInput);
}

/** The losses at one proxy that callers have not heard of. */
export class UntoldLosses {
  readonly #ofSessions = new WeakMap<ServerSession, UpstreamLoss>();
  readonly #ofOthers = new BoundedMap<string, UpstreamLoss>(MOST_UNTOLD);

  constructor(private readonly serverName: string) {}

  add(key: CallerKey, loss: UpstreamLoss): void {
    if (typeof key === "string") this.#ofOthers.set(key, loss);
    else this.#ofSessions.set(key, loss);
  }

  /** Throws if the caller has lost an upstream and does not know. `hasBegun` is for a later round. */
  tell(key: CallerKey, hasBegun: boolean): void {
    const loss = this.#get(key);
    if (!loss) return;
    this.forget(key);
    const outlook = hasBegun
      ? "The call had begun, and may have taken effect."
      : "This request was not sent. Send it again to go on with a new one.";
    const message = `The server ${quote(this.serverName)} has gone since this caller last used it, and what it held for the caller is lost. ${loss.cause} ${outlook}`;
    throw new RpcError(ErrorCode.InternalError, message);
  }

  /** The caller has learned of its loss in another way. */
  forget(key: CallerKey): void {
    if (typeof key === "string") this.#ofOthers.delete(key);
    else this.#ofSessions.delete(key);
  }

  /**
   * A stateless client has begun. It is spared the news of an upstream that was ended as idle, since
   * that was an earlier client's. A crash is still told, as the one that was using it may be here.
   */
  beginAfresh(key: CallerKey): void {
    if (this.#get(key)?.wasIdle) this.forget(key);
  }

  #get(key: CallerKey): UpstreamLoss | undefined {
    return typeof key === "string" ? this.#ofOthers.get(key) : this.#ofSessions.get(key);
  }
}
