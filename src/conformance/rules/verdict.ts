import { clip, dig, show } from "../../transcript/json.js";
import type {
  EntryPosition,
  Frame,
  RecordedExchange,
  RecordedMessage,
} from "../../transcript/types.js";
import type { Violation } from "../finding.js";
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

function describeResponse({ body }: RecordedMessage): string {
  if (body.error === undefined) return `the result ${show(body.result)}`;
  return `error ${show(dig(body, "error", "code"))} ${show(dig(body, "error", "message"))}`;
}

/** Collects what one rule finds. If the rule never calls it, the rule was not exercised. */
export class RuleVerdict {
  readonly violations: Violation[] = [];
  exercised = false;
  inconclusiveReason: string | undefined;

  constructor(private readonly view: RuleView) {}

  /**
   * Records one case, which is a violation unless `holds` is truthy. Without `actual`, the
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

  /** Records a case in which the transcript does not show whether the rule was kept. */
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
    const { exits, flaws, lastStderr } = cause.session.connection;
    const exit = exits[this.view.side];
    const timeout =
      (isFrame(cause) && cause.messages.find((sent) => sent.timeout)?.timeout) || exchange?.timeout;
    const cutOff = flaws.find(({ flaw }) => flaw === "flood" || flaw === "oversize");
    let text = "no answer";
    let entry = head?.entry ?? cause.entry;
    if (timeout) {
      text += cutOff ? " before the output passed the limit" : ` in ${timeout.ms} ms`;
    } else if (exit && !cause.session.connection.ended[this.view.other]) {
      text += `: the process ended with ${exit.signal ?? `code ${exit.code}`}`;
      if (lastStderr) text += `, its last words being ${show(lastStderr)}`;
      entry = exit.entry;
    } else if (status) {
      return { entry, cause: cause.entry, text: status };
    } else if (exchange?.end?.error) {
      text += `: ${exchange.end.error}`;
    }
    return { entry, cause: cause.entry, text: status ? `${status}, then ${text}` : text };
  }
}
