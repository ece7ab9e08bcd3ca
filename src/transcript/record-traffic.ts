import { validateOptionNames } from "../util/options.js";
import { messageOf } from "../util/text.js";
import type { Side } from "./format.js";
import { Recorder } from "./recorder.js";

/**
 * Returns an `onTraffic` listener that writes a transcript of one connection, with credentials
 * redacted. `write` receives each line as it is made, with its line end. If `write` throws on the
 * first lines, this function throws. If it fails later, recording stops with a warning and the
 * connection carries on.
 *
 * @example
 * const onTraffic = recordTraffic((line) => appendFileSync("session.jsonl", line));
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
  const record = new Recorder({ ...options, write: writeLine }).open("other");
  return (from, text) => {
    try {
      if (!stopped) record({ kind: "message", from, text });
    } catch (error) {
      stop(error);
    }
  };
}
