import { group } from "../util/group.js";
import type { LintFinding } from "./findings.js";

/** Groups the findings by problem, since each way in which hosts react to one has a finding. */
export function lintProblems(findings: LintFinding[]): [LintFinding, ...LintFinding[]][] {
  const keyOf = ({ rule, tool, path, problem }: LintFinding): string =>
    JSON.stringify([rule, tool, path, problem]);
  return [...group(findings, keyOf).values()];
}
