// A mounted server gets a call of its own, with its own names in the parameters, and serves it
// through its own middleware and provider. All else belongs to the client's call: the caller, the
// signal, progress, questions, and the limits and the store of the server that the client reached.
import type { LogMessage, Progress } from "../protocol/types.js";
import type { Outcome } from "../session/provider.js";
import { ServerCall } from "../session/server/call.js";
import { throughMiddleware } from "../session/server/middleware.js";
import { route } from "../session/server/pipeline.js";
import type { ServerState } from "../session/server/state.js";
import { isPromise } from "../util/async.js";
import { copyTree, type JsonObject } from "../util/json/values.js";

/** What a call needs to know of a mount. */
export interface MountTarget {
  readonly lead: string;
  readonly inner: { readonly state: ServerState };
}

/** A call within another. */
export class MountedCall extends ServerCall {
  /** Names the way from the outermost server to this one. */
  readonly path: string;
  readonly #outer: ServerCall;
  readonly #locals: object;

  /**
   * The locals are the outer call's. If that goes to several servers, each gets a copy, so that one
   * cannot overwrite what another has put there.
   */
  constructor(
    outer: ServerCall,
    mount: MountTarget | undefined,
    params: JsonObject,
    locals: "shared" | "copied",
    method = outer.method,
  ) {
    const { server, id, meta, settings, source, claim } = outer;
    const isWrapped = Boolean(mount?.inner.state.middleware.length);
    // Middleware may change the parameters in place.
    super(server, id, method, isWrapped ? copyTree(params) : params, meta, settings, source, claim);
    const before = outer instanceof MountedCall ? outer.path : "";
    this.path = mount ? `${before}/${mount.lead}${mount.inner.state.info.name}` : before;
    this.snapshot = outer.snapshot;
    this.#outer = outer;
    this.#locals = locals === "shared" ? outer.locals : { ...outer.locals };
  }

  override get root(): ServerCall {
    return this.#outer.root;
  }

  override get done(): boolean {
    return this.#outer.done;
  }

  override get locals(): object {
    return this.#locals;
  }

  override get signal(): AbortSignal {
    return this.#outer.signal;
  }

  override abort(reason: unknown): void {
    this.#outer.abort(reason);
  }

  override progress(progress: Progress): void {
    this.#outer.progress(progress);
  }

  override log(message: LogMessage): void {
    this.#outer.log(message);
  }
}

/** Has a mounted server serve a call, by its method table unless `serve` is given. */
export function serveMounted(
  { inner: { state } }: MountTarget,
  call: MountedCall,
  serve = (): Outcome => route(state, call),
): Outcome {
  const outcome = throughMiddleware(state.middleware, call, serve);
  if (isPromise(outcome)) call.claim.hold(outcome);
  return outcome;
}
