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
  /** Where the rule was broken, such as in which tool. Only rules that several bugs can break give it. */
  case?: string;
}

/**
 * How much harm a failure does. `stops` is a crash or a hang, `breaks` makes today's peers fail or
 * misbehave, and `other` is the rest.
 */
export type Harm = "stops" | "breaks" | "other";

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
  /** These are set for a failure. `fix` says in one sentence how it is usually fixed. */
  harm?: Harm;
  fix?: string;
}
