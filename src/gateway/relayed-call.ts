// One request that is open at an upstream. It is sent once, and may outlast the caller's request:
// when the upstream asks a stateless caller a question, the call is parked, the caller gets
// `input_required`, and its retry picks the call up again. So a call is read in steps, each of which
// is some questions or the end.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/patterns/mrtr
import { setMaxListeners } from "node:events";
import { ErrorCode, RpcError } from "../jsonrpc/errors.js";
import type { InputRequest, InputResponse } from "../protocol/input-requests.js";
import { METHODS } from "../protocol/methods.js";
import type { LogMessage, Progress } from "../protocol/types.js";
import type { ExecutionScope, ServerCall } from "../session/server/call.js";
import { abortable } from "../util/async.js";
import type { JsonObject } from "../util/json/values.js";

/** A server that asks several things at once does so within this time. */
const SIBLINGS_MS = 10;
/** How many notifications are kept for a caller while its call is parked. */
const MOST_HELD = 100;

/** Who is waiting for the next step of a call. */
export interface CallListener {
  /** Calls back when the listener has gone. If it `hasCancelled`, even a parked call is over. */
  onEnd(callback: (hasCancelled: boolean) => void): void;
  notify(method: string, params: JsonObject): void;
}

/** A question that waits for its answer. */
export interface OpenQuestion {
  readonly request: InputRequest;
  /** Aborts when the upstream no longer wants the answer. */
  readonly signal: AbortSignal;
  resolve(answer: object): void;
  reject(error: unknown): void;
}

/** What happens next in a call, unless it fails. */
export type CallStep =
  | { result: JsonObject; questions?: undefined }
  | { questions: [key: string, request: InputRequest][]; result?: undefined };

/** Has something done when a request ends, in whatever way. */
export function atEndOf({ root }: ServerCall, action: () => void): void {
  if (root.done) action();
  else (root.withdrawals ??= new Set()).add(action);
}

/** Waits on a request's behalf. Any number of upstreams may be doing so at once. */
export function unlessCancelled<T>(call: ServerCall, wait: PromiseLike<T>): Promise<T> {
  setMaxListeners(0, call.signal);
  return abortable(wait, call.signal);
}

/** Gives the `onEnd` of a listener that cancels by a signal. */
export function endingWith(signal: AbortSignal): CallListener["onEnd"] {
  return (callback) =>
    signal.aborted ? callback(true) : signal.addEventListener("abort", () => callback(true));
}

/** Makes the listener that sends a call's notifications to its caller, or into its task. */
export function listenerOf(call: ServerCall, scope: ExecutionScope = call): CallListener {
  return {
    // Abort signals for each call cost about a quarter more CPU in the row `gateway-http-stdio`.
    onEnd:
      scope === call
        ? (callback) => atEndOf(call, () => callback(false))
        : endingWith(scope.signal),
    notify(method, params) {
      if (method === "notifications/progress") scope.progress(params as unknown as Progress);
      else if (method === "notifications/message") scope.log(params as LogMessage & JsonObject);
      else call.root.notify(method, params);
    },
  };
}

/** A request at an upstream, from its sending to its answer. */
export class RelayedCall {
  /** Hears that the call has asked, or has ended. */
  onStep: (() => void) | undefined;
  /** How many questions it has asked. */
  asked = 0;
  hasSucceeded = false;
  isCancelled = false;
  /** Withdraws the request that is open at the upstream. */
  withdraw: (() => void) | undefined;
  #stop: AbortController | undefined;
  #listener: CallListener | undefined;
  #held: [string, JsonObject][] | undefined;
  #questions: Map<string, OpenQuestion> | undefined;
  #end: (() => CallStep) | undefined;
  #wake: (() => void) | undefined;

  /** `call` is the caller's first request. */
  constructor(readonly call: ServerCall) {}

  /** Aborts when the call is cancelled. */
  get signal(): AbortSignal {
    this.#stop ??= new AbortController();
    if (this.isCancelled) this.#stop.abort();
    return this.#stop.signal;
  }

  get wasSent(): boolean {
    return this.withdraw !== undefined;
  }

  /** Whether a question can travel in the result of its method. */
  get mayAsk(): boolean {
    return Boolean(METHODS.get(this.call.method)?.mayRequireInput);
  }

  get hasEnded(): boolean {
    return this.#end !== undefined;
  }

  /** Whether it has a question that its caller has not answered. */
  get isAsking(): boolean {
    return [...(this.#questions?.values() ?? [])].some(({ signal }) => !signal.aborted);
  }

  /** Takes the promise of the upstream's answer. */
  run(work: Promise<JsonObject>): void {
    const end = (step: () => CallStep): void => {
      this.#end = step;
      this.onStep?.();
      this.#wake?.();
    };
    work.then(
      (result) => {
        this.hasSucceeded = !result.isError;
        end(() => ({ result }));
      },
      (error: unknown) =>
        end(() => {
          throw error;
        }),
    );
  }

  cancel(): void {
    if (this.hasEnded) return;
    this.isCancelled = true;
    this.withdraw?.();
    this.#stop?.abort();
    const error = new RpcError(
      ErrorCode.InternalError,
      "The request that it belongs to has ended.",
    );
    for (const question of this.takeQuestions()) question.reject(error);
  }

  notify(method: string, params: JsonObject): void {
    if (this.#listener) return this.#listener.notify(method, params);
    if ((this.#held ??= []).push([method, params]) > MOST_HELD) this.#held.shift();
  }

  ask(question: OpenQuestion): void {
    (this.#questions ??= new Map()).set(`question-${++this.asked}`, question);
    setTimeout(() => {
      if (this.isAsking && !this.hasEnded) this.onStep?.();
      this.#wake?.();
    }, SIBLINGS_MS);
  }

  /** Takes away the questions that are still open. */
  takeQuestions(): OpenQuestion[] {
    const open = [...(this.#questions?.values() ?? [])];
    this.#questions = undefined;
    return open;
  }

  /** Sends a caller's responses upstream. A question that has none is asked again. */
  answer(responses: Iterable<[string, InputResponse]>): void {
    for (const [key, { answer, refusal }] of responses) {
      const question = this.#questions?.get(key);
      this.#questions?.delete(key);
      if (refusal === undefined) question?.resolve(answer as object);
      else
        question?.reject(new RpcError(ErrorCode.InternalError, `There is no answer: ${refusal}`));
    }
  }

  /** Has a listener follow the call, up to its next step. */
  attach(listener: CallListener): void {
    this.#listener = listener;
    listener.onEnd(
      (hasCancelled) => (hasCancelled || this.#listener === listener) && this.cancel(),
    );
    for (const [method, params] of this.#held?.splice(0) ?? []) listener.notify(method, params);
  }

  async nextStep(): Promise<CallStep> {
    while (!this.#end && !this.isAsking) await new Promise<void>((wake) => (this.#wake = wake));
    this.#listener = undefined;
    if (this.#end) return this.#end();
    const open = [...(this.#questions ?? [])].filter(([, { signal }]) => !signal.aborted);
    return { questions: open.map(([key, { request }]) => [key, request]) };
  }
}
