// Turns a transcript into an `Explanation`. Most entries become one step each. The steps are then
// paired (each request with its response), the checker's findings are attached to the steps that
// break a rule, and the headlines are written from the result.
import type { Finding, Violation } from "../../conformance/finding.js";
import { judge } from "../../conformance/judge.js";
import { RULES } from "../../conformance/rules/index.js";
import type { Phase } from "../../protocol/lifecycle.js";
import type { Entry, Transcript } from "../../transcript/format.js";
import { clip, writeJson } from "../../transcript/json.js";
import { isNonRpcBody, pairTranscript } from "../../transcript/pair-transcript.js";
import type {
  Frame,
  PairedTranscript,
  RecordedExchange,
  RecordedMessage,
} from "../../transcript/types.js";
import type { Explanation, NegotiatedTerms, RuleProblem, Step } from "./explanation.js";
import { headlinesOf } from "./headlines.js";
import { explainJunk, explainMessage, type StepContent } from "./messages.js";
import { negotiatedTermsOf, phaseAfter } from "./negotiation.js";
import {
  explainHttpRequest,
  explainHttpResponse,
  explainTransportEvent,
  httpHeadOf,
  TRANSPORT_MEANINGS,
} from "./transport-events.js";

const RULE_WORDING = new Map(RULES.map(({ id, says }) => [id, says]));

/** A transcript to explain. */
type Source = Transcript & {
  /** The line number of each entry, if the transcript was read from a file. */
  lines?: number[];
  /** Whether it is a bare log of messages, which has no times. */
  bare?: boolean;
  /** Whether it is still being recorded, so that a request may yet be answered. */
  growing?: boolean;
};

/** Turns entries into steps, in order. HTTP headers join the step of the message they came with. */
class StepBuilder {
  readonly steps: Step[] = [];
  readonly stepOf = new Map<RecordedMessage, number>();
  /** For each entry, the index of the step that shows it, or else of the nearest step. */
  readonly stepAt: number[] = [];
  readonly #frames = new Map<number, Frame>();
  readonly #exchanges = new Map<string, RecordedExchange>();
  readonly #phases = new Map<number, Phase>();
  #terms: NegotiatedTerms | undefined;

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
    source.entries.forEach((entry, number) => this.#addEntry(entry, number));
    for (const exchange of this.#exchanges.values()) this.#attachHeads(exchange);
    for (const [message, index] of this.stepOf) this.#pair(message, this.steps[index]!);
    for (const frame of this.#frames.values()) this.#pairReplies(frame);
  }

  #addEntry(entry: Entry, number: number): void {
    const key = "exchange" in entry ? `${entry.connection}/${entry.exchange}` : "";
    const exchange = this.#exchanges.get(key);
    const frame = this.#frames.get(number);
    const before = this.steps.length;
    const add = (content: StepContent, next?: Phase): void =>
      this.#addStep(entry, number, content, next);

    if (frame) this.#addFrame(entry, frame);
    else if (entry.kind === "request" && exchange) {
      if (!exchange.body) add(explainHttpRequest(exchange));
    } else if (entry.kind === "response" && exchange) {
      const lost = entry.status === 404 && "mcp-session-id" in exchange.request.headers;
      const next = exchange.session.deleted === exchange ? "closed" : lost ? "new" : undefined;
      const [body] = exchange.frames;
      const summary =
        body && isNonRpcBody(body) ? { summary: clip(body.text), text: body.text } : {};
      if (needsOwnStep(exchange))
        add({ ...explainHttpResponse(entry, exchange), ...summary }, next);
      else if (next) this.#phases.set(entry.connection, next);
    } else {
      const content = explainTransportEvent(entry, exchange);
      if (content) add(content, entry.kind === "exit" ? "closed" : undefined);
    }
    this.stepAt[number] = Math.min(before, this.steps.length - 1);
  }

  #addFrame(entry: Entry, frame: Frame): void {
    const { messages, text, value } = frame;
    if (isNonRpcBody(frame)) return;
    if (messages.length === 0)
      return this.#addStep(entry, frame.entry, { ...explainJunk(frame), text });
    for (const [index, message] of messages.entries()) {
      const content = explainMessage(message);
      content.text = Array.isArray(value) ? writeJson(value[index]) : text;
      if (Array.isArray(value))
        content.summary = `(${index + 1} of a batch of ${value.length}) ${content.summary}`.trim();
      content.terms = negotiatedTermsOf(message, this.#terms);
      this.#terms = content.terms ?? this.#terms;
      this.stepOf.set(message, this.steps.length);
      this.#addStep(entry, frame.entry, content, phaseAfter(this.#phaseOf(entry), message));
    }
  }

  #phaseOf({ connection }: Entry): Phase {
    return this.#phases.get(connection) ?? "new";
  }

  #addStep(entry: Entry, number: number, content: StepContent, phase = this.#phaseOf(entry)): void {
    const phaseChanged = phase !== this.#phaseOf(entry);
    this.#phases.set(entry.connection, phase);
    const line = this.source.lines?.[number];
    this.steps.push(
      Object.assign(content, {
        time: entry.time,
        line,
        phase,
        phaseChanged,
        heads: [],
        problems: [],
      }),
    );
  }

  #attachHeads(exchange: RecordedExchange): void {
    const { request, response, body, frames, events, end } = exchange;
    const requestIndex = this.stepAt[(body ?? request).entry] ?? 0;
    this.stepAt[request.entry] = requestIndex;
    this.steps[requestIndex]?.heads.push(httpHeadOf(request));
    if (!response) return;
    const alone = needsOwnStep(exchange);
    const responseIndex = this.stepAt[(alone ? response : (frames[0] ?? request)).entry] ?? 0;
    this.steps[responseIndex]?.heads.push(httpHeadOf(response));
    const folded = [response, ...events, ...frames.filter(isNonRpcBody)];
    if (end?.from === "server" && end.error === undefined) this.stepAt[end.entry] = responseIndex;
    for (const { entry } of folded) this.stepAt[entry] = responseIndex;
    if (!alone) return;
    const [requestStep, responseStep] = [this.steps[requestIndex], this.steps[responseIndex]];
    if (!requestStep || !responseStep) return;
    Object.assign(responseStep, {
      partner: requestIndex,
      ms: responseStep.time - requestStep.time,
    });
    Object.assign(requestStep, { partner: responseIndex, ms: responseStep.ms });
  }

  /** Pairs an error that has no id with the frame that its sender could not read. */
  #pairReplies({ replies, entry, time }: Frame): void {
    for (const reply of replies) {
      const [requestIndex = -1, responseIndex = -1] = [this.stepAt[entry], this.stepOf.get(reply)];
      const [requestStep, responseStep] = [this.steps[requestIndex], this.steps[responseIndex]];
      if (!requestStep || !responseStep) continue;
      Object.assign(responseStep, { partner: requestIndex, ms: reply.time - time });
      requestStep.partner ??= responseIndex;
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
    step.unansweredState = cancelled || hungUp ? "cancelled" : open;
  }
}

/** Whether an HTTP response needs a step of its own, because it has no message to be shown with. */
function needsOwnStep({ response, body, frames }: RecordedExchange): boolean {
  if (!body) return true;
  return Boolean(response && response.status >= 300 && frames.every(isNonRpcBody));
}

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

/**
 * Explains a transcript step by step. The time that it takes is linear in the transcript's size.
 */
export function explainTranscript(source: Source): Explanation {
  const conversation = pairTranscript(source);
  const builder = new StepBuilder(source, conversation);
  const { steps, stepOf } = builder;
  const findings = judge(source);
  attachProblems(findings, builder);
  const transport = conversation.sessions.at(-1)?.connection.transport;
  return {
    source: source.header.source,
    timed: !source.bare,
    terms: steps.findLast(({ terms }) => terms)?.terms,
    transport: transport && TRANSPORT_MEANINGS[transport][0],
    headlines: headlinesOf({ conversation, findings, steps, stepOf }),
    steps,
  };
}
