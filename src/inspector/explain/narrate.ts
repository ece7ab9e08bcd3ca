// Turns a transcript into an `Explanation`. Most entries become one step each. The steps are then
// paired (each request with its response), the checker's findings are attached to the steps that
// break a rule, and the headlines are written from the result.
import type { Finding, Violation } from "../../conformance/finding.js";
import { judge } from "../../conformance/judge.js";
import { RULES } from "../../conformance/rules/index.js";
import type { Phase } from "../../protocol/lifecycle.js";
import type { Entry, Transcript } from "../../transcript/format.js";
import { clip, writeJson } from "../../transcript/json.js";
import { isPassiveRecording, pairTranscript } from "../../transcript/pair-transcript.js";
import type {
  Frame,
  PairedTranscript,
  RecordedExchange,
  RecordedMessage,
} from "../../transcript/types.js";
import { leadsOf } from "./headlines.js";
import { tellJunk, tellMessage, type Told } from "./messages.js";
import type { Problem, Step, Story, Terms } from "./story.js";
import { phaseAfter, termsOf } from "./terms.js";
import {
  headOf,
  tellHappening,
  tellRequest,
  tellResponse,
  TRANSPORTS,
} from "./transport-events.js";

const SAYS = new Map(RULES.map(({ id, says }) => [id, says]));

/** A transcript to explain. */
type Source = Transcript & { lines?: number[]; bare?: boolean; growing?: boolean };

/** Turns entries into steps, in order. HTTP headers join the step of the message they came with. */
class Narrator {
  readonly steps: Step[] = [];
  readonly stepOf = new Map<RecordedMessage, number>();
  /** For each entry, the index of the step that shows it, or else of the nearest step. */
  readonly stepAt: number[] = [];
  readonly #frames = new Map<number, Frame>();
  readonly #exchanges = new Map<string, RecordedExchange>();
  readonly #phases = new Map<number, Phase>();
  #terms: Terms | undefined;

  constructor(
    private readonly source: Source,
    { sessions }: PairedTranscript,
  ) {
    for (const { frames, exchanges } of sessions) {
      for (const frame of frames) this.#frames.set(frame.entry, frame);
      for (const exchange of exchanges) {
        const { connection, exchange: number } = exchange.request;
        this.#exchanges.set(`${connection}/${number}`, exchange);
      }
    }
    source.entries.forEach((entry, number) => this.#take(entry, number));
    for (const exchange of this.#exchanges.values()) this.#attachHeads(exchange);
    for (const [message, index] of this.stepOf) this.#pair(message, this.steps[index]!);
    for (const frame of this.#frames.values()) this.#pairReplies(frame);
  }

  #take(entry: Entry, number: number): void {
    const key = "exchange" in entry ? `${entry.connection}/${entry.exchange}` : "";
    const exchange = this.#exchanges.get(key);
    const frame = this.#frames.get(number);
    const before = this.steps.length;
    const add = (told: Told, next?: Phase): void => this.#add(entry, number, told, next);

    if (frame) this.#takeFrame(entry, frame);
    else if (entry.kind === "request" && exchange) {
      if (!exchange.body) add(tellRequest(exchange));
    } else if (entry.kind === "response" && exchange) {
      const lost = entry.status === 404 && "mcp-session-id" in exchange.request.headers;
      const next = exchange.session.deleted === exchange ? "closed" : lost ? "new" : undefined;
      const [body] = exchange.frames;
      const gist =
        body && isPassiveRecording(body) ? { gist: clip(body.text), text: body.text } : {};
      if (standsAlone(exchange)) add({ ...tellResponse(entry, exchange), ...gist }, next);
      else if (next) this.#phases.set(entry.connection, next);
    } else {
      const told = tellHappening(entry, exchange);
      if (told) add(told, entry.kind === "exit" ? "closed" : undefined);
    }
    this.stepAt[number] = Math.min(before, this.steps.length - 1);
  }

  #takeFrame(entry: Entry, frame: Frame): void {
    const { messages, text, value } = frame;
    if (isPassiveRecording(frame)) return;
    if (messages.length === 0) return this.#add(entry, frame.entry, { ...tellJunk(frame), text });
    for (const [index, message] of messages.entries()) {
      const told = tellMessage(message);
      told.text = Array.isArray(value) ? writeJson(value[index]) : text;
      if (Array.isArray(value))
        told.gist = `(${index + 1} of a batch of ${value.length}) ${told.gist}`.trim();
      told.terms = termsOf(message, this.#terms);
      this.#terms = told.terms ?? this.#terms;
      this.stepOf.set(message, this.steps.length);
      this.#add(entry, frame.entry, told, phaseAfter(this.#phaseOf(entry), message));
    }
  }

  #phaseOf({ connection }: Entry): Phase {
    return this.#phases.get(connection) ?? "new";
  }

  #add(entry: Entry, number: number, told: Told, phase = this.#phaseOf(entry)): void {
    const entered = phase !== this.#phaseOf(entry);
    this.#phases.set(entry.connection, phase);
    const line = this.source.lines?.[number];
    this.steps.push(
      Object.assign(told, { time: entry.time, line, phase, entered, heads: [], problems: [] }),
    );
  }

  #attachHeads(exchange: RecordedExchange): void {
    const { request, response, body, frames, events, end } = exchange;
    const asked = this.stepAt[(body ?? request).entry] ?? 0;
    this.stepAt[request.entry] = asked;
    this.steps[asked]?.heads.push(headOf(request));
    if (!response) return;
    const alone = standsAlone(exchange);
    const answered = this.stepAt[(alone ? response : (frames[0] ?? request)).entry] ?? 0;
    this.steps[answered]?.heads.push(headOf(response));
    const folded = [response, ...events, ...frames.filter(isPassiveRecording)];
    if (end?.from === "server" && end.error === undefined) this.stepAt[end.entry] = answered;
    for (const { entry } of folded) this.stepAt[entry] = answered;
    if (!alone) return;
    const [question, answer] = [this.steps[asked], this.steps[answered]];
    if (!question || !answer) return;
    Object.assign(answer, { partner: asked, ms: answer.time - question.time });
    Object.assign(question, { partner: answered, ms: answer.ms });
  }

  /** Pairs an error that has no id with the frame that its sender could not read. */
  #pairReplies({ replies, entry, time }: Frame): void {
    for (const reply of replies) {
      const [asked = -1, answered = -1] = [this.stepAt[entry], this.stepOf.get(reply)];
      const [question, answer] = [this.steps[asked], this.steps[answered]];
      if (!question || !answer) continue;
      Object.assign(answer, { partner: asked, ms: reply.time - time });
      question.partner ??= answered;
    }
  }

  #pair(message: RecordedMessage, step: Step): void {
    const { kind, request, response, cancelled, method, frame } = message;
    const other = kind === "request" ? (response ?? frame.replies[0]) : request;
    if (other) step.partner = this.stepOf.get(other);
    if (other && kind !== "notification") step.ms = Math.abs(other.time - message.time);
    if (kind !== "request" || step.partner !== undefined) return;
    const hungUp = frame.session.stateless && frame.exchange?.end?.from === "client";
    const { ended } = frame.session.connection;
    const over = !this.source.growing || (ended.client ?? ended.server ?? frame.exchange?.end);
    const open = method === "subscriptions/listen" ? "open" : over ? "unanswered" : "pending";
    step.fate = cancelled || hungUp ? "cancelled" : open;
  }
}

/** Whether an HTTP response needs a step of its own, because it has no message to be shown with. */
function standsAlone({ response, body, frames }: RecordedExchange): boolean {
  if (!body) return true;
  return Boolean(response && response.status >= 300 && frames.every(isPassiveRecording));
}

/** Combines one violation with the wording of its rule and the link to the spec. */
export function problemOf(
  { rule, level, side, spec }: Finding,
  { expected, actual }: Violation,
): Problem {
  return { rule, level, side, says: SAYS.get(rule) ?? "", expected, actual, spec };
}

function placeProblems(findings: Finding[], { steps, stepAt }: Narrator): void {
  for (const finding of findings) {
    for (const violation of finding.violations) {
      steps[Math.max(0, stepAt[violation.entry] ?? 0)]?.problems.push(
        problemOf(finding, violation),
      );
    }
  }
}

/**
 * Explains a transcript step by step. The time that it takes is linear in the transcript's size.
 */
export function narrate(source: Source): Story {
  const conversation = pairTranscript(source);
  const narrator = new Narrator(source, conversation);
  const { steps, stepOf } = narrator;
  const findings = judge(source);
  placeProblems(findings, narrator);
  const transport = conversation.sessions.at(-1)?.connection.transport;
  return {
    source: source.header.source,
    timed: !source.bare,
    terms: steps.findLast(({ terms }) => terms)?.terms,
    transport: transport && TRANSPORTS[transport][0],
    leads: leadsOf({ conversation, findings, steps, stepOf }),
    steps,
  };
}
