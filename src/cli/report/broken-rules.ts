import type { Finding, Violation } from "../../conformance/finding.js";
import { RULES } from "../../conformance/rules/index.js";
import { SECTIONS } from "../../conformance/rules/sections.js";
import { group } from "../../conformance/rules/view.js";
import type { Entry, Flaw } from "../../transcript/format.js";
import { writeJson } from "../../transcript/json.js";
import { printableLine } from "../../util/text.js";

const MAX_EXAMPLES = 3;
const EXCERPT_LENGTH = 300;
const FLAWS: Record<Flaw, string> = {
  encoding: "sends bytes that are not UTF-8",
  unterminated: "ends its output inside a line",
  oversize: "sends a message that is too large to record",
  flood: "sends too much that nobody asked for",
};

/** A finding, and whether a baseline expects it. */
export type ReportedFinding = Finding & { known?: true };

/** The data from which every format of report is made. */
export interface ReportData {
  /** What was checked, in words. */
  subject: string;
  findings: ReportedFinding[];
  revisions: string[];
  notes: string[];
  entries: Entry[];
  strict: boolean;
  /** Returns the command that checks one rule again. */
  rerun(rule: string): string;
}

/** One rule that one side broke, in one or more revisions. Its text is safe for a terminal. */
export interface BrokenRule {
  rule: string;
  label: string;
  section: string;
  says: string;
  revisions: string;
  spec: string;
  must: boolean;
  known: boolean;
  /** The different ways in which it was broken, each with the messages that show it. */
  examples: { expected: string; actual: string; messages: string[] }[];
  /** How many more ways there were. */
  more: number;
}

function describe(entry: Entry | undefined): string {
  switch (entry?.kind) {
    case "message":
      return `${entry.from}: ${entry.text}`;
    case "request": {
      const own = Object.entries(entry.headers).filter(
        ([name]) => !/^(accept|content-|host|conn)/.test(name),
      );
      const headers = own.map(([name, value]) => `[${name}: ${value}]`).join(" ");
      return `client: ${entry.method} ${headers}`;
    }
    case "response":
      return `server: HTTP ${entry.status} ${entry.headers["content-type"] ?? ""}`;
    case "exit":
      return `${entry.from}: exits with ${entry.signal ?? `code ${entry.code}`}`;
    case "end":
      return `${entry.from}: closes ${entry.exchange === undefined ? "its output" : "the stream"}`;
    case "flaw":
      return `${entry.from}: ${FLAWS[entry.flaw]}`;
    default: {
      const { time: _time, connection: _connection, ...rest } = entry ?? {};
      return writeJson(rest);
    }
  }
}

/** Returns the transcript lines that show a violation, with the headers of their HTTP requests. */
function messagesOf({ entry, related }: Violation, entries: Entry[], http: boolean): string[] {
  const shown = new Set([...related, entry]);
  for (const number of http ? [...shown] : []) {
    if (entries[number - 1]?.kind === "request") shown.add(number - 1);
  }
  return [...shown]
    .sort((a, b) => a - b)
    .map((number) => printableLine(describe(entries[number]), EXCERPT_LENGTH));
}

/** Groups the failed findings by rule and side, in the order of the spec. */
export function brokenRulesOf({ findings, entries }: ReportData): BrokenRule[] {
  const failed = group(
    findings.filter(({ status }) => status === "fail"),
    ({ rule }) => rule,
  );
  return RULES.flatMap(({ id, says, section }) =>
    [...group(failed.get(id) ?? [], ({ side, known }) => side + known).values()].map((same) => {
      const all = same.toReversed().flatMap(({ violations }) => violations);
      const ways = [
        ...group(all, ({ expected, actual }) =>
          `${expected}\n${actual}`.replace(/\d{1,3}\b/g, ""),
        ).values(),
      ];
      const levels = [...new Set(same.map(({ level }) => level.toUpperCase()))].sort();
      const http = /^(http|auth)/.test(section);
      return {
        rule: id,
        label: `${levels.join("/")} ${same[0]?.side === "client" ? "(client) " : ""}`.trim(),
        section: SECTIONS[section].title,
        says,
        revisions: same.map(({ revision }) => revision).join(", "),
        spec: same.at(-1)?.spec ?? "",
        must: levels.includes("MUST"),
        known: same.every(({ known }) => known),
        examples: ways.slice(0, MAX_EXAMPLES).flatMap((way) =>
          way.slice(0, 1).map((violation) => ({
            expected: printableLine(violation.expected, EXCERPT_LENGTH),
            actual: printableLine(violation.actual, EXCERPT_LENGTH),
            messages: messagesOf(violation, entries, http),
          })),
        ),
        more: Math.max(0, ways.length - MAX_EXAMPLES),
      };
    }),
  );
}

/** Whether a finding makes the command fail. */
export function failsCommand({ status, level, known }: ReportedFinding, strict: boolean): boolean {
  return status === "fail" && !known && (strict || level === "must");
}

/** Sums up a report in one line. Each rule is counted once, under its worst status. */
export function summaryLine(data: ReportData): string {
  const { findings, revisions, strict } = data;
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
  const worst = [...group(findings, ({ rule, side }) => rule + side).values()].map((same) =>
    kinds.find(([kind]) => same.some((finding) => kindOf(finding) === kind)),
  );
  const parts = kinds.flatMap((kind, index) => {
    const count = worst.filter((one) => one === kind).length;
    return count > 0 || index < 2 ? [`${count} ${kind[1]}`] : [];
  });
  const word = findings.some((finding) => failsCommand(finding, strict)) ? "FAIL" : "PASS";
  const scope = `${revisions.length} revision${revisions.length === 1 ? "" : "s"}`;
  const where = revisions.length > 0 ? ` in ${scope}` : "";
  return `${word}: ${worst.length} rules${where}: ${parts.join(", ")}.`;
}
