// HTTP+SSE connections on many instances. A connection lives on the instance that holds its stream.
// The store knows its owner, and a message that is posted to another instance crosses the bus.
import { RpcError } from "../jsonrpc/errors.js";
import { principalOf, type Caller } from "../protocol/caller.js";
import { McpCode } from "../protocol/errors.js";
import {
  MemoryConnectionStore,
  type ConnectionStore,
  type PostedMessage,
  type StoredConnection,
} from "../session/server/stores/connection-store.js";
import type { RequestStateCodec } from "../session/server/request-state.js";
import type { FairTable } from "../util/fair-table.js";
import { Bus } from "./bus.js";
import { storeReporter, type ClusterEnvironment } from "./environment.js";
import { decodeRecord, encodeRecord, storeCall } from "./records.js";
import type { Store } from "./store.js";

interface Post {
  id: string;
  /** It is absent if the store has forgotten the connection, whose stream must then be ended. */
  text?: string;
  caller: Caller;
  /** The headers are sealed, since they may hold a cookie or an API key. */
  headers?: string;
}

const keyOf = (id: string): string => `pipe:${id}`;

/** Finds a connection, whichever instance holds it. */
export class SharedConnectionStore extends MemoryConnectionStore {
  readonly #store: Store;
  readonly #codec: RequestStateCodec;
  readonly #report: ClusterEnvironment["report"];
  readonly #bus: Bus<Post>;
  /** For each connection, this takes the posts that have come from other instances. */
  readonly #inboxes = new Map<string, (post: Post) => void>();

  constructor({ store, limits, report, requestState }: ClusterEnvironment, table: FairTable) {
    super(limits, table);
    this.#store = store;
    this.#codec = requestState;
    this.#report = report;
    const onPost = (post: Post): void => this.#inboxes.get(post.id)?.(post);
    this.#bus = new Bus(store, "pipes", onPost, storeReporter(report), {
      parcels: { bytes: limits.receivingBytes, isOurs: (id) => this.connections.has(id) },
    });
  }

  override async open(owner: string | undefined): Promise<StoredConnection> {
    const connection = await super.open(owner);
    const { id, close } = connection;
    try {
      await this.#bus.join();
      await storeCall(
        this.#store.set(keyOf(id), encodeRecord({ owner }), this.limits.sessionIdleMs),
      );
    } catch (error) {
      close();
      throw error;
    }
    void this.#takePosts(connection);
    connection.close = () => {
      close();
      this.#inboxes.delete(id);
      this.#store.delete(keyOf(id)).catch(() => {});
    };
    return connection;
  }

  override async post(id: string, message: PostedMessage): ReturnType<ConnectionStore["post"]> {
    const { caller } = message;
    const record = await storeCall(this.#store.touch(keyOf(id), this.limits.sessionIdleMs));
    if (!record) await this.#pass(id, caller);
    if (!record || decodeRecord<{ owner?: string }>(record).owner !== principalOf(caller)?.id)
      return "unknown";
    try {
      await this.#pass(id, caller, message);
      return "delivered";
    } catch (error) {
      // A write that fails may have been made all the same.
      if (error instanceof RpcError && error.code === McpCode.Unavailable) return "uncertain";
      throw error;
    }
  }

  async #pass(id: string, caller: Caller, message?: PostedMessage): Promise<void> {
    const here = this.connections.get(id);
    if (here) return message ? here.onMessage?.(message) : here.onExpired?.();
    const { questionMs } = this.limits;
    const headers = message && (await this.#codec.seal({ all: message.headers }, id, questionMs));
    const post = { id, caller, text: message?.text, headers };
    await this.#bus.publish(post, id, principalOf(caller)?.id);
  }

  /**
   * Delivers a connection's posts in order. This loop began within the request that opened the
   * connection, so they are served with its `AsyncLocalStorage`, and never with another caller's.
   */
  async #takePosts(connection: StoredConnection): Promise<never> {
    const posts: Post[] = [];
    let wake = (): void => {};
    this.#inboxes.set(connection.id, (post) => (posts.push(post), wake()));
    for (;;) {
      if (posts.length === 0) await new Promise<void>((resolve) => (wake = resolve));
      for (const post of posts.splice(0)) {
        await this.#deliver(post).catch((error: unknown) => {
          this.#report(error, "a message from another instance");
          connection.onExpired?.();
        });
      }
    }
  }

  async #deliver({ id, text, caller, headers }: Post): Promise<void> {
    if (text === undefined) return this.connections.get(id)?.onExpired?.();
    const opened = headers && (await this.#codec.open<{ all: [string, string][] }>(headers, id));
    this.connections.get(id)?.onMessage?.({ text, caller, headers: opened ? opened.all : [] });
  }
}
