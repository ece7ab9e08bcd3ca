import { RpcError } from "../jsonrpc/errors.js";
import type {
  ElicitParams,
  ElicitResult,
  Root,
  SampleParams,
  SampleResult,
} from "../protocol/input-requests.js";
import { McpCode } from "../protocol/methods.js";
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

/** The authenticated caller. */
export interface Principal {
  /** Stable and unique: sessions, tasks and sealed state belong to it. */
  id: string;
  scopes: readonly string[];
  /** When the credential runs out, in milliseconds since 1970. Open streams are ended then. */
  expiresAt?: number;
  /** Whatever else the verifier knows. */
  claims?: Readonly<JsonObject>;
}

/** Who sent a request: a principal, nobody in particular, or the user who owns this process. */
export type Caller = Principal | "anonymous" | "local";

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
 * What the handler of a tool, resource or prompt can do. An answered key returns its answer. An open
 * one unwinds the handler, which runs again from the top once the answer is in.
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
   * Runs a step, and remembers its JSON value or its exception for later runs. Each step needs a key
   * of its own. A client can resend old state, so this is not exactly-once: give the idempotency
   * key, which stays the same, to whatever has the effect.
   */
  once<T>(key: string, step: (idempotencyKey: string) => MaybePromise<T>): Promise<T>;
}

/** A failure that the model should read. Any other exception's message stays on the server. */
export class ToolError extends Error {
  override name = "ToolError";
}

/** The caller's token does not cover what it asked for. */
export class ScopeError extends RpcError {
  constructor(readonly scopes: readonly string[]) {
    super(McpCode.InsufficientScope, `This needs a token with the scopes: ${scopes.join(", ")}.`, {
      requiredScopes: scopes,
    });
  }
}

/** Whether a caller may use something that needs these scopes. */
export function mayUse(caller: Caller, scopes: readonly string[] | undefined): boolean {
  if (!scopes || caller === "local") return true;
  return scopes.every((scope) => caller !== "anonymous" && caller.scopes.includes(scope));
}

/** Refuses a caller that lacks a scope. */
export function requireScopes(caller: Caller, scopes: readonly string[] | undefined): void {
  if (scopes && !mayUse(caller, scopes)) throw new ScopeError(scopes);
}

/** The principal behind a request, if there is one. */
export function principalOf(caller: Caller): Principal | undefined {
  return typeof caller === "string" ? undefined : caller;
}
