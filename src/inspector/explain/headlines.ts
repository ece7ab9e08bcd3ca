// Headlines are the few sentences that a reader should see first. They say whether the server's
// tools reached the host and, if not, why; what failed; and which rules were broken.
import type { Finding } from "../../conformance/finding.js";
import { dig, objects } from "../../transcript/json.js";
import type { PairedTranscript, RecordedMessage } from "../../transcript/types.js";
import type { Headline, Step } from "./explanation.js";
import { displayValue, formatCount } from "./format.js";
import { listFirstFew } from "./summary.js";
import { linkTaskSteps } from "./tasks.js";

/** What headlines are made from: a paired transcript, the checker's findings and the steps. */
interface HeadlineInput {
  conversation: PairedTranscript;
  findings: Finding[];
  steps: Step[];
  stepOf: Map<RecordedMessage, number>;
}

function bad(text: string, step: number | undefined): Headline {
  return { tone: "bad", text, step };
}

function describeStep({ title, summary }: Step): string {
  return summary ? `${title}: ${summary}` : title;
}

/** Says how the server exited, and quotes the line of its stderr that most likely says why. */
function describeExit(steps: Step[], exit: number): string {
  // A stack trace ends with its frames and a version number. The cause is further up.
  const log = steps
    .slice(0, exit)
    .filter(({ topic, summary }) => topic === "stderr" && summary.trim());
  const cause =
    log.findLast(({ summary }) => /^\S*(error|exception)\b/i.test(summary)) ?? log.at(-1);
  return `the server exited ${steps[exit]?.summary}.${cause ? ` It wrote: ${cause.summary}` : ""}`;
}

/** Ends a sentence. If the step at `index` is the server's exit, the ending describes it. */
function exitClause(steps: Step[], index: number): string {
  return steps[index]?.title === "exits" ? `, and ${describeExit(steps, index)}` : ".";
}

/** Finds the last transport failure at or after step `since`, which may be why nothing followed. */
function transportFailure(steps: Step[], since = 0): Headline | undefined {
  const index = steps.findLastIndex(
    ({ failed, kind }) => failed && (kind === "http" || kind === "remark"),
  );
  const step = steps[index];
  if (!step || index < since) return undefined;
  if (step.kind === "http") return bad(`the server answered ${step.title}. ${step.meaning}`, index);
  if (step.title !== "exits") return bad(`${describeStep(step).replace(/\.$/, "")}.`, index);
  return bad(describeExit(steps, index), index);
}

function whyNoAnswer(request: RecordedMessage, { steps, stepOf }: HeadlineInput): Headline {
  const asked = stepOf.get(request);
  const reply = request.response ?? request.frame.replies[0];
  const answered = reply && stepOf.get(reply);
  const answer = steps[answered ?? -1];
  if (answer) return bad(`${request.method} was answered with ${describeStep(answer)}`, answered);
  if (steps[asked ?? -1]?.unansweredState === "pending") {
    return { tone: "plain", text: `${request.method} has not been answered yet.`, step: asked };
  }
  // A server that only prints its usage, or has nothing to keep it alive, exits with code 0. That
  // does not count as a failed step, so it has to be looked for here.
  const end = steps.findIndex(
    ({ kind, title }, index) =>
      index > (asked ?? 0) && kind === "remark" && /^(exits|closes the pipe)$/.test(title),
  );
  const head = steps[steps[asked ?? -1]?.partner ?? -1];
  const outcome = head
    ? `answered with ${describeStep(head)}`
    : `never answered${exitClause(steps, end)}`;
  return transportFailure(steps, asked) ?? bad(`${request.method} was ${outcome}`, asked);
}

function whyNotListed(requests: RecordedMessage[], input: HeadlineInput): Headline {
  const { steps, stepOf } = input;
  const opening = requests.findLast(({ method }) => /^(initialize|server\/discover)$/.test(method));
  const worked = requests.some((request) => request.result);
  if (opening && !worked) return whyNoAnswer(opening, input);
  const crash = worked ? undefined : transportFailure(steps);
  if (crash) return crash;
  if (requests.length === 0) {
    const exit = steps.findIndex(({ kind, title }) => kind === "remark" && title === "exits");
    return bad(
      `the client sent no request${exitClause(steps, exit)}`,
      exit === -1 ? undefined : exit,
    );
  }
  const at = opening?.response && stepOf.get(opening.response);
  const [proposed, picked] = [opening?.params.protocolVersion, opening?.result?.protocolVersion];
  if (proposed !== picked && requests.at(-1) === opening) {
    const text =
      `the client proposed ${displayValue(proposed)}, ` +
      `the server picked ${displayValue(picked) || "no revision"}, and the client went no further.`;
    return bad(text, at);
  }
  if (opening?.result && !dig(opening.result, "capabilities", "tools")) {
    return bad(
      'the server does not declare the "tools" capability, so the client did not ask.',
      at,
    );
  }
  return (
    transportFailure(steps, at) ?? { tone: "plain", text: "the client never sent tools/list." }
  );
}

/** Lists the reasons why a host might drop or miss tools that the server did list. */
function toolListWarnings(
  last: RecordedMessage,
  messages: RecordedMessage[],
  { steps, stepOf }: HeadlineInput,
): Headline[] {
  const at = last.response && stepOf.get(last.response);
  const warnings: Headline[] = [];
  if (steps[at ?? -1]?.problems.some(({ level }) => level === "must")) {
    warnings.push(bad("The list of tools breaks a rule, and a strict host drops all of it.", at));
  }
  if (last.result?.nextCursor !== undefined) {
    warnings.push(bad("The list of tools has another page, which the client never fetched.", at));
  }
  const changed = messages.findLast(({ method }) => method === "notifications/tools/list_changed");
  if (changed && changed.entry > (last.response ?? last).entry) {
    const text = "The tools changed after that, and the client did not list them again.";
    warnings.push({ tone: "plain", text, step: stepOf.get(changed) });
  }
  return warnings;
}

function toolHeadlines(input: HeadlineInput): Headline[] {
  const { conversation, stepOf } = input;
  const messages = conversation.sessions.flatMap((session) => session.messages);
  messages.sort((a, b) => a.entry - b.entry);
  const requests = messages.filter(({ kind, from }) => kind === "request" && from === "client");
  const lists = requests.filter(({ method }) => method === "tools/list");
  const pages = lists.filter(({ result }) => result);
  const last = pages.at(-1);
  if (!last) {
    const asked = lists.at(-1);
    // A client that calls a tool without listing it knows the tool from an earlier conversation.
    if (!asked && requests.some(({ method, result }) => method === "tools/call" && result))
      return [];
    const why = asked ? whyNoAnswer(asked, input) : whyNotListed(requests, input);
    return [{ ...why, text: `No tools were listed: ${why.text}` }];
  }
  const first = pages.findLastIndex(({ params }) => params.cursor === undefined);
  const tools = pages.slice(Math.max(first, 0)).flatMap(({ result }) => objects(result?.tools));
  const step = last.response && stepOf.get(last.response);
  const names = listFirstFew(tools.map(({ name }) => name));
  const text = `The server listed ${formatCount(tools.length, "tool")}: ${names}.`;
  return [
    tools.length > 0
      ? { tone: "good", text, step }
      : bad("The server's list of tools is empty.", step),
    ...toolListWarnings(last, messages, input),
  ];
}

function junkHeadlines({ steps }: HeadlineInput): Headline[] {
  const index = steps.findIndex(
    ({ kind, from, summary }) => kind === "junk" && from === "server" && summary,
  );
  const step = steps[index];
  if (!step) return [];
  return [
    bad(
      `The server sent text that is no message, at which some hosts give up: ${step.summary}`,
      index,
    ),
  ];
}

/** Counts the failed and unanswered requests that no earlier headline has mentioned. */
function failureHeadlines({ steps }: HeadlineInput, earlier: Headline[]): Headline[] {
  const shown = new Set(earlier.map(({ step }) => step));
  const find = (test: (step: Step) => unknown): number[] =>
    steps.flatMap((step, index) => (test(step) && !shown.has(index) ? [index] : []));
  const headline = (found: number[], what: string): Headline[] => {
    const [step] = found;
    if (step === undefined) return [];
    const count = formatCount(found.length, "request");
    const separator = found.length > 1 ? ", first" : ":";
    const text = `${count} ${what}${separator} ${describeStep(steps[step]!)}`;
    return [{ tone: "plain", text, step }];
  };
  return [
    ...headline(
      find(({ failed, kind, partner }) => failed && kind !== "request" && partner !== undefined),
      "failed",
    ),
    ...headline(
      find(({ unansweredState: outcome }) => outcome === "unanswered"),
      "got no answer",
    ),
  ];
}

function ruleHeadline({ findings, steps }: HeadlineInput): Headline {
  const rules = (status: Finding["status"]): string[] => [
    ...new Set(findings.filter((finding) => finding.status === status).map(({ rule }) => rule)),
  ];
  const [broken, kept] = [rules("fail"), rules("pass")];
  if (broken.length > 0) {
    const first = steps.findIndex(({ problems }) => problems.length > 0);
    return bad(`${formatCount(broken.length, "rule")} broken: ${listFirstFew(broken)}.`, first);
  }
  if (kept.length === 0) return { tone: "plain", text: "Nothing here puts a rule to the test." };
  return {
    tone: "good",
    text: `No rule is broken, of the ${kept.length} that this conversation tests.`,
  };
}

/** Returns the few sentences that sum up a conversation. */
export function headlinesOf(input: HeadlineInput): Headline[] {
  const headlines = [
    ...toolHeadlines(input),
    ...junkHeadlines(input),
    ...linkTaskSteps(input.stepOf, input.steps),
  ];
  return [...headlines, ...failureHeadlines(input, headlines), ruleHeadline(input)];
}
