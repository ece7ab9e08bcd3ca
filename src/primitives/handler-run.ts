// One run of a handler that asks questions. Nothing here knows how a question travels.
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

/** All that a call remembers from one run of its handler to the next. It is plain JSON. */
export interface Journal {
  /** Makes idempotency keys unique to the call. */
  id: string;
  /** `asked` is the question's digest. It is absent if the client answered before we asked. */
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

/** Says whether a response counts although it was given to other words, or was not asked for. */
export type ResponseTest = (answer: unknown, wasAsked: boolean) => boolean;

/** An answered key returns at once, so a loop around one would spin for ever. */
const MOST_REPEATS = 100;

const NEVER = (): Promise<never> => new Promise(() => {});

/** One run: it replays what the journal holds, and gathers the questions that are still open. */
export class HandlerRun {
  readonly open = new Map<string, InputRequest>();
  /** The questions are on their way out, and whatever the handler still does has no effect. */
  over = false;
  readonly #questions: Map<string, Journal["questions"][number][1]>;
  readonly steps: OnceSteps;
  readonly #seen = new Map<string, { text: string; times: number }>();
  readonly #comparing: Promise<unknown>[] = [];
  #unwinding: Promise<never> | undefined;
  #endExcuse: (() => void) | undefined;

  /** `stuck` is called if the handler catches its unwinding and asks again: it will never return. */
  constructor(
    private readonly journal: Journal,
    private readonly stuck: () => void,
  ) {
    this.#questions = new Map(journal.questions);
    this.steps = new OnceSteps(journal.id, journal.steps);
  }

  /** The answer, if the journal has one. `stands` says if one given to other words, or none, counts. */
  async ask(key: string, question: InputRequest, counts: ResponseTest): Promise<unknown> {
    if (this.over) return this.#suspend();
    const text = canonicalJson(question);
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
      if (now === entry.asked || counts(answer, entry.asked !== undefined)) {
        entry.asked = now;
        if (refusal !== undefined)
          throw new ToolError(`The client did not answer ${quote(key)}: ${refusal}`);
        const problem = responseProblem(question.method, answer);
        if (problem) throw invalidParams(`Invalid answer to ${quote(key)}: ${problem}.`);
        return structuredClone(answer);
      }
    }
    this.open.set(key, question);
    return (this.#unwinding ??= this.#unwind());
  }

  /** A step's value, from the journal or by running it. */
  once(key: string, step: OnceStep): Promise<unknown> {
    return this.over ? this.#suspend() : this.steps.once(key, step);
  }

  /** Once the handler has stopped: waits for running steps, and gives the journal for the next run. */
  async close(): Promise<Journal> {
    await this.#comparisons();
    await this.#unwinding?.catch(() => {});
    this.over = true;
    if (this.#endExcuse) setTimeout(this.#endExcuse, 0);
    this.#endExcuse = undefined;
    await this.steps.settled();
    for (const [key, question] of this.open) {
      this.#questions.set(key, { asked: await digest(canonicalJson(question)) });
    }
    const questions = [...this.#questions].filter(([, entry]) => entry.asked !== undefined);
    return { ...this.journal, questions, steps: [...this.steps.entries] };
  }

  #comparisons(): Promise<unknown> {
    return Promise.all(this.#comparing.splice(0));
  }

  /** Waits a turn of the event loop first, so that questions under `Promise.all` share a round. */
  async #unwind(): Promise<never> {
    do {
      await this.#comparisons();
      await sleep(0);
    } while (this.#comparing.length > 0);
    this.over = true;
    this.#endExcuse = ignoreUnhandledSignals();
    throw new InputRequiredSignal();
  }

  #suspend(): Promise<never> {
    this.stuck();
    return NEVER();
  }
}
