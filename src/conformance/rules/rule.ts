import type { Side } from "../../transcript/format.js";
import { SPEC_REVISIONS, type SpecRevision } from "../../transcript/revisions.js";
import type { Level } from "../finding.js";
import type { SectionName } from "./sections.js";
import type { Verdict } from "./verdict.js";
import type { View } from "./view.js";

/** One demand of the spec, and how to tell from a transcript whether it was met. */
export interface Rule {
  /** Stable: baselines and scripts refer to it. */
  id: string;
  level: Level;
  /** The revision in which a SHOULD became a MUST. */
  mustSince?: SpecRevision;
  side: Side | "both";
  revisions: readonly SpecRevision[];
  section: SectionName;
  /** The demand, in one sentence. */
  says: string;
  check(view: View, verdict: Verdict): void;
}

type Shared = Partial<Pick<Rule, "side" | "revisions">>;

/** A rule that may leave its side and revisions to its section. */
export type Draft = Omit<Rule, "section" | "side" | "revisions"> & Shared;

/** The rules of one section. Unless they say otherwise, they bind servers in every revision. */
export function rulesOf(section: SectionName, shared: Shared, drafts: Draft[]): Rule[] {
  return drafts.map((draft) => ({
    side: "server",
    revisions: SPEC_REVISIONS,
    section,
    ...shared,
    ...draft,
  }));
}

/** A rule's level in one revision. */
export function levelOf({ level, mustSince }: Rule, revision: SpecRevision): Level {
  return mustSince && revision >= mustSince ? "must" : level;
}
