// A client's requests that wait for answers, and their timeouts. Progress starts a request's
// timeout again, up to a limit in all.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/patterns/cancellation#timeouts
import type { Id } from "../../jsonrpc/codec.js";
import { PendingRequests, type Waiter } from "../../jsonrpc/pending.js";
import { limitText, type Limits } from "../../protocol/limits.js";
import { LONGEST_TIMER_MS } from "../../util/async.js";
import { ClientError } from "./errors.js";
import type { RequestOptions } from "./options.js";

/** A request that waits for its answer. */
export class OpenRequest implements Waiter {
  /** When the server last showed that it is working on it. */
  renewedAt = performance.now();
  timer: ReturnType<typeof setTimeout> | undefined = undefined;
  onAbort: (() => void) | undefined = undefined;
  readonly sentAt = this.renewedAt;

  constructor(
    readonly id: Id,
    readonly method: string,
    readonly options: RequestOptions & { onAcknowledged?: (granted: unknown) => void },
    readonly resolve: (result: unknown) => void,
    readonly reject: (error: unknown) => void,
  ) {}
}

/** A client's open requests, with their deadlines and abort signals. */
export class OpenRequests {
  readonly pending = new PendingRequests<OpenRequest>((request) => {
    clearTimeout(request.timer);
    if (request.onAbort) request.options.signal?.removeEventListener("abort", request.onAbort);
  });
  #waitingForUser = 0;

  /** `withdraw` tells the server that a request is no longer wanted. */
  constructor(
    private readonly limits: Limits,
    private readonly withdraw: (request: OpenRequest, reason: string) => void,
  ) {}

  add(request: OpenRequest): void {
    this.pending.waiters.set(request.id, request);
    const { signal, timeoutMs = this.limits.requestMs } = request.options;
    request.timer = setTimeout(
      this.#onTimer,
      Math.min(timeoutMs, this.limits.requestTotalMs),
      request,
    );
    if (!signal) return;
    request.onAbort = () => this.cancel(request, signal.reason);
    signal.addEventListener("abort", request.onAbort);
  }

  cancel(request: OpenRequest, error?: unknown): void {
    const reason = "The caller cancelled it.";
    this.#giveUp(request, error ?? new DOMException(reason, "AbortError"), reason);
  }

  /** A server that waits for our user is not slow, so no request times out meanwhile. */
  async withUser<T>(wait: () => Promise<T>): Promise<T> {
    this.#waitingForUser++;
    try {
      return await wait();
    } finally {
      if (--this.#waitingForUser === 0) {
        for (const request of this.pending.waiters.values()) request.renewedAt = performance.now();
      }
    }
  }

  /** Progress only notes its time, and the timer checks that when it fires. */
  readonly #onTimer = (request: OpenRequest): void => {
    const { limits } = this;
    const { timeoutMs } = request.options;
    const now = performance.now();
    const since = this.#waitingForUser > 0 ? now : request.renewedAt;
    const quietLeft = since + (timeoutMs ?? limits.requestMs) - now;
    const totalLeft = request.sentAt + limits.requestTotalMs - now;
    if (quietLeft > 0 && totalLeft > 0) {
      const left = Math.min(quietLeft, totalLeft, LONGEST_TIMER_MS);
      request.timer = setTimeout(this.#onTimer, Math.ceil(left), request);
      return;
    }
    const quiet = timeoutMs === undefined ? limitText(limits, "requestMs") : `${timeoutMs} ms`;
    const limit = totalLeft > 0 ? quiet : limitText(limits, "requestTotalMs");
    const message = `The server did not answer ${request.method} within ${limit}.`;
    this.#giveUp(request, new ClientError("timeout", message), "It timed out.");
  };

  #giveUp(request: OpenRequest, error: unknown, reason: string): void {
    if (!this.pending.take(request.id)) return;
    this.withdraw(request, reason);
    request.reject(error);
  }
}
