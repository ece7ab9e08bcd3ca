import type { Side } from "../../transcript/format.js";
import { SPEC_REVISIONS, type SpecRevision } from "../../transcript/revisions.js";
import type { Harm, Level } from "../finding.js";
import type { SectionName } from "./sections.js";
import type { RuleVerdict } from "./verdict.js";
import type { RuleView } from "./view.js";

/**
 * One requirement of the spec, with a function that judges from a transcript whether it was met.
 */
export interface Rule {
  /** The rule's id. It never changes, because baselines and scripts refer to it. */
  id: string;
  level: Level;
  /** The revision in which a SHOULD became a MUST. */
  mustSince?: SpecRevision;
  side: Side | "both";
  revisions: readonly SpecRevision[];
  section: SectionName;
  /** The requirement, in one sentence. */
  says: string;
  /** How a failure is usually fixed, in one sentence. */
  fix: string;
  /** How much harm a failure does, if it stops or breaks a peer. */
  harm?: Exclude<Harm, "other">;
  check(view: RuleView, verdict: RuleVerdict): void;
}

type Shared = Partial<Pick<Rule, "side" | "revisions">>;

/** A rule as it is written in a section, which may supply its side and revisions. */
export type RuleDraft = Omit<Rule, "section" | "side" | "revisions"> & Shared;

/** Completes the rules of one section. By default a rule applies to servers in every revision. */
export function rulesOf(section: SectionName, shared: Shared, drafts: RuleDraft[]): Rule[] {
  return drafts.map((draft) => ({
    side: "server",
    revisions: SPEC_REVISIONS,
    section,
    ...shared,
    ...draft,
  }));
}

/** Returns a rule's level in one revision. */
export function levelOf({ level, mustSince }: Rule, revision: SpecRevision): Level {
  return mustSince && revision >= mustSince ? "must" : level;
}
