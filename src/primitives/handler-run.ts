// Replay. A stateless server keeps nothing while its client thinks, so a handler cannot wait for an
// answer. It is run again from the top instead, with a journal of the answers and of the `once`
// steps so far. An answered input request returns at once. An open one stops the handler, by
// throwing `InputRequiredSignal` through it. Nothing here knows how an input request travels.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/patterns/mrtr
import { invalidParams } from "../jsonrpc/errors.js";
import {
  responseProblem,
  type InputRequest,
  type InputResponse,
} from "../protocol/input-requests.js";
import { sleep } from "../util/async.js";
import { digest } from "../util/encoding.js";
import { canonicalJson } from "../util/json/stringify.js";
import { quote } from "../util/text.js";
import { ToolError } from "./context.js";
import { ignoreUnhandledSignals, InputRequiredSignal } from "./input-required.js";
import { OnceSteps, type OnceStep, type StepEntry } from "./once.js";

/** All that a call remembers from one run of its handler to the next. It is sealed as JSON. */
export interface Journal {
  /** The id makes the idempotency keys of `once` unique to the call. */
  id: string;
  /** `asked` is the input request's digest. It is absent if the client responded unasked. */
  questions: [key: string, entry: { asked?: string; response?: InputResponse }][];
  steps: [key: string, entry: StepEntry][];
}

/**
 * Gives the journal for a run of a handler: the last run's, with the client's responses written
 * beside the input requests that wait for them. Other responses are ignored. A client may also
 * respond before it is asked, and a new journal then starts with those responses.
 */
export function journalWith(
  last: Journal | undefined,
  responses: ReadonlyMap<string, InputResponse> = new Map(),
): Journal {
  if (last) {
    for (const [key, entry] of last.questions) entry.response ??= responses.get(key);
    return last;
  }
  const questions: Journal["questions"] = [...responses].map(([key, response]) => [
    key,
    { response },
  ]);
  return { id: crypto.randomUUID(), questions, steps: [] };
}

/**
 * Decides whether to use a response whose input request has changed since it was answered, or was
 * never sent. If it is not used, the client is asked again.
 */
export type AcceptsUnmatched = (answer: unknown, wasAsked: boolean) => boolean;

/** An answered key returns at once, so a loop around one would spin for ever. */
const MOST_REPEATS = 100;

const NEVER = (): Promise<never> => new Promise(() => {});

/** Replays the journal to a handler while it runs, and gathers the input requests that are open. */
export class HandlerRun {
  readonly openRequests = new Map<string, InputRequest>();
  /** The run has been stopped, and whatever the handler still does has no effect. */
  over = false;
  readonly #questions: Map<string, Journal["questions"][number][1]>;
  readonly steps: OnceSteps;
  readonly #seen = new Map<string, { text: string; times: number }>();
  readonly #comparing: Promise<unknown>[] = [];
  #stopping: Promise<never> | undefined;
  #endIgnoring: (() => void) | undefined;

  /** `onStuck` is called if the handler catches the signal and asks again, and so never returns. */
  constructor(
    private readonly journal: Journal,
    private readonly onStuck: () => void,
  ) {
    this.#questions = new Map(journal.questions);
    this.steps = new OnceSteps(journal.id, journal.steps);
  }

  /** Gives the answer if the journal has one, and otherwise stops the handler. */
  async ask(
    key: string,
    request: InputRequest,
    acceptsUnmatched: AcceptsUnmatched,
  ): Promise<unknown> {
    if (this.over) return this.#suspend();
    const text = canonicalJson(request);
    const seen = this.#seen.get(key) ?? { text, times: 0 };
    if (seen.text !== text) {
      throw new Error(
        `The key ${quote(key)} is used for two different questions. Give each its own.`,
      );
    }
    if (++seen.times > MOST_REPEATS)
      throw new Error(`The key ${quote(key)} is asked in a loop. Give each asking its own key.`);
    this.#seen.set(key, seen);
    const entry = this.#questions.get(key);
    if (entry?.response) {
      const { answer, refusal } = entry.response;
      const hashing = digest(text);
      this.#comparing.push(hashing);
      const now = await hashing;
      if (now === entry.asked || acceptsUnmatched(answer, entry.asked !== undefined)) {
        entry.asked = now;
        if (refusal !== undefined)
          throw new ToolError(`The client did not answer ${quote(key)}: ${refusal}`);
        const problem = responseProblem(request.method, answer);
        if (problem) throw invalidParams(`Invalid answer to ${quote(key)}: ${problem}.`);
        return structuredClone(answer);
      }
    }
    this.openRequests.set(key, request);
    return (this.#stopping ??= this.#stop());
  }

  /** Gives a step's value, from the journal or by running the step. */
  once(key: string, step: OnceStep): Promise<unknown> {
    return this.over ? this.#suspend() : this.steps.once(key, step);
  }

  /** Waits for the steps that are still running, and gives the journal for the next run. */
  async close(): Promise<Journal> {
    await this.#comparisons();
    await this.#stopping?.catch(() => {});
    this.over = true;
    if (this.#endIgnoring) setTimeout(this.#endIgnoring, 0);
    this.#endIgnoring = undefined;
    await this.steps.settled();
    for (const [key, request] of this.openRequests) {
      this.#questions.set(key, { asked: await digest(canonicalJson(request)) });
    }
    const questions = [...this.#questions].filter(([, entry]) => entry.asked !== undefined);
    return { ...this.journal, questions, steps: [...this.steps.entries] };
  }

  #comparisons(): Promise<unknown> {
    return Promise.all(this.#comparing.splice(0));
  }

  /** Stops the handler after a turn of the event loop, so that `Promise.all` makes one round. */
  async #stop(): Promise<never> {
    do {
      await this.#comparisons();
      await sleep(0);
    } while (this.#comparing.length > 0);
    this.over = true;
    this.#endIgnoring = ignoreUnhandledSignals();
    throw new InputRequiredSignal();
  }

  #suspend(): Promise<never> {
    this.onStuck();
    return NEVER();
  }
}
