// One request on a server, from its arrival to its one answer. Progress and log messages go out
// through it, on the way that the answer will take.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/patterns/progress
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/patterns/cancellation
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/server/utilities/logging
import { encode, encodeResult, type Id } from "../../jsonrpc/codec.js";
import { ErrorCode, isOwnError, RpcError, type ErrorObject } from "../../jsonrpc/errors.js";
import { ToolError } from "../../primitives/context.js";
import { errorResult } from "../../primitives/tool-results.js";
import { CapabilityError, McpCode } from "../../protocol/errors.js";
import { limitText, type Limits } from "../../protocol/limits.js";
import { methodOf, type Extension, type Method } from "../../protocol/methods.js";
import {
  wantsLog,
  type Implementation,
  type LogMessage,
  type Progress,
} from "../../protocol/types.js";
import { errorToWire, knownFields } from "../../protocol/wire.js";
import { andThen, isPromise, type MaybePromise } from "../../util/async.js";
import { readable, stringifyJson } from "../../util/json/stringify.js";
import { copyTree, exceedsBytes, type JsonObject } from "../../util/json/values.js";
import type { Claim, ClosingLimit, Work } from "../../util/running-work.js";
import { messageOf, printableLine } from "../../util/text.js";
import { NotFound } from "./not-found.js";
import type { RequestSource } from "./request-source.js";
import type { RequestStateCodec } from "./request-state.js";
import type { ResultWriter } from "./result-writer.js";
import type { RequestSettings } from "./settings.js";

/** What a call needs from its server. */
export interface CallEnvironment {
  readonly info: Implementation;
  readonly limits: Limits;
  readonly extensions: readonly Extension[];
  readonly results: ResultWriter;
  /** Hands an exception to the operator, and gives the notice that a client may see instead. */
  report(error: unknown, during: string): string;
  readonly requestState: RequestStateCodec;
  /** Adds "Did you mean" to the error for an unknown name. It never fails. */
  withSuggestion(call: ServerCall, error: NotFound): MaybePromise<RpcError>;
}

/** What a handler runs within: the call itself, or an extension's work that has outlived it. */
export interface ExecutionScope {
  readonly signal: AbortSignal;
  /** Nobody waits for the handler any longer. */
  readonly done: boolean;
  abort(reason: unknown): void;
  progress(progress: Progress): void;
  log(message: LogMessage): void;
}

/** A request that is being served. */
export class ServerCall implements ExecutionScope, Work {
  /** Something has looked at who is calling, so the result may be for that caller alone. */
  dependsOnCaller = false;
  /** How many rounds of input requests there have been, those of earlier retries included. */
  rounds = 0;
  /** The highest progress reported so far, over all those rounds. */
  highestProgress: number | undefined = undefined;
  /** A request that would otherwise never end sets this, to hear that the server is closing. */
  onWindDown: (() => void) | undefined = undefined;
  /** These take back the input requests that are still open when the call ends. */
  withdrawals: Set<(reason: string) => void> | undefined = undefined;
  /** These hear that the call has been stopped, without the cost of making its signal. */
  onStopped: ((reason: unknown) => void)[] | undefined = undefined;
  /** The parameters as JSON, if middleware has put something in them that cannot be copied. */
  snapshot: JsonObject | undefined = undefined;
  /** The tool has thrown. That passes through the middleware, and is then a tool error. */
  hasToolFailed = false;
  /** The transport's refusal of the request, which waits until the tool is known to be visible. */
  heldRefusal: RpcError | undefined = undefined;
  /** The parameters as they came, for a relay that checks them against the headers later. */
  sentParams: JsonObject | undefined = undefined;
  /** A step that follows the middleware, as it could wait for a lock that the middleware holds. */
  beforeAnswer: (() => MaybePromise<void>) | undefined = undefined;
  #done = false;
  #locals: object | undefined = undefined;
  #headers: Headers | undefined = undefined;
  #hasRun = false;
  #hasWaited = false;
  #controller: AbortController | undefined = undefined;

  constructor(
    readonly server: CallEnvironment,
    readonly id: Id,
    readonly method: string,
    public params: JsonObject,
    readonly meta: JsonObject,
    readonly settings: RequestSettings,
    readonly source: RequestSource,
    readonly claim: Claim,
  ) {}

  /** The call that the client made. A mounted server gets a call of its own within that one. */
  get root(): ServerCall {
    return this;
  }

  /** The row of the method table, if the spec or an extension of the server defines the method. */
  get row(): Method | undefined {
    return methodOf(this.method, this.server.extensions);
  }

  /** Whether the client gets a list in pages. Within the server, lists are passed whole. */
  get isPaged(): boolean {
    return this.root === this && !this.source.accessCheck;
  }

  /** Whether the request has been answered or cancelled. */
  get done(): boolean {
    return this.#done;
  }

  get locals(): object {
    return (this.#locals ??= {});
  }

  get headers(): Headers {
    if (this.#headers) return this.#headers;
    const headers = new Headers(this.source.headers?.());
    // The spec forbids passing a caller's token on, so the code that serves it never gets it.
    headers.delete("authorization");
    headers.delete("dpop");
    headers.delete("proxy-authorization");
    return (this.#headers = headers);
  }

  /** The signal is made on first use. Most handlers never look, and it costs more than a call. */
  get signal(): AbortSignal {
    return (this.#controller ??= new AbortController()).signal;
  }

  abort(reason: unknown): void {
    this.claim.abort();
    (this.#controller ??= new AbortController()).abort(reason);
    // A tool's timeout aborts the signal too, but that request still has an answer coming.
    if (this.done) this.onStopped?.splice(0).forEach((listener) => listener(this.signal.reason));
  }

  /** Gives a copy of `arguments` for one run of a tool, which no earlier run can have changed. */
  copyArguments(): unknown {
    const params = (this.#hasRun && this.snapshot) || this.params;
    this.#hasRun = true;
    return copyTree(params.arguments ?? {});
  }

  /** Answers with a result, now or when it is ready. */
  answerWith(outcome: MaybePromise<object>): void {
    if (!isPromise(outcome)) return this.succeed(outcome);
    if (!this.#hasWaited) {
      this.#hasWaited = true;
      // Only a request that has to wait can be cancelled, so only such a one is ever remembered.
      this.source.session?.remember(this);
      this.source.reply.pending?.(this);
    }
    this.claim.retain();
    outcome.then(
      (result) => {
        this.succeed(result);
        this.claim.release();
      },
      (thrown: unknown) => {
        this.fail(thrown);
        this.claim.release();
      },
    );
  }

  succeed(result: object): void {
    if (this.done) return;
    const step = this.beforeAnswer;
    if (step) {
      this.beforeAnswer = undefined;
      return this.answerWith(andThen(andThen(this.claim.runDeferred(), step), () => result));
    }
    const { limits, results } = this.server;
    let text: string;
    try {
      text = encodeResult(this.id, results.write(result, this.settings.features));
    } catch (error) {
      return this.fail(error);
    }
    if (!exceedsBytes(text, limits.messageBytes)) return this.#end(text);
    const message = `The result is larger than ${limitText(limits, "messageBytes")}. The request was served, and may have taken effect.`;
    this.fail(new RpcError(ErrorCode.InternalError, message));
  }

  fail(thrown: unknown): void {
    if (this.done) return;
    if (thrown instanceof NotFound && thrown.wanted) {
      const explained = this.server.withSuggestion(this, thrown);
      if (!isPromise(explained)) return this.fail(explained);
      return this.answerWith(explained.then((error) => Promise.reject(error)));
    }
    if (this.isToolError(thrown)) return this.succeed(this.toolErrorFor(thrown));
    const error = this.errorFor(thrown);
    let text: string;
    try {
      text = encode({ kind: "error", id: this.id, error });
    } catch (unsendable) {
      return this.fail(unsendable);
    }
    this.#end(text, error);
  }

  /** Whether an exception is a failure of the tool, which the model should hear of. */
  isToolError(thrown: unknown): boolean {
    return this.root.hasToolFailed && !isOwnError(thrown);
  }

  /** Gives what the model may be told about such an exception. */
  toolErrorFor(thrown: unknown): object {
    return errorResult(this.server.report(thrown, `the tool ${this.root.params.name}`));
  }

  /** Gives what the client may be told about any other exception. */
  errorFor(thrown: unknown): ErrorObject {
    if (this.heldRefusal && thrown === this.heldRefusal) return this.heldRefusal;
    const { features } = this.settings;
    if (thrown instanceof CapabilityError && features.era === "handshake")
      return { code: ErrorCode.InvalidRequest, message: thrown.message };
    if (isOwnError(thrown)) return errorToWire(thrown, features);
    const message =
      thrown instanceof ToolError ? thrown.message : this.server.report(thrown, this.method);
    return { code: ErrorCode.InternalError, message };
  }

  /** Ends the request without an answer, as the spec requires of one that is cancelled. */
  cancel(): void {
    if (this.done) return;
    this.#end();
    this.abort(new DOMException("The request was cancelled.", "AbortError"));
  }

  windDown(): void {
    this.onWindDown?.();
  }

  abandon(limit: ClosingLimit): void {
    if (this.done) return;
    const message = `The server is shutting down, and the request outlasted ${limitText(this.server.limits, limit)}. It may be partly done.`;
    const error = new RpcError(McpCode.Unavailable, message);
    this.fail(error);
    this.abort(error);
  }

  /** Sends a message that belongs to this request. It gives false if nobody is taking it. */
  send(text: string): boolean {
    const { limits } = this.server;
    if (exceedsBytes(text, limits.messageBytes))
      throw new RangeError(`A message is larger than ${limitText(limits, "messageBytes")}.`);
    return !this.done && this.source.reply.send(text);
  }

  notify(method: string, params: JsonObject): boolean {
    return this.send(encode({ kind: "notification", method, params }));
  }

  /** Reports progress if the client asked for it. The spec requires each value to be higher. */
  progress(progress: Progress): void {
    if (progress.progress <= (this.highestProgress ?? -Infinity)) return;
    this.highestProgress = progress.progress;
    const { progressToken } = this.meta;
    if (!["string", "number", "bigint"].includes(typeof progressToken)) return;
    const params = { progressToken, ...knownFields(progress, this.settings.features) };
    this.#report("notifications/progress", params, () => ({ message: undefined }));
  }

  log(message: LogMessage): void {
    if (!wantsLog(this.settings.logLevel, message.level)) return;
    this.#report("notifications/message", message, (error) => ({
      logger: undefined,
      data: `A log message could not be sent: ${printableLine(messageOf(error))}`,
    }));
  }

  /**
   * Sends progress or a log message. If that fails, it sends a `fallback`, and the call goes on.
   */
  #report(method: string, params: object, fallback: (error: unknown) => object): void {
    const encoded = (sent: object): string =>
      stringifyJson({ jsonrpc: "2.0", method, params: sent }, { replace: readable });
    try {
      this.send(encoded(params));
    } catch (error) {
      const text = encoded({ ...params, ...fallback(error) });
      if (!exceedsBytes(text, this.server.limits.messageBytes)) this.send(text);
    }
  }

  #end(text?: string, error?: ErrorObject): void {
    this.withdrawals?.forEach((withdraw) => withdraw("the request that needed it has ended"));
    this.#done = true;
    try {
      this.source.reply.end(text, error);
    } catch (thrown) {
      // Once a request has had to wait, the transport is no longer the caller and cannot be told.
      if (!this.#hasWaited) throw thrown;
      this.server.report(thrown, "the transport");
    }
    this.source.session?.forget(this);
  }
}
