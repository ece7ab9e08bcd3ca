import {
  PHASE_MEANINGS,
  type Explanation,
  type HttpHead,
  type NegotiatedTerms,
  type RuleProblem,
  type Step,
} from "../../explain/explanation.js";
import { formatDuration } from "../../explain/format.js";
import { codeBlock } from "./code.js";
import { button, h, link, tag, type Child } from "./dom.js";

const NO_ANSWER_MEANINGS = {
  cancelled: "It was cancelled before an answer came, and may or may not have taken effect.",
  open: "It stays open for as long as the subscription lasts.",
  pending: "No answer has come yet.",
  unanswered: "It was never answered, and may or may not have taken effect.",
};
const KINDS = { junk: "not a message", http: "HTTP", remark: "" };

function section(title: string, ...content: Child[]): HTMLElement {
  return h("section", "", h("h3", "", title), content);
}

/** Renders a broken rule, with what was expected beside what happened. */
export function problemCard(problem: RuleProblem, revisions: string[] = []): HTMLElement {
  const { rule, level, side, says, expected, actual, spec } = problem;
  return h(
    "div",
    `problem ${level === "must" ? "bad" : "warn"}`,
    h("b", "", `The ${side} breaks a ${level.toUpperCase()}`),
    h(
      "p",
      "",
      says.split("`").map((part, at) => (at % 2 === 1 ? h("code", "", part) : part)),
    ),
    facts([
      ["Expected", expected],
      ["Got", actual],
      ["Rule", link(spec, rule)],
    ]),
    revisions.length > 0 &&
      h(
        "div",
        "tags",
        revisions.map((revision) => tag(revision)),
      ),
  );
}

function facts(pairs: [string, Child][]): HTMLElement {
  return h(
    "dl",
    "facts",
    pairs.map(([name, value]) => [h("dt", "", name), h("dd", "", value)]),
  );
}

function termsTable(terms: NegotiatedTerms): HTMLElement {
  const party = (name: string, capabilities: string[] = []): Child => [
    name || "unnamed",
    h(
      "div",
      "tags",
      capabilities.map((capability) => tag(capability)),
    ),
  ];
  return facts([
    ["Revision", terms.revision],
    ["Client", party(terms.client, terms.clientCapabilities)],
    ["Server", party(terms.server, terms.serverCapabilities)],
  ]);
}

function headBlock({ line, headers }: HttpHead): HTMLElement {
  const lines = Object.entries(headers).map(([name, value]) => [
    h("span", "key", name),
    `: ${value}\n`,
  ]);
  return h("details", "", h("summary", "", line), h("pre", "code", lines));
}

function pairing(step: Step, index: number, timed: boolean, go: (index: number) => void): Child {
  const { partner, unansweredState, kind, ms } = step;
  if (partner === undefined) return unansweredState && NO_ANSWER_MEANINGS[unansweredState];
  const verb = partner > index ? "Answered by " : kind === "notification" ? "Cancels " : "Answers ";
  const took = timed && ms !== undefined ? ` after ${formatDuration(ms)}` : "";
  return [verb, button(`step ${partner + 1}`, () => go(partner), "link"), `${took}.`];
}

/** Renders everything that is known about one step. */
export function stepDetail(
  explanation: Explanation,
  index: number,
  go: (index?: number) => void,
): Child {
  const step = explanation.steps[index];
  if (!step) return undefined;
  const { kind, from, title, summary, meaning, spec, phase, terms, heads, text, line, task } = step;
  const direction =
    kind === "remark" ? from : from === "client" ? "client → server" : "server → client";
  const sort = kind === "junk" || kind === "http" || kind === "remark" ? KINDS[kind] : kind;
  const paired = pairing(step, index, explanation.timed, go);
  const answered = (kind === "result" || kind === "error") && explanation.steps[step.partner ?? -1];
  const close = button("×", () => go(), "button close");
  close.ariaLabel = "Close this step";
  return [
    h(
      "header",
      "",
      h(
        "p",
        "kicker",
        [`Step ${index + 1}`, direction, sort !== title && sort].filter(Boolean).join(" · "),
      ),
      h(
        "h2",
        step.failed ? "failed" : "",
        title,
        answered && h("small", "", ` for ${answered.title}`),
      ),
      close,
    ),
    h("p", "meaning", meaning, spec && [" ", link(spec, "Read the spec")]),
    step.problems.map((problem) => problemCard(problem)),
    facts([
      ...(paired ? [["Pair", paired] satisfies [string, Child]] : []),
      ...(task === undefined
        ? []
        : [
            [
              "Task",
              ["Made in ", button(`step ${task + 1}`, () => go(task), "link"), "."],
            ] satisfies [string, Child],
          ]),
      ["State", phase && [tag(phase, "phase"), ` ${PHASE_MEANINGS[phase]}`]],
    ]),
    terms && section("What was negotiated", termsTable(terms)),
    heads.length > 0 && section("HTTP", heads.map(headBlock)),
    (text ?? summary) &&
      section(line ? `On the wire · line ${line}` : "On the wire", codeBlock(text ?? summary)),
  ];
}

/** Renders the guide to the diagram, which the side panel shows while no step is selected. */
export function legend({ terms }: Explanation): Child {
  const key = (kind: string, from: string, name: string, meaning: string): Child => [
    h("dt", `is-${kind} from-${from}`, h("i", "arrow")),
    h("dd", "", h("b", "", name), ` ${meaning}`),
  ];
  const keys = (...names: string[]): Child => names.map((name) => h("kbd", "", name));
  return [
    h(
      "header",
      "",
      h("p", "kicker", "Model Context Protocol"),
      h("h2", "plain", "How to read this"),
    ),
    h(
      "p",
      "meaning",
      "A host, such as a chat app, runs one client for each server that it uses. This is what " +
        "one such pair said, from the top down. Choose an arrow to see its message.",
    ),
    h(
      "dl",
      "legend",
      key("request", "client", "A request", "has an id, and is owed one answer."),
      key("result", "server", "A result or an error", "is that answer, under the same id."),
      key("notification", "server", "A notification", "has no id, and gets no answer."),
    ),
    terms && section("What was negotiated", termsTable(terms)),
    section(
      "Keys",
      h(
        "dl",
        "legend",
        [h("dt", "", keys("↑", "↓")), h("dd", "", "The step before or after")],
        [h("dt", "", keys("p")), h("dd", "", "From a request to its answer, and back")],
        [h("dt", "", keys("n")), h("dd", "", "The next problem")],
        [h("dt", "", keys("/")), h("dd", "", "Search")],
        [h("dt", "", keys("Esc")), h("dd", "", "Back to this panel")],
      ),
    ),
  ];
}
