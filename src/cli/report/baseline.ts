import type { Finding } from "../../conformance/finding.js";
import { readTextWithin } from "../../inspector/files.js";
import { dig, objects, readJson, show } from "../../transcript/json.js";
import type { ReportedFinding } from "./broken-rules.js";

const MAX_BYTES = 32 * 1024 * 1024;

/** A failure that a baseline expects. Without a revision or a side, it matches all of them. */
export type BaselineEntry = Partial<Record<"rule" | "revision" | "side", unknown>>;

/** Reads the known failures from what `--json` printed, or from a list in the same form. */
export async function readBaseline(path: string): Promise<BaselineEntry[]> {
  const text = await readTextWithin(path, MAX_BYTES, `the baseline ${path}`);
  // `trim` also drops a byte order mark.
  const baseline = readJson(text.trim());
  const [version = 1, findings] = [dig(baseline, "version"), dig(baseline, "findings")];
  if (version !== 1) {
    throw new Error(
      `The baseline ${path} has version ${show(version)}; this tenon reads version 1.`,
    );
  }
  if (!Array.isArray(findings) || !findings.every((one) => typeof dig(one, "rule") === "string")) {
    throw new Error(
      `The baseline ${path} is not what --json prints: expected UTF-8 JSON such as ` +
        '{"version":1,"findings":[{"rule":"http.origin"}]}.',
    );
  }
  return objects(findings).filter(({ status = "fail" }) => status === "fail");
}

const covers = (expected: BaselineEntry, finding: Finding): boolean =>
  (["rule", "revision", "side"] as const).every(
    (name) => (expected[name] ?? finding[name]) === finding[name],
  );

/** Marks the failures that a baseline expects, and lists the baseline's rules that now pass. */
export function applyBaseline(
  findings: Finding[],
  baseline: BaselineEntry[],
): [ReportedFinding[], nowPassing: string[]] {
  const isKnown = (finding: Finding): boolean =>
    finding.status === "fail" && baseline.some((expected) => covers(expected, finding));
  const nowPassing = baseline.filter((expected) => {
    const statuses = findings.filter((one) => covers(expected, one)).map(({ status }) => status);
    return statuses.includes("pass") && !statuses.includes("fail");
  });
  return [
    findings.map((finding) => (isKnown(finding) ? { ...finding, known: true } : finding)),
    [...new Set(nowPassing.map(({ rule }) => String(rule)))],
  ];
}
