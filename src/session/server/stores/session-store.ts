// Over HTTP each request of a handshake session arrives by itself, and names its session by an id.
// Spec: https://modelcontextprotocol.io/specification/2025-11-25/basic/transports#session-management
import type { Decoded } from "../../../jsonrpc/codec.js";
import type { MaybePromise } from "../../../util/async.js";
import type { FairTable } from "../../../util/fair-table.js";
import type { SessionEnvironment } from "../session.js";
import { HeldSession } from "./held-session.js";

/** Keeps the sessions of one transport between their requests. */
export interface SessionStore {
  /** Makes a session for an `initialize` request. It is not kept yet. */
  create(id: string, owner: string | undefined): HeldSession;
  /** Keeps a session whose handshake has succeeded, or rejects if there is no room for it. */
  add(session: HeldSession): Promise<void>;
  /** Finds a session. Another principal's session looks exactly like one that does not exist. */
  find(id: string, owner: string | undefined): MaybePromise<HeldSession | undefined>;
  /** Ends a session because its client has asked for that. */
  end(session: HeldSession): Promise<void>;
  /** Passes on a client's responses and cancellations, if their calls may be running elsewhere. */
  forward?(session: HeldSession, message: Decoded | Decoded[]): Promise<void>;
  /** Hears that a new connection carries a stream, so that any other can be ended. */
  takeOver?(session: HeldSession, stream: string): void;
  close(): void;
}

/** Keeps sessions in this process's memory. */
export class MemorySessionStore implements SessionStore {
  readonly #sessions = new Map<string, HeldSession>();

  constructor(
    private readonly server: SessionEnvironment,
    private readonly table: FairTable,
  ) {}

  create(id: string, owner: string | undefined): HeldSession {
    return new HeldSession(this.server, id, owner, this.table, this.#drop);
  }

  async add(session: HeldSession): Promise<void> {
    this.table.add(session, session.bytes);
    this.#sessions.set(session.id, session);
  }

  find(id: string, owner: string | undefined): HeldSession | undefined {
    const session = this.#sessions.get(id);
    if (!session || session.owner !== owner) return undefined;
    if (this.table.hasExpired(session)) return void this.#drop(session);
    this.table.touch(session);
    return session;
  }

  async end(session: HeldSession): Promise<void> {
    this.#drop(session);
  }

  close(): void {
    this.#sessions.forEach(this.#drop);
  }

  readonly #drop = (session: HeldSession): void => {
    this.#sessions.delete(session.id);
    this.table.remove(session);
    session.close();
  };
}
