import type { Finding, Harm, Violation } from "../../conformance/finding.js";
import { RULES } from "../../conformance/rules/index.js";
import type { Entry, Flaw } from "../../transcript/format.js";
import { writeJson } from "../../transcript/json.js";
import { group } from "../../util/group.js";
import { printableLine } from "../../util/text.js";
import type { Coverage } from "./coverage.js";

const MAX_EXAMPLES = 3;
const MAX_STOPS = 10;
const EXCERPT_LENGTH = 300;
const EXCERPT_END_LENGTH = 80;
const SENTENCE_LENGTH = 600;

/** `--json` prints at most this many violations of one finding. */
export const MAX_JSON_VIOLATIONS = 20;

/** The kinds of harm, the gravest first. */
const HARMS = ["stops", "breaks", "other"] as const;

/** The heading of each kind of harm. */
export const HARM_TITLES: Record<Harm, string> = {
  stops: "Crashes and hangs",
  breaks: "Breaks today's peers",
  other: "Other failures",
};

const FLAWS: Record<Flaw, string> = {
  encoding: "sends bytes that are not UTF-8",
  unterminated: "ends its output inside a line",
  oversize: "sends a message that is too large to record",
  flood: "sends too much that nobody asked for",
};

/** A finding, and whether a baseline expects it or, failing that, which of its cases it expects. */
export type ReportedFinding = Finding & { known?: true; knownCases?: string[] };

/** The data from which every format of report is made. */
export interface ReportData {
  /** What was checked, in words. */
  subject: string;
  findings: ReportedFinding[];
  revisions: string[];
  notes: string[];
  unfinished: string[];
  coverage: Coverage;
  isClientCheck: boolean;
  /** Whether more tools would be called if the user allowed them. */
  callsTools: boolean;
  entries: Entry[];
  strict: boolean;
  /** Returns the command that checks one rule again. */
  rerun(rule: string): string;
}

/** One rule that one side broke, in one or more revisions. Its text is safe for a terminal. */
export interface BrokenRule {
  rule: string;
  label: string;
  side: string;
  harm: Harm;
  says: string;
  fix: string;
  revisions: string;
  spec: string;
  must: boolean;
  known: boolean;
  /** The different ways in which it was broken, each with the messages that show it. */
  examples: { expected: string; actual: string; messages: string[] }[];
  /** How many more ways there were. */
  more: number;
}

/** Shortens a long message to its start and its end, where one that was cut short breaks off. */
function excerpt(text: string): string {
  if (text.length <= EXCERPT_LENGTH) return text;
  const start = text.slice(0, EXCERPT_LENGTH - EXCERPT_END_LENGTH);
  return `${start} … (${Buffer.byteLength(text)} bytes in all) … ${text.slice(-EXCERPT_END_LENGTH)}`;
}

function describe(entry: Entry | undefined): string {
  switch (entry?.kind) {
    case "message":
      return `${entry.from}: ${excerpt(entry.text)}`;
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
    case "timeout":
      return `${entry.from}: says nothing for ${entry.ms} ms`;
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
    .map((number) => printableLine(describe(entries[number]), SENTENCE_LENGTH));
}

/** Groups the failed findings by rule and side. The most harmful come first, and a MUST before a SHOULD. */
export function brokenRulesOf({ findings, entries }: ReportData): BrokenRule[] {
  const failed = group(
    findings.filter(({ status }) => status === "fail"),
    ({ rule }) => rule,
  );
  const broken = RULES.flatMap(({ id, says, fix, section }) =>
    [...group(failed.get(id) ?? [], ({ side, known }) => side + known).values()].map(
      (same): BrokenRule => {
        const all = same.toReversed().flatMap(({ violations }) => violations);
        const ways = [
          ...group(
            all,
            ({ expected, actual, case: name }) =>
              name ?? `${expected}\n${actual}`.replace(/\d{1,3}\b/g, ""),
          ).values(),
        ];
        const harm = HARMS.find((one) => same.some((finding) => finding.harm === one)) ?? "other";
        // Each crash and hang is a bug of its own, so more of them are shown.
        const shown = harm === "stops" ? MAX_STOPS : MAX_EXAMPLES;
        const levels = [...new Set(same.map(({ level }) => level.toUpperCase()))].sort();
        const http = /^(http|auth)/.test(section);
        return {
          rule: id,
          label: `${levels.join("/")} ${same[0]?.side === "client" ? "(client) " : ""}`.trim(),
          side: same[0]?.side ?? "",
          harm,
          says,
          fix,
          revisions: same.map(({ revision }) => revision).join(", "),
          spec: same.at(-1)?.spec ?? "",
          must: levels.includes("MUST"),
          known: same.every(({ known }) => known),
          examples: ways.slice(0, shown).flatMap((way) =>
            way.slice(0, 1).map((violation) => ({
              expected: printableLine(violation.expected, SENTENCE_LENGTH),
              actual: printableLine(violation.actual, SENTENCE_LENGTH),
              messages: messagesOf(violation, entries, http),
            })),
          ),
          more: Math.max(0, ways.length - shown),
        };
      },
    ),
  );
  const rank = ({ harm }: BrokenRule): number => HARMS.indexOf(harm);
  return broken.sort((a, b) => rank(a) - rank(b) || Number(b.must) - Number(a.must));
}

/** Returns the cases of some violations, each once and in alphabetical order. */
export function casesOf(violations: Violation[]): string[] {
  return [...new Set(violations.flatMap((violation) => violation.case ?? []))].sort();
}
