// Spec: https://docs.oasis-open.org/sarif/sarif/v2.1.0/sarif-v2.1.0.html
import { statSync } from "node:fs";
import { relative, sep } from "node:path";
import { VERSION } from "../../util/version.js";
import { brokenRulesOf, HARM_TITLES, type BrokenRule, type ReportData } from "./broken-rules.js";

/**
 * Returns the file to show findings on. They come from traffic and have no line, but code scanning
 * needs a file. This takes the last word of the command that names one in the working folder.
 */
function fileAmong(words: string[]): string {
  const isFile = (word: string): boolean => {
    try {
      return statSync(word).isFile();
    } catch {
      return false;
    }
  };
  const paths = words.filter(isFile).map((word) => relative(".", word).split(sep));
  return (paths.find(([first]) => first !== "..") ?? ["README.md"])
    .map(encodeURIComponent)
    .join("/");
}

/** Escapes a peer's text for a message, in which brackets make a link and braces a placeholder. */
const plain = (text: string): string => text.replace(/[\\[\]]/g, "\\$&").replace(/[{}]/g, "$&$&");

function resultOf(broken: BrokenRule, uri: string): unknown {
  const { rule, must, known, says, revisions, examples, fix, side } = broken;
  const ways = examples.map(({ expected, actual }) => `Expected ${expected}; got ${actual}.`);
  return {
    ruleId: rule,
    level: must ? "error" : "warning",
    message: { text: plain([says, `Broken in ${revisions}.`, ...ways, `Fix: ${fix}`].join(" ")) },
    locations: [{ physicalLocation: { artifactLocation: { uri }, region: { startLine: 1 } } }],
    partialFingerprints: { "tenonRule/v1": `${side}/${rule}${known ? "/known" : ""}` },
    ...(known && { suppressions: [{ kind: "external", justification: "It is in the baseline." }] }),
  };
}

/** Formats the report as SARIF 2.1.0, with a result for each broken rule. */
export function sarifReport(data: ReportData, subjectWords: string[]): string {
  const broken = brokenRulesOf(data);
  const uri = fileAmong(subjectWords);
  const rules = [...new Map(broken.map((one) => [one.rule, one])).values()].map(
    ({ rule, says, fix, spec, harm }) => ({
      id: rule,
      shortDescription: { text: plain(says) },
      help: { text: plain(fix) },
      helpUri: spec,
      properties: { tags: [HARM_TITLES[harm]] },
    }),
  );
  const notifications = data.unfinished.map((reason) => ({
    level: "error",
    message: { text: plain(`The check did not finish: ${reason}.`) },
  }));
  const run = {
    tool: { driver: { name: "tenon", version: VERSION, rules } },
    invocations: [
      {
        executionSuccessful: notifications.length === 0,
        toolExecutionNotifications: notifications,
      },
    ],
    results: broken.map((one) => resultOf(one, uri)),
  };
  const log = {
    $schema: "https://json.schemastore.org/sarif-2.1.0.json",
    version: "2.1.0",
    runs: [run],
  };
  return `${JSON.stringify(log, null, 2)}\n`;
}
