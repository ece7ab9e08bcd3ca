import type { RequestContext } from "../../primitives/context.js";
import { principalOf, type Principal } from "../../protocol/caller.js";
import type { Revision } from "../../protocol/revisions.js";
import {
  isLogLevel,
  LOG_LEVELS,
  type ClientCapabilities,
  type Implementation,
} from "../../protocol/types.js";
import type { JsonObject } from "../../util/json/values.js";
import type { ExecutionScope, ServerCall } from "./call.js";

/**
 * The context that middleware, completers and list callbacks get. Its functions are getters, so
 * that they cost nothing until used, and still work when taken out: `(args, { progress }) => …`.
 */
export class CallContext implements RequestContext {
  readonly #call: ServerCall;
  readonly #scope: ExecutionScope;
  readonly #run: { readonly over: boolean } | undefined;

  /** Once `run` is over, progress and log messages are dropped, as the next run repeats them. */
  constructor(call: ServerCall, scope: ExecutionScope = call, run?: { readonly over: boolean }) {
    this.#call = call;
    this.#scope = scope;
    this.#run = run;
  }

  get signal(): AbortSignal {
    return this.#scope.signal;
  }

  get principal(): Principal | undefined {
    const principal = principalOf(this.#call.source.caller);
    if (principal) this.#call.dependsOnCaller = true;
    return principal;
  }

  get headers(): Headers {
    if (this.#call.source.headers) this.#call.dependsOnCaller = true;
    return this.#call.root.headers;
  }

  get locals(): object {
    this.#call.dependsOnCaller = true;
    return this.#call.locals;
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

  get progress(): RequestContext["progress"] {
    return (progress, total, message) => {
      if (this.#run?.over || !Number.isFinite(progress)) return;
      this.#scope.progress({
        progress,
        total: Number.isFinite(total) ? total : undefined,
        message,
      });
    };
  }

  get log(): RequestContext["log"] {
    return (level, data, logger) => {
      if (!isLogLevel(level))
        throw new TypeError(`A log level is one of ${LOG_LEVELS.join(", ")}.`);
      if (!this.#run?.over) this.#scope.log({ level, logger, data: data ?? null });
    };
  }

  get defer(): RequestContext["defer"] {
    const { claim, server, method } = this.#call;
    return (release) => {
      if (typeof release !== "function") throw new TypeError("defer takes a function.");
      const run = async (): Promise<unknown> => release();
      claim.defer(() => run().catch((error) => server.report(error, `the end of ${method}`)));
    };
  }
}
