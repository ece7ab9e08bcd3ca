// The transport interface. A transport is not a duplex pipe: on a server it hands over a message
// and the `Reply` where its answer goes, since over HTTP each request has a response of its own. A
// client's transport sends `Outgoing` messages, and delivers to an `Inbox`.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/transports
import type { Id } from "../jsonrpc/codec.js";
import type { ErrorObject } from "../jsonrpc/errors.js";
import type { Caller } from "../protocol/caller.js";
import type { Limits } from "../protocol/limits.js";
import type { Revision } from "../protocol/revisions.js";
import type { JsonObject } from "../util/json/values.js";
import type { Work } from "../util/running-work.js";

/** The place where the answer to one message goes. On stdio, all messages share one. */
export interface Reply {
  /** Takes a message that precedes the answer. It gives false if the reader has stalled. */
  send(text: string): boolean;
  /** Takes the answer, or nothing if there is none. `error` lets HTTP choose a status. */
  end(text?: string, error?: ErrorObject): void;
  /** Is called when the answer is not immediate. */
  pending?(work: Work): void;
  /** Is called when a handler that may have effects is about to run. */
  began?(): void;
  /** @internal Lets a relay slow its source down. */
  caughtUp?: CaughtUp;
}

/**
 * Gives nothing if a reader is keeping up. Otherwise it gives a promise, which resolves once the
 * reader has caught up or has gone.
 */
export type CaughtUp = () => Promise<void> | undefined;

/** One client's connection to a server. */
export interface Connection {
  /** Serves one message or batch. */
  receive(text: string): void;
  /**
   * Lets running calls finish for `limits.shutdownMs`, aborts the rest, and waits for them to
   * settle.
   */
  drain(): Promise<void>;
  /** Cancels everything at once. */
  close(): void;
}

/** Sees each message that crosses a transport. */
export type TrafficListener = (from: "client" | "server", text: string) => void;

/** A message from a client, with what a transport may need to know about it. */
export interface Outgoing {
  text: string;
  /** A response has no method. */
  method?: string;
  params?: JsonObject;
  /** Only a request has an id. */
  id?: Id;
  /** There is no revision until one is chosen. */
  revision?: Revision;
  /** The parameter whose value `Mcp-Name` repeats, if the method has one. */
  subjectField?: string;
  /** The input schema of the tool being called, if it is known. */
  inputSchema?: Readonly<JsonObject>;
}

/** Where a client transport delivers. */
export interface Inbox {
  readonly limits: Readonly<Limits>;
  /** Delivers a message or a batch. `streamOf` names the request on whose stream it came, if any. */
  message(text: string, streamOf?: Id): void;
  /** @internal Is asked after each read. The transport reads no more until it has resolved. */
  caughtUp?: CaughtUp;
  /** Reports trouble that the connection survives. */
  warning(text: string): void;
  /** Reports that a request will not be answered. */
  failed(id: Id, error: Error): void;
  /** Whether this request still waits for its answer. */
  awaits(id: Id): boolean;
  /** Runs something that waits for the user, such as a login, with request timeouts held. */
  withUser<T>(wait: () => Promise<T>): Promise<T>;
  /** Notifications may have been missed, or the caller has changed: nothing cached still holds. */
  stale(): void;
  /** Sends a ping in the session, and resolves when that has ended in any way. */
  ping?(): Promise<void>;
  /** The server has forgotten the session. */
  sessionLost(): void;
  /** The connection has ended by itself. */
  closed(error: Error): void;
}

/** Carries a client's messages to one server. */
export interface ClientTransport {
  /** Connects. It is called again if the connection ends while the server's era is being found. */
  start(inbox: Inbox): Promise<void>;
  /**
   * Ends a server's process, and resolves once the inbox has heard of it. With this, the client can
   * start over with a slow server that a needless `initialize` has bound to the handshake era.
   */
  stopProcess?(): Promise<void>;
  /** Sends a message. Failures go to the inbox. A promise may say when it has been delivered. */
  send(message: Outgoing): void | Promise<void>;
  /**
   * Stops reading a request's stream. Only a transport in which each request has a stream of its
   * own, such as HTTP, has this, and it must answer or fail every request. The client then waits
   * for `server/discover` without `limits.probeMs`, and applies the rules of `x-mcp-header`.
   */
  drop?(id: Id): void;
  /**
   * Gives a value that stays the same for as long as the credentials do, if they can change. A
   * private result is cached only for the caller that it was fetched for.
   */
  credentialsKey?(): unknown;
  close(): Promise<void>;
}

/** Whether each request has a stream of its own, as over HTTP. */
export function hasStreamPerRequest(transport: ClientTransport): boolean {
  return transport.drop !== undefined;
}

/** Gives the headers that came with a message. It is called only if something reads them. */
export type HeaderSource = () => [name: string, value: string][];

/**
 * Verifies the credentials behind a stream again, and gives its caller as it is now. If they no
 * longer hold, it ends the stream and gives nothing. It rejects if that cannot be decided.
 */
export type Reauthenticate = (known: Caller) => Promise<Caller | undefined>;
