import { clip, dig, show } from "../../transcript/json.js";
import { isNonRpcBody } from "../../transcript/pair-transcript.js";
import { tellingStderr } from "../../transcript/stderr.js";
import type {
  EntryPosition,
  Frame,
  RecordedExchange,
  RecordedMessage,
} from "../../transcript/types.js";
import type { Harm, Violation } from "../finding.js";
import { whereJsonBreaks } from "./cases.js";
import type { RuleView } from "./view.js";

/**
 * The part of a transcript that a rule points at. If the other side sent it, the violation is
 * reported at the judged side's reaction to it.
 */
export type Evidence = RecordedMessage | Frame | RecordedExchange | EntryPosition;

const isMessage = (at: Evidence): at is RecordedMessage => "frame" in at;
const isFrame = (at: Evidence): at is Frame => "replies" in at;
const isExchange = (at: Evidence): at is RecordedExchange => "events" in at;

/** Returns the first response to a frame. */
export function replyTo(frame: Frame): RecordedMessage | undefined {
  return frame.replies[0] ?? frame.messages.find(({ response }) => response)?.response;
}

/** Each item of a long list may break a rule, and the list is written out only once for them all. */
const descriptions = new WeakMap<RecordedMessage, string>();

function describeResponse(response: RecordedMessage): string {
  const { result, error } = response.body;
  const description =
    descriptions.get(response) ??
    (error === undefined
      ? `the result ${show(result)}`
      : `error ${show(dig(error, "code"))} ${show(dig(error, "message"))}`);
  descriptions.set(response, description);
  return description;
}

/** Collects what one rule finds. If the rule never calls it, the rule was not exercised. */
export class RuleVerdict {
  readonly violations: Violation[] = [];
  exercised = false;
  /** The harm of these violations, if it is not the usual one of the rule. */
  harm: Harm | undefined;
  inconclusiveReason: string | undefined;

  constructor(private readonly view: RuleView) {}

  /**
   * Records one instance, which is a violation unless `holds` is truthy. Without `actual`, the
   * violation describes the evidence itself. `also` is a related entry to show with it.
   */
  expect(
    holds: unknown,
    at: Evidence,
    expected: string,
    actual?: string,
    also?: EntryPosition,
  ): void {
    this.exercised = true;
    if (holds) return;
    const seen = this.#locate(at);
    const related = new Set([seen.cause, also?.entry].filter((entry) => entry !== undefined));
    related.delete(seen.entry);
    this.violations.push({
      entry: seen.entry,
      related: [...related],
      expected,
      actual: actual ?? seen.text,
    });
  }

  /** Returns a verdict whose violations belong to a case, which a baseline can accept by itself. */
  inCase(name: string): Pick<RuleVerdict, "expect"> {
    return {
      expect: (...given) => {
        const count = this.violations.length;
        this.expect(...given);
        for (const violation of this.violations.slice(count)) violation.case = name;
      },
    };
  }

  /** Records a violation that the rule has located itself. */
  add(violation: Violation): void {
    this.exercised = true;
    this.violations.push(violation);
  }

  /** Records an instance in which the transcript does not show whether the rule was kept. */
  inconclusive(reason: string): void {
    this.inconclusiveReason ??= reason;
  }

  #locate(at: Evidence): { entry: number; cause?: number; text: string } {
    if (isExchange(at)) {
      return this.view.side === "server"
        ? this.#reaction(at.body ?? at, at.body && replyTo(at.body), at)
        : { entry: at.entry, cause: at.body?.entry, text: `${at.request.method} as shown` };
    }
    if (!isMessage(at) && !isFrame(at)) return { entry: at.entry, text: "what is shown" };
    const frame = isMessage(at) ? at.frame : at;
    if (at.from === this.view.side) {
      const cause = isMessage(at) ? at.request?.entry : undefined;
      return { entry: at.entry, cause, text: clip(frame.text) };
    }
    const reply = isMessage(at) ? (at.response ?? frame.replies[0]) : replyTo(frame);
    return this.#reaction(frame, reply, at.from === "client" ? frame.exchange : undefined);
  }

  #reaction(
    cause: Frame | RecordedExchange,
    reply?: RecordedMessage,
    exchange?: RecordedExchange,
  ): { entry: number; cause: number; text: string } {
    const head = exchange?.response;
    const status = head && `HTTP ${head.status}`;
    if (reply) {
      const text = (status ? `${status} with ` : "") + describeResponse(reply);
      return { entry: reply.entry, cause: cause.entry, text };
    }
    const { exits, flaws, stderr } = cause.session.connection;
    const exit = exits[this.view.side];
    const timeout =
      (isFrame(cause) && cause.messages.find((sent) => sent.timeout)?.timeout) || exchange?.timeout;
    const cutOff = flaws.find(({ flaw }) => flaw === "flood" || flaw === "oversize");
    const garbled = exchange?.frames.find(
      (frame) => frame.value === undefined && !isNonRpcBody(frame),
    );
    let text = "no answer";
    let entry = head?.entry ?? cause.entry;
    if (garbled) {
      [text, entry] = [whereJsonBreaks(garbled.text), garbled.entry];
    } else if (
      exchange &&
      flaws.some((one) => one.flaw === "unterminated" && one.exchange === exchange.request.exchange)
    ) {
      text = "a stream that is cut short inside an event, before the blank line that ends it";
    } else if (timeout) {
      text += cutOff ? " before the output passed the limit" : ` in ${timeout.ms} ms`;
    } else if (exit && !cause.session.connection.ended[this.view.other]) {
      text += `: the process ended with ${exit.signal ?? `code ${exit.code}`}`;
      const said = tellingStderr(stderr.map((line) => line.text));
      if (said) text += `. Its stderr: ${said}`;
      entry = exit.entry;
    } else if (status && exchange.end?.error) {
      text = `a body that is cut short, or is longer than its Content-Length: ${exchange.end.error}`;
    } else if (status) {
      return { entry, cause: cause.entry, text: status };
    } else if (exchange?.end?.error) {
      text += `: ${exchange.end.error}`;
    }
    return { entry, cause: cause.entry, text: status ? `${status}, then ${text}` : text };
  }
}
