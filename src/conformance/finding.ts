import type { Side } from "../transcript/format.js";
import type { SpecRevision } from "../transcript/revisions.js";

/** The requirement level of a rule: the spec's MUST or SHOULD. */
export type Level = "must" | "should";

/**
 * The outcome of a rule. `skip` means that nothing exercised the rule. `inconclusive` means that
 * something did, but the transcript does not show whether the rule was kept.
 */
export type Status = "pass" | "fail" | "skip" | "inconclusive";

/** One place where a rule was broken. */
export interface Violation {
  /** The number of the offending entry of the transcript. */
  entry: number;
  /** The numbers of entries that explain the violation, such as the request that was answered. */
  related: number[];
  expected: string;
  /** What happened instead. It may quote the peer, so escape it before showing it. */
  actual: string;
}

/** The verdict of one rule on one side under one revision. */
export interface Finding {
  rule: string;
  level: Level;
  status: Status;
  revision: SpecRevision;
  side: Side;
  /** The rule's sentence, followed by what went wrong or why the verdict is inconclusive. */
  message: string;
  /** A link to the section of the spec. */
  spec: string;
  /** Every place where the rule was broken, in order. It is empty unless the status is `fail`. */
  violations: Violation[];
}
