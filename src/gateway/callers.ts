// Gives each caller its upstream. A caller is a handshake session, or else a principal, or else a
// connection such as stdio. Stateless callers over HTTP with no principal cannot be told apart, and
// count as one.
import { ErrorCode, RpcError } from "../jsonrpc/errors.js";
import { principalOf } from "../protocol/caller.js";
import { METHODS } from "../protocol/methods.js";
import type { CallEnvironment, ServerCall } from "../session/server/call.js";
import type { RequestSource } from "../session/server/request-source.js";
import type { ServerSession } from "../session/server/session.js";
import { BoundedMap } from "../util/bounded-map.js";
import { canonicalJson } from "../util/json/stringify.js";
import { quote } from "../util/text.js";
import { capabilitiesForUpstream } from "./convert.js";
import type { ProxySettings } from "./options.js";
import { resourcesOf } from "./server-resources.js";
import { SessionOutbox } from "./session-outbox.js";
import { CallerUpstream, type UpstreamLoss } from "./upstream.js";

const ANONYMOUS = "anonymous callers";
const EVERYONE = "all callers";
const MOST_UNTOLD = 100_000;

/** A session's id is as good as a password, so the log knows it by a number. */
const numbers = new WeakMap<ServerSession, number>();
let lastNumber = 0;

/** One caller at one upstream. */
export interface Visit {
  /** Tells the caller from all others. */
  key: string;
  upstream: CallerUpstream;
  /** The way to the caller, if it has a session of the handshake era. */
  outbox: SessionOutbox | undefined;
}

interface Held {
  upstream: CallerUpstream;
  server: CallEnvironment;
  /** What the upstream has been told that its caller can do. */
  capabilities: string;
}

/** Whether a request may depend on what the caller has done before. A list is taken not to. */
export function usesState(method: string): boolean {
  return METHODS.get(method)?.mayRequireInput ?? !METHODS.has(method);
}

function keyOfSession(session: ServerSession): string {
  if (!numbers.has(session)) numbers.set(session, ++lastNumber);
  return `session ${numbers.get(session)}`;
}

function statelessKeyOf({ caller, session }: RequestSource): string {
  const principal = principalOf(caller);
  if (principal) return `principal ${JSON.stringify(principal.id)}`;
  return session ? keyOfSession(session) : ANONYMOUS;
}

/** The callers of one proxy. */
export class Callers {
  readonly #upstreams = new Map<string, Held[]>();
  readonly #sessions = new WeakMap<ServerSession, Visit>();
  /** Why each caller's upstream has gone, until that caller has been told. */
  readonly #untold = new BoundedMap<string, UpstreamLoss>(MOST_UNTOLD);
  /** The upstreams whose sessions have ended, until their processes have too. */
  readonly #ending = new Set<Promise<void>>();
  #isClosed = false;

  constructor(private readonly settings: ProxySettings) {}

  get serverName(): string {
    return this.settings.name;
  }

  /** Whether the proxy has been closed for good. It then offers nothing. */
  get isClosed(): boolean {
    return this.#isClosed;
  }

  /** Gives the visit of a session of the handshake era, if it has made one. */
  visitOfSession(session: ServerSession | undefined): Visit | undefined {
    return session && this.#sessions.get(session);
  }

  /** Gives the upstreams that the sender of a notification has already. */
  upstreamsOf(source: RequestSource): CallerUpstream[] {
    const visit = this.visitOfSession(source.session);
    if (visit) return [visit.upstream];
    const held = this.#upstreams.get(this.settings.shared ? EVERYONE : statelessKeyOf(source));
    return source.session?.negotiated() ? [] : (held ?? []).map(({ upstream }) => upstream);
  }

  /** Gives the caller of a request its upstream, which may not have started yet. */
  visit(call: ServerCall): Visit {
    const { session, caller } = call.source;
    if (this.#isClosed || session?.phase === "closed")
      throw new RpcError(
        ErrorCode.InternalError,
        `The proxy for ${quote(this.settings.name)} is closed.`,
      );
    if (session && call.settings.features.era === "handshake")
      return this.#sessions.get(session) ?? this.#admit(call, session);
    const key = statelessKeyOf(call.source);
    const upstream = this.#upstreamFor(call, key, principalOf(caller) ? undefined : session);
    return { key, upstream, outbox: undefined };
  }

  /** Throws if the caller has lost an upstream and does not know. That is said only once. */
  tellOfLoss({ key }: Visit): void {
    const cause = this.#untold.get(key)?.cause;
    if (cause === undefined) return;
    this.#untold.delete(key);
    const message = `The server ${quote(this.settings.name)} has gone since this caller last used it, and what it held for the caller is lost. ${cause} This request was not sent. Send it again to go on with a new one.`;
    throw new RpcError(ErrorCode.InternalError, message);
  }

  /**
   * A stateless client has begun. It is spared the news of an upstream that was ended as idle, since
   * that was an earlier client's. A crash is still told, as the one that was using it may be here.
   */
  beginAfresh(visit: Visit): void {
    if (this.#untold.get(visit.key)?.wasIdle) this.forgetLoss(visit);
  }

  /** The caller has learned of its loss in another way. */
  forgetLoss({ key }: Visit): void {
    this.#untold.delete(key);
  }

  /** Ends the upstreams of one server's callers. Without a server, it ends all, and for good. */
  async close(server?: CallEnvironment): Promise<void> {
    this.#isClosed ||= !server;
    const all = [...this.#upstreams.values()]
      .flat()
      .filter((one) => one.server === (server ?? one.server));
    await Promise.all([
      ...all.map(({ upstream }) => upstream.end("the gateway is closing")),
      ...this.#ending,
    ]);
  }

  #admit(call: ServerCall, session: ServerSession): Visit {
    const key = keyOfSession(session);
    const outbox = new SessionOutbox(session, call.server.limits);
    const upstream = this.#upstreamFor(call, key, session, outbox);
    const visit = { key, upstream, outbox };
    upstream.followers.add(outbox);
    this.#sessions.set(session, visit);
    (session.watchers ??= new Set()).add({
      onReachable: () => outbox.flush(),
      onClose: () => {
        this.#sessions.delete(session);
        this.#untold.delete(key);
        upstream.users.delete(key);
        upstream.followers.delete(outbox);
      },
    });
    return visit;
  }

  /**
   * An upstream of the handshake era is told a caller's capabilities only once, while a stateless
   * caller states them in each request. So there is one for each set that such a caller states.
   */
  #upstreamFor(
    call: ServerCall,
    key: string,
    session?: ServerSession,
    outbox?: SessionOutbox,
  ): CallerUpstream {
    const { settings } = this;
    const { server } = call;
    const label = settings.shared ? EVERYONE : key;
    const held = this.#upstreams.get(label) ?? [];
    const fits = ({ upstream, server: its }: Held): boolean =>
      its === server && (settings.shared || (!outbox && !upstream.owner.outbox));
    const forAll = held.find(
      (one) => fits(one) && (settings.shared || one.upstream.traffic.features?.era === "stateless"),
    );
    if (forAll) return forAll.upstream;
    const capabilities = canonicalJson(capabilitiesForUpstream(call.settings, "handshake", true));
    const same = held.find((one) => fits(one) && one.capabilities === capabilities);
    if (same) return same.upstream;

    const { processes, remotes } = resourcesOf(call);
    const forget = (): void => {
      const others = this.#upstreams.get(label)?.filter((one) => one.upstream !== upstream) ?? [];
      if (others.length > 0) this.#upstreams.set(label, others);
      else this.#upstreams.delete(label);
    };
    const upstream: CallerUpstream = new CallerUpstream(
      {
        settings,
        server,
        label,
        pool: "url" in settings.target ? remotes : processes,
        onLoss: (users, loss) => [...users].forEach((user) => this.#untold.set(user, loss)),
        onUnused: forget,
      },
      settings.shared
        ? { caller: undefined, settings: call.settings, outbox: undefined }
        : { caller: call.source.caller, settings: call.settings, outbox },
    );
    this.#upstreams.set(label, [...held, { upstream, server, capabilities }]);
    if (!session || settings.shared) return upstream;
    (session.watchers ??= new Set()).add({
      onReachable() {},
      onClose: () => {
        forget();
        upstream.users.clear();
        const ending = upstream
          .end("its session has ended")
          .finally(() => this.#ending.delete(ending));
        this.#ending.add(ending);
      },
    });
    return upstream;
  }
}
