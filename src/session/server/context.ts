import { invalidParams } from "../../jsonrpc/errors.js";
import { isObject, type JsonObject } from "../../jsonrpc/json.js";
import { isPromise, type MaybePromise } from "../../primitives/async.js";
import { principalOf, type Context, type Principal } from "../../primitives/context.js";
import { CapabilityError, newJournal, Round, type Journal } from "../../primitives/round.js";
import type { Schema } from "../../primitives/tools.js";
import {
  isLogLevel,
  LOG_LEVELS,
  type ClientCapabilities,
  type Implementation,
} from "../../protocol/model.js";
import {
  fieldsOf,
  isQuestion,
  missingCapabilities,
  type ElicitParams,
  type Question,
  type Root,
  type SampleResult,
} from "../../protocol/questions.js";
import type { Revision } from "../../protocol/revisions.js";
import { quote } from "../../protocol/text.js";
import type { Call, Scope } from "./call.js";

const FIELD_TYPES: unknown[] = ["string", "number", "integer", "boolean", "array"];
const CONFIRMATION = "tool_confirmation";

/** A run that ended on open questions. */
export class Asking {
  constructor(
    readonly questions: ReadonlyMap<string, Question>,
    readonly journal: Journal,
  ) {}
}

/**
 * The context of one run of a handler. Its functions are getters, so that they cost nothing until
 * used and still work when taken out: `(args, { progress }) => …`.
 */
export class RunContext implements Context {
  readonly #call: Call;
  readonly #scope: Scope;
  readonly #journal: Journal | undefined;
  #round: Round | undefined;
  #onStuck: (() => void) | undefined;

  constructor(call: Call, scope: Scope = call, journal?: Journal) {
    this.#call = call;
    this.#scope = scope;
    this.#journal = journal;
  }

  get signal(): AbortSignal {
    return this.#scope.signal;
  }
  get principal(): Principal | undefined {
    this.#call.personal = true;
    return principalOf(this.#call.arrival.caller);
  }
  get revision(): Revision {
    return this.#call.terms.traits.revision;
  }
  get clientInfo(): Implementation | undefined {
    return this.#call.terms.clientInfo;
  }
  get clientCapabilities(): ClientCapabilities {
    return this.#call.terms.clientCapabilities;
  }
  get meta(): JsonObject {
    return this.#call.meta;
  }

  get progress(): Context["progress"] {
    return (progress, total, message) => {
      const scope = this.#scope;
      if (
        this.#round?.over ||
        !Number.isFinite(progress) ||
        progress <= (scope.highest ?? -Infinity)
      )
        return;
      scope.highest = progress;
      scope.progress({ progress, total: Number.isFinite(total) ? total : undefined, message });
    };
  }

  get log(): Context["log"] {
    return (level, data, logger) => {
      if (!isLogLevel(level))
        throw new TypeError(`A log level is one of ${LOG_LEVELS.join(", ")}.`);
      if (!this.#round?.over) this.#scope.log({ level, logger, data: data ?? null });
    };
  }

  get elicit(): Context["elicit"] {
    return (key, params) => handled(this.#elicit(key, params)) as Promise<never>;
  }

  get sample(): Context["sample"] {
    return (key, given) => {
      // Context is only a wish, and where it has a capability it is not wished of others.
      const { traits, clientCapabilities } = this.#call.terms;
      const unwanted = traits.samplingTools && !clientCapabilities.sampling?.context;
      const params = unwanted ? { ...given, includeContext: undefined } : given;
      return handled(this.#ask<SampleResult>(key, { method: "sampling/createMessage", params }));
    };
  }

  get roots(): Context["roots"] {
    return (key) =>
      handled(
        this.#ask<{ roots: Root[] }>(key, { method: "roots/list" }).then(({ roots }) => roots),
      );
  }

  get once(): Context["once"] {
    return (key, step) => this.#thisRound().once(key, step) as Promise<never>;
  }

  /** A no is final. A yes counts only if we asked that very question. */
  async confirm(message: string): Promise<boolean> {
    const params = { message, requestedSchema: { type: "object", properties: {} } };
    const isYes = (answer: unknown): boolean => isObject(answer) && answer.action === "accept";
    return isYes(
      await this.#ask(
        CONFIRMATION,
        { method: "elicitation/create", params },
        (answer) => !isYes(answer),
      ),
    );
  }

  /** Whether this run has ended on open questions. */
  get over(): boolean {
    return this.#round?.over ?? false;
  }

  throwIfAborted(): void {
    if (this.#scope !== this.#call || this.#call.done) this.#scope.signal.throwIfAborted();
  }

  abort(reason: unknown): void {
    this.#scope.abort(reason);
  }

  /** Ends this run, and gives what it has learned. */
  closeJournal(): Promise<Journal> {
    return this.#thisRound().close();
  }

  /** Runs a body. If it left questions open they are the outcome, whatever it returned or threw. */
  run<T>(body: (context: RunContext) => MaybePromise<T>): MaybePromise<T | Asking> {
    const outcome = body(this);
    if (!isPromise(outcome) && !this.#round) return outcome;
    return new Promise((resolve, reject) => {
      const stopped = (otherwise: () => void): void => {
        const round = this.#round;
        if (!round) return otherwise();
        round
          .close()
          .then(
            (journal) =>
              round.open.size > 0 ? resolve(new Asking(round.open, journal)) : otherwise(),
            reject,
          );
      };
      this.#onStuck = () => stopped(() => {});
      Promise.resolve(outcome).then(
        (value) => stopped(() => resolve(value)),
        (error: unknown) => stopped(() => reject(error)),
      );
    });
  }

  #thisRound(): Round {
    return (this.#round ??= new Round(this.#journal ?? newJournal(), () => this.#onStuck?.()));
  }

  /** An answer that a client offers unasked is taken; one given to other words is asked for again. */
  async #ask<T>(
    key: string,
    question: Question,
    stands = (_: unknown, asked: boolean): boolean => !asked,
  ): Promise<T> {
    if (typeof key !== "string" || !isQuestion(question)) {
      throw new TypeError(`A question takes a key, then the parameters of ${question.method}.`);
    }
    const { clientCapabilities, traits } = this.#call.terms;
    const missing = missingCapabilities(question, clientCapabilities, traits);
    if (missing) throw new CapabilityError(missing);
    return this.#thisRound().ask(key, question, stands) as Promise<T>;
  }

  async #elicit(key: string, given: ElicitParams<Schema>): Promise<JsonObject> {
    const schema = given?.mode === "url" ? undefined : given?.requestedSchema;
    const parser = schema && this.#call.core.schemas.parser(schema, "input");
    const form: JsonObject | undefined = parser && { ...parser.json, $schema: undefined };
    const params = (form ? { ...given, requestedSchema: form } : given) as ElicitParams;
    const nested = form && fieldsOf(form).find(([, field]) => !FIELD_TYPES.includes(field.type));
    if (form && (form.type !== "object" || nested)) {
      throw new TypeError(
        `The form ${quote(key)} must be an object whose fields each have a type: ${FIELD_TYPES.join(", ")}.`,
      );
    }
    const answer = await this.#ask<JsonObject>(key, { method: "elicitation/create", params });
    if (answer.action !== "accept") return { action: answer.action };
    const content = answer.content ?? {};
    const parsed = await parser?.parse(content);
    if (parsed?.problem !== undefined)
      throw invalidParams(`Invalid answer to ${quote(key)}: ${parsed.problem}`);
    return { action: "accept", content: parsed?.value ?? content };
  }
}

/** A handler may start two questions and be unwound at the first, never looking at the second. */
function handled<T>(question: Promise<T>): Promise<T> {
  question.catch(() => {});
  return question;
}
