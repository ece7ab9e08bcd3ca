import type { Transcript } from "../transcript/format.js";
import { asRevision, SPEC_REVISIONS, type SpecRevision } from "../transcript/revisions.js";
import type { Finding } from "./finding.js";

/** The outcome of a live check. */
export interface Report {
  findings: Finding[];
  /** The revisions that the subject was seen to speak and was checked in, oldest first. */
  revisions: SpecRevision[];
  /** What was left unchecked, and how to have it checked. May quote the subject. */
  notes: string[];
  /** Everything that was said. The findings' entry numbers refer to it. */
  transcript: Transcript;
}

/** What every live check can be told. */
export interface CheckOptions {
  /** Check only this revision. */
  revision?: string;
  /** How long to wait for an answer. By default 10 seconds. */
  timeoutMs?: number;
  /** Ends the check early. It then rejects with the signal's reason. */
  signal?: AbortSignal;
  /** Gets a line whenever a part of the check is done. */
  onProgress?(line: string): void;
  /** @internal The names of the only probes or scenes to run. */
  parts?: readonly string[];
}

/** How long to wait for an answer, unless told otherwise. */
export const TIMEOUT_MS = 10_000;

/** The note of a check whose subject said more than can be held. */
export const FULL_NOTE = "The check stopped early: more was said than fits in memory.";

/** The revision that the user named, if any. */
export function pinned(revision: string | undefined): SpecRevision | undefined {
  if (revision === undefined || asRevision(revision)) return asRevision(revision);
  throw new Error(
    `Unknown revision "${revision}". The checker knows ${SPEC_REVISIONS.join(", ")}.`,
  );
}
