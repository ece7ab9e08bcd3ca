// Where transports meet sessions. Messages cross as JSON text.
import type { Id } from "../jsonrpc/codec.js";
import type { ErrorObject } from "../jsonrpc/errors.js";
import type { Limits } from "../protocol/limits.js";
import type { Revision } from "../protocol/revisions.js";
import type { JsonObject } from "../util/json/values.js";
import type { Work } from "../util/running-work.js";

/** The place where the answer to one message goes. On a pipe, all messages share one. */
export interface Reply {
  /** Takes a message that precedes the answer. False if it was not taken: the reader has stalled. */
  send(text: string): boolean;
  /** Takes the answer, or nothing if there is none. `error` lets HTTP choose a status. */
  end(text?: string, error?: ErrorObject): void;
  /** Told when the answer is not immediate. */
  pending?(work: Work): void;
  /** Told when a handler that may have effects is about to run. */
  began?(): void;
}

/** One client's pipe into a server. */
export interface Connection {
  /** Serves one message or batch. */
  receive(text: string): void;
  /** Lets running calls finish for `limits.shutdownMs`, aborts the rest, and waits for them to settle. */
  drain(): Promise<void>;
  /** Cancels everything at once. */
  close(): void;
}

/** Sees each message that crosses a transport. */
export type TrafficListener = (from: "client" | "server", text: string) => void;

/** A message from a client, with what a transport may need to know about it. */
export interface Outgoing {
  text: string;
  /** Absent in a response. */
  method?: string;
  params?: JsonObject;
  /** Present in a request. */
  id?: Id;
  /** Absent until one is chosen. */
  revision?: Revision;
  /** For an extension's method, this names the parameter that `Mcp-Name` repeats. */
  subjectField?: string;
  /** The input schema of the tool being called, if it is known. */
  inputSchema?: Readonly<JsonObject>;
}

/** Where a client transport delivers. */
export interface Inbox {
  readonly limits: Readonly<Limits>;
  /** A message or batch from the server. */
  message(text: string): void;
  /** Something is wrong, but the connection lives. */
  warning(text: string): void;
  /** This request will not be answered. */
  failed(id: Id, error: Error): void;
  /** Whether this request still waits for its answer. */
  awaits(id: Id): boolean;
  /** Runs something that waits for the user, such as a login, with request timeouts held. */
  withUser<T>(wait: () => Promise<T>): Promise<T>;
  /** Notifications may have been missed, or the caller has changed: nothing cached still holds. */
  stale(): void;
  /** The server has forgotten the session. */
  sessionLost(): void;
  /** The connection has ended by itself. */
  closed(error: Error): void;
}

/** Carries a client's messages to one server. */
export interface ClientTransport {
  /** Connects. Called again if the server ends the connection while its era is being found. */
  start(inbox: Inbox): Promise<void>;
  /** Never throws or rejects: failures go to the inbox. A promise tells when it has been delivered. */
  send(message: Outgoing): void | Promise<void>;
  /**
   * Only where each request has a stream of its own, as over HTTP: stops reading this one's.
   * Such a transport also answers or fails every request, so silence says nothing about the era.
   */
  drop?(id: Id): void;
  /**
   * Only where credentials can change: gives a value that is the same for as long as they are.
   * A private result is kept only for the caller that it was fetched for.
   */
  caller?(): unknown;
  close(): Promise<void>;
}
