// On HTTP+SSE, a connection is one long event stream, and the client posts its messages to it by
// id.
// Spec: https://modelcontextprotocol.io/specification/2024-11-05/basic/transports#http-with-sse
import { principalOf, type Caller } from "../../../protocol/caller.js";
import type { Limits } from "../../../protocol/limits.js";
import type { FairTable, TableEntry } from "../../../util/fair-table.js";

/** A message that a client has posted. */
export interface PostedMessage {
  text: string;
  caller: Caller;
  headers: [string, string][];
}

/** A connection that can be posted to. */
export interface StoredConnection {
  readonly id: string;
  /** The transport sets this, to get each message that is posted. */
  onMessage?: (message: PostedMessage) => void;
  /** The transport sets this, to hear that the store has forgotten the connection. */
  onExpired?: () => void;
  /** Counts the memory that the connection's session holds, and throws if there is no room. */
  resize(bytes: number): void;
  close(): void;
}

/** Finds the connection that a posted message is for. */
export interface ConnectionStore {
  /** Adds a connection, or rejects if there is no room for it. */
  open(owner: string | undefined): Promise<StoredConnection>;
  /** Delivers a message. Another principal's connection looks exactly like an unknown one. */
  post(id: string, message: PostedMessage): Promise<"delivered" | "unknown" | "uncertain">;
}

/** Keeps connections in this process's memory. They share a table with the sessions. */
export class MemoryConnectionStore implements ConnectionStore {
  protected readonly connections = new Map<string, StoredConnection & TableEntry>();

  constructor(
    protected readonly limits: Limits,
    private readonly table: FairTable,
  ) {}

  async open(owner: string | undefined): Promise<StoredConnection> {
    const connection: StoredConnection & TableEntry = {
      id: crypto.randomUUID(),
      owner,
      // The session lasts as long as its stream, so it is never idle.
      busy: true,
      usedAt: Date.now(),
      evict() {},
      resize: (bytes) => this.table.resize(connection, bytes),
      close: () => {
        this.table.remove(connection);
        this.connections.delete(connection.id);
      },
    };
    this.table.add(connection, 0);
    this.connections.set(connection.id, connection);
    return connection;
  }

  async post(id: string, message: PostedMessage): ReturnType<ConnectionStore["post"]> {
    const connection = this.connections.get(id);
    if (!connection || connection.owner !== principalOf(message.caller)?.id) return "unknown";
    if (Date.now() - connection.usedAt >= this.limits.sessionIdleMs) {
      connection.onExpired?.();
      return "unknown";
    }
    connection.usedAt = Date.now();
    connection.onMessage?.(message);
    return "delivered";
  }
}
