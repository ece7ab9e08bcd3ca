// The calls that wait for a stateless caller's retry. The sealed state of the `input_required`
// result names the call and the instance that holds it. If the retry reaches another instance, that
// one sends the responses over the store's bus, and follows the call from there.
import { Bus } from "../cluster/bus.js";
import { storeReporter } from "../cluster/environment.js";
import type { Store } from "../cluster/store.js";
import {
  ErrorCode,
  invalidParams,
  isOwnError,
  RpcError,
  type ErrorObject,
} from "../jsonrpc/errors.js";
import type { InputResponse } from "../protocol/input-requests.js";
import { limitText } from "../protocol/limits.js";
import type { CallEnvironment } from "../session/server/call.js";
import { unref } from "../util/async.js";
import type { JsonObject } from "../util/json/values.js";
import { endingWith, type CallListener, type CallStep } from "./relayed-call.js";

/** A call as it is parked. */
export interface ParkedCall {
  /** Gives the upstream its answers, and waits for the next step. */
  resume(responses: [string, InputResponse][], listener: CallListener): Promise<ParkedStep>;
  cancel(): void;
}

/** Names a parked call. */
export interface ParkingTicket {
  instance: string;
  call: string;
}

/** A step of a call. With questions comes the ticket under which the call is parked again. */
export type ParkedStep = CallStep & { ticket?: ParkingTicket };

/** What instances tell each other about one retry. */
type RetryNews = { retry: string } & (
  | { kind: "resume"; ticket: ParkingTicket; responses: [string, InputResponse][] }
  | { kind: "cancel" }
  | { kind: "alive" }
  | { kind: "notification"; method: string; params: JsonObject }
  | { kind: "step"; step: ParkedStep }
  | { kind: "error"; error: ErrorObject }
);

const GONE =
  "The call that asked is no longer waiting: it was answered, has expired, or has lost its server. It was not run again, and may have taken effect.";

/** The parked calls of one server. */
export class ParkedCalls {
  #name: string | undefined;
  readonly #parked = new Map<string, { call: ParkedCall; timer: ReturnType<typeof setTimeout> }>();
  /** The retries that cross instances, each with what takes its news here. */
  readonly #retries = new Map<string, (news: RetryNews) => void>();
  readonly #bus: Bus<RetryNews>;

  constructor(
    private readonly server: CallEnvironment,
    private readonly store: Store,
  ) {
    const isOurs = (address: string): boolean =>
      address === this.#name || this.#retries.has(address);
    this.#bus = new Bus(
      store,
      "parked",
      (news) => this.#onNews(news),
      storeReporter(server.report),
      {
        parcels: { bytes: server.limits.receivingBytes, isOurs },
      },
    );
  }

  /** Keeps a call until its retry comes. If none does in time, the call is cancelled upstream. */
  async park(call: ParkedCall): Promise<ParkingTicket> {
    const { limits, report } = this.server;
    const id = crypto.randomUUID();
    const timer = unref(setTimeout(() => this.take(id)?.cancel(), limits.questionMs));
    this.#parked.set(id, { call, timer });
    // While the store is down, a retry that reaches this instance still works.
    await this.#bus.join().catch(storeReporter(report));
    return { instance: (this.#name ??= crypto.randomUUID()), call: id };
  }

  /** Takes a call out, so that it can be resumed only once. */
  take(id: string): ParkedCall | undefined {
    const parked = this.#parked.get(id);
    this.#parked.delete(id);
    clearTimeout(parked?.timer);
    return parked?.call;
  }

  async resume(
    ticket: ParkingTicket,
    responses: [string, InputResponse][],
    listener: CallListener,
  ): Promise<ParkedStep> {
    if (ticket.instance !== this.#name && this.store.shared)
      return this.#resumeElsewhere(ticket, responses, listener);
    const call = this.take(ticket.call);
    if (!call) throw invalidParams(GONE);
    return call.resume(responses, listener);
  }

  async #resumeElsewhere(
    ticket: ParkingTicket,
    responses: [string, InputResponse][],
    listener: CallListener,
  ): Promise<ParkedStep> {
    const { limits } = this.server;
    const retry = crypto.randomUUID();
    await this.#bus.join();
    let silence: ReturnType<typeof setTimeout> | undefined;
    return new Promise<ParkedStep>((resolve, reject) => {
      const lost = `The instance that holds the call was silent for ${limitText(limits, "leaseMs")}. The call may have taken effect.`;
      silence = setTimeout(
        () => reject(new RpcError(ErrorCode.InternalError, lost)),
        limits.leaseMs,
      );
      this.#retries.set(retry, (news) => {
        silence?.refresh();
        if (news.kind === "notification") listener.notify(news.method, news.params);
        else if (news.kind === "step") resolve(news.step);
        else if (news.kind === "error")
          reject(new RpcError(news.error.code, news.error.message, news.error.data));
      });
      const sent = this.#bus
        .publish({ retry, kind: "resume", ticket, responses }, ticket.instance)
        .catch(reject);
      listener.onEnd(() => {
        if (!this.#retries.has(retry)) return;
        // The cancellation must not overtake the responses.
        void sent.then(() => this.#bus.publishEventually({ retry, kind: "cancel" }));
        reject(new DOMException("The request was cancelled.", "AbortError"));
      });
    }).finally(() => {
      clearTimeout(silence);
      this.#retries.delete(retry);
    });
  }

  #onNews(news: RetryNews): void {
    if (news.kind !== "resume") this.#retries.get(news.retry)?.(news);
    else if (news.ticket.instance === this.#name) void this.#resumeForOther(news);
  }

  async #resumeForOther({
    retry,
    ticket,
    responses,
  }: RetryNews & { kind: "resume" }): Promise<void> {
    const { limits, report } = this.server;
    const send = (news: RetryNews): void =>
      void this.#bus.publish(news, retry).catch(storeReporter(report));
    const stop = new AbortController();
    const heartbeat = unref(setInterval(send, limits.leaseMs / 4, { retry, kind: "alive" }));
    this.#retries.set(retry, ({ kind }) => kind === "cancel" && stop.abort());
    try {
      const step = await this.resume(ticket, responses, {
        onEnd: endingWith(stop.signal),
        notify: (method, params) => send({ retry, kind: "notification", method, params }),
      });
      send({ retry, kind: "step", step });
    } catch (thrown) {
      if (stop.signal.aborted) return;
      const { code, message, data } = isOwnError(thrown)
        ? thrown
        : new RpcError(ErrorCode.InternalError, report(thrown, "a parked call"));
      send({ retry, kind: "error", error: { code, message, data } });
    } finally {
      clearInterval(heartbeat);
      this.#retries.delete(retry);
    }
  }
}
