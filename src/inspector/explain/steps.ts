// Turns the entries of a transcript into steps. Most entries become one step each, and each request
// is then paired with its response.
import type { Phase } from "../../protocol/lifecycle.js";
import type { Entry } from "../../transcript/format.js";
import { clip, writeJson } from "../../transcript/json.js";
import { isNonRpcBody } from "../../transcript/pair-transcript.js";
import type {
  Frame,
  PairedTranscript,
  RecordedExchange,
  RecordedMessage,
} from "../../transcript/types.js";
import { linkLoginSteps } from "./authorization.js";
import type { NegotiatedTerms, Step } from "./explanation.js";
import { explainJunk, explainMessage, explainPartial, type StepContent } from "./messages.js";
import { negotiatedTermsOf, phaseAfter } from "./negotiation.js";
import { answerLossTest, hasTimedOut, unansweredStateOf } from "./outcomes.js";
import { linkRetries } from "./retries.js";
import type { ExplainSource } from "./source.js";
import {
  explainHttpRequest,
  explainHttpResponse,
  explainLogEvent,
  explainTransportEvent,
  httpHeadOf,
} from "./transport-events.js";
import { unreadViewStep, ViewSteps } from "./views.js";

/** Turns entries into steps, in order. HTTP headers join the step of the message they came with. */
export class StepBuilder {
  readonly steps: Step[] = [];
  readonly stepOf = new Map<RecordedMessage, number>();
  /** For each entry, the index of the step that shows it, or else of the nearest step. */
  readonly stepAt: number[] = [];
  /** For each step, the number of its entry. */
  readonly entryOf: number[] = [];
  /** The connections that were opened as `http` and turned out to use HTTP+SSE. */
  readonly #overSse = new Set<number>();
  readonly #frames = new Map<number, Frame>();
  readonly #exchanges = new Map<string, RecordedExchange>();
  readonly #phases = new Map<number, Phase>();
  readonly #mayHaveLost: (request: RecordedMessage) => boolean;
  readonly #views: ViewSteps;
  #terms: NegotiatedTerms | undefined;

  constructor(
    private readonly source: ExplainSource,
    { sessions }: PairedTranscript,
  ) {
    this.#mayHaveLost = answerLossTest(source, sessions);
    this.#views = new ViewSteps(source.growing ?? false);
    for (const { frames, exchanges } of sessions) {
      for (const frame of frames) this.#frames.set(frame.entry, frame);
      for (const exchange of exchanges) {
        const { connection, exchange: number } = exchange.request;
        this.#exchanges.set(`${connection}/${number}`, exchange);
        if (exchange.session.connection.transport === "sse") this.#overSse.add(connection);
      }
    }
    source.entries.forEach((entry, number) => this.#addEntry(entry, number));
    for (const exchange of this.#exchanges.values()) this.#attachHeads(exchange);
    for (const [message, index] of this.stepOf) this.#pair(message, this.steps[index]!);
    for (const frame of this.#frames.values()) this.#pairReplies(frame);
    linkRetries(this.stepOf, this.steps);
    linkLoginSteps(this.steps);
  }

  #addEntry(entry: Entry, number: number): void {
    const key = "exchange" in entry ? `${entry.connection}/${entry.exchange}` : "";
    const exchange = this.#exchanges.get(key);
    const frame = this.#frames.get(number);
    const before = this.steps.length;
    const add = (content: StepContent, next?: Phase): void =>
      this.#addStep(entry, number, content, next);

    if (frame) this.#addFrame(entry, frame);
    else if (entry.kind === "view") {
      add(unreadViewStep(entry));
      this.#views.explain(entry, this.steps[before]!, before);
    } else if (entry.kind === "request" && exchange) {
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
      const isSse = entry.kind === "open" && this.#overSse.has(entry.connection);
      const content =
        (this.source.header.log === undefined ? undefined : explainLogEvent(entry)) ??
        explainTransportEvent(isSse ? { ...entry, transport: "sse" } : entry, exchange);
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
      this.#views.markRelayed(message, content);
      content.text = Array.isArray(value) ? writeJson(value[index]) : text;
      if (Array.isArray(value))
        content.summary = `(${index + 1} of a batch of ${value.length}) ${content.summary}`.trim();
      content.terms = negotiatedTermsOf(message, this.#terms);
      this.#terms = content.terms ?? this.#terms;
      this.stepOf.set(message, this.steps.length);
      this.#addStep(
        entry,
        frame.entry,
        explainPartial(message, content),
        phaseAfter(this.#phaseOf(entry), message),
      );
    }
  }

  #phaseOf({ connection }: Entry): Phase {
    return this.#phases.get(connection) ?? "new";
  }

  #addStep(entry: Entry, number: number, content: StepContent, phase = this.#phaseOf(entry)): void {
    const phaseChanged = phase !== this.#phaseOf(entry);
    this.#phases.set(entry.connection, phase);
    const line = this.source.lines?.[number];
    this.entryOf.push(number);
    this.steps.push(
      Object.assign(content, {
        time: entry.time,
        connection: entry.connection,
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
    const { kind, request, response, frame } = message;
    const other = kind === "request" ? (response ?? frame.replies[0]) : request;
    if (other) step.partner = this.stepOf.get(other);
    if (other && kind !== "notification") step.ms = Math.abs(other.time - message.time);
    if (kind !== "request") return;
    if (hasTimedOut(message)) step.timedOut = true;
    if (step.partner !== undefined) return;
    const { growing = false } = this.source;
    step.unansweredState = unansweredStateOf(message, growing, this.#mayHaveLost(message));
  }
}

/** Whether an HTTP response needs a step of its own, because it has no message to be shown with. */
function needsOwnStep({ response, body, frames }: RecordedExchange): boolean {
  if (!body) return true;
  return Boolean(response && response.status >= 300 && frames.every(isNonRpcBody));
}
