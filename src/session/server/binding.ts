// The server's side of the transport interface. A transport enters by `server.bind()`, or by
// `server.accept()` if all it needs is a trusted connection. That holds for Tenon's own transports
// and for a user's.
import type { Decoded } from "../../jsonrpc/codec.js";
import { RpcError } from "../../jsonrpc/errors.js";
import type { Caller } from "../../protocol/caller.js";
import { McpCode } from "../../protocol/errors.js";
import type { Limits } from "../../protocol/limits.js";
import type { RevisionFeatures } from "../../protocol/revisions.js";
import { isObject } from "../../util/json/values.js";
import { validateOptionNames } from "../../util/options.js";
import type { Connection, Reply } from "../transport.js";
import { refuse, type RequestSource } from "./request-source.js";
import { ServerConnection, type ConnectionOptions } from "./connection.js";
import { serve } from "./pipeline.js";
import type { ServerState } from "./state.js";
import type { ConnectionStore } from "./stores/connection-store.js";
import type { EventStore } from "./stores/event-store.js";
import type { RecordStore } from "./stores/record-store.js";
import type { SessionStore } from "./stores/session-store.js";

/** What a transport is given: a `Server`. */
export interface Servable {
  bind(): ServerBinding;
  accept(reply: Reply): Connection;
}

/** Where a transport with sessions keeps what has to outlast a request. */
export interface TransportStores {
  sessions: SessionStore;
  events: EventStore;
  connections: ConnectionStore;
  records: RecordStore;
}

/** Gives each transport its stores. */
export interface StoreFactory {
  open(): TransportStores;
  /** A transport has closed, so no timer should run until something is stored again. */
  pause(): void;
}

/** A caller has no default, since a token that was not found must never count as full trust. */
function validateCaller(owner: string, given: { caller: Caller } | undefined): void {
  const caller = given?.caller;
  if (caller === "local" || caller === "anonymous" || isObject(caller)) return;
  throw new TypeError(`${owner} needs { caller }, which is a principal, "anonymous" or "local".`);
}

/** One transport's hold on a server, from its start until it closes. */
export class ServerBinding {
  readonly limits: Readonly<Limits>;
  /** @internal The revisions that the server speaks, newest first. */
  readonly revisions: readonly RevisionFeatures[];
  readonly #state: ServerState;
  readonly #stores: StoreFactory;
  readonly #open: Set<ServerBinding>;
  #isClosed = false;

  /** @internal */
  constructor(state: ServerState, stores: StoreFactory, open: Set<ServerBinding>) {
    this.limits = state.limits;
    this.revisions = state.revisions;
    this.#state = state;
    this.#stores = stores;
    this.#open = open.add(this);
  }

  /** @internal Whether answers come from other servers, and so arrive one by one. */
  get isRelaying(): boolean {
    return Boolean(this.#state.provider.relays?.length);
  }

  /** Serves one decoded message or batch. Sooner or later `source.reply` is ended, exactly once. */
  serve(message: Decoded | Decoded[], source: RequestSource): void {
    validateCaller("serve", source);
    if (!Array.isArray(message) && typeof message?.kind !== "string")
      throw new TypeError('serve takes what decode gives, from "mcp-tenon/jsonrpc".');
    if (this.#isClosed && !Array.isArray(message) && message.kind === "request")
      return refuse(
        source,
        message.id,
        new RpcError(McpCode.Unavailable, "The server has closed."),
      );
    serve(this.#state, message, source);
  }

  /** Opens a connection, on which all messages share one way back. */
  accept(reply: Reply, options: ConnectionOptions): ServerConnection {
    validateOptionNames("accept", options, ["caller", "headers", "reauthenticate", "onResize"]);
    validateCaller("accept", options);
    if (this.#isClosed) throw new Error("This binding is closed.");
    return new ServerConnection(this.#state, reply, options);
  }

  /** @internal Gives stores for sessions that are spread over many requests, as over HTTP. */
  openStores(): TransportStores {
    return this.#stores.open();
  }

  /** Hands an exception to the operator, and gives the notice that a client may see instead. */
  report(error: unknown, during: string): string {
    return this.#state.report(error, during);
  }

  /** @internal The process is about to exit: all work gets `limits.shutdownMs` to finish, and is aborted. */
  stopAll(): Promise<void> {
    return this.#state.work.stop("all", "shutdownMs");
  }

  /** @internal Lets go without closing, so that the last transport to close is another. */
  release(): void {
    this.#open.delete(this);
  }

  /**
   * Closes, once `drain` has ended the transport's own requests. The last transport to close also
   * stops the work that has outlived its request. Aborted work then gets time to roll back.
   */
  async close(drain?: () => Promise<unknown>): Promise<void> {
    const { work, limits } = this.#state;
    const deadline = performance.now() + limits.drainMs;
    const isLast = this.#open.delete(this) && this.#open.size === 0;
    await drain?.();
    this.#isClosed = true;
    if (isLast) await work.stop("detached", "drainMs", Math.max(deadline - performance.now(), 0));
    await work.settle();
    const relays = isLast ? (this.#state.provider.relays ?? []) : [];
    await Promise.all(relays.map((relay) => relay.onClose(this.#state)));
    this.#stores.pause();
  }
}
