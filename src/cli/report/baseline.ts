// A baseline lists the failures that do not fail the run. It is what `--write-baseline` writes, or
// what `--json` prints, or a file in that form that a person wrote.
import type { Node } from "jsonc-parser";
import type { Finding, Violation } from "../../conformance/finding.js";
import { RULES } from "../../conformance/rules/index.js";
import {
  memberOf,
  membersOf,
  NOT_UTF8,
  parseJsonFile,
  plainValueOf,
  type JsonFile,
} from "../../host/config/json-file.js";
import { readTextWithin } from "../../inspector/files.js";
import { objects, stringOrJson } from "../../transcript/json.js";
import { asRevision, SPEC_REVISIONS } from "../../transcript/revisions.js";
import { group } from "../../util/group.js";
import { quote, suggest } from "../../util/text.js";
import { casesOf, MAX_JSON_VIOLATIONS, type ReportedFinding } from "./broken-rules.js";

const MAX_BYTES = 32 * 1024 * 1024;
const MEMBERS = ["rule", "revision", "side", "cases", "status"];
const ANSWERED = "message.answered";

/** A failure that a baseline expects. A member that is absent matches every value. */
export interface BaselineEntry {
  rule: string;
  revisions?: string[];
  side?: string;
  /** Whether the entry accepts a case. */
  accepts?(name: string): boolean;
}

/**
 * Returns the cases that a finding from before there were cases stands for. It names the methods
 * that went unanswered, and it put a crash or a stall down to whichever request came next.
 */
function casesOfOldFinding(violations: unknown): BaselineEntry["accepts"] {
  const all = objects(violations);
  if (all.length === 0 || all.length >= MAX_JSON_VIOLATIONS) return undefined;
  const crashed = /process ended|ECONN|socket hang up/;
  const hangs = all.filter(({ actual }) => !crashed.test(stringOrJson(actual)));
  const methods = hangs.map(({ expected }) => /"(.*)"/.exec(stringOrJson(expected))?.[1]);
  return (name) => {
    if (name.startsWith("crash ")) return hangs.length < all.length;
    if (name.startsWith("stall "))
      return methods.some((one) => one === "ping" || one === "server/discover");
    return methods.some((method) => `${name} `.startsWith(`no answer to ${method} `));
  };
}

/** Whether a case is an accepted one. That may name only the message of a crash, or only its error. */
function includesCase(accepted: string, name: string): boolean {
  if (name === accepted || name.startsWith(`${accepted} with `)) return true;
  const [shorter = "", longer = ""] = [accepted, name].sort((a, b) => a.length - b.length);
  return shorter.startsWith("crash with ") && longer.endsWith(shorter.slice("crash".length));
}

function readEntry(file: JsonFile, node: Node): BaselineEntry[] {
  const refuse = (at: Node, problem: string): never => {
    throw new Error(`${file.locationOf(at)}: ${problem}`);
  };
  const strings = (
    name: string,
    problemOf: (value: string) => string | false,
  ): string[] | undefined => {
    const member = memberOf(node, name);
    return (
      member?.type === "array" && name !== "rule" && name !== "side"
        ? member.children
        : member && [member]
    )?.map((one) => {
      const problem =
        one.type === "string" ? problemOf(String(one.value)) : `"${name}" takes text.`;
      return problem ? refuse(one, problem) : String(one.value);
    });
  };
  for (const [name, value] of membersOf(node)) {
    // Other members are allowed, so that people can give their reasons.
    const hint =
      MEMBERS.includes(name) || name.length < 4 ? "" : suggest(name, ["revision", "cases"]);
    if (hint && name !== "reason") refuse(value, `a finding has no member ${quote(name)}.${hint}`);
  }
  const ids = RULES.map(({ id }) => id);
  const [rule] =
    strings(
      "rule",
      (id) => !ids.includes(id) && `there is no rule ${quote(id)}.${suggest(id, ids)}`,
    ) ?? refuse(node, 'a finding needs a "rule", as in { "rule": "http.origin" }.');
  const revisions = strings(
    "revision",
    (date) =>
      !asRevision(date) &&
      `there is no revision ${quote(date)}. Write one of ${SPEC_REVISIONS.join(", ")}.`,
  );
  const [side] =
    strings(
      "side",
      (one) => one !== "server" && one !== "client" && '"side" is "server" or "client".',
    ) ?? [];
  const [status = "fail"] =
    strings(
      "status",
      (one) =>
        !["pass", "fail", "skip", "inconclusive"].includes(one) &&
        `there is no status ${quote(one)}.`,
    ) ?? [];
  const cases = strings("cases", () => false);
  const violations = rule === ANSWERED && memberOf(node, "violations");
  const accepts = cases
    ? (name: string) => cases.some((accepted) => includesCase(accepted, name))
    : violations
      ? casesOfOldFinding(plainValueOf(violations))
      : undefined;
  return rule && status === "fail" ? [{ rule, revisions, side, accepts }] : [];
}

/** Reads a baseline. It may have comments and trailing commas. Each error gives its line. */
export async function readBaseline(path: string): Promise<BaselineEntry[]> {
  const text = await readTextWithin(path, MAX_BYTES, `the baseline ${path}`);
  if (text.includes("\0")) throw new Error(`Cannot read the baseline ${path}: ${NOT_UTF8}.`);
  const file = await parseJsonFile(text.replace(/^\ufeff/, ""), path);
  const [version, findings] = [memberOf(file.root, "version"), memberOf(file.root, "findings")];
  if (version && version.value !== 1) {
    throw new Error(
      `The baseline ${path} has version ${quote(plainValueOf(version))}; this tenon reads version 1.`,
    );
  }
  if (findings?.type !== "array") {
    throw new Error(
      `The baseline ${path} ${file.root.length === 0 ? "is empty" : 'has no list of "findings"'}. ` +
        "--write-baseline FILE writes one.",
    );
  }
  return (findings.children ?? []).flatMap((node) => readEntry(file, node));
}

function covers({ rule, revisions, side }: BaselineEntry, finding: Finding): boolean {
  return (
    rule === finding.rule &&
    (revisions?.includes(finding.revision) ?? true) &&
    (side ?? finding.side) === finding.side
  );
}

/** Marks a failure as known. If only some of its cases are, leaves the others to be reported. */
function withBaseline(finding: Finding, entries: BaselineEntry[]): ReportedFinding {
  const isNew = ({ case: name }: Violation): boolean =>
    !entries.some(({ accepts }) => !accepts || name === undefined || accepts(name));
  const fresh = finding.violations.filter(isNew);
  const [first] = fresh;
  if (!first) return { ...finding, known: true };
  if (fresh.length === finding.violations.length) return finding;
  const says = RULES.find(({ id }) => id === finding.rule)?.says;
  const message = `${says} Expected ${first.expected}; got ${first.actual}.`;
  return {
    ...finding,
    message,
    violations: fresh,
    knownCases: casesOf(finding.violations.filter((one) => !isNew(one))),
  };
}

/** Marks the failures that a baseline expects, and returns notes on how the baseline could change. */
export function applyBaseline(
  findings: Finding[],
  baseline: BaselineEntry[],
): [ReportedFinding[], notes: string[]] {
  const byRule = group(baseline, ({ rule }) => rule);
  const reported = findings.map((finding) =>
    finding.status === "fail"
      ? withBaseline(
          finding,
          (byRule.get(finding.rule) ?? []).filter((one) => covers(one, finding)),
        )
      : finding,
  );
  const nowPassing = baseline.filter((expected) => {
    const statuses = findings.filter((one) => covers(expected, one)).map(({ status }) => status);
    return statuses.includes("pass") && !statuses.includes("fail");
  });
  const rules = [...new Set(nowPassing.map(({ rule }) => rule))];
  const notes =
    rules.length > 0 ? [`These now pass, and can leave the baseline: ${rules.join(", ")}.`] : [];
  if (byRule.get(ANSWERED)?.some(({ accepts }) => !accepts))
    notes.push(
      `The baseline accepts every crash and hang, as its ${ANSWERED} has no "cases". --write-baseline FILE writes them.`,
    );
  return [reported, notes];
}

/** Returns the text of a baseline that accepts exactly these failures, with a line for each rule. */
export function minimalBaseline(findings: Finding[]): string {
  const failed = findings.filter(({ status }) => status === "fail");
  const entries = [...group(failed, ({ rule, side }) => `${rule} ${side}`)].map(([key, same]) => {
    const [rule, side] = key.split(" ");
    const cases = casesOf(same.flatMap(({ violations }) => violations));
    const revision = same.map((one) => one.revision);
    return JSON.stringify({ rule, side, revision, cases: cases.length > 0 ? cases : undefined });
  });
  const lines = entries.sort().map((entry) => `\n    ${entry}`);
  return `{\n  "version": 1,\n  "findings": [${lines.join(",")}\n  ]\n}\n`;
}
