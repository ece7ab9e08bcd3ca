// The `subscriptions/listen` requests of a stateless client. Over HTTP each takes a socket, and its
// filter cannot be changed. So resources that are asked for together share a request, and once
// there are a few requests, a new one takes over the resources of the smaller ones.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/patterns/subscriptions
import { PeerError } from "../../jsonrpc/errors.js";
import { sleep } from "../../util/async.js";
import { isObject, type JsonObject } from "../../util/json/values.js";
import { Backoff } from "../../util/retry.js";
import { messageOf, printableLine, quote } from "../../util/text.js";
import { ClientError, failedBy, isRetryable } from "./errors.js";
import type { ClientSession } from "./session.js";

interface Stream {
  /** The resources that are still followed through this stream. */
  uris: Set<string>;
  /** The resources that it was opened for. The server goes on reporting those that were dropped. */
  asked: ReadonlySet<string>;
  stop: AbortController;
}

interface Wanted {
  uri: string;
  resolve(): void;
  reject(error: unknown): void;
}

const FEW_STREAMS = 4;
/**
 * A stream is taken over by one that is at least a quarter of its size, which keeps the cost low.
 */
const GROWTH = 4;

/** A subscription is opened again after any failure, unless the server has refused it for good. */
function isFinal(error: unknown): boolean {
  if (failedBy(error, "http")) return error.status === 401 || error.status === 403;
  return error instanceof PeerError ? !isRetryable(error) : failedBy(error, "closed");
}

function grantedUris(granted: unknown): Set<unknown> {
  return new Set(isObject(granted) ? [granted.resourceSubscriptions].flat() : []);
}

const refusalOf = (uri: string): string => `The server will not report changes to ${quote(uri)}.`;

/** Listens for changes on as few streams as it can. */
export class ListenStreams {
  #streams: Stream[] = [];
  readonly #bySignal = new WeakMap<AbortSignal, Stream>();
  readonly #wanted: Wanted[] = [];
  #opening = Promise.resolve();

  /**
   * `missed` is called with the resources whose stream was down for a while, and `lost` with those
   * whose stream has ended for good.
   */
  constructor(
    private readonly session: ClientSession,
    private readonly missed: (uris: string[]) => void,
    private readonly lost: (uris: Iterable<string>) => void,
  ) {}

  /** Resolves once the server has agreed to report changes to a resource. */
  add(uri: string): Promise<void> {
    return new Promise((resolve, reject) => {
      if (this.#wanted.push({ uri, resolve, reject }) > 1) return;
      this.#opening = this.#opening.then(() => this.#openFor(this.#wanted.splice(0)));
    });
  }

  remove(uri: string): void {
    for (const { uris } of this.#streams) uris.delete(uri);
    this.#closeUnused();
  }

  /**
   * Gives the followed resources that an update on a stream concerns. `within` is the updated URI
   * and those that it lies within. If none of them is the stream's, the update may concern any
   * resource.
   */
  concerned(signal: AbortSignal | undefined, within: readonly string[]): string[] {
    const stream = signal && this.#bySignal.get(signal);
    if (!stream) return [];
    if (!within.some((uri) => stream.asked.has(uri))) return [...stream.uris];
    return within.filter((uri) => stream.uris.has(uri));
  }

  /**
   * Resolves with what the server grants. From then on the stream is opened again whenever it ends,
   * with the filter as it is then, and `reopened` is told.
   */
  listen(
    filter: () => JsonObject,
    signal: AbortSignal | undefined,
    reopened: (granted: unknown) => void,
  ): Promise<unknown> {
    const { connection } = this.session;
    return new Promise((resolve, reject) => {
      let acknowledged = false;
      const onAcknowledged = (granted: unknown): void => {
        if (acknowledged) reopened(granted);
        acknowledged = true;
        resolve(granted);
      };
      const keepOpen = async (): Promise<void> => {
        for (const backoff = new Backoff(); ;) {
          const openedAt = performance.now();
          await connection
            .request(
              "subscriptions/listen",
              { notifications: filter() },
              { signal, onAcknowledged },
            )
            .catch((error: unknown) => {
              if (!acknowledged || signal?.aborted || isFinal(error)) throw error;
            });
          if (!acknowledged)
            throw new ClientError("invalid", "subscriptions/listen ended unacknowledged.");
          backoff.resetIfHealthy(openedAt);
          await connection.whileOpen(signal, (either) => backoff.wait(either));
        }
      };
      keepOpen().catch((error: unknown) => {
        reject(error);
        if (!acknowledged || signal?.aborted || connection.phase === "closed") return;
        const uris = signal && this.#bySignal.get(signal)?.uris;
        this.lost(uris ?? []);
        uris?.clear();
        connection.warning(`A subscription has ended for good: ${printableLine(messageOf(error))}`);
      });
    });
  }

  /**
   * Opens a stream. A server refuses a whole filter for one bad URI, so a refused one is halved.
   */
  async #openFor(wanted: Wanted[], replaced = this.#smallStreams(wanted.length)): Promise<void> {
    try {
      const uris = wanted.map(({ uri }) => uri);
      const granted = await this.#open(uris, replaced);
      for (const { uri, resolve, reject } of wanted) {
        if (granted.has(uri)) resolve();
        else reject(new ClientError("unsupported", refusalOf(uri)));
      }
    } catch (error) {
      const refused = isFinal(error) || failedBy(error, "invalid");
      if (refused && replaced.length > 0) return this.#openFor(wanted, []);
      if (!refused || wanted.length === 1) return wanted.forEach(({ reject }) => reject(error));
      await this.#openFor(wanted.slice(0, wanted.length >> 1));
      await this.#openFor(wanted.slice(wanted.length >> 1));
    }
  }

  /** Gives the latest streams that a new one for this many resources should take over. */
  #smallStreams(count: number): Stream[] {
    const small: Stream[] = [];
    if (this.#streams.length < FEW_STREAMS) return small;
    let total = count;
    for (const stream of [...this.#streams].reverse()) {
      if (stream.uris.size > GROWTH * total) break;
      total += stream.uris.size;
      if (total > this.session.connection.limits.subscriptions) break;
      small.push(stream);
    }
    return small;
  }

  /** Opens a stream, and gives the resources that the server agreed to report on it. */
  async #open(added: string[], replaced: Stream[]): Promise<ReadonlySet<string>> {
    const asked = new Set([...replaced.flatMap(({ uris }) => [...uris]), ...added]);
    const stream: Stream = { uris: new Set(asked), asked, stop: new AbortController() };
    const { uris, stop } = stream;
    const reopened = (granted: unknown): void => {
      const covered = grantedUris(granted);
      for (const uri of uris)
        if (!covered.has(uri)) this.session.connection.warning(refusalOf(uri));
      this.missed([...uris].filter((uri) => covered.has(uri)));
    };
    this.#streams.push(stream);
    this.#bySignal.set(stop.signal, stream);
    const began = performance.now();
    try {
      const filter = (): JsonObject => ({ resourceSubscriptions: [...uris] });
      const covered = grantedUris(await this.listen(filter, stop.signal, reopened));
      for (const uri of uris) if (!covered.has(uri)) uris.delete(uri);
      // An update that was sent before the new stream opened may still be on its way on an old one.
      if (replaced.length > 0) await sleep(performance.now() - began);
      for (const old of replaced)
        for (const uri of old.uris) if (uris.has(uri)) old.uris.delete(uri);
      return uris;
    } catch (error) {
      uris.clear();
      throw error;
    } finally {
      this.#closeUnused();
    }
  }

  #closeUnused(): void {
    for (const { uris, stop } of this.#streams) if (uris.size === 0) stop.abort();
    this.#streams = this.#streams.filter(({ uris }) => uris.size > 0);
  }
}
