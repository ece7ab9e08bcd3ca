// What a server remembers about one client between its requests. After `initialize`, that is the
// negotiated settings and the subscriptions. A stateless client on stdio has a session too, which
// stays in the phase "new" and only keeps track of its running requests.
// Spec: https://modelcontextprotocol.io/specification/2025-11-25/basic/lifecycle
import { encode, isId, type Id } from "../../jsonrpc/codec.js";
import { invalidParams, invalidRequest, RpcError } from "../../jsonrpc/errors.js";
import type { PendingRequests } from "../../jsonrpc/pending.js";
import { McpCode } from "../../protocol/errors.js";
import { nextPhase, takeStep, type LifecycleEvent, type Phase } from "../../protocol/lifecycle.js";
import { limitText, type Limits } from "../../protocol/limits.js";
import type { ListKind, LogLevel } from "../../protocol/types.js";
import type { MaybePromise } from "../../util/async.js";
import { textBytes, valueBytes } from "../../util/budget.js";
import type { JsonObject } from "../../util/json/values.js";
import type { Work } from "../../util/running-work.js";
import { quote } from "../../util/text.js";
import { TransientMap } from "../../util/transient.js";
import type { CaughtUp } from "../transport.js";
import { everyChangeOf, notificationOf, type Change } from "./changes.js";
import type { RequestSettings } from "./settings.js";
import { Subscriber, type Requester, type SubscriberEnvironment } from "./subscriber.js";

/** A change that a client makes to its session. */
export interface SessionUpdate {
  logLevel?: LogLevel;
  subscribe?: string;
  unsubscribe?: string;
  /** The scopes that the client subscribed with. Its stream may be older, and have fewer. */
  scopes?: readonly string[];
}

/** What a session needs from its server. */
export interface SessionEnvironment extends SubscriberEnvironment {
  readonly limits: Limits;
}

/** The way to a client for messages that belong to no request. */
export interface SessionOutlet {
  /** Gives false if the message was not taken. */
  push(text: string): boolean;
  caughtUp?: CaughtUp;
}

/** What keeps something for a session, as a relay keeps its upstream. */
export interface SessionWatcher {
  /** Messages that belong to no request may now get through. */
  onReachable(): void;
  onClose(): void;
}

/** A client's request that is running. */
type RunningCall = Work & { id: Id; method: string };

const LONGEST_URI = 8192;
/** What a subscription costs beyond its URI. */
const SUBSCRIPTION_OVERHEAD = 64;

/** What a subscriber and its stream cost beyond the request that they remember. */
const SUBSCRIBER_OVERHEAD = 3072;

const costOf = (uri: string): number => SUBSCRIPTION_OVERHEAD + textBytes(uri);

/** Each collection is made on first use, because there may be thousands of idle sessions. */
export class ServerSession {
  phase: Phase = "new";
  settings: RequestSettings | undefined;
  /** The lists whose changes this client was promised. */
  lists: readonly ListKind[] | undefined;
  subscriptions: Set<string> | undefined;
  /** The client's running requests. Clients choose their own ids, so these are kept per session. */
  calls: TransientMap<Id, RunningCall> | undefined;
  /** The server's requests that the client has not answered yet. */
  sentRequests: PendingRequests | undefined;
  /** The memory that the client's settings, its subscriptions and its subscriber hold. */
  bytes = 0;
  /** Hears what `bytes` is about to become, and throws if there is no room for that. */
  onResize: ((bytes: number) => void) | undefined;
  /** Hears that the last running request has ended. */
  onIdle: (() => void) | undefined;
  watchers: Set<SessionWatcher> | undefined;
  outlet: SessionOutlet | undefined;
  #lastRequestId = 0;
  #subscriber: Subscriber | undefined;
  #subscriberBytes = 0;

  /** @internal */
  constructor(private readonly server: SessionEnvironment) {}

  /** Whether the client has a connection open, which shows that it is still there. */
  get isConnected(): boolean {
    return this.phase !== "closed";
  }

  /** Whether the lifecycle allows an event now. */
  allows(event: LifecycleEvent): boolean {
    return nextPhase(this.phase, event) !== undefined;
  }

  /** Gives the remembered settings, if the handshake has come far enough for requests. */
  negotiated(): RequestSettings | undefined {
    return this.allows("request") ? this.settings : undefined;
  }

  /**
   * Takes the server's two steps of the handshake: `initialize` has come, and is being answered.
   */
  initialize(settings: RequestSettings, lists: readonly ListKind[]): void {
    const phase = takeStep(takeStep(this.phase, "initialize"), "agreed");
    const { clientCapabilities, clientInfo } = settings;
    const bytes = this.#subscriberBytes + valueBytes([clientCapabilities, clientInfo]);
    this.onResize?.(bytes);
    Object.assign(this, { phase, settings, lists, bytes });
  }

  /** `initialize` has failed after all, so the client may send it again. */
  startOver(): void {
    this.phase = nextPhase(this.phase, "lost") ?? this.phase;
    this.#releaseWatchers();
  }

  /** A notification cannot be refused, so one that the lifecycle does not allow is ignored. */
  onNotification(method: string, { requestId }: JsonObject = {}): void {
    if (method === "notifications/initialized" && this.allows("initialized")) {
      this.phase = takeStep(this.phase, "initialized");
      this.watchers?.forEach((watcher) => watcher.onReachable());
    }
    if (method !== "notifications/cancelled" || !isId(requestId)) return;
    const call = this.calls?.get(requestId);
    if (call?.method !== "initialize") call?.cancel();
  }

  /** Throws unless the client may start another request with this id. */
  admit(id: Id): void {
    const { limits } = this.server;
    if (this.calls?.has(id))
      throw invalidRequest(`the id ${quote(id)} belongs to a request that is still running`);
    if ((this.calls?.size ?? 0) < limits.inFlight) return;
    const message = `As many requests are running as ${limitText(limits, "inFlight")}.`;
    throw new RpcError(McpCode.LimitReached, message);
  }

  remember(call: RunningCall): void {
    if (this.phase === "closed") call.cancel();
    else (this.calls ??= new TransientMap()).set(call.id, call);
  }

  forget(call: RunningCall): void {
    if (this.calls?.delete(call.id) && this.calls.size === 0) this.onIdle?.();
  }

  /** Gives the id for the server's next request. */
  newRequestId(): Id {
    return ++this.#lastRequestId;
  }

  /** Serves `logging/setLevel`, `resources/subscribe` or `resources/unsubscribe`. */
  update(update: SessionUpdate): MaybePromise<void> {
    if ((update.subscribe?.length ?? 0) > LONGEST_URI)
      throw invalidParams(`A URI to subscribe to is limited to ${LONGEST_URI} characters.`);
    if ((update.unsubscribe?.length ?? 0) <= LONGEST_URI) return this.commit(update);
  }

  /** Makes an update last. A session that is stored elsewhere too overrides this. */
  protected commit(update: SessionUpdate): MaybePromise<void> {
    this.applyWithinLimits(update);
  }

  /** Makes an update, or throws if the limits leave no room for it. */
  applyWithinLimits(update: SessionUpdate): void {
    const { limits } = this.server;
    const { subscribe, unsubscribe } = update;
    if (subscribe !== undefined && !this.subscriptions?.has(subscribe)) {
      if ((this.subscriptions?.size ?? 0) >= limits.subscriptions) {
        const limit = limitText(limits, "subscriptions");
        throw invalidParams(`This session has as many subscriptions as ${limit}.`);
      }
      this.onResize?.(this.bytes + costOf(subscribe));
    } else if (unsubscribe !== undefined && this.subscriptions?.has(unsubscribe)) {
      this.onResize?.(this.bytes - costOf(unsubscribe));
    }
    this.apply(update);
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

  /**
   * A subscriber keeps a request's headers and `_meta` for its access checks, also after its stream
   * has ended. This counts the largest such request, and throws if there is no room for it.
   */
  makeRoomFor({ headers, meta }: Pick<Requester, "headers" | "meta">): void {
    const more = SUBSCRIBER_OVERHEAD + valueBytes([headers?.(), meta]) - this.#subscriberBytes;
    if (more <= 0) return;
    this.onResize?.(this.bytes + more);
    this.bytes += more;
    this.#subscriberBytes += more;
  }

  /** An update has been made, by this request or else on another instance. */
  updated(update: SessionUpdate, by?: Requester): MaybePromise<void> {
    const subscriber = this.#subscriber;
    if (update.unsubscribe !== undefined) subscriber?.forget(update.unsubscribe);
    if (update.subscribe === undefined || !subscriber) return;
    const { caller } = subscriber.requester;
    if (by) Object.assign(subscriber.requester, by);
    else if (update.scopes && typeof caller === "object")
      subscriber.requester.caller = { ...caller, scopes: update.scopes };
    return subscriber.follow([update.subscribe]);
  }

  /** From now on, sends the changes that this client follows, and that it may hear of, this way. */
  pushTo(outlet: SessionOutlet, source: Omit<Requester, "meta">): void {
    const before = this.#subscriber;
    before?.stop();
    this.#subscriber = new Subscriber(
      this.server,
      { ...source, meta: {} },
      {
        settings: () => this.settings,
        follows: ({ list, uri }) =>
          list
            ? this.phase === "ready" && this.lists?.includes(list)
            : this.subscriptions?.has(uri),
        followed: (): Change[] => everyChangeOf(this.lists ?? [], this.subscriptions ?? []),
        send: (change) => outlet.push(encode(notificationOf(change))),
      },
      before,
    );
    this.#subscriber.start();
    void this.#subscriber.follow(this.subscriptions ?? []);
    this.outlet = outlet;
    this.watchers?.forEach((watcher) => watcher.onReachable());
  }

  /** @internal Sends a message that belongs to no request. It gives false if there is no way for it now. */
  push(text: string): boolean {
    return this.outlet?.push(text) ?? false;
  }

  /** @internal Does the same for a change that concerns this client alone. */
  pushChange(change: Change): boolean {
    if (this.outlet) this.#subscriber?.onChange(change);
    return this.outlet !== undefined;
  }

  /** Sends a change for all that this client follows, as it is not known what it has missed. */
  pushEveryChange(): void {
    this.#subscriber?.assumeAllChanged();
  }

  stopPushing(): void {
    this.#subscriber?.stop();
    this.outlet = undefined;
  }

  close(): void {
    if (this.phase !== "closed") this.phase = takeStep(this.phase, "close");
    this.stopPushing();
    for (const call of this.calls?.values() ?? []) call.cancel();
    this.#releaseWatchers();
  }

  #releaseWatchers(): void {
    this.watchers?.forEach((watcher) => watcher.onClose());
    this.watchers = undefined;
  }
}
