// The notes that a check leaves in its transcript, so that a saved one is judged like a live one.
import type { Entry, Transcript } from "./format.js";

/** The start of a note that names the probe which sends the connection's next messages. */
export const PROBE_NOTE = "probe: ";

/** The start of a note that says why a check did not finish. */
const UNFINISHED_NOTE = "unfinished: ";

/** Returns a transcript that ends with a note for each reason why its check did not finish. */
export function withUnfinishedNotes(
  { header, entries }: Transcript,
  reasons: Iterable<string>,
): Transcript {
  const { time = 0, connection = 1 } = entries.at(-1) ?? {};
  const notes = [...reasons].map((reason): Entry => ({
    time,
    connection,
    kind: "note",
    text: UNFINISHED_NOTE + reason,
  }));
  return { header, entries: [...entries, ...notes] };
}

/** Returns the reasons why the check that made a transcript did not finish. */
export function unfinishedReasons({ entries }: Transcript): string[] {
  const reasons = entries.flatMap((entry) =>
    entry.kind === "note" && entry.text.startsWith(UNFINISHED_NOTE)
      ? [entry.text.slice(UNFINISHED_NOTE.length)]
      : [],
  );
  return [...new Set(reasons)];
}
