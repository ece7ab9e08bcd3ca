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

/** What is known about the request being served. `Locals` is the type of `locals`. */
export interface RequestContext<Locals = object> {
  /** Aborts when the request is cancelled or times out. */
  readonly signal: AbortSignal;
  readonly principal: Principal | undefined;
  /** The HTTP request's headers, without `Authorization`. On stdio there are none. */
  readonly headers: Headers;
  /** Starts empty for each request. Middleware puts here what the handlers need. */
  readonly locals: Locals;
  readonly revision: Revision;
  readonly clientInfo: Implementation | undefined;
  readonly clientCapabilities: ClientCapabilities;
  /** The request's `_meta`. */
  readonly meta: Readonly<JsonObject>;
  /** Reports progress, if the client asked for it. A value that does not rise is left out. */
  progress(progress: number, total?: number, message?: string): void;
  /** Sends a log message, if the client wants that level. */
  log(level: LogLevel, data: unknown, logger?: string): void;
  /**
   * Releases something when all the work of this request has ended. That may be long after the
   * answer, if the handler runs on past a cancellation or a timeout, or in the background.
   *
   * @example
   * context.defer(() => db.close());
   */
  defer(release: () => unknown): void;
}

/**
 * What the handler of a tool, a resource or a prompt can do. `elicit`, `sample` and `roots` return
 * at once if their key has been answered. Otherwise the handler is stopped, and runs again from the
 * top when the answer is in. So put each effect that comes before a question inside `once`.
 *
 * @example
 * const { action } = await context.elicit("go", { message: "Go on?", requestedSchema });
 */
export interface Context<Locals = object> extends RequestContext<Locals> {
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

/** What the handler of a resource gets. */
export interface ResourceContext<Locals = object> extends Context<Locals> {
  /** The URI that is being read. */
  readonly uri: string;
}

/** Says whether a tool, a resource or a prompt exists for the caller of a request. */
export type Visible<Locals = object> = (
  context: RequestContext<Locals>,
) => MaybePromise<boolean | undefined>;

/** Who may see a tool, a resource or a prompt, and who may use it. */
export interface AccessOptions<Locals = object> {
  /** For a caller that this turns down, it is exactly like one that does not exist. */
  visible?: Visible<Locals>;
  /** The scopes that a caller's token must have. A caller without them is told to get them. */
  scopes?: readonly string[];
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
