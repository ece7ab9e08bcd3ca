import { group } from "../../util/group.js";
import { printableLine } from "../../util/text.js";
import { paint } from "../terminal.js";
import {
  brokenRulesOf,
  casesOf,
  HARM_TITLES,
  MAX_JSON_VIOLATIONS,
  type BrokenRule,
  type ReportData,
} from "./broken-rules.js";
import { coverageLines, failsCommand, summaryLine, verdictOf } from "./summary.js";

const LONGEST_LINE = 1000;

const line = (text: string): string => printableLine(text, LONGEST_LINE);

/** Explains each inconclusive rule that did not pass or fail in any revision. */
function inconclusiveNotes({ findings }: ReportData): string[] {
  return [...group(findings, ({ rule }) => rule)].flatMap(([rule, same]) => {
    const open = same.find(({ status }) => status === "inconclusive");
    const settled = same.some(({ status }) => status === "pass" || status === "fail");
    return open && !settled ? [line(`${rule} is inconclusive. ${open.message}`)] : [];
  });
}

function evidence({ examples, more }: BrokenRule): string[] {
  const lines = examples.flatMap(({ expected, actual, messages }) => [
    `expected  ${expected}`,
    `actual    ${actual}`,
    ...messages.map((message) => `  ${message}`),
  ]);
  return more > 0 ? [...lines, `and in ${more} more ${more === 1 ? "way" : "ways"}`] : lines;
}

/** Formats the report for a terminal. */
export function textReport(data: ReportData): string {
  const lines: string[] = [];
  const fresh = brokenRulesOf(data).filter(({ known }) => !known);
  for (const [title, brokenRules] of group(fresh, ({ harm }) => HARM_TITLES[harm])) {
    lines.push(paint("bold", title), "");
    for (const broken of brokenRules) {
      const { rule, label, must, revisions, says, fix, spec } = broken;
      lines.push(
        `  ${paint(must ? "red" : "yellow", label)} ${paint("bold", rule)} in ${revisions}`,
        `    ${says}`,
        ...evidence(broken).map(
          (text) => `    ${text.startsWith(" ") ? paint("dim", text) : text}`,
        ),
        `    fix       ${fix}`,
        `    spec      ${spec}`,
        `    rerun     ${line(data.rerun(rule))}`,
        "",
      );
    }
  }
  lines.push(
    ...[...inconclusiveNotes(data), ...data.notes.map(line)].map((note) => `Note: ${note}`),
  );
  const colour = ({ PASS: "green", SKIP: "yellow", INCOMPLETE: "red", FAIL: "red" } as const)[
    verdictOf(data)
  ];
  return [...lines, ...coverageLines(data), paint(colour, line(summaryLine(data)))].join("\n");
}

/** Returns the value that `--json` prints. */
export function jsonReport(data: ReportData): unknown {
  const { findings, revisions, notes, unfinished, coverage } = data;
  return {
    version: 1,
    verdict: verdictOf(data).toLowerCase(),
    revisions,
    unfinished,
    coverage,
    notes,
    findings: findings.map(({ violations, knownCases = [], ...finding }) => {
      const cases = [...knownCases, ...casesOf(violations)];
      return {
        ...finding,
        ...(cases.length > 0 && { cases }),
        violations: violations.slice(0, MAX_JSON_VIOLATIONS),
      };
    }),
  };
}

/**
 * Formats the report as Markdown. Any text that may quote a peer goes in an indented code block.
 */
export function markdownReport(data: ReportData): string {
  const code = (texts: string[]): string => texts.map((text) => `    ${text}`).join("\n");
  const blocks = [
    "# MCP conformance",
    code([line(data.subject)]),
    `**${verdictOf(data)}**`,
    code([line(summaryLine(data)), ...coverageLines(data)]),
  ];
  for (const [title, brokenRules] of group(brokenRulesOf(data), ({ harm }) => HARM_TITLES[harm])) {
    blocks.push(`## ${title}`);
    for (const broken of brokenRules) {
      const { rule, label, known, revisions, says, fix, spec } = broken;
      blocks.push(
        `### ${label} \`${rule}\`${known ? " (known)" : ""}`,
        `${says} Broken in ${revisions}. [Specification](${spec})`,
        `Fix: ${fix}`,
        code([...evidence(broken), `rerun     ${line(data.rerun(rule))}`]),
      );
    }
  }
  const notes = [...inconclusiveNotes(data), ...data.notes.map(line)];
  if (notes.length > 0) blocks.push("## Notes", code(notes));
  return `${blocks.join("\n\n")}\n`;
}

/**
 * Escapes text for an XML attribute. XML cannot hold a lone surrogate or a non-character at all.
 */
function xml(text: string): string {
  return line(text)
    .replace(/[\p{Cs}\ufffe\uffff]/gu, "\ufffd")
    .replace(/[<>&"]/g, (mark) => `&#${mark.charCodeAt(0)};`);
}

/** Formats the report as JUnit XML, with a suite for each revision and a case for each rule. */
export function junitReport({ findings, strict, subject, unfinished }: ReportData): string {
  const suites = [...group(findings, ({ revision }) => revision)].flatMap(([revision, all]) => {
    const failures = all.filter((finding) => failsCommand(finding, strict)).length;
    const skipped = all.filter(({ status }) => status !== "pass").length - failures;
    const cases = all.map((finding) => {
      const { rule, side, status, level, message, spec, fix } = finding;
      const head = `    <testcase classname="${side}.${revision}" name="${rule}"`;
      if (status === "pass") return `${head}/>`;
      const outcome = failsCommand(finding, strict)
        ? `<failure type="${level}" message="${xml(message)}">${xml(`${fix} ${spec}`)}</failure>`
        : `<skipped message="${xml(`${status}: ${message}`)}"/>`;
      return `${head}>${outcome}</testcase>`;
    });
    const totals = `tests="${all.length}" failures="${failures}" skipped="${skipped}"`;
    return [`  <testsuite name="${revision}" ${totals}>`, ...cases, "  </testsuite>"];
  });
  for (const reason of unfinished) {
    const error = `<error message="${xml(`The check did not finish: ${reason}.`)}"/>`;
    const head =
      '<testsuite name="check" tests="1" errors="1"><testcase classname="check" name="finished">';
    suites.push(`  ${head}${error}</testcase></testsuite>`);
  }
  const root = [`<testsuites name="${xml(subject)}">`, ...suites, "</testsuites>"];
  return `<?xml version="1.0" encoding="UTF-8"?>\n${root.join("\n")}\n`;
}
