// Gives each caller its upstream. A caller is a handshake session, or else a principal, or else a
// connection such as stdio. Stateless callers over HTTP with no principal cannot be told apart, and
// count as one.
import { ErrorCode, RpcError } from "../jsonrpc/errors.js";
import { principalOf } from "../protocol/caller.js";
import type { CallEnvironment, ServerCall } from "../session/server/call.js";
import type { RequestSource } from "../session/server/request-source.js";
import type { ServerSession } from "../session/server/session.js";
import { canonicalJson } from "../util/json/stringify.js";
import { quote } from "../util/text.js";
import { capabilitiesForUpstream } from "./convert.js";
import { UntoldLosses, type CallerKey } from "./losses.js";
import type { ProxySettings } from "./options.js";
import { resourcesOf } from "./server-resources.js";
import { SessionOutbox } from "./session-outbox.js";
import { CallerUpstream } from "./upstream.js";

const ANONYMOUS = "anonymous callers";
const EVERYONE = "all callers";

/** A session's id is as good as a password, so the log knows it by a number. */
const numbers = new WeakMap<ServerSession, number>();
let lastNumber = 0;

/** One caller at one upstream. */
export interface Visit {
  key: CallerKey;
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

function labelOf(key: CallerKey): string {
  if (typeof key === "string") return key;
  if (!numbers.has(key)) numbers.set(key, ++lastNumber);
  return `session ${numbers.get(key)}`;
}

function statelessKeyOf({ caller, session }: RequestSource): CallerKey {
  const principal = principalOf(caller);
  return principal ? `principal ${JSON.stringify(principal.id)}` : (session ?? ANONYMOUS);
}

/** The callers of one proxy. */
export class Callers {
  readonly losses: UntoldLosses;
  readonly #upstreams = new Map<CallerKey, Held[]>();
  readonly #sessions = new WeakMap<ServerSession, Visit>();
  /** The sessions whose upstream was let go of while it was idle. */
  readonly #returning = new WeakSet<ServerSession>();
  /** The upstreams whose sessions have ended, until their processes have too. */
  readonly #ending = new Set<Promise<void>>();
  #isClosed = false;

  constructor(private readonly settings: ProxySettings) {
    this.losses = new UntoldLosses(settings.name);
  }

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
    const { session } = call.source;
    if (this.#isClosed || session?.phase === "closed")
      throw new RpcError(
        ErrorCode.InternalError,
        `The proxy for ${quote(this.settings.name)} is closed.`,
      );
    if (session && call.settings.features.era === "handshake")
      return this.#sessions.get(session) ?? this.#admit(call, session);
    const key = statelessKeyOf(call.source);
    return { key, upstream: this.#upstreamFor(call, key), outbox: undefined };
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
    const outbox = new SessionOutbox(session, call.server.limits);
    const leave = (): void => {
      session.watchers?.delete(watcher);
      this.#sessions.delete(session);
      upstream.users.delete(session);
      upstream.followers.delete(outbox);
    };
    const watcher = { onReachable: () => outbox.flush(), onClose: leave };
    // A session that was abandoned stays for a day, and must not hold an upstream's parts that long.
    const upstream = this.#upstreamFor(call, session, outbox, () => {
      if (this.#sessions.get(session) !== visit) return;
      leave();
      this.#returning.add(session);
    });
    const visit = { key: session, upstream, outbox };
    upstream.hasRun ||= this.#returning.delete(session);
    upstream.followers.add(outbox);
    this.#sessions.set(session, visit);
    (session.watchers ??= new Set()).add(watcher);
    return visit;
  }

  /**
   * An upstream of the handshake era is told a caller's capabilities only once, while a stateless
   * caller states them in each request. So there is one for each set that such a caller states.
   */
  #upstreamFor(
    call: ServerCall,
    caller: CallerKey,
    outbox?: SessionOutbox,
    onUnused?: () => void,
  ): CallerUpstream {
    const { shared } = this.settings;
    const key = shared ? EVERYONE : caller;
    const fitting = (this.#upstreams.get(key) ?? []).filter(
      ({ upstream, server }) =>
        server === call.server && (shared || !(outbox ?? upstream.owner.outbox)),
    );
    const forAll = fitting.find(
      ({ upstream }) => shared || upstream.traffic.features?.era === "stateless",
    );
    if (forAll) return forAll.upstream;
    const capabilities = canonicalJson(capabilitiesForUpstream(call.settings, "handshake", true));
    const same = fitting.find((one) => one.capabilities === capabilities);
    return (
      same?.upstream ??
      this.#create(
        call,
        key,
        capabilities,
        shared ? undefined : outbox,
        shared ? undefined : onUnused,
      )
    );
  }

  #create(
    call: ServerCall,
    key: CallerKey,
    capabilities: string,
    outbox?: SessionOutbox,
    onUnused?: () => void,
  ): CallerUpstream {
    const { settings, losses } = this;
    const { server } = call;
    const { processes, remotes } = resourcesOf(call);
    const session = typeof key === "string" ? undefined : key;
    const forget = (): void => {
      const others = this.#upstreams.get(key)?.filter((one) => one.upstream !== upstream) ?? [];
      if (others.length > 0) this.#upstreams.set(key, others);
      else this.#upstreams.delete(key);
      session?.watchers?.delete(watcher);
      onUnused?.();
    };
    const onClose = (): void => {
      forget();
      upstream.users.clear();
      const ending = upstream
        .end("its session has ended")
        .finally(() => this.#ending.delete(ending));
      this.#ending.add(ending);
    };
    const watcher = { onReachable() {}, onClose };
    const pool = "url" in settings.target ? remotes : processes;
    const upstream: CallerUpstream = new CallerUpstream(
      { settings, server, label: labelOf(key), pool, losses, onUnused: forget },
      { caller: settings.shared ? undefined : call.source.caller, settings: call.settings, outbox },
    );
    this.#upstreams.set(key, [
      ...(this.#upstreams.get(key) ?? []),
      { upstream, server, capabilities },
    ]);
    if (session) (session.watchers ??= new Set()).add(watcher);
    return upstream;
  }
}
