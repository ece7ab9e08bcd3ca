// What an upstream sends unasked to a caller that has a session. It goes out on the stream of a
// running call, or else on the session's own. An upstream may speak before the caller has finished
// its handshake or has opened a stream, as those that ask for roots do, so messages can wait here.
// Spec: https://modelcontextprotocol.io/specification/2025-11-25/basic/transports#listening-for-messages-from-the-server
import { encode } from "../jsonrpc/codec.js";
import { ErrorCode, RpcError } from "../jsonrpc/errors.js";
import { PendingRequests } from "../jsonrpc/pending.js";
import { limitText, type Limits } from "../protocol/limits.js";
import { LISTS, type ListKind } from "../protocol/types.js";
import type { ServerCall } from "../session/server/call.js";
import type { Change } from "../session/server/changes.js";
import type { ServerSession } from "../session/server/session.js";
import { unref } from "../util/async.js";
import { BoundedMap } from "../util/bounded-map.js";
import { textBytes, valueBytes } from "../util/budget.js";
import type { JsonObject } from "../util/json/values.js";
import type { Follower } from "./followers.js";

/** The memory that waiting notifications may hold. A client need never open a stream for them. */
const WAITING_BYTES = 1024 * 1024;

/** The way from one upstream to one session. */
export class SessionOutbox implements Follower {
  readonly lists: readonly ListKind[] = LISTS;
  /** The caller has chosen a log level. Until then it gets what the upstream sends by default. */
  hasSetLevel = false;
  #notices: BoundedMap<object, string | Change> | undefined;
  /** The requests that have not gone out. Each is open at the upstream, which bounds them. */
  readonly #requests = new Set<string>();

  constructor(
    readonly session: ServerSession,
    private readonly limits: Limits,
  ) {}

  get isConnected(): boolean {
    return this.session.isConnected;
  }

  notify(method: string, params: JsonObject, carrier?: ServerCall): void {
    const text = encode({ kind: "notification", method, params });
    if (!this.#send(text, carrier)) this.#keep(text, textBytes(text));
  }

  onChange(change: Change): void {
    // An update may overtake the answer to its subscription.
    const isEarly = change.uri !== undefined && !this.session.subscriptions?.has(change.uri);
    if (isEarly || !this.#sendChange(change)) this.#keep(change, valueBytes(change));
  }

  /** Sends a request, and gives the caller's result. The caller's error passes as it is too. */
  request(
    method: string,
    params: JsonObject,
    signal: AbortSignal,
    carrier?: ServerCall,
  ): Promise<object> {
    const { session, limits } = this;
    const sent = (session.sentRequests ??= new PendingRequests());
    const id = session.newRequestId();
    const text = encode({ kind: "request", id, method, params });
    const withdraw = (reason: string): void => {
      const waiter = sent.take(id);
      if (waiter && !this.#requests.delete(text))
        this.notify("notifications/cancelled", { requestId: id, reason }, carrier);
      waiter?.reject(new RpcError(ErrorCode.InternalError, reason));
    };
    const onAbort = (): void => withdraw("The server no longer needs the answer.");
    const tooLate = `No answer came within ${limitText(limits, "questionMs")}.`;
    const timer = unref(setTimeout(withdraw, limits.questionMs, tooLate));
    signal.addEventListener("abort", onAbort);
    return new Promise<object>((resolve, reject) => {
      sent.waiters.set(id, {
        resolve,
        reject: (error) =>
          reject(
            error instanceof RpcError ? new RpcError(error.code, error.message, error.data) : error,
          ),
      });
      if (!this.#send(text, carrier)) this.#requests.add(text);
    }).finally(() => {
      clearTimeout(timer);
      signal.removeEventListener("abort", onAbort);
    });
  }

  /** Sends what has been waiting, as far as there is a way for it now. */
  flush(carrier?: ServerCall): void {
    for (const text of this.#requests) if (this.#send(text, carrier)) this.#requests.delete(text);
    const notices = this.#notices;
    for (const key of notices?.keys() ?? []) {
      const notice = notices?.get(key) ?? "";
      if (typeof notice === "string" ? this.#send(notice, carrier) : this.#sendChange(notice))
        notices?.delete(key);
    }
  }

  #keep(notice: string | Change, bytes: number): void {
    (this.#notices ??= new BoundedMap(WAITING_BYTES)).set({}, notice, bytes);
  }

  #send(text: string, carrier: ServerCall | undefined): boolean {
    return carrier?.root.send(text) || (this.session.phase === "ready" && this.session.push(text));
  }

  #sendChange(change: Change): boolean {
    return this.session.phase === "ready" && this.session.pushChange(change);
  }
}
