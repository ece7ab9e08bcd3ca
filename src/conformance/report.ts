import { unfinishedReasons } from "../transcript/check-notes.js";
import type { Transcript } from "../transcript/format.js";
import { asRevision, SPEC_REVISIONS, type SpecRevision } from "../transcript/revisions.js";
import type { Finding } from "./finding.js";
import { judge } from "./judge.js";
import type { CheckOptions } from "./options.js";
import { rulesSelected } from "./selection.js";

/** The outcome of a live check. */
export interface Report {
  findings: Finding[];
  /** The revisions that the subject supports and was checked in, oldest first. */
  revisions: SpecRevision[];
  /** Notes on what was left unchecked, and how to have it checked. They may quote the subject. */
  notes: string[];
  /** The reasons why the check did not finish. A check that has any has not passed. */
  unfinished: string[];
  /** The recorded traffic. The entry numbers in the findings refer to it. */
  transcript: Transcript;
}

/** The default time to wait for a response. */
export const DEFAULT_CHECK_TIMEOUT_MS = 10_000;

/** The reason why a check did not finish, if its transcript reached the memory limit. */
export const MEMORY_LIMIT_REASON = "more was said than fits in memory";

/** Judges the transcript of a live check, and keeps the findings that the options ask for. */
export function reportOn(
  transcript: Transcript,
  { revision, rules }: CheckOptions,
  revisions: SpecRevision[],
  notes: string[],
): Report {
  const selected = rulesSelected(rules);
  const isServer = transcript.header.subject === "server";
  const findings = judge(transcript).filter(
    (finding) =>
      (!isServer || finding.revision === (revision ?? finding.revision)) &&
      (selected.has(finding.rule) || finding.harm === "stops"),
  );
  return { findings, revisions, notes, unfinished: unfinishedReasons(transcript), transcript };
}

/** Returns the revision that the user chose, if any. Throws if the checker does not know it. */
export function chosenRevision(revision: string | undefined): SpecRevision | undefined {
  if (revision === undefined || asRevision(revision)) return asRevision(revision);
  throw new Error(
    `Unknown revision "${revision}". The checker knows ${SPEC_REVISIONS.join(", ")}.`,
  );
}
