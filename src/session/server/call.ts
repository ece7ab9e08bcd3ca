import { encode, encodeResult, type Id } from "../../jsonrpc/codec.js";
import { ErrorCode, PeerError, RpcError, type ErrorObject } from "../../jsonrpc/errors.js";
import { ToolError, type Caller } from "../../primitives/context.js";
import { CapabilityError } from "../../primitives/handler-run.js";
import { limitText } from "../../protocol/limits.js";
import { McpCode, Meta } from "../../protocol/methods.js";
import { LOG_LEVELS, type LogMessage, type Progress } from "../../protocol/types.js";
import { errorToWire, knownFields } from "../../protocol/wire.js";
import { parseJson } from "../../util/json/parse.js";
import { lostKind, stringify } from "../../util/json/stringify.js";
import { exceedsBytes, isObject, type JsonObject } from "../../util/json/values.js";
import { messageOf, printableLine } from "../../util/text.js";
import type { Reply, Work } from "../transport.js";
import type { Claim } from "./running-work.js";
import type { ServerSession } from "./session.js";
import type { RequestSettings } from "./settings.js";
import { Serialized, type ServerState } from "./state.js";

/** How a message reached the server. */
export interface RequestSource {
  reply: Reply;
  caller: Caller;
  /** Absent for a stateless HTTP request. */
  session: ServerSession | undefined;
}

/** What a handler runs within: the call itself, or a task that has outlived it. */
export interface ExecutionScope {
  readonly signal: AbortSignal;
  /** The highest progress reported so far, over all runs of the handler. */
  highest: number | undefined;
  abort(reason: unknown): void;
  progress(progress: Progress): void;
  log(message: LogMessage): void;
}

/** A log is for people, so what JSON cannot express is put as they would read it. */
function readable(value: unknown): unknown {
  if (value instanceof Error) return { ...value, name: value.name, message: value.message };
  if (value instanceof Map || value instanceof Set) return [...value];
  return lostKind(value) ?? value;
}

/** One request, from its arrival to its one answer. */
export class ServerCall implements ExecutionScope, Work {
  done = false;
  /** Something has looked at who is calling, so the result may be for them alone. */
  personal = false;
  highest: number | undefined = undefined;
  /** Set by a request that would otherwise never end. */
  onWindDown: (() => void) | undefined = undefined;
  /** Take back the questions that this request has open. */
  withdrawals: Set<(reason: string) => void> | undefined = undefined;
  #controller: AbortController | undefined = undefined;

  constructor(
    readonly core: ServerState,
    readonly id: Id,
    readonly method: string,
    readonly params: JsonObject,
    readonly meta: JsonObject,
    readonly settings: RequestSettings,
    readonly arrival: RequestSource,
    /** The request as text, from which a replay gets parameters that no handler has touched. */
    public source: string,
    readonly claim: Claim,
  ) {}

  /** Made on first use: most handlers never look, and a signal costs more than a whole call. */
  get signal(): AbortSignal {
    return (this.#controller ??= new AbortController()).signal;
  }

  abort(reason: unknown): void {
    this.claim.abort();
    (this.#controller ??= new AbortController()).abort(reason);
  }

  freshParams(): JsonObject {
    return (parseJson(this.source.trimStart()) as { params: JsonObject }).params;
  }

  /** Sends a message that belongs to this request. False if nobody is taking it. */
  send(text: string): boolean {
    const { limits } = this.core;
    if (exceedsBytes(text, limits.messageBytes)) {
      throw new RangeError(`A message is larger than ${limitText(limits, "messageBytes")}.`);
    }
    return !this.done && this.arrival.reply.send(text);
  }

  notify(method: string, params: object): boolean {
    return this.send(encode({ kind: "notification", method, params: { ...params } }));
  }

  progress(progress: Progress): void {
    const { progressToken } = this.meta;
    if (!["string", "number", "bigint"].includes(typeof progressToken)) return;
    const params = { progressToken, ...knownFields(progress, this.settings.features) };
    this.#notifyOr("notifications/progress", params, () => ({ message: undefined }));
  }

  log(message: LogMessage): void {
    const wanted = this.settings.logLevel;
    if (wanted && LOG_LEVELS.indexOf(message.level) >= LOG_LEVELS.indexOf(wanted)) {
      this.#notifyOr("notifications/message", message, (error) => ({
        logger: undefined,
        data: `A log message could not be sent: ${printableLine(messageOf(error))}`,
      }));
    }
  }

  /** Sends a report on the work. One that cannot be sent is mended or dropped, and never harms the call. */
  #notifyOr(method: string, params: object, mend: (error: unknown) => object): void {
    const textOf = (sent: object): string =>
      stringify({ jsonrpc: "2.0", method, params: sent }, { replace: readable });
    try {
      this.send(textOf(params));
    } catch (error) {
      const mended = textOf({ ...params, ...mend(error) });
      if (!exceedsBytes(mended, this.core.limits.messageBytes)) this.send(mended);
    }
  }

  succeed(result: object): void {
    if (this.done) return;
    let text: string;
    try {
      text = encodeResult(this.id, this.#serialize(result));
    } catch (error) {
      return this.fail(error);
    }
    const { limits } = this.core;
    if (!exceedsBytes(text, limits.messageBytes)) return this.#end(text);
    this.fail(
      new RpcError(
        ErrorCode.InternalError,
        `The result is larger than ${limitText(limits, "messageBytes")}. The request was served, and may have taken effect.`,
      ),
    );
  }

  fail(thrown: unknown): void {
    if (this.done) return;
    const error = this.errorFor(thrown);
    try {
      this.#end(encode({ kind: "error", id: this.id, error }), error);
    } catch (unsendable) {
      this.fail(unsendable);
    }
  }

  /** What the client may be told about an exception. */
  errorFor(thrown: unknown): ErrorObject {
    if (thrown instanceof CapabilityError && this.settings.features.era === "handshake") {
      return { code: ErrorCode.InvalidRequest, message: thrown.message };
    }
    if (isDeliberate(thrown)) return errorToWire(thrown, this.settings.features);
    const message =
      thrown instanceof ToolError ? thrown.message : this.core.report(thrown, this.method);
    return { code: ErrorCode.InternalError, message };
  }

  /** A cancelled request gets no answer. */
  cancel(): void {
    if (this.done) return;
    this.#end();
    this.abort(new DOMException("The request was cancelled.", "AbortError"));
  }

  windDown(): void {
    this.onWindDown?.();
  }

  abandon(limit: "shutdownMs" | "drainMs"): void {
    if (this.done) return;
    const waited = limitText(this.core.limits, limit);
    const error = new RpcError(
      McpCode.Unavailable,
      `The server is shutting down, and the request outlasted ${waited}. It may be partly done.`,
    );
    this.fail(error);
    this.abort(error);
  }

  #end(text?: string, error?: ErrorObject): void {
    this.withdrawals?.forEach((withdraw) => withdraw("the request that needed it has ended"));
    this.done = true;
    this.arrival.reply.end(text, error);
    this.arrival.session?.forget(this);
  }

  /** A stateless result also says what kind it is, and who sent it. */
  #serialize(result: object): string {
    const ready = result instanceof Serialized;
    if (this.settings.features.era === "handshake") return ready ? result.json : stringify(result);
    if (!ready && ("_meta" in result || "resultType" in result)) {
      const { _meta, resultType = "complete" } = result as JsonObject;
      const meta = { [Meta.serverInfo]: this.core.info, ...(isObject(_meta) && _meta) };
      return stringify({ ...result, resultType, _meta: meta });
    }
    const json = ready ? result.json : stringify(result);
    return json === "{}"
      ? `{${this.core.resultTail}`
      : `${json.slice(0, -1)},${this.core.resultTail}`;
  }
}

/** Whether an exception is a JSON-RPC error that this side chose to send. */
export function isDeliberate(thrown: unknown): thrown is RpcError {
  return thrown instanceof RpcError && !(thrown instanceof PeerError);
}
