import type {
  ElicitParams,
  Root,
  SampleParams,
  SampleResult,
} from "../../protocol/input-requests.js";
import type { Limits } from "../../protocol/limits.js";
import type { Revision, RevisionFeatures } from "../../protocol/revisions.js";
import type {
  ClientCapabilities,
  Implementation,
  ListKind,
  LogLevel,
  LogMessage,
  Progress,
} from "../../protocol/types.js";
import type { Validator } from "../../schema/compiler.js";
import type { MaybePromise } from "../../util/async.js";
import type { JsonObject } from "../../util/json/values.js";
import type { CaughtUp, TrafficListener } from "../transport.js";

/** What a callback knows about the question that it answers. */
export interface QuestionContext {
  /** Aborts when the answer is no longer wanted. */
  signal: AbortSignal;
}

/**
 * Takes the place of the callbacks in a client that passes messages on as they are.
 * `within` is the options of the request that a message belongs to, if that is known.
 */
export interface ClientRelay {
  capabilities(features: RevisionFeatures): ClientCapabilities;
  onRequest(
    method: string,
    params: JsonObject,
    signal: AbortSignal,
    within?: RequestOptions,
  ): Promise<object>;
  onNotification(method: string, params: JsonObject, within?: RequestOptions): void;
  caughtUp: CaughtUp;
  /** Its own caller has a session. */
  wantsSession: boolean;
}

/** Who a client is, what it can answer, and what it wants to hear. */
export interface BaseClientOptions extends Partial<Implementation> {
  /** The revisions to speak. The default is all, and the newest that the server shares is used. */
  revisions?: readonly Revision[];
  /** These are declared beside those that follow from the callbacks, such as URL elicitation. */
  capabilities?: ClientCapabilities;
  /** Asks the user. Fields left out of an accepted form get their defaults. */
  elicit?: (
    params: ElicitParams,
    context: QuestionContext,
  ) => MaybePromise<{ action: "accept" | "decline" | "cancel"; content?: JsonObject }>;
  /** Asks a model. */
  sample?: (params: SampleParams, context: QuestionContext) => MaybePromise<SampleResult>;
  /** Lists the folders that this client works in. */
  roots?: (context: QuestionContext) => MaybePromise<readonly Root[]>;
  /** Serves requests that the spec does not define. Only a handshake server can send one. */
  methods?: Readonly<
    Record<string, (params: JsonObject, context: QuestionContext) => MaybePromise<object | void>>
  >;
  /** The mildest level of log message wanted. With `onLog` the default is "info". */
  logLevel?: LogLevel;
  onLog?: (message: LogMessage) => unknown;
  /** Hears that a list has changed, or may have while the connection was down. */
  onListChanged?: (list: ListKind) => unknown;
  /** Hears every notification, those that the spec does not define included. */
  onNotification?: (method: string, params: JsonObject) => unknown;
  /** Hears of trouble that the connection survives. The default prints the first few to stderr. */
  onWarning?: (message: string) => void;
  /** Hears that the connection has ended without `close()`. */
  onClose?: (error: Error) => unknown;
  onTraffic?: TrafficListener;
  /** Gives up connecting. */
  signal?: AbortSignal;
  validator?: Validator;
  limits?: Partial<Limits>;
  /** @internal */
  relay?: ClientRelay;
}

/** How one request is made. */
export interface RequestOptions {
  /** Cancels the request. */
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => unknown;
  /**
   * Replaces `limits.requestMs`, as the longest that the server may go without showing progress.
   */
  timeoutMs?: number;
  /** These fields are added to the request's `_meta`. */
  meta?: JsonObject;
  /** The request is safe to run twice, so it is sent once more if its stream dies. */
  repeatable?: boolean;
  /** Asks the server even if an earlier result is still fresh. */
  fresh?: boolean;
}
