import { printable, printableLine } from "../util/text.js";
import { indentJson } from "./explain/indent.js";
import { counted, duration, PHASES, type Step, type Story, type Terms } from "./explain/story.js";

type Colour = "bold" | "dim" | "red" | "green" | "yellow" | "cyan" | "magenta";

/** How to show an explanation in a terminal. */
export interface TerminalOptions {
  paint(colour: Colour, text: string): string;
  /** Whether to print each message in full, with its HTTP headers. */
  messages?: boolean;
  /** The terminal's width. Without it, lines are not broken. */
  columns?: number;
}

const MARKS = { good: ["green", "✓"], plain: ["dim", "·"], bad: ["red", "✗"] } as const;
const LABEL = 10;
const NARROWEST = 40;
const FATES = {
  cancelled: "cancelled",
  open: "stays open",
  pending: "not answered yet",
  unanswered: "never answered",
};

function safe(text: string): string {
  return printableLine(text, 400);
}

/** Wraps a line between words. A word that is too long, such as a link, is not broken. */
function wrapped(text: string, width: number): string[] {
  if (text.length <= width) return [text];
  const lines: string[] = [];
  for (const word of text.split(" ")) {
    const last = lines.at(-1);
    if (last === undefined || last.length + word.length >= width) lines.push(word);
    else lines[lines.length - 1] = `${last} ${word}`;
  }
  return lines;
}

function termsOf(terms: Terms): [label: string, text: string][] {
  const party = (name: string, capabilities?: string[]): string =>
    (name || "unnamed") +
    (capabilities ? `, with ${capabilities.join(", ") || "no capabilities"}` : "");
  return [
    ["revision", terms.revision],
    ["client", party(terms.client, terms.clientCapabilities)],
    ["server", party(terms.server, terms.serverCapabilities)],
  ];
}

function pairing({ kind, partner, ms, fate }: Step, index: number, timed: boolean): string {
  if (fate) return `(${FATES[fate]})`;
  if (partner === undefined || partner > index) return "";
  if (kind === "notification") return `(cancels step ${partner + 1})`;
  return `(answers step ${partner + 1}${timed && ms !== undefined ? ` in ${duration(ms)}` : ""})`;
}

/** Renders who sent what. A summary that does not fit on the first line goes below it. */
function* headline(
  step: Step,
  paired: string,
  { paint }: TerminalOptions,
  width: number,
): Generator<string> {
  const { kind, from, failed } = step;
  const arrow = from === "client" ? "client → server" : "client ← server";
  const who = (kind === "remark" ? (from ?? "") : arrow).padEnd(arrow.length);
  const [title, gist, id] = [
    safe(step.title),
    safe(step.gist),
    step.id ? ` #${safe(step.id)}` : "",
  ];
  const fits = [who, title + id, gist, paired].join("  ").length <= width;
  const parts = [
    paint(kind === "remark" ? "dim" : from === "client" ? "cyan" : "magenta", who),
    paint(failed ? "red" : "bold", title) + (id && paint("dim", id)),
    fits && gist,
    paired && paint("dim", paired),
  ];
  yield parts.filter(Boolean).join("  ");
  if (!fits && gist) yield* wrapped(gist, width);
}

function* details(
  step: Step,
  { paint, messages }: TerminalOptions,
  width: number,
): Generator<string> {
  const say = (colour: Colour, text: string, label = ""): string[] =>
    wrapped(text, width - label.length).map((line, at) =>
      paint(colour, (at === 0 ? label : " ".repeat(label.length)) + line),
    );
  if (step.topic !== "stderr" && step.title !== "note") yield* say("dim", step.meaning);
  const heads = step.heads.map(({ line }) => safe(line));
  if (!messages && step.kind !== "http" && heads.length > 0) yield paint("dim", heads.join(" → "));
  for (const { line, headers } of messages ? step.heads : []) {
    yield paint("dim", safe(line));
    for (const [name, value] of Object.entries(headers)) yield safe(`${name}: ${value}`);
  }
  if (messages && step.kind !== "remark" && step.text)
    yield* printable(indentJson(step.text)).split("\n");
  for (const [label, text] of step.terms ? termsOf(step.terms) : []) {
    yield* say("green", safe(text), label.padEnd(LABEL));
  }
  if (step.entered && step.phase) {
    yield* say("yellow", `${step.phase}. ${PHASES[step.phase]}`, "state".padEnd(LABEL));
  }
  for (const { rule, level, side, says, expected, actual, spec } of step.problems) {
    const colour = level === "must" ? "red" : "yellow";
    yield* say(colour, `The ${side} breaks ${rule} (${level.toUpperCase()}): ${says}`, "✗ ");
    yield* say(colour, `Expected ${safe(expected)}; got ${safe(actual)}.`, "  ");
    yield paint("dim", `  ${spec}`);
  }
}

/** Renders an explanation as lines of text. Control characters that a peer sent are escaped. */
export function* terminalLines(story: Story, options: TerminalOptions): Generator<string> {
  const { steps, timed, source, leads } = story;
  const { paint, columns = Infinity } = options;
  const width = String(steps.length).length;
  const margin = " ".repeat(width + 2 + (timed ? 10 : 0));
  const room = Math.max(NARROWEST, columns - margin.length);
  if (source) yield* [...wrapped(safe(source), columns).map((line) => paint("bold", line)), ""];
  for (const [index, step] of steps.entries()) {
    const time = timed ? `${duration(step.time).padStart(8)}  ` : "";
    const place = paint("dim", `${String(index + 1).padStart(width)}  ${time}`);
    const paired = pairing(step, index, timed);
    const [first, ...more] = headline(step, paired, options, room);
    yield place + first;
    for (const line of more) yield margin + line;
    for (const line of details(step, options, room)) yield margin + line;
    if (step.topic !== "stderr" || steps[index + 1]?.topic !== "stderr") yield "";
  }
  const messages = steps.filter(({ kind }) => kind !== "remark" && kind !== "http").length;
  const revision = story.terms && `under ${safe(story.terms.revision)}`;
  const summary = [
    counted(messages, "message"),
    revision,
    story.transport && `over ${story.transport}`,
  ];
  yield paint("bold", summary.filter(Boolean).join(" "));
  for (const { tone, text, step } of leads) {
    const [colour, mark] = MARKS[tone];
    const lines = wrapped(
      safe(text) + (step === undefined ? "" : ` (step ${step + 1})`),
      columns - 2,
    );
    yield* lines.map((line, at) => `${at === 0 ? paint(colour, mark) : " "} ${line}`);
  }
}
