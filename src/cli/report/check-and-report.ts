// What `check` and `check-client` have in common: their flags, and what they do with a report.
import type { CheckOptions, Report } from "../../conformance/report.js";
import { RULES } from "../../conformance/rules/index.js";
import { writeOutputFile } from "../../inspector/files.js";
import { transcriptLines, type Transcript } from "../../transcript/format.js";
import { Redactor } from "../../transcript/redaction.js";
import { messageOf, printableLine, quote, suggest } from "../../util/text.js";
import { interruptible } from "../interrupts.js";
import { paint, print, printJson } from "../terminal.js";
import { applyBaseline, readBaseline } from "./baseline.js";
import { failsCommand, type ReportData } from "./broken-rules.js";
import { jsonReport, junitReport, markdownReport, textReport } from "./formats.js";

/** The flags of both commands. */
export const REPORT_FLAGS = {
  rule: { type: "string", multiple: true },
  strict: { type: "boolean" },
  baseline: { type: "string" },
  timeout: { type: "string" },
  json: { type: "boolean" },
  junit: { type: "string" },
  markdown: { type: "string" },
  out: { type: "string" },
} as const;

/** The part of `--help` that describes `REPORT_FLAGS`. */
export const REPORT_HELP = `\
  --rule ID             report only this rule, or this family ("http"); repeatable
  --strict              fail on a broken SHOULD too
  --baseline FILE       do not fail on the failures in FILE, which --json printed
  --timeout SECONDS     how long to wait for an answer (10)
  --json                print every finding as JSON
  --junit FILE          also write a JUnit report
  --markdown FILE       also write a Markdown report
  --out FILE            also write the transcript, for "tenon explain"`;

type Flags = Partial<
  Record<
    "baseline" | "timeout" | "junit" | "markdown" | "out" | "revision" | "transcript",
    string
  > &
    Record<"strict" | "json", boolean> & { rule: string[] }
>;

/** The flags that are left out of the command that checks one rule again. */
const REPORTING = /^--(json$|(rule|baseline|junit|markdown|out)(=|$))/;

const selects = (wanted: string, id: string): boolean =>
  id === wanted || id.startsWith(`${wanted}.`);

function milliseconds(seconds: string | undefined): number | undefined {
  if (seconds === undefined) return undefined;
  if (Number(seconds) >= 0.1 && Number(seconds) <= 3600) return Number(seconds) * 1000;
  throw new Error(`--timeout takes seconds, from 0.1 to 3600, not ${quote(seconds)}.`);
}

/** Joins a command's words, with credentials redacted and with quoting for a shell. */
function shellWords(words: string[]): string {
  const valued = (index: number): boolean => /^--(header|env)$/.test(words[index - 1] ?? "");
  const hidden = words.map((word, index) =>
    valued(index) || /^--(header|env)=/.test(word)
      ? word.replace(/^((?:--\w+=)?[^:=]*[:=]).*/s, "$1[redacted]")
      : word,
  );
  return new Redactor()
    .command(hidden)
    .map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`))
    .join(" ");
}

function withoutReporting(args: string[]): string[] {
  const cut = args.includes("--") ? args.indexOf("--") : args.length;
  const isValue = (index: number): boolean =>
    /^--(rule|baseline|junit|markdown|out)$/.test(args[index - 1] ?? "");
  return args.filter((arg, index) => index >= cut || !(REPORTING.test(arg) || isValue(index)));
}

/** Writes the files that were asked for. If one cannot be written, the others still are. */
function save(flags: Flags, data: ReportData, transcript: Transcript): void {
  const files: [path: string | undefined, parts: () => Iterable<string>, isPrivate?: boolean][] = [
    [flags.out, () => transcriptLines(transcript), true],
    [flags.junit, () => [junitReport(data)]],
    [flags.markdown, () => [markdownReport(data)]],
  ];
  const failures = files.flatMap(([path, parts, isPrivate]) => {
    try {
      if (path !== undefined)
        writeOutputFile(path, parts(), { source: flags.transcript, isPrivate });
      return [];
    } catch (error) {
      return messageOf(error);
    }
  });
  if (failures.length > 0) throw new Error(failures.join("\n"));
}

/** Runs a check, prints and saves its reports, and returns the exit code. */
export async function checkAndReport(
  name: string,
  args: string[],
  flags: Flags,
  check: (options: CheckOptions) => Promise<Report>,
): Promise<number> {
  const { rule: wanted = [], strict = false, json, revision } = flags;
  const ids = RULES.map(({ id }) => id);
  const unknown = wanted.find((one) => !ids.some((id) => selects(one, id)));
  if (unknown !== undefined)
    throw new Error(`There is no rule ${quote(unknown)}.${suggest(unknown, ids)}`);
  const timeoutMs = milliseconds(flags.timeout);
  const baseline = flags.baseline === undefined ? [] : await readBaseline(flags.baseline);
  const onProgress = (line: string): void => {
    if (!json) process.stderr.write(`${paint("dim", printableLine(line), process.stderr)}\n`);
  };

  const { transcript, revisions, ...report } = await (flags.transcript === undefined
    ? interruptible((signal) => check({ revision, timeoutMs, onProgress, signal }))
    : check({ revision }));

  const [findings, nowPassing] = applyBaseline(
    report.findings.filter(
      ({ rule }) => wanted.length === 0 || wanted.some((one) => selects(one, rule)),
    ),
    baseline,
  );
  const notes = [...report.notes];
  if (nowPassing.length > 0)
    notes.push(`These now pass, and can leave the baseline: ${nowPassing.join(", ")}.`);
  const same = shellWords(withoutReporting(args));
  const data: ReportData = {
    subject: `tenon ${name} ${same}`,
    findings,
    revisions,
    notes,
    strict,
    entries: transcript.entries,
    rerun: (rule) => `tenon ${name} --rule ${rule} ${same}`,
  };
  if (json) printJson(jsonReport(data));
  else print(textReport(data));
  // Signals are caught during the save, so that none of them can cut a file short.
  await interruptible(async () => save(flags, data, transcript));
  return findings.some((finding) => failsCommand(finding, strict)) ? 1 : 0;
}
