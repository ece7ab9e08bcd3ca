import { plain, plainLine } from "../protocol/text.js";
import { indentJson } from "./story/indent.js";
import { counted, duration, PHASES, type Step, type Story, type Terms } from "./story/story.js";

type Colour = "bold" | "dim" | "red" | "green" | "yellow" | "cyan" | "magenta";

/** How to show a story in a terminal. */
export interface TerminalOptions {
  paint(colour: Colour, text: string): string;
  /** Prints each message whole, with its HTTP headers. */
  messages?: boolean;
}

const MARKS = { good: ["green", "✓"], plain: ["dim", "·"], bad: ["red", "✗"] } as const;
const FATES = { cancelled: "cancelled", open: "stays open", unanswered: "never answered" };

function safe(text: string): string {
  return plainLine(text, 400);
}

function termLines(terms: Terms): string[] {
  const party = (name: string, verb: string, capabilities: string[]): string =>
    `${name || "unnamed"}; ${verb} ${capabilities.join(", ") || "nothing"}`;
  return [
    `revision  ${terms.revision}`,
    `client    ${party(terms.client, "declares", terms.clientCapabilities)}`,
    `server    ${party(terms.server, "declares", terms.serverCapabilities)}`,
  ].map(safe);
}

function pairing({ kind, partner, ms, fate }: Step, index: number, timed: boolean): string {
  if (fate) return `(${FATES[fate]})`;
  if (partner === undefined || partner > index) return "";
  if (kind === "notification") return `(cancels step ${partner + 1})`;
  return `(answers step ${partner + 1}${timed && ms !== undefined ? ` in ${duration(ms)}` : ""})`;
}

function headline(step: Step, { paint }: TerminalOptions): string {
  const { kind, from, title, id, gist, failed } = step;
  const arrow = from === "client" ? "client → server" : "client ← server";
  const who = (kind === "remark" ? (from ?? "") : arrow).padEnd(arrow.length);
  const parts = [
    paint(kind === "remark" ? "dim" : from === "client" ? "cyan" : "magenta", who),
    paint(failed ? "red" : "bold", safe(title)) + (id ? paint("dim", ` #${safe(id)}`) : ""),
    safe(gist),
  ];
  return parts.filter(Boolean).join("  ");
}

function* details(step: Step, { paint, messages }: TerminalOptions): Generator<string> {
  if (step.topic !== "stderr" && step.title !== "note") yield paint("dim", step.meaning);
  for (const { line, headers } of step.heads) {
    if (messages || step.kind !== "http") yield paint("dim", safe(line));
    if (!messages) continue;
    for (const [name, value] of Object.entries(headers)) yield safe(`${name}: ${value}`);
  }
  if (messages && step.kind !== "remark" && step.text)
    yield* plain(indentJson(step.text)).split("\n");
  if (step.terms) yield* termLines(step.terms).map((line) => paint("green", line));
  if (step.entered && step.phase)
    yield paint("yellow", `state     ${step.phase}. ${PHASES[step.phase]}`);
  for (const { rule, level, side, says, expected, actual, spec } of step.problems) {
    const colour = level === "must" ? "red" : "yellow";
    yield paint(colour, `✗ The ${side} breaks ${rule} (${level.toUpperCase()}): ${says}`);
    yield `  Expected ${safe(expected)}; got ${safe(actual)}.`;
    yield paint("dim", `  ${spec}`);
  }
}

/** A story as lines of text in which nothing that a peer sent can drive a terminal. */
export function* terminalLines(story: Story, options: TerminalOptions): Generator<string> {
  const { steps, timed, source, leads } = story;
  const { paint } = options;
  const width = String(steps.length).length;
  const margin = " ".repeat(width + 2 + (timed ? 10 : 0));
  if (source) yield* [paint("bold", safe(source)), ""];
  for (const [index, step] of steps.entries()) {
    const time = timed ? `${duration(step.time).padStart(8)}  ` : "";
    const place = paint("dim", `${String(index + 1).padStart(width)}  ${time}`);
    const paired = pairing(step, index, timed);
    yield place + headline(step, options) + (paired && `  ${paint("dim", paired)}`);
    for (const line of details(step, options)) yield margin + line;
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
    const where = step === undefined ? "" : paint("dim", ` (step ${step + 1})`);
    yield `${paint(colour, mark)} ${safe(text)}${where}`;
  }
}
