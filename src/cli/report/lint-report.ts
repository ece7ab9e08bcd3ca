// Words a result for a person. A cause is told once, with all the places that have it.
import type { LintFinding } from "../../lint/findings.js";
import { showInvisible } from "../../lint/invisible-text.js";
import type { LintResult } from "../../lint/lint-listing.js";
import { lintProblems } from "../../lint/problems.js";
import { group } from "../../util/group.js";
import { printableLine } from "../../util/text.js";
import { paint } from "../terminal.js";

const MOST_LISTED = 20;

const shown = (text: string, max = 200): string => printableLine(showInvisible(text), max);
const isError = ({ severity }: LintFinding): boolean => severity === "error";
const counted = (count: number, noun: string): string =>
  `${count} ${noun}${count === 1 ? "" : "s"}`;

function groupBy<T>(items: T[], keyOf: (item: T) => unknown): [T, ...T[]][] {
  return [...group(items, (item) => JSON.stringify(keyOf(item))).values()];
}

function capped(lines: string[], indent: string): string[] {
  const rest = lines.length - MOST_LISTED;
  return rest > 0
    ? [...lines.slice(0, MOST_LISTED), `${indent}and ${rest} more, which --json lists`]
    : lines;
}

/** Says what the hosts of a finding do, and how that is known. */
function reactionLines({ message, problem, evidence, version, source }: LintFinding): string[] {
  const known = {
    confirmed: `confirmed by running ${version}`,
    documented: "read from docs or code",
    reported: "reported by users",
  }[evidence];
  const reaction = shown(message.slice(problem.length).trim(), 400);
  return reaction
    ? [`  ${reaction}`, paint("dim", `    ${known}: ${source}`)]
    : [paint("dim", `  See ${source}`)];
}

/** Words one cause. Each member of `places` holds the findings of one place. */
function causeLines(places: [LintFinding, ...LintFinding[]][]): string[] {
  const [findings] = places as [(typeof places)[number]];
  const { rule, fix } = findings[0];
  const label = findings.some(isError) ? paint("red", "error") : paint("yellow", "warning");
  const where = groupBy(
    places.map(([one]) => one),
    ({ path, problem }) => [path, problem],
  ).map((same) => {
    const [{ path, problem }] = same;
    const tools = same
      .slice(0, MOST_LISTED)
      .map(({ tool }) => (tool === null ? "The server" : shown(tool, 80)));
    if (same.length > MOST_LISTED) tools.push(`${same.length - MOST_LISTED} more`);
    const more = same.reduce((sum, one) => sum + (one.more ?? 0), 0);
    return `  ${paint("cyan", tools.join(", "))}${path && ` at ${shown(path)}`}: ${shown(problem, 1000)}${more ? ` There are ${more} more like it.` : ""}`;
  });
  const reactions = findings.toSorted((a, b) => Number(isError(b)) - Number(isError(a)));
  return [
    `${label} ${paint("bold", rule)}`,
    ...capped(where, "  "),
    ...reactions.flatMap(reactionLines),
    `  Fix: ${fix}`,
    "",
  ];
}

/** Returns the lines of the report. */
export function lintReportLines({
  findings,
  tools,
  tokens,
  serverName,
  hosts,
}: LintResult): string[] {
  const places = lintProblems(findings).map(
    (place) => groupBy(place, ({ message }) => message).map(([one]) => one) as typeof place,
  );
  const causes = groupBy(places, (place) => [place[0].rule, place.map(reactionLines)]);
  const errors = causes.filter(([place]) => place.some(isError));
  const warnings = causes.filter(([place]) => !place.some(isError));
  const costs = tools
    .toSorted((a, b) => b.tokens - a.tokens)
    .map((tool) => `${String(tool.tokens).padStart(7)}  ${shown(tool.name, 80)}`);
  const rejecting = new Set(findings.filter(isError).flatMap((finding) => finding.hosts));
  const [rejected, accepted] = [true, false].map((is) =>
    hosts.filter((host) => rejecting.has(host) === is).join(", "),
  );
  return [
    ...[...errors, ...warnings].flatMap(causeLines),
    paint("bold", `About ${tokens} tokens for ${counted(tools.length, "tool")}`),
    ...capped(costs, "         "),
    "",
    `${counted(errors.length, "error")} and ${counted(warnings.length, "warning")}, with the server named "${shown(serverName)}".`,
    ...(rejected ? [`Rejected, wholly or in part, by: ${rejected}`] : []),
    ...(accepted ? [`No known rejection by: ${accepted}`] : []),
  ];
}
