import { invalidParams, type RpcError } from "../../jsonrpc/errors.js";
import { readMessage } from "../../primitives/content.js";
import { principalOf, ToolError, type Context, type Principal } from "../../primitives/context.js";
import {
  CapabilityError,
  HandlerRun,
  newJournal,
  type Journal,
} from "../../primitives/handler-run.js";
import type { Schema } from "../../primitives/tools.js";
import {
  isInputRequest,
  missingCapabilities,
  type ElicitParams,
  type InputRequest,
  type Root,
  type SampleParams,
  type SampleResult,
} from "../../protocol/input-requests.js";
import { formProblem, toolUseProblem } from "../../protocol/input-rules.js";
import { McpCode } from "../../protocol/methods.js";
import type { Revision } from "../../protocol/revisions.js";
import {
  isLogLevel,
  LOG_LEVELS,
  type ClientCapabilities,
  type Implementation,
} from "../../protocol/types.js";
import { isPromise, type MaybePromise } from "../../util/async.js";
import { isObject, ValueError, type JsonObject } from "../../util/json/values.js";
import { validateOptionNames } from "../../util/options.js";
import { quote } from "../../util/text.js";
import { isDeliberate, type ExecutionScope, type ServerCall } from "./call.js";

const CONFIRMATION = "tool_confirmation";
const PAGE = "url_elicitation";
const ELICIT_PARAMS = ["mode", "message", "requestedSchema", "url", "elicitationId", "_meta"];
const SAMPLE_PARAMS = [
  ...["messages", "maxTokens", "systemPrompt", "temperature", "stopSequences", "includeContext"],
  ...["metadata", "tools", "_meta"],
  {
    toolChoice: ["mode"],
    modelPreferences: ["hints", "costPriority", "speedPriority", "intelligencePriority"],
  },
];

/** A run that ended on open questions. */
export class InputRequired {
  constructor(
    readonly questions: ReadonlyMap<string, InputRequest>,
    readonly journal: Journal,
  ) {}
}

/**
 * The context of one run of a handler. Its functions are getters, so that they cost nothing until
 * used and still work when taken out: `(args, { progress }) => …`.
 */
export class HandlerContext implements Context {
  readonly #call: ServerCall;
  readonly #scope: ExecutionScope;
  readonly #journal: Journal | undefined;
  #round: HandlerRun | undefined;
  #onStuck: (() => void) | undefined;

  constructor(call: ServerCall, scope: ExecutionScope = call, journal?: Journal) {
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
    return this.#call.settings.features.revision;
  }
  get clientInfo(): Implementation | undefined {
    return this.#call.settings.clientInfo;
  }
  get clientCapabilities(): ClientCapabilities {
    return this.#call.settings.clientCapabilities;
  }
  get meta(): JsonObject {
    return this.#call.meta;
  }

  get progress(): Context["progress"] {
    return (progress, total, message) => {
      const scope = this.#scope;
      const highest = scope.highest ?? -Infinity;
      if (this.#round?.over || !Number.isFinite(progress) || progress < highest) return;
      // The spec has a notification's progress rise. A task has a status, which may say the same again.
      if (progress === highest && scope === this.#call) return;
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
    return (key, params) => handled(this.#sample(key, params));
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

  /** A task's `prepare` is over, and the handler is next. */
  endPreparation(): void {
    this.#round?.steps.endPreparation();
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
  run<T>(body: (context: HandlerContext) => MaybePromise<T>): MaybePromise<T | InputRequired> {
    let outcome: MaybePromise<T>;
    try {
      outcome = body(this);
    } catch (thrown) {
      if (!this.#round && !this.#needsPages(thrown)) throw thrown;
      outcome = Promise.reject(thrown);
    }
    if (!isPromise(outcome) && !this.#round) return outcome;
    return new Promise((resolve, reject) => {
      const stopped = (otherwise: () => void): void => {
        const round = this.#round;
        if (!round) return otherwise();
        round
          .close()
          .then(
            (journal) =>
              round.open.size > 0 ? resolve(new InputRequired(round.open, journal)) : otherwise(),
            reject,
          );
      };
      const fail = (error: unknown): void => stopped(() => reject(error));
      this.#onStuck = () => stopped(() => {});
      Promise.resolve(outcome).then(
        (value) => stopped(() => resolve(value)),
        (error: unknown) =>
          this.#needsPages(error) ? this.#visit(error).catch(fail) : fail(error),
      );
    });
  }

  /** Whether a handler has thrown "visit these pages first" under a revision without that error. */
  #needsPages(thrown: unknown): thrown is RpcError {
    const isIt = isDeliberate(thrown) && thrown.code === McpCode.UrlElicitationRequired;
    return isIt && !this.#call.settings.features.elicitationIds;
  }

  /** Asks for the pages as questions, so that the handler runs again. If it still wants them, it fails. */
  async #visit({ message, data }: RpcError): Promise<never> {
    const pages = isObject(data) && Array.isArray(data.elicitations) ? data.elicitations : [];
    const asked = pages.map((params: ElicitParams, at) =>
      this.#ask(`${PAGE}_${at + 1}`, { method: "elicitation/create", params }, () => true),
    );
    await Promise.all(asked);
    throw new ToolError(message);
  }

  #thisRound(): HandlerRun {
    return (this.#round ??= new HandlerRun(this.#journal ?? newJournal(), () => this.#onStuck?.()));
  }

  /** An answer that a client offers unasked is taken; one given to other words is asked for again. */
  async #ask<T>(
    key: string,
    question: InputRequest,
    stands = (_: unknown, asked: boolean): boolean => !asked,
  ): Promise<T> {
    if (typeof key !== "string" || !isInputRequest(question)) {
      throw new TypeError(`A question takes a key, then the parameters of ${question.method}.`);
    }
    const { clientCapabilities, features } = this.#call.settings;
    const missing = missingCapabilities(question, clientCapabilities, features);
    if (missing) throw new CapabilityError(missing);
    return this.#thisRound().ask(key, question, stands) as Promise<T>;
  }

  async #sample(key: string, given: SampleParams): Promise<SampleResult> {
    validateOptionNames("sample", given, SAMPLE_PARAMS);
    const method = "sampling/createMessage";
    if (!isInputRequest({ method, params: given }))
      return this.#ask(key, { method, params: given });
    const problem = toolUseProblem(given);
    if (problem) throw new ValueError(`In the messages of ${quote(key)}, ${problem}`);
    // Where a client can declare that it includes context, one that has not is not asked for it.
    const { features, clientCapabilities } = this.#call.settings;
    const unwanted = features.samplingTools && !clientCapabilities.sampling?.context;
    const includeContext = unwanted ? undefined : given.includeContext;
    const params = { ...given, messages: given.messages.map(readMessage), includeContext };
    return this.#ask(key, { method, params });
  }

  async #elicit(key: string, given: ElicitParams<Schema>): Promise<JsonObject> {
    validateOptionNames("elicit", given, ELICIT_PARAMS);
    const schema = given?.mode === "url" ? undefined : given?.requestedSchema;
    const parser = schema && this.#call.core.schemas.parser(schema, "input");
    const form: JsonObject | undefined = parser && { ...parser.json, $schema: undefined };
    const params = (form ? { ...given, requestedSchema: form } : given) as ElicitParams;
    const problem = form && formProblem(form);
    if (problem) throw new ValueError(`The form ${quote(key)} ${problem}`);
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
