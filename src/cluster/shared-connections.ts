// HTTP+SSE connections on many instances. A connection lives on the instance that holds its stream.
// The store knows its owner, and a message that is posted to another instance crosses the bus.
import { RpcError } from "../jsonrpc/errors.js";
import { principalOf, type Caller } from "../protocol/caller.js";
import { McpCode } from "../protocol/errors.js";
import {
  MemoryConnectionStore,
  type ConnectionStore,
  type StoredConnection,
} from "../session/server/stores/connection-store.js";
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
}

const keyOf = (id: string): string => `pipe:${id}`;

/** Finds a connection, whichever instance holds it. */
export class SharedConnectionStore extends MemoryConnectionStore {
  readonly #store: Store;
  readonly #bus: Bus<Post>;

  constructor({ store, limits, report }: ClusterEnvironment, table: FairTable) {
    super(limits, table);
    this.#store = store;
    this.#bus = new Bus(store, "pipes", (post) => this.#deliver(post), storeReporter(report), {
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
    connection.close = () => {
      close();
      this.#store.delete(keyOf(id)).catch(() => {});
    };
    return connection;
  }

  override async post(
    id: string,
    caller: Caller,
    text: string,
  ): ReturnType<ConnectionStore["post"]> {
    const record = await storeCall(this.#store.touch(keyOf(id), this.limits.sessionIdleMs));
    if (!record) await this.#pass({ id, caller });
    if (!record || decodeRecord<{ owner?: string }>(record).owner !== principalOf(caller)?.id)
      return "unknown";
    try {
      await this.#pass({ id, text, caller });
      return "delivered";
    } catch (error) {
      // A write that fails may have been made all the same.
      if (error instanceof RpcError && error.code === McpCode.Unavailable) return "uncertain";
      throw error;
    }
  }

  async #pass(post: Post): Promise<void> {
    if (this.connections.has(post.id)) this.#deliver(post);
    else await this.#bus.publish(post, post.id, principalOf(post.caller)?.id);
  }

  #deliver({ id, text, caller }: Post): void {
    const connection = this.connections.get(id);
    if (text === undefined) connection?.onExpired?.();
    else connection?.onMessage?.(text, caller);
  }
}
