// Turns a transcript into an `Explanation`. `steps.ts` makes the steps and pairs them, the checker's
// findings are attached to the steps that break a rule, and the headlines are written from the
// result. Where connections must not be confused, each is explained by itself, and `merge.ts` puts
// the steps back in their order.
import type { Finding, Violation } from "../../conformance/finding.js";
import { judgePaired } from "../../conformance/judge.js";
import { RULES } from "../../conformance/rules/index.js";
import { pairTranscript } from "../../transcript/pair-transcript.js";
import { isProblem, type Explanation, type RuleProblem } from "./explanation.js";
import { headlinesOf } from "./headlines.js";
import type { HostNotes } from "./host-reports.js";
import { lossHeadlines } from "./losses.js";
import {
  mergeSteps,
  partsByServer,
  serverHeadlines,
  splitByConnection,
  type ExplainedPart,
} from "./merge.js";
import { isUndeclaredListing } from "./outcomes.js";
import type { ExplainSource } from "./source.js";
import { StepBuilder } from "./steps.js";
import { TRANSPORT_MEANINGS } from "./transport-events.js";
import { withoutViewSteps } from "./views.js";

const RULE_WORDING = new Map(RULES.map(({ id, says }) => [id, says]));

/** Combines one violation with the wording of its rule and the link to the spec. */
export function ruleProblemOf(
  { rule, level, side, spec }: Finding,
  { expected, actual }: Violation,
): RuleProblem {
  return { rule, level, side, says: RULE_WORDING.get(rule) ?? "", expected, actual, spec };
}

function attachProblems(findings: Finding[], { steps, stepAt }: StepBuilder): void {
  for (const finding of findings) {
    for (const violation of finding.violations) {
      steps[Math.max(0, stepAt[violation.entry] ?? 0)]?.problems.push(
        ruleProblemOf(finding, violation),
      );
    }
  }
}

function firstProblemOf({ steps, stepOf }: StepBuilder): number {
  const harmless = new Set<number>();
  for (const [message, index] of stepOf) if (isUndeclaredListing(message)) harmless.add(index);
  return steps.findIndex(
    (step, index) => isProblem(step) && (!harmless.has(index) || step.problems.length > 0),
  );
}

function explainPart(source: ExplainSource): ExplainedPart {
  const conversation = pairTranscript(source);
  const builder = new StepBuilder(source, conversation);
  const { steps, stepOf, entryOf } = builder;
  const findings = judgePaired(conversation, source.header);
  attachProblems(findings, builder);
  const notes: HostNotes = new Map();
  for (const [index, number] of entryOf.entries()) {
    const entry = source.entries[number];
    if (entry?.kind === "note" && entry.report) notes.set(index, entry);
  }
  const transport = conversation.sessions.at(-1)?.connection.transport;
  return {
    source,
    steps,
    entryOf,
    firstProblem: firstProblemOf(builder),
    transport: transport && TRANSPORT_MEANINGS[transport][0],
    headlines: headlinesOf(
      { source, conversation, steps: withoutViewSteps(steps), stepOf, notes },
      findings,
    ),
  };
}

/**
 * Explains a transcript step by step. The time that it takes is linear in the transcript's size.
 * While a transcript is growing, the headlines and the terms are those of its latest connection.
 * For a host's log, they are those of each server's latest connection.
 */
export function explainTranscript(source: ExplainSource): Explanation {
  const sources =
    source.growing || source.header.log !== undefined ? splitByConnection(source) : [source];
  const parts = sources.map(explainPart);
  const steps = mergeSteps(parts);
  const byServer = partsByServer(parts);
  for (const [server, own] of byServer.size > 1 ? byServer : [])
    for (const step of own.flatMap((part) => part.steps)) step.server = server;
  const latest = byServer.size > 1 ? undefined : parts.at(-1);
  return {
    source: source.header.source,
    timed: !source.bare,
    terms: latest?.steps.findLast(({ terms }) => terms)?.terms,
    transport: latest?.transport,
    headlines: [...lossHeadlines(source, steps), ...serverHeadlines(byServer)],
    steps,
  };
}
