// Headlines are the few sentences that a reader should see first. They say whether the server's
// tools reached the host and, if not, why; what failed; and which rules were broken.
import type { Finding } from "../../conformance/finding.js";
import { dig, objects } from "../../transcript/json.js";
import type { PairedTranscript, RecordedMessage } from "../../transcript/types.js";
import { counted, type Lead, type Step } from "./story.js";
import { someOf, words } from "./summary.js";
import { followTasks } from "./tasks.js";

/** What headlines are made from: a paired transcript, the checker's findings and the steps. */
interface Evidence {
  conversation: PairedTranscript;
  findings: Finding[];
  steps: Step[];
  stepOf: Map<RecordedMessage, number>;
}

function bad(text: string, step: number | undefined): Lead {
  return { tone: "bad", text, step };
}

function quoted({ title, gist }: Step): string {
  return gist ? `${title}: ${gist}` : title;
}

/** Says how the server exited, and quotes the line of its stderr that most likely says why. */
function lastWords(steps: Step[], exit: number): string {
  // A stack trace ends with its frames and a version number. The cause is further up.
  const log = steps.slice(0, exit).filter(({ topic, gist }) => topic === "stderr" && gist.trim());
  const cause = log.findLast(({ gist }) => /^\S*(error|exception)\b/i.test(gist)) ?? log.at(-1);
  return `the server exited ${steps[exit]?.gist}.${cause ? ` It wrote: ${cause.gist}` : ""}`;
}

/** Ends a sentence. If the step at `index` is the server's exit, the ending describes it. */
function andExit(steps: Step[], index: number): string {
  return steps[index]?.title === "exits" ? `, and ${lastWords(steps, index)}` : ".";
}

/** Finds the last transport failure at or after step `since`, which may be why nothing followed. */
function breakdown(steps: Step[], since = 0): Lead | undefined {
  const index = steps.findLastIndex(
    ({ failed, kind }) => failed && (kind === "http" || kind === "remark"),
  );
  const step = steps[index];
  if (!step || index < since) return undefined;
  if (step.kind === "http") return bad(`the server answered ${step.title}. ${step.meaning}`, index);
  if (step.title !== "exits") return bad(`${quoted(step).replace(/\.$/, "")}.`, index);
  return bad(lastWords(steps, index), index);
}

function whyNoAnswer(request: RecordedMessage, { steps, stepOf }: Evidence): Lead {
  const asked = stepOf.get(request);
  const reply = request.response ?? request.frame.replies[0];
  const answered = reply && stepOf.get(reply);
  const answer = steps[answered ?? -1];
  if (answer) return bad(`${request.method} was answered with ${quoted(answer)}`, answered);
  if (steps[asked ?? -1]?.fate === "pending") {
    return { tone: "plain", text: `${request.method} has not been answered yet.`, step: asked };
  }
  // A server that only prints its usage, or has nothing to keep it alive, exits with code 0. That
  // does not count as a failed step, so it has to be looked for here.
  const end = steps.findIndex(
    ({ kind, title }, index) =>
      index > (asked ?? 0) && kind === "remark" && /^(exits|closes the pipe)$/.test(title),
  );
  const head = steps[steps[asked ?? -1]?.partner ?? -1];
  const fate = head ? `answered with ${quoted(head)}` : `never answered${andExit(steps, end)}`;
  return breakdown(steps, asked) ?? bad(`${request.method} was ${fate}`, asked);
}

function whyNotAsked(requests: RecordedMessage[], evidence: Evidence): Lead {
  const { steps, stepOf } = evidence;
  const opening = requests.findLast(({ method }) => /^(initialize|server\/discover)$/.test(method));
  const worked = requests.some((request) => request.result);
  if (opening && !worked) return whyNoAnswer(opening, evidence);
  const crash = worked ? undefined : breakdown(steps);
  if (crash) return crash;
  if (requests.length === 0) {
    const exit = steps.findIndex(({ kind, title }) => kind === "remark" && title === "exits");
    return bad(`the client sent no request${andExit(steps, exit)}`, exit === -1 ? undefined : exit);
  }
  const at = opening?.response && stepOf.get(opening.response);
  const [proposed, picked] = [opening?.params.protocolVersion, opening?.result?.protocolVersion];
  if (proposed !== picked && requests.at(-1) === opening) {
    const text = `the client proposed ${words(proposed)}, the server picked ${words(picked) || "no revision"}, and the client went no further.`;
    return bad(text, at);
  }
  if (opening?.result && !dig(opening.result, "capabilities", "tools")) {
    return bad(
      'the server does not declare the "tools" capability, so the client did not ask.',
      at,
    );
  }
  return breakdown(steps, at) ?? { tone: "plain", text: "the client never sent tools/list." };
}

/** Lists the reasons why a host might drop or miss tools that the server did list. */
function doubtsAbout(
  last: RecordedMessage,
  messages: RecordedMessage[],
  { steps, stepOf }: Evidence,
): Lead[] {
  const at = last.response && stepOf.get(last.response);
  const doubts: Lead[] = [];
  if (steps[at ?? -1]?.problems.some(({ level }) => level === "must")) {
    doubts.push(bad("The list of tools breaks a rule, and a strict host drops all of it.", at));
  }
  if (last.result?.nextCursor !== undefined) {
    doubts.push(bad("The list of tools has another page, which the client never fetched.", at));
  }
  const changed = messages.findLast(({ method }) => method === "notifications/tools/list_changed");
  if (changed && changed.entry > (last.response ?? last).entry) {
    const text = "The tools changed after that, and the client did not list them again.";
    doubts.push({ tone: "plain", text, step: stepOf.get(changed) });
  }
  return doubts;
}

function toolLeads(evidence: Evidence): Lead[] {
  const { conversation, stepOf } = evidence;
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
    const why = asked ? whyNoAnswer(asked, evidence) : whyNotAsked(requests, evidence);
    return [{ ...why, text: `No tools were listed: ${why.text}` }];
  }
  const first = pages.findLastIndex(({ params }) => params.cursor === undefined);
  const tools = pages.slice(Math.max(first, 0)).flatMap(({ result }) => objects(result?.tools));
  const step = last.response && stepOf.get(last.response);
  const text = `The server listed ${counted(tools.length, "tool")}: ${someOf(tools.map(({ name }) => name))}.`;
  return [
    tools.length > 0
      ? { tone: "good", text, step }
      : bad("The server's list of tools is empty.", step),
    ...doubtsAbout(last, messages, evidence),
  ];
}

function junkLeads({ steps }: Evidence): Lead[] {
  const index = steps.findIndex(
    ({ kind, from, gist }) => kind === "junk" && from === "server" && gist,
  );
  const step = steps[index];
  if (!step) return [];
  return [
    bad(
      `The server sent text that is no message, at which some hosts give up: ${step.gist}`,
      index,
    ),
  ];
}

/** Counts the failed and unanswered requests that no earlier headline has mentioned. */
function failureLeads({ steps }: Evidence, told: Lead[]): Lead[] {
  const shown = new Set(told.map(({ step }) => step));
  const find = (test: (step: Step) => unknown): number[] =>
    steps.flatMap((step, index) => (test(step) && !shown.has(index) ? [index] : []));
  const lead = (found: number[], what: string): Lead[] => {
    const [step] = found;
    if (step === undefined) return [];
    const text = `${counted(found.length, "request")} ${what}${found.length > 1 ? ", first" : ":"} ${quoted(steps[step]!)}`;
    return [{ tone: "plain", text, step }];
  };
  return [
    ...lead(
      find(({ failed, kind, partner }) => failed && kind !== "request" && partner !== undefined),
      "failed",
    ),
    ...lead(
      find(({ fate }) => fate === "unanswered"),
      "got no answer",
    ),
  ];
}

function ruleLead({ findings, steps }: Evidence): Lead {
  const rules = (status: Finding["status"]): string[] => [
    ...new Set(findings.filter((finding) => finding.status === status).map(({ rule }) => rule)),
  ];
  const [broken, kept] = [rules("fail"), rules("pass")];
  if (broken.length > 0) {
    const first = steps.findIndex(({ problems }) => problems.length > 0);
    return bad(`${counted(broken.length, "rule")} broken: ${someOf(broken)}.`, first);
  }
  if (kept.length === 0) return { tone: "plain", text: "Nothing here puts a rule to the test." };
  return {
    tone: "good",
    text: `No rule is broken, of the ${kept.length} that this conversation tests.`,
  };
}

/** Returns the few sentences that sum up a conversation. */
export function leadsOf(evidence: Evidence): Lead[] {
  const leads = [
    ...toolLeads(evidence),
    ...junkLeads(evidence),
    ...followTasks(evidence.stepOf, evidence.steps),
  ];
  return [...leads, ...failureLeads(evidence, leads), ruleLead(evidence)];
}
