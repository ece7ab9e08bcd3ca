import { RpcError } from "../../../jsonrpc/errors.js";
import { principalOf, type Caller } from "../../../protocol/caller.js";
import { isTemporaryCode } from "../../../protocol/errors.js";
import type { Servable, ServerBinding, TransportStores } from "../../../session/server/binding.js";
import type { Reauthenticate } from "../../../session/transport.js";
import { isPromise, LONGEST_TIMER_MS, waitAtMost, type MaybePromise } from "../../../util/async.js";
import { urlOf, type HttpExchange } from "../../../util/http/exchange.js";
import type { Work } from "../../../util/running-work.js";
import { TransientSet } from "../../../util/transient.js";
import { callAuthFunction } from "./auth-function.js";
import { deny, denyForNow } from "./deny.js";
import type { AuthVerdict, HttpOptions, Protection } from "./options.js";

/** A response that is waiting for its answer. */
export interface RunningReply {
  /** Tells all the work behind the response to do something. */
  each(action: keyof Work): void;
}

/** Finds out who sent a request. It throws if that cannot be decided. */
export type Authenticator = (
  exchange: HttpExchange,
  isRecheck: boolean,
) => MaybePromise<AuthVerdict>;

function authenticatorFor(state: EndpointState): Authenticator | undefined {
  const { options, protection } = state;
  const { auth } = options;
  if (typeof auth === "function")
    return (exchange) => callAuthFunction(auth, exchange.handlerArgs as never, exchange);
  if (!protection) return undefined;
  return (exchange, isRecheck) =>
    protection.authenticate(
      exchange.header("authorization"),
      urlOf(exchange),
      state.address,
      { get: (name) => exchange.header(name.toLowerCase()) ?? null },
      { method: exchange.method, records: state.stores.records, isRecheck },
    );
}

/** Names the requests that one caller makes for one thing, whose answers are of a like size. */
export function backlogKeyOf(caller: Caller, kind: string): string {
  return `${principalOf(caller)?.id ?? ""} ${kind}`;
}

function readMs(name: string, value: number | undefined): number | undefined {
  if (value === undefined || (value >= 1 && value <= LONGEST_TIMER_MS)) return value;
  throw new RangeError(`${name} must be between 1 and ${LONGEST_TIMER_MS}.`);
}

/** What all parts of one endpoint share. */
export class EndpointState {
  readonly binding: ServerBinding;
  readonly stores: TransportStores;
  readonly protection: Protection | undefined;
  readonly keepAliveMs: number;
  readonly pollAfterMs: number | undefined;
  readonly running = new TransientSet<RunningReply>();
  readonly authenticator: Authenticator | undefined;
  /** Where the endpoint listens. Only `serveHttp` knows that. */
  address: string | undefined;
  #onIdle: (() => void) | undefined;

  constructor(
    server: Servable,
    readonly options: HttpOptions<never>,
  ) {
    const { auth = "none" } = options;
    const isProtection = typeof auth === "object" && typeof auth?.authenticate === "function";
    if (!isProtection && auth !== "none" && typeof auth !== "function")
      throw new TypeError('auth takes a protection from "mcp-tenon/auth", a function, or "none".');
    if (options.legacySse !== undefined && typeof options.legacySse !== "boolean")
      throw new TypeError("legacySse takes true or false.");
    this.protection = isProtection ? auth : undefined;
    this.authenticator = authenticatorFor(this);
    this.keepAliveMs = readMs("keepAliveMs", options.keepAliveMs) ?? 15_000;
    this.pollAfterMs = readMs("pollAfterMs", options.pollAfterMs);
    this.binding = server.bind();
    this.stores = this.binding.openStores();
  }

  /** A key may be revoked, or lose a scope, while the stream that it opened stays open. */
  reauthenticator(
    exchange: HttpExchange,
    caller: Caller,
    endStream: () => void,
  ): Reauthenticate | undefined {
    const opener = principalOf(caller);
    const { authenticator } = this;
    if (!opener || !authenticator) return undefined;
    return async (known) => {
      const verdict = await authenticator(exchange, true);
      if (!("principal" in verdict) || verdict.principal.id !== opener.id) return void endStream();
      // A session may have subscribed with a later token, which has more scopes.
      const added = principalOf(known)?.scopes.filter((one) => !opener.scopes.includes(one)) ?? [];
      return { ...verdict.principal, scopes: [...verdict.principal.scopes, ...added] };
    };
  }

  /** A response has its answer. It counts as running until that is stored for resumption too. */
  finished(reply: RunningReply, stored: MaybePromise<void>): void {
    if (isPromise(stored)) return void stored.then(() => this.finished(reply, undefined));
    if (this.running.delete(reply) && this.running.size === 0) this.#onIdle?.();
  }

  /** Gives the running requests `limits.drainMs` to finish, and answers the rest with an error. */
  async drain(): Promise<void> {
    const idle = new Promise<void>((resolve) => (this.#onIdle = resolve));
    for (const reply of this.running) reply.each("windDown");
    if (this.running.size > 0) await waitAtMost(this.binding.limits.drainMs, idle);
    for (const reply of this.running) reply.each("abandon");
  }

  /** Answers a request whose serving threw before anything had been done for it. */
  fail(exchange: HttpExchange, thrown: unknown): void {
    if (thrown instanceof RpcError && isTemporaryCode(thrown.code))
      denyForNow(exchange, thrown.message);
    else deny(exchange, 500, this.binding.report(thrown, "an HTTP request"));
  }
}
