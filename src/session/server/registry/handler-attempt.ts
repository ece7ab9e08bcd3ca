// One attempt to run a handler to its end. Most handlers ask for nothing, and what they return
// passes straight through `settle`. The first `elicit`, `sample`, `roots` or `once` starts a
// `HandlerRun`, which replays the journal. If that leaves input requests open, the outcome is
// `InputRequired`, whatever the handler returned or threw, and the next attempt has the responses.
import { isOwnError, type RpcError } from "../../../jsonrpc/errors.js";
import { ToolError } from "../../../primitives/context.js";
import {
  HandlerRun,
  journalWith,
  type AcceptsUnmatched,
  type Journal,
} from "../../../primitives/handler-run.js";
import { CapabilityError, McpCode, urlElicitationsOf } from "../../../protocol/errors.js";
import {
  isInputRequest,
  missingCapabilities,
  type ElicitParams,
  type InputRequest,
} from "../../../protocol/input-requests.js";
import type { SchemaCompiler } from "../../../schema/compiler.js";
import { isPromise } from "../../../util/async.js";
import { canonicalJson } from "../../../util/json/stringify.js";
import { InputRequired, type Outcome, type Retry } from "../../provider.js";
import type { ExecutionScope, ServerCall } from "../call.js";

/** What an attempt needs beside its call. */
export interface AttemptOptions {
  schemas: SchemaCompiler;
  scope: ExecutionScope;
  /** The earlier attempt's journal and the client's responses, unless this is the first attempt. */
  retry: Retry | undefined;
  /** Makes the next attempt. */
  again(retry: Retry): Outcome;
  /** Makes a result of what the handler returned. */
  resultOf(returned: unknown): Outcome;
  /** Makes a result of what the handler threw, or throws it on. */
  errorResultOf(thrown: unknown): object;
}

/** Throws unless a handler has given a key and a well-formed input request. */
export function validateInputRequest(key: string, request: InputRequest): void {
  const { method } = request;
  if (typeof key !== "string" || !isInputRequest(request))
    throw new TypeError(`A question takes a key, then the parameters of ${method}.`);
}

/**
 * The journal of each call's last attempt, if that failed. Middleware may try the same call again,
 * and the user's answers and the steps that succeeded must then not be repeated.
 */
const failedAttempts = new WeakMap<ServerCall, { request: string; journal: Journal }>();

const requestOf = (call: ServerCall): string =>
  canonicalJson([call, call.root].map(({ snapshot, params }) => snapshot ?? params));

/** One attempt to run a handler. */
export class HandlerAttempt {
  readonly schemas: SchemaCompiler;
  readonly scope: ExecutionScope;
  #replay: HandlerRun | undefined;
  /** Ends an attempt whose handler has returned a promise. */
  #end: ((outcomeOf: () => Outcome) => void) | undefined;

  constructor(
    readonly call: ServerCall,
    private readonly options: AttemptOptions,
  ) {
    this.schemas = options.schemas;
    this.scope = options.scope;
  }

  /** The replay of the journal, which begins when the handler first needs it. */
  get replay(): HandlerRun {
    if (this.#replay) return this.#replay;
    const { call } = this;
    const { retry } = this.options;
    const failed = failedAttempts.get(call.root);
    failedAttempts.delete(call.root);
    const journal =
      failed && failed.request === requestOf(call)
        ? failed.journal
        : journalWith(retry?.state as Journal | undefined, retry?.responses);
    return (this.#replay = new HandlerRun(journal, () => this.#onStuck()));
  }

  /** Whether the attempt has ended on open input requests. */
  get over(): boolean {
    return this.#replay?.over ?? false;
  }

  /**
   * Gives the response to an input request, or stops the handler until there is one. By default a
   * response that the client sent unasked is used, and one to a request that has changed is not.
   */
  async ask<T>(
    key: string,
    request: InputRequest,
    acceptsUnmatched: AcceptsUnmatched = wasUnasked,
  ): Promise<T> {
    validateInputRequest(key, request);
    const { clientCapabilities, features } = this.call.settings;
    const missing = missingCapabilities(request, clientCapabilities, features);
    if (missing) throw new CapabilityError(missing);
    return this.replay.ask(key, request, acceptsUnmatched) as Promise<T>;
  }

  /**
   * Gives the outcome of the attempt, when the handler has returned this. A handler that catches the
   * signal and asks again never returns, so the outcome cannot simply be chained to its promise.
   */
  settle(returned: unknown): Outcome {
    if (!isPromise(returned) && !this.#replay) return this.#conclude(returned);
    return new Promise((resolve, reject) => {
      const end = (outcomeOf: () => Outcome): void => {
        try {
          const outcome = outcomeOf();
          if (isPromise(outcome)) outcome.then(resolve, reject);
          else resolve(outcome);
        } catch (thrown) {
          reject(thrown);
        }
      };
      this.#end = end;
      Promise.resolve(returned).then(
        (value) => end(() => this.#conclude(value)),
        (thrown: unknown) => end(() => this.settleThrown(thrown)),
      );
    });
  }

  /** Gives the outcome of the attempt, when the handler has thrown. */
  settleThrown(thrown: unknown): Outcome {
    if (!this.#isUrlElicitationError(thrown)) return this.#fail(thrown);
    return this.#elicitUrls(thrown).catch((error: unknown) => this.#fail(error));
  }

  /** Makes a result of the handler's value. */
  #conclude(value: unknown): Outcome {
    let result: Outcome;
    try {
      result = this.options.resultOf(value);
    } catch (thrown) {
      return this.settleThrown(thrown);
    }
    if (!isPromise(result)) return this.#succeed(result);
    return result.then(
      (ready) => this.#succeed(ready),
      (thrown: unknown) => this.settleThrown(thrown),
    );
  }

  #succeed(result: object): Outcome {
    if (!this.#replay) return result;
    return this.#close(this.#replay).then(
      (end) => (end instanceof InputRequired ? end : result),
      this.options.errorResultOf,
    );
  }

  #fail(thrown: unknown): Outcome {
    const { errorResultOf } = this.options;
    if (!this.#replay) return errorResultOf(thrown);
    return this.#close(this.#replay).then((end) => {
      if (end instanceof InputRequired) return end;
      const journal = { ...end, steps: end.steps.filter(([, step]) => !step.thrown) };
      failedAttempts.set(this.call.root, { request: requestOf(this.call), journal });
      return errorResultOf(thrown);
    }, errorResultOf);
  }

  /** The handler has asked again after it was stopped. What it asked before is still to be sent. */
  #onStuck(): void {
    const { replay } = this;
    if (replay.openRequests.size > 0) this.#end?.(() => this.#close(replay));
  }

  /** Ends the replay, and gives its open input requests, or else its journal. */
  async #close(run: HandlerRun): Promise<InputRequired | Journal> {
    const state = await run.close();
    if (run.openRequests.size === 0) return state;
    this.scope.signal.throwIfAborted();
    return new InputRequired(run.openRequests, state, (responses) =>
      this.options.again({ state, responses }),
    );
  }

  /**
   * Whether a handler has thrown `UrlElicitationRequired` under a revision without that error.
   * Spec: https://modelcontextprotocol.io/specification/2025-11-25/client/elicitation#url-elicitation-required-error
   */
  #isUrlElicitationError(thrown: unknown): thrown is RpcError {
    const isThatError = isOwnError(thrown) && thrown.code === McpCode.UrlElicitationRequired;
    return isThatError && !this.call.settings.features.elicitationIds;
  }

  /**
   * Sends the error's URLs as input requests. If the next attempt throws it again, the call fails.
   */
  async #elicitUrls({ message, data }: RpcError): Promise<never> {
    const pages = urlElicitationsOf(data) as ElicitParams[];
    const asked = pages.map((params, at) =>
      this.ask(`url_elicitation_${at + 1}`, { method: "elicitation/create", params }, () => true),
    );
    await Promise.all(asked);
    throw new ToolError(message);
  }
}

const wasUnasked: AcceptsUnmatched = (_answer, wasAsked) => !wasAsked;
