import type { Flaw, Happening } from "../../transcript/format.js";
import type { ConnectionRecorder } from "../../transcript/recorder.js";
import type { Visit } from "./visit.js";

/** Headers by lower-case name. A value of `undefined` removes a header that would be sent. */
export type HeaderChanges = Record<string, string | undefined>;

/** The object to which a connection reports what happens on it. */
export interface Inbox {
  /** Records an entry without acting on it. */
  tape: ConnectionRecorder;
  /** Records and handles something that the server sent. */
  heard(happening: Happening): void;
  /**
   * Counts a received chunk against the memory limit, and returns false if it does not fit. Chunks
   * count because they may be buffered until their message is complete.
   */
  hasRoomFor(chunk: Uint8Array): boolean;
  /** Reports that nothing more can arrive. */
  gone(): void;
}

/** A connection that carries text to a server. It knows nothing of JSON-RPC. */
export interface Link {
  /** Sends one line or body. Over HTTP, it returns the exchange that carries the body. */
  send(text: string, headers: HeaderChanges): Visit | undefined;
  /** Ends the connection. If `exitMs` is set, a process has that long to exit by itself. */
  close(exitMs?: number): Promise<void>;
}

/** Returns a function that reports flaws in the server's bytes to the listener. */
export function flawsTo(inbox: Inbox, exchange?: number): (flaw: Flaw) => void {
  return (flaw) => inbox.heard({ kind: "flaw", from: "server", flaw, exchange });
}
