import type { Decoded } from "../../../jsonrpc/codec.js";
import type {
  ClientCapabilities,
  Implementation,
  ListKind,
  LogLevel,
} from "../../../protocol/model.js";
import { Session, type SessionUpdate } from "../../../session/server/session.js";
import type { Core } from "../../../session/server/core.js";
import type { EventStream } from "./event-stream.js";

/** A session as a shared store holds it. */
export interface SessionRecord {
  owner: string | undefined;
  revision: string;
  clientCapabilities: ClientCapabilities;
  clientInfo: Implementation | undefined;
  logLevel: LogLevel | undefined;
  lists: readonly ListKind[];
  subscriptions: string[];
}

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
export class HttpSession {
  readonly session: Session;
  usedAt = Date.now();
  /** The stored text that this copy was last made from. */
  stored: string | undefined = undefined;
  #connections: Map<string, EventStream> | undefined = undefined;

  constructor(
    core: Core,
    readonly id: string,
    readonly owner: string | undefined,
  ) {
    this.session = new Session(core);
  }

  get busy(): boolean {
    return Boolean(this.#connections?.size || this.session.calls?.size);
  }

  /** Makes a connection the one that carries a stream. A message goes out on only one. */
  attach(stream: string, connection: EventStream, onEnd?: () => void): void {
    this.hangUp(stream);
    const connections = (this.#connections ??= new Map()).set(stream, connection);
    connection.onEnd = () => {
      connections.delete(stream);
      this.usedAt = Date.now();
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
