import { Recorder } from "../../conformance/recorder.js";
import type { Side } from "../../conformance/transcript.js";

/**
 * Makes an `onTraffic` listener that writes a transcript of one connection, with credentials
 * redacted. `write` gets each line as it is made, line end included.
 */
export function recordTraffic(
  write: (line: string) => void,
  options: { source?: string; secrets?: Iterable<string> } = {},
): (from: Side, text: string) => void {
  const tape = new Recorder({ ...options, write }).open("other");
  return (from, text) => tape({ kind: "message", from, text });
}
