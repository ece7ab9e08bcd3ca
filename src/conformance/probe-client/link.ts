import type { Flaw, Happening } from "../../transcript/format.js";
import type { ConnectionRecorder } from "../../transcript/recorder.js";
import type { Visit } from "./visit.js";

/** Headers by lower-case name. `undefined` leaves out one that would otherwise be sent. */
export type HeaderChanges = Record<string, string | undefined>;

/** Where a link delivers. */
export interface Inbox {
  /** Records something that the checker did. */
  tape: ConnectionRecorder;
  /** Takes something that the server did. */
  heard(happening: Happening): void;
  /** Counts bytes that have come, and may be held until their message is whole. False if too many. */
  hasRoomFor(chunk: Uint8Array): boolean;
  /** Nothing more can come. */
  gone(): void;
}

/** A way to get text to a server. It knows nothing of JSON-RPC. */
export interface Link {
  /** Sends one line or body. Over HTTP, the exchange that carries it is returned. */
  send(text: string, headers: HeaderChanges): Visit | undefined;
  /** Ends the connection. A process is given `exitMs`, if set, to exit by itself. */
  close(exitMs?: number): Promise<void>;
}

/** A function that records the flaws in a server's bytes. */
export function flawsTo(inbox: Inbox, exchange?: number): (flaw: Flaw) => void {
  return (flaw) => inbox.heard({ kind: "flaw", from: "server", flaw, exchange });
}
