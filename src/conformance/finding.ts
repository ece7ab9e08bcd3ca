import type { Side } from "../transcript/format.js";
import type { SpecRevision } from "../transcript/revisions.js";

/** How firmly the spec asks for something. */
export type Level = "must" | "should";

/** `skip`: nothing exercised the rule. `inconclusive`: something did, but settled nothing. */
export type Status = "pass" | "fail" | "skip" | "inconclusive";

/** One place where a rule was broken. */
export interface Violation {
  /** The number of the offending entry of the transcript. */
  entry: number;
  /** Entries that explain it, such as the request that it answers. */
  related: number[];
  expected: string;
  /** May quote the peer: escape it before showing it. */
  actual: string;
}

/** The verdict of one rule on one side under one revision. */
export interface Finding {
  rule: string;
  level: Level;
  status: Status;
  revision: SpecRevision;
  side: Side;
  /** The rule's sentence, followed by what went wrong or why nothing was settled. */
  message: string;
  /** A link to the section of the spec. */
  spec: string;
  /** Every place where the rule was broken, in order. Empty unless the status is `fail`. */
  violations: Violation[];
}
