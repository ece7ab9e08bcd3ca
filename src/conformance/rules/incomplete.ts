// Says which rules can be judged from a host's log, or from a transcript that has lost lines. A log
// leaves out framing, headers and whatever its host could not parse, and a host may write a message
// anew before it logs it. So only the rules that read one whole message and its answer are judged.
import type { TranscriptHeader } from "../../transcript/format.js";

/** The rules that any record can show. */
export const SELF_CONTAINED_RULES = new Set([
  "message.json",
  "message.error-data",
  "errors.reserved-codes",
  "meta.key-format",
  "schema.valid",
  "icons.source",
  "lifecycle.initialize-result",
  "discover.result",
  "ping.empty-result",
  "progress.shape",
  "logging.shape",
  "rounds.shape",
  "rounds.not-empty",
  "tools.list-result",
  "tools.call-result",
  "tools.name-format",
  "tools.header-marks",
  "resources.list-result",
  "resources.read-result",
  "resources.uri",
  "resources.uri-template",
  "prompts.list-result",
  "prompts.get-result",
  "completion.result",
  "completion.limit",
  "elicitation.shape",
  "sampling.shape",
  "apps.tool-meta",
  "apps.link-scheme",
  "apps.flat-link",
  "apps.sandbox-not-on-tool",
]);

/** Returns the reason why a rule cannot be judged from a transcript, if there is one. */
export function reasonNotToJudge(
  rule: string,
  { log, gaps }: TranscriptHeader,
): string | undefined {
  if (SELF_CONTAINED_RULES.has(rule)) return undefined;
  if (log !== undefined) return "A log leaves out or rewrites what this rule needs.";
  return gaps ? "The file has lost lines that this rule may need." : undefined;
}
