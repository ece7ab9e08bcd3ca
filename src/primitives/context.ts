// What a handler is given beside its arguments. `session/server/` implements these interfaces.
import type { Principal } from "../protocol/caller.js";
import type {
  ElicitParams,
  ElicitResult,
  Root,
  SampleParams,
  SampleResult,
} from "../protocol/input-requests.js";
import type { Revision } from "../protocol/revisions.js";
import type {
  ClientCapabilities,
  Implementation,
  JsonSchema,
  LogLevel,
} from "../protocol/types.js";
import type { Infer, StandardSchema } from "../schema/infer.js";
import type { MaybePromise } from "../util/async.js";
import type { JsonObject } from "../util/json/values.js";

/** What is known about the request being served. */
export interface RequestContext {
  /** Aborts when the request is cancelled or times out. */
  readonly signal: AbortSignal;
  readonly principal: Principal | undefined;
  readonly revision: Revision;
  readonly clientInfo: Implementation | undefined;
  readonly clientCapabilities: ClientCapabilities;
  /** The request's `_meta`. */
  readonly meta: Readonly<JsonObject>;
  /** Reports progress, if the client asked for it. A value that does not rise is left out. */
  progress(progress: number, total?: number, message?: string): void;
  /** Sends a log message, if the client wants that level. */
  log(level: LogLevel, data: unknown, logger?: string): void;
}

/**
 * What the handler of a tool, a resource or a prompt can do. `elicit`, `sample` and `roots` return
 * at once if their key has been answered. Otherwise the handler is stopped, and runs again from the
 * top when the answer is in. So put each effect that comes before a question inside `once`.
 *
 * @example
 * const { action } = await context.elicit("go", { message: "Go on?", requestedSchema });
 */
export interface Context extends RequestContext {
  /** Asks the user. */
  elicit<const Schema extends JsonSchema | StandardSchema = { type: "object" }>(
    key: string,
    params: ElicitParams<Schema>,
  ): Promise<ElicitResult<Infer<Schema>>>;
  /** Asks the client's model. */
  sample(key: string, params: SampleParams): Promise<SampleResult>;
  /** Asks which folders the client works in. */
  roots(key: string): Promise<Root[]>;
  /**
   * Runs a step, and remembers its JSON value or its exception for later runs. Each step needs a
   * key of its own. A client can resend old state, so this is not exactly-once: give the
   * idempotency key, which stays the same, to whatever has the effect.
   */
  once<T>(key: string, step: (idempotencyKey: string) => MaybePromise<T>): Promise<T>;
}

/**
 * A failure that the model should read. Any other exception's message stays on the server.
 *
 * @example
 * throw new ToolError("There is no ticket 7. List the tickets to find its id.");
 */
export class ToolError extends Error {
  override name = "ToolError";
}
