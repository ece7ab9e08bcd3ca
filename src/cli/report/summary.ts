// The end of a report: how much the check exercised, and its verdict.
import { RULES } from "../../conformance/rules/index.js";
import { group } from "../../util/group.js";
import type { ReportData, ReportedFinding } from "./broken-rules.js";

/** The sections of the spec whose rules one transport alone can exercise. */
const HTTP_SECTION = /^(http|authorization)/;
const STDIO_SECTION = /^(stdio|shutdown)/;

/** Whether a finding makes the command fail. */
export function failsCommand({ status, level, known }: ReportedFinding, strict: boolean): boolean {
  return status === "fail" && !known && (strict || level === "must");
}

/** Returns the verdict on a whole check. One that did not finish, or tried nothing, has not passed. */
export function verdictOf({
  findings,
  strict,
  unfinished,
}: ReportData): "FAIL" | "INCOMPLETE" | "SKIP" | "PASS" {
  if (findings.some((finding) => failsCommand(finding, strict))) return "FAIL";
  if (unfinished.length > 0) return "INCOMPLETE";
  return findings.some(({ status }) => status === "pass" || status === "fail") ? "PASS" : "SKIP";
}

const byRule = ({ findings }: ReportData): ReportedFinding[][] => [
  ...group(findings, ({ rule, side }) => rule + side).values(),
];

/** Says how much was exercised, and what would exercise more. */
export function coverageLines(data: ReportData): string[] {
  const { coverage, isClientCheck } = data;
  const all = byRule(data);
  const skipped = all.filter((same) => same.every(({ status }) => status === "skip"));
  const used = (isClientCheck ? [] : (["tools", "resources", "prompts"] as const))
    .filter((kind) => coverage[kind].listed > 0)
    .map((kind) => `${coverage[kind].used} of ${coverage[kind].listed} ${kind}`);
  const parts = [`${all.length - skipped.length} of ${all.length} rules`, ...used];
  const sections = new Map(RULES.map(({ id, section }) => [id, section]));
  const isStdio = coverage.transports.includes("stdio");
  const elsewhere = skipped.filter(([one]) =>
    (isStdio ? HTTP_SECTION : STDIO_SECTION).test(sections.get(one?.rule ?? "") ?? ""),
  ).length;
  const other = isStdio
    ? `over HTTP${isClientCheck ? "" : " with --url"}`
    : `on stdio${isClientCheck ? " with --transport stdio" : ""}`;
  const uncalled =
    isClientCheck || !data.callsTools ? 0 : coverage.tools.listed - coverage.tools.used;
  const more = [
    ...(uncalled > 0
      ? [`allow the other ${uncalled === 1 ? "tool" : `${uncalled} tools`} with --call`]
      : []),
    ...(elsewhere > 0
      ? [`check it ${other} too, for ${elsewhere} more ${elsewhere === 1 ? "rule" : "rules"}`]
      : []),
  ];
  return [
    `Exercised ${parts.join(", ")}, in ${coverage.requests} requests.`,
    ...(more.length > 0 ? [`To exercise more, ${more.join(", and ")}.`] : []),
  ];
}

/** Sums up a report in one line. Each rule is counted once, under its worst status. */
export function summaryLine(data: ReportData): string {
  const { revisions, unfinished } = data;
  const kindOf = ({ status, level, known }: ReportedFinding): string =>
    status !== "fail" ? status : known ? "known" : level;
  const kinds = [
    ["must", "MUST broken"],
    ["should", "SHOULD broken"],
    ["known", "known to fail"],
    ["pass", "passed"],
    ["inconclusive", "inconclusive"],
    ["skip", "not exercised"],
  ] as const;
  const worst = byRule(data).map((same) =>
    kinds.find(([kind]) => same.some((finding) => kindOf(finding) === kind)),
  );
  const parts = kinds.flatMap((kind, index) => {
    const count = worst.filter((one) => one === kind).length;
    return count > 0 || index < 2 ? [`${count} ${kind[1]}`] : [];
  });
  const scope = `${revisions.length} revision${revisions.length === 1 ? "" : "s"}`;
  const where = revisions.length > 0 ? ` in ${scope}` : "";
  const why = unfinished.length > 0 ? ` The check did not finish: ${unfinished.join("; ")}.` : "";
  const rules = `${worst.length} ${worst.length === 1 ? "rule" : "rules"}`;
  return `${verdictOf(data)}: ${rules}${where}: ${parts.join(", ")}.${why}`;
}
