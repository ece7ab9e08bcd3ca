// Following changes: a session is told what to send; a stateless server is listened to.
import { PeerError } from "../../jsonrpc/errors.js";
import { isObject, type JsonObject } from "../../jsonrpc/json.js";
import { backoffMs, sleep } from "../../primitives/async.js";
import { McpCode, Meta } from "../../protocol/methods.js";
import { LISTS, type ListKind } from "../../protocol/model.js";
import { messageOf, plainLine, quote } from "../../protocol/text.js";
import type { Conversation } from "./conversation.js";
import { ClientError, failedBy } from "./errors.js";

/** Hears that a resource has changed, or may have while the connection was down. */
export type ResourceListener = (uri: string) => unknown;

interface Followed {
  listeners: Set<{ listener: ResourceListener }>;
  started: Promise<unknown>;
  stop: AbortController;
}

const LONGEST_PARENT = 2048;
/** A stream that lasted this long was healthy, and its end starts the backoff afresh. */
const HEALTHY_MS = 10_000;

function isFinal(error: unknown): boolean {
  if (failedBy(error, "http")) return error.status === 401 || error.status === 403;
  const passing: number[] = [McpCode.Unavailable, McpCode.LimitReached];
  return error instanceof PeerError ? !passing.includes(error.code) : failedBy(error, "closed");
}

/** What a client follows. It is all restored after a lost session or a dropped stream. */
export class Subscriptions {
  readonly #followed = new Map<string, Followed>();
  readonly #byStream = new WeakMap<AbortSignal, Followed>();

  constructor(private readonly conversation: Conversation) {}

  /** Asks a new session or connection for all that this client wants to hear. */
  async open(): Promise<void> {
    const { link, agreement } = this.conversation;
    const asked: Promise<unknown>[] = [];
    if (link.logLevel && this.conversation.offers("logging/setLevel")) {
      asked.push(link.request("logging/setLevel", { level: link.logLevel }));
    }
    if (agreement.traits.era === "handshake") {
      for (const uri of this.#followed.keys())
        asked.push(link.request("resources/subscribe", { uri }));
    } else if (link.options.onListChanged) {
      const lists = LISTS.filter((list) => agreement.capabilities[list]?.listChanged);
      const filter = Object.fromEntries(lists.map((list) => [`${list}ListChanged`, true]));
      const missed = (): void => lists.forEach((list) => this.#listChanged(list));
      if (lists.length > 0) asked.push(this.#listen(filter, undefined, missed));
    }
    for (const outcome of await Promise.allSettled(asked)) {
      if (outcome.status === "rejected" && link.phase !== "closed")
        link.warning(`Some notifications will not come: ${plainLine(messageOf(outcome.reason))}`);
    }
  }

  async subscribe(uri: string, listener: ResourceListener): Promise<() => Promise<void>> {
    const { conversation } = this;
    if (!conversation.agreement.capabilities.resources?.subscribe) {
      throw new ClientError("unsupported", "The server does not declare resource subscriptions.");
    }
    const followed = this.#followed.get(uri) ?? this.#follow(uri);
    const entry = { listener };
    followed.listeners.add(entry);
    await followed.started;
    return async () => {
      if (!followed.listeners.delete(entry) || followed.listeners.size > 0) return;
      this.#followed.delete(uri);
      followed.stop.abort();
      if (conversation.link.phase === "ready")
        await conversation.request("resources/unsubscribe", { uri });
    };
  }

  notified(method: string, { uri, _meta }: JsonObject): void {
    const list = LISTS.find((one) => method === `notifications/${one}/list_changed`);
    if (list) return this.#listChanged(list);
    if (method !== "notifications/resources/updated" || typeof uri !== "string") return;
    // An update may name something inside the resource that was subscribed to.
    const id = isObject(_meta) ? _meta[Meta.subscriptionId] : undefined;
    const stream =
      typeof id === "number" && this.conversation.link.requests.pending.waiters.get(id);
    const concerned = stream
      ? [stream.options.signal && this.#byStream.get(stream.options.signal)]
      : withParents(uri).map((own) => this.#followed.get(own));
    this.#updated(concerned.filter((one) => one !== undefined).map((followed) => [uri, followed]));
  }

  /** Whatever was sent during a gap is gone, so everything counts as changed. */
  mayHaveMissed(): void {
    for (const list of LISTS) {
      if (this.conversation.agreement.capabilities[list]) this.#listChanged(list);
    }
    this.#updated([...this.#followed]);
  }

  /** A client that is waiting to hear something cannot wait for its next request to reconnect. */
  sessionLost(): void {
    const { conversation } = this;
    const { link } = conversation;
    if (this.#followed.size === 0 && !link.options.onListChanged) return;
    const reconnect = async (): Promise<void> => {
      for (let failures = 0; link.phase === "new"; failures++) {
        await sleep(backoffMs(failures), link.ended.signal);
        await conversation.reopen().catch(() => {});
      }
    };
    reconnect().catch(() => {});
  }

  #listChanged(list: ListKind): void {
    const { link } = this.conversation;
    this.conversation.forget(list);
    link.tell(link.options.onListChanged, list);
  }

  #updated(changed: [string, Followed][]): void {
    this.conversation.forget("resources/read");
    for (const [uri, { listeners }] of changed) {
      for (const { listener } of listeners) this.conversation.link.tell(listener, uri);
    }
  }

  #follow(uri: string): Followed {
    const stop = new AbortController();
    const start = async (): Promise<unknown> => {
      if (this.conversation.agreement.traits.era === "handshake")
        return this.conversation.request("resources/subscribe", { uri });
      const refusal = `The server will not report changes to ${quote(uri)}.`;
      const covers = (granted: unknown): boolean =>
        isObject(granted) && [granted.resourceSubscriptions].flat().includes(uri);
      const missed = (granted: unknown): void =>
        covers(granted)
          ? this.#updated([[uri, followed]])
          : this.conversation.link.warning(refusal);
      const granted = await this.#listen({ resourceSubscriptions: [uri] }, stop.signal, missed);
      if (covers(granted)) return granted;
      throw new ClientError("unsupported", refusal);
    };
    const started = start().catch((error: unknown) => {
      this.#followed.delete(uri);
      stop.abort();
      throw error;
    });
    const followed: Followed = { listeners: new Set(), started, stop };
    this.#followed.set(uri, followed);
    this.#byStream.set(stop.signal, followed);
    return followed;
  }

  /** Resolves with what the server grants. From then on the stream is re-opened whenever it ends. */
  #listen(
    notifications: JsonObject,
    signal: AbortSignal | undefined,
    missed: (granted: unknown) => void,
  ): Promise<unknown> {
    const { link } = this.conversation;
    return new Promise((resolve, reject) => {
      let acknowledged = false;
      const onAcknowledged = (granted: unknown): void => {
        if (acknowledged) missed(granted);
        acknowledged = true;
        resolve(granted);
      };
      const keepOpen = async (): Promise<void> => {
        for (let failures = 0; ; failures++) {
          const openedAt = performance.now();
          await link
            .request("subscriptions/listen", { notifications }, { signal, onAcknowledged })
            .catch((error: unknown) => {
              if (!acknowledged || signal?.aborted || isFinal(error)) throw error;
            });
          if (!acknowledged)
            throw new ClientError("invalid", "subscriptions/listen ended unacknowledged.");
          if (performance.now() - openedAt > HEALTHY_MS) failures = 0;
          const pause = this.conversation.whileOpen(signal);
          await sleep(backoffMs(failures), pause.signal).finally(pause.release);
        }
      };
      keepOpen().catch((error: unknown) => {
        reject(error);
        if (acknowledged && !signal?.aborted && link.phase !== "closed")
          link.warning(`A subscription has ended for good: ${plainLine(messageOf(error))}`);
      });
    });
  }
}

/** A URI and all that it lies within. */
function withParents(uri: string): string[] {
  const marks = [...uri.slice(0, LONGEST_PARENT).matchAll(/[/?#]/g)];
  const parents = marks.flatMap(({ index }) => [uri.slice(0, index), uri.slice(0, index + 1)]);
  return [...new Set([uri, ...parents])];
}
