import type { EntryData, Flaw } from "../../transcript/format.js";
import type { ConnectionRecorder } from "../../transcript/recorder.js";

/** The object to which a connection reports what happens on it. */
export interface ProbeListener {
  /** Records an entry without acting on it. */
  record: ConnectionRecorder;
  /** Records and handles something that the server sent. */
  receive(entryData: EntryData): void;
  /**
   * Counts a received chunk against the memory limit, and returns false if it does not fit. Chunks
   * count because they may be buffered until their message is complete.
   */
  hasRoomFor(chunk: Uint8Array): boolean;
  /** Reports that nothing more can arrive. */
  markClosed(): void;
}

/** Returns a function that reports flaws in the server's bytes to the listener. */
export function flawReporter(listener: ProbeListener, exchange?: number): (flaw: Flaw) => void {
  return (flaw) => listener.receive({ kind: "flaw", from: "server", flaw, exchange });
}
