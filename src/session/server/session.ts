import { encode, isId, type Id } from "../../jsonrpc/codec.js";
import { invalidParams } from "../../jsonrpc/errors.js";
import type { JsonObject } from "../../jsonrpc/json.js";
import { Pending } from "../../jsonrpc/pending.js";
import type { MaybePromise } from "../../primitives/async.js";
import { textBytes, valueBytes } from "../../primitives/budget.js";
import { notificationOf, type Change } from "../../primitives/changes.js";
import type { Response } from "../../primitives/round.js";
import { limitText } from "../../protocol/limits.js";
import type { ListKind, LogLevel } from "../../protocol/model.js";
import type { Question } from "../../protocol/questions.js";
import { messageOf } from "../../protocol/text.js";
import { questionToWire } from "../../protocol/wire.js";
import { step, type LifecycleEvent, type Phase } from "../lifecycle.js";
import type { Call } from "./call.js";
import type { Core } from "./core.js";
import type { Terms } from "./terms.js";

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
export class Session {
  phase: Phase = "new";
  terms: Terms | undefined;
  /** The lists whose changes this client was promised. */
  lists: readonly ListKind[] | undefined;
  subscriptions: Set<string> | undefined;
  /** The client's requests that are running. Ids are the client's own, so they are kept here. */
  calls: Map<Id, Call> | undefined;
  /** Our questions that are open. */
  asked: Pending | undefined;
  /** The memory that the client's introduction and its subscriptions hold. */
  bytes = 0;
  /** Told what `bytes` is about to become at the client's request. It throws if there is no room. */
  onResize: ((bytes: number) => void) | undefined;
  /** Makes an update in place of `change`, and stores it for other instances. */
  persist: ((update: SessionUpdate) => Promise<void>) | undefined;
  onIdle: (() => void) | undefined;
  #questionCount = 0;
  #stopListening: (() => void) | undefined;

  constructor(readonly core: Core) {}

  /** Takes a step of the lifecycle. False if the event is not allowed now. */
  advance(event: LifecycleEvent): boolean {
    const next = step(this.phase, event);
    if (next) this.phase = next;
    return next !== undefined;
  }

  /** The remembered terms, if the handshake has come far enough for requests. */
  agreedTerms(): Terms | undefined {
    return step(this.phase, "request") && this.terms;
  }

  open(terms: Terms, lists: readonly ListKind[]): boolean {
    if (!step(this.phase, "initialize")) return false;
    const bytes = valueBytes([terms.clientCapabilities, terms.clientInfo]);
    this.onResize?.(bytes);
    this.bytes = bytes;
    this.advance("initialize");
    this.terms = terms;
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
    } else if (logLevel) undo = { logLevel: this.terms?.logLevel };
    this.apply(update);
    return undo;
  }

  apply({ logLevel, subscribe, unsubscribe }: SessionUpdate): void {
    if (logLevel && this.terms) this.terms.logLevel = logLevel;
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

  remember(call: Call): void {
    if (this.phase === "closed") call.cancel();
    else (this.calls ??= new Map()).set(call.id, call);
  }

  forget(call: Call): void {
    if (this.calls?.delete(call.id) && this.calls.size === 0) this.onIdle?.();
  }

  notified(method: string, { requestId }: JsonObject): void {
    if (method === "notifications/initialized") this.advance("initialized");
    if (method !== "notifications/cancelled" || !isId(requestId)) return;
    const call = this.calls?.get(requestId);
    if (call?.method !== "initialize") call?.cancel();
  }

  /** Asks by sending real requests, all at once, where the answer to `call` will go. */
  async ask(call: Call, questions: ReadonlyMap<string, Question>): Promise<Map<string, Response>> {
    const responses = [...questions].map(async ([key, question]): Promise<[string, Response]> => {
      try {
        return [key, { answer: await this.#request(call, question) }];
      } catch (error) {
        return [key, { refusal: messageOf(error) }];
      }
    });
    return new Map(await Promise.all(responses));
  }

  #request(call: Call, question: Question): Promise<unknown> {
    const { limits, store } = this.core;
    const asked = (this.asked ??= new Pending());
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
        encode({ kind: "request", id, ...questionToWire(question, call.terms.traits) }),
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
