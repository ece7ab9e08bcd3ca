import { validateOptionNames } from "../util/options.js";
import { messageOf } from "../util/text.js";
import type { Side } from "./format.js";
import { Recorder } from "./recorder.js";

/**
 * Makes an `onTraffic` listener that writes a transcript of one connection, with credentials
 * redacted. `write` gets each line as it is made, line end included. If it fails on the first
 * lines, this throws. If it fails later, recording stops with a warning, and traffic is unharmed.
 */
export function recordTraffic(
  write: (line: string) => void,
  options: { source?: string; secrets?: Iterable<string> } = {},
): (from: Side, text: string) => void {
  validateOptionNames("recordTraffic", options, ["source", "secrets"]);
  if (typeof write !== "function")
    throw new TypeError("recordTraffic takes a function that writes a line.");
  if (typeof options.secrets === "string")
    throw new TypeError('recordTraffic takes a list as "secrets", even if there is only one.');
  let stopped = false;
  const stop = (error: unknown): void => {
    if (!stopped) process.emitWarning(`recordTraffic has stopped recording: ${messageOf(error)}`);
    stopped = true;
  };
  const writeLine = (line: string): void => {
    const written: unknown = write(line);
    if (written instanceof Promise) written.catch(stop);
  };
  const tape = new Recorder({ ...options, write: writeLine }).open("other");
  return (from, text) => {
    try {
      if (!stopped) tape({ kind: "message", from, text });
    } catch (error) {
      stop(error);
    }
  };
}
