import { encode, isId, type Id } from "../../jsonrpc/codec.js";
import { invalidParams } from "../../jsonrpc/errors.js";
import { PendingRequests } from "../../jsonrpc/pending.js";
import type { InputResponse } from "../../primitives/handler-run.js";
import type { InputRequest } from "../../protocol/input-requests.js";
import { step, type LifecycleEvent, type Phase } from "../../protocol/lifecycle.js";
import { limitText } from "../../protocol/limits.js";
import type { ListKind, LogLevel } from "../../protocol/types.js";
import { inputRequestToWire } from "../../protocol/wire.js";
import type { MaybePromise } from "../../util/async.js";
import { textBytes, valueBytes } from "../../util/budget.js";
import type { JsonObject } from "../../util/json/values.js";
import { messageOf } from "../../util/text.js";
import type { ServerCall } from "./call.js";
import { notificationOf, type Change } from "./changes.js";
import type { RequestSettings } from "./settings.js";
import type { ServerState } from "./state.js";

/** A change that a client makes to its session. */
export interface SessionUpdate {
  logLevel?: LogLevel;
  subscribe?: string;
  unsubscribe?: string;
}

const LONGEST_URI = 8192;
/** What a subscription costs beyond its URI. */
const SUBSCRIPTION_OVERHEAD = 64;

const costOf = (uri: string): number => SUBSCRIPTION_OVERHEAD + textBytes(uri);

/**
 * What the server remembers about one pipe or one HTTP session. Each collection is made on first
 * use, because most sessions are idle and there may be thousands.
 */
export class ServerSession {
  phase: Phase = "new";
  settings: RequestSettings | undefined;
  /** The lists whose changes this client was promised. */
  lists: readonly ListKind[] | undefined;
  subscriptions: Set<string> | undefined;
  /** The client's requests that are running. Ids are the client's own, so they are kept here. */
  calls: Map<Id, ServerCall> | undefined;
  /** Our questions that are open. */
  asked: PendingRequests | undefined;
  /** The memory that the client's introduction and its subscriptions hold. */
  bytes = 0;
  /** Told what `bytes` is about to become at the client's request. It throws if there is no room. */
  onResize: ((bytes: number) => void) | undefined;
  /** Makes an update in place of `change`, and stores it for other instances. */
  persist: ((update: SessionUpdate) => Promise<void>) | undefined;
  onIdle: (() => void) | undefined;
  #questionCount = 0;
  #stopListening: (() => void) | undefined;

  constructor(readonly core: ServerState) {}

  /** Takes a step of the lifecycle. False if the event is not allowed now. */
  advance(event: LifecycleEvent): boolean {
    const next = step(this.phase, event);
    if (next) this.phase = next;
    return next !== undefined;
  }

  /** The remembered terms, if the handshake has come far enough for requests. */
  agreedTerms(): RequestSettings | undefined {
    return step(this.phase, "request") && this.settings;
  }

  open(settings: RequestSettings, lists: readonly ListKind[]): boolean {
    if (!step(this.phase, "initialize")) return false;
    const bytes = valueBytes([settings.clientCapabilities, settings.clientInfo]);
    this.onResize?.(bytes);
    this.bytes = bytes;
    this.advance("initialize");
    this.settings = settings;
    this.lists = lists;
    return this.advance("agreed");
  }

  update(update: SessionUpdate): MaybePromise<void> {
    if ((update.subscribe?.length ?? 0) > LONGEST_URI) {
      throw invalidParams(`A URI to subscribe to is limited to ${LONGEST_URI} characters.`);
    }
    if ((update.unsubscribe?.length ?? 0) > LONGEST_URI) return;
    return this.persist ? this.persist(update) : void this.change(update);
  }

  /** Makes an update within the limits. If it changes anything, gives the update that undoes it. */
  change(update: SessionUpdate): SessionUpdate | undefined {
    const { limits } = this.core;
    const { logLevel, subscribe, unsubscribe } = update;
    let undo: SessionUpdate | undefined;
    if (subscribe !== undefined && !this.subscriptions?.has(subscribe)) {
      if ((this.subscriptions?.size ?? 0) >= limits.subscriptions) {
        throw invalidParams(
          `This session has as many subscriptions as ${limitText(limits, "subscriptions")}.`,
        );
      }
      this.onResize?.(this.bytes + costOf(subscribe));
      undo = { unsubscribe: subscribe };
    } else if (unsubscribe !== undefined && this.subscriptions?.has(unsubscribe)) {
      this.onResize?.(this.bytes - costOf(unsubscribe));
      undo = { subscribe: unsubscribe };
    } else if (logLevel) undo = { logLevel: this.settings?.logLevel };
    this.apply(update);
    return undo;
  }

  apply({ logLevel, subscribe, unsubscribe }: SessionUpdate): void {
    if (logLevel && this.settings) this.settings.logLevel = logLevel;
    if (subscribe !== undefined && !this.subscriptions?.has(subscribe)) {
      (this.subscriptions ??= new Set()).add(subscribe);
      this.bytes += costOf(subscribe);
    }
    if (unsubscribe !== undefined && this.subscriptions?.delete(unsubscribe))
      this.bytes -= costOf(unsubscribe);
  }

  /** Sends the changes that this client follows to `push` from now on, or to nowhere. */
  pushTo(push: ((text: string) => unknown) | undefined): void {
    this.#stopListening?.();
    const listener = (change: Change): void => {
      const follows = change.list
        ? this.phase === "ready" && this.lists?.includes(change.list)
        : this.subscriptions?.has(change.uri);
      if (follows) push?.(encode({ kind: "notification", ...notificationOf(change) }));
    };
    this.#stopListening = push && this.core.changes.listen(listener, () => this.#followed());
  }

  /** The notifications that say that all which this client follows has changed. */
  everyChange(): string[] {
    return this.#followed().map((change) =>
      encode({ kind: "notification", ...notificationOf(change) }),
    );
  }

  #followed(): Change[] {
    const lists = (this.lists ?? []).map((list) => ({ list }));
    return [...lists, ...[...(this.subscriptions ?? [])].map((uri) => ({ uri }))];
  }

  remember(call: ServerCall): void {
    if (this.phase === "closed") call.cancel();
    else (this.calls ??= new Map()).set(call.id, call);
  }

  forget(call: ServerCall): void {
    if (this.calls?.delete(call.id) && this.calls.size === 0) this.onIdle?.();
  }

  notified(method: string, { requestId }: JsonObject): void {
    if (method === "notifications/initialized") this.advance("initialized");
    if (method !== "notifications/cancelled" || !isId(requestId)) return;
    const call = this.calls?.get(requestId);
    if (call?.method !== "initialize") call?.cancel();
  }

  /** Asks by sending real requests, all at once, where the answer to `call` will go. */
  async ask(
    call: ServerCall,
    questions: ReadonlyMap<string, InputRequest>,
  ): Promise<Map<string, InputResponse>> {
    const responses = [...questions].map(
      async ([key, question]): Promise<[string, InputResponse]> => {
        try {
          return [key, { answer: await this.#request(call, question) }];
        } catch (error) {
          return [key, { refusal: messageOf(error) }];
        }
      },
    );
    return new Map(await Promise.all(responses));
  }

  #request(call: ServerCall, question: InputRequest): Promise<unknown> {
    const { limits, store } = this.core;
    const asked = (this.asked ??= new PendingRequests());
    // Several instances may be asking in one session.
    const id = store.shared ? crypto.randomUUID() : ++this.#questionCount;
    const withdraw = (reason: string): void => {
      const waiter = asked.take(id);
      if (waiter) call.notify("notifications/cancelled", { requestId: id, reason });
      waiter?.reject(new Error(reason));
    };
    const timer = setTimeout(
      withdraw,
      limits.questionMs,
      `no answer came within ${limitText(limits, "questionMs")}`,
    );
    const withdrawals = (call.withdrawals ??= new Set()).add(withdraw);
    return new Promise((resolve, reject) => {
      asked.waiters.set(id, { resolve, reject });
      const taken = call.send(
        encode({ kind: "request", id, ...inputRequestToWire(question, call.settings.features) }),
      );
      if (!taken) withdraw("it is not reading a stream on which it could be asked");
    }).finally(() => {
      asked.take(id);
      clearTimeout(timer);
      withdrawals.delete(withdraw);
    });
  }

  close(): void {
    this.advance("close");
    this.pushTo(undefined);
    for (const call of this.calls?.values() ?? []) call.cancel();
  }
}
