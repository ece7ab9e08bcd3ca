import type { StoredSession } from "../../cluster/stored-session.js";
import type { Decoded } from "../../jsonrpc/codec.js";
import type { EventStream } from "../../transports/http/server/event-stream.js";
import type { SessionTable, TableEntry } from "../../util/fair-table.js";
import { ServerSession, type SessionUpdate } from "./session.js";
import type { ServerState } from "./state.js";

/** What one instance tells the others about a session. */
export type SessionNews = { id: string } & (
  | { kind: "update"; update: SessionUpdate }
  /** An answer or a cancellation, for a call that runs elsewhere. */
  | { kind: "message"; message: Decoded }
  /** A newer connection carries this stream now. */
  | { kind: "takeover"; stream: string }
  | { kind: "ended" }
);

/** The name under which a session keeps the connection of its one standalone stream. */
export const STANDALONE = "standalone";

/** A handshake session, with what HTTP adds to it. */
export class HeldSession implements TableEntry {
  readonly session: ServerSession;
  usedAt = Date.now();
  /** Only with a shared store. */
  stored: StoredSession | undefined = undefined;
  #connections: Map<string, EventStream> | undefined = undefined;
  #waits = 0;

  constructor(
    core: ServerState,
    readonly id: string,
    readonly owner: string | undefined,
    private readonly table: SessionTable,
    private readonly onEvicted: (held: HeldSession) => void,
  ) {
    this.session = new ServerSession(core);
    this.session.onIdle = () => table.touch(this);
    this.session.onResize = (bytes) => this.resize(bytes);
  }

  get busy(): boolean {
    return Boolean(this.#waits || this.#connections?.size || this.session.calls?.size);
  }

  /** Has the table count what this holds. Throws if there is no room for it. */
  resize(bytes = this.session.bytes): void {
    this.table.resize(this, bytes + (this.stored?.bytes ?? 0));
  }

  /** Keeps the session busy while a request waits for the store. */
  async during<T>(wait: Promise<T>): Promise<T> {
    this.#waits++;
    try {
      return await wait;
    } finally {
      this.#waits--;
      this.table.touch(this);
    }
  }

  evict(): void {
    this.onEvicted(this);
  }

  /** Makes a connection the one that carries a stream. A message goes out on only one. */
  attach(stream: string, connection: EventStream, onEnd?: () => void): void {
    this.hangUp(stream);
    const connections = (this.#connections ??= new Map()).set(stream, connection);
    connection.onEnd = () => {
      connections.delete(stream);
      this.table.touch(this);
      onEnd?.();
    };
    if (this.session.phase === "closed") connection.end();
  }

  hangUp(stream: string): void {
    this.#connections?.get(stream)?.end();
    if (stream === STANDALONE) this.session.pushTo(undefined);
  }

  close(): void {
    this.session.close();
    for (const connection of this.#connections?.values() ?? []) connection.end();
  }
}
