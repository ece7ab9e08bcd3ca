import type { Transcript } from "../transcript/format.js";
import { asRevision, SPEC_REVISIONS, type SpecRevision } from "../transcript/revisions.js";
import type { Finding } from "./finding.js";

/** The outcome of a live check. */
export interface Report {
  findings: Finding[];
  /** The revisions that the subject supports and was checked in, oldest first. */
  revisions: SpecRevision[];
  /** Notes on what was left unchecked, and how to have it checked. They may quote the subject. */
  notes: string[];
  /** The recorded traffic. The entry numbers in the findings refer to it. */
  transcript: Transcript;
}

/** The options that `checkServer` and `checkClient` share. */
export interface CheckOptions {
  /** Limits the check to this revision. */
  revision?: string;
  /** The time to wait for a response. The default is 10 seconds. */
  timeoutMs?: number;
  /** Ends the check early. The promise then rejects with the signal's reason. */
  signal?: AbortSignal;
  /** Receives a line of text whenever a part of the check is done. */
  onProgress?(line: string): void;
  /** @internal The names of the only probes or scenarios to run. */
  parts?: readonly string[];
}

/** The default time to wait for a response. */
export const DEFAULT_CHECK_TIMEOUT_MS = 10_000;

/** The note that a report gets when the transcript reached its memory limit. */
export const MEMORY_LIMIT_NOTE = "The check stopped early: more was said than fits in memory.";

/** Returns the revision that the user chose, if any. Throws if the checker does not know it. */
export function chosenRevision(revision: string | undefined): SpecRevision | undefined {
  if (revision === undefined || asRevision(revision)) return asRevision(revision);
  throw new Error(
    `Unknown revision "${revision}". The checker knows ${SPEC_REVISIONS.join(", ")}.`,
  );
}
