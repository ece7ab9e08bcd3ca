import { RpcError } from "../../../jsonrpc/errors.js";
import { McpCode } from "../../../protocol/errors.js";
import { limitText, type Limits } from "../../../protocol/limits.js";
import { FairTable, type TableEntry } from "../../../util/fair-table.js";
import { ServerSession, type SessionEnvironment } from "../session.js";

/** The name under which a session keeps the connection of its one standalone stream. */
export const STANDALONE = "standalone";

/** An open connection that carries one stream of a session. */
export interface StreamConnection {
  onEnd: (() => void) | undefined;
  end(): void;
}

/** Makes the table that keeps a transport's sessions within their limits. */
export function sessionTable(limits: Limits): FairTable {
  const bounds = {
    count: limits.sessions,
    bytes: limits.sessionBytes,
    idleMs: limits.sessionIdleMs,
  };
  const problems = {
    entry: "One session may hold half of",
    owner: "This caller's busy sessions take half of",
    table: "Sessions in use fill",
  };
  return new FairTable(bounds, (what, bound) => {
    const limit = limitText(limits, bound === "count" ? "sessions" : "sessionBytes");
    return new RpcError(McpCode.LimitReached, `${problems[what]} ${limit}.`);
  });
}

/** A session that a store holds between requests, with its id, its owner and its open streams. */
export class HeldSession extends ServerSession implements TableEntry {
  usedAt = Date.now();
  #streams: Map<string, StreamConnection> | undefined = undefined;
  #waits = 0;

  constructor(
    server: SessionEnvironment,
    readonly id: string,
    /** The id of the principal that opened the session. */
    readonly owner: string | undefined,
    protected readonly table: FairTable,
    private readonly onEvicted: (session: HeldSession) => void,
  ) {
    super(server);
    this.onIdle = () => table.touch(this);
    this.onResize = (bytes) => this.resize(bytes);
  }

  /** A busy session is never evicted. */
  get busy(): boolean {
    return Boolean(this.#waits || this.#streams?.size || this.calls?.size);
  }

  override get isConnected(): boolean {
    return Boolean(this.#streams?.size);
  }

  evict(): void {
    this.onEvicted(this);
  }

  /** Has the table count what this session holds, and throws if there is no room for it. */
  resize(bytes = this.bytes): void {
    this.table.resize(this, bytes);
  }

  /** Keeps the session busy while a request waits for a store. */
  async during<T>(wait: Promise<T>): Promise<T> {
    this.#waits++;
    try {
      return await wait;
    } finally {
      this.#waits--;
      this.table.touch(this);
    }
  }

  /** Makes a connection the one that carries a stream, since a message may go out on only one. */
  attach(stream: string, connection: StreamConnection, onEnd?: () => void): void {
    this.hangUp(stream);
    const streams = (this.#streams ??= new Map()).set(stream, connection);
    connection.onEnd = () => {
      streams.delete(stream);
      this.table.touch(this);
      onEnd?.();
    };
    if (this.phase === "closed") connection.end();
  }

  /** Ends the connection that carries a stream, if there is one. */
  hangUp(stream: string): void {
    this.#streams?.get(stream)?.end();
    if (stream === STANDALONE) this.stopPushing();
  }

  override close(): void {
    super.close();
    for (const connection of this.#streams?.values() ?? []) connection.end();
  }
}
