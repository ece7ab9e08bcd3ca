// The provider of a server that has others mounted on it. It finds the server that a request is
// for, and passes the request on under the name that it has there.
import { readCompletionRequest } from "../primitives/completion.js";
import type { ListKind, ServerCapabilities } from "../protocol/types.js";
import type { HeaderParameter } from "../schema/subschemas.js";
import type { Outcome, Provider, Relay, Retry } from "../session/provider.js";
import type { ServerCall } from "../session/server/call.js";
import { NotFound, unknownName } from "../session/server/not-found.js";
import { andThen, isPromise, type MaybePromise } from "../util/async.js";
import type { JsonObject } from "../util/json/values.js";
import { mergedList } from "./merged-list.js";
import { MountedCall, serveMounted } from "./mounted-call.js";
import type { Mount, ServerNode } from "./tree.js";

/** What a request names, and how it is served. */
interface Target {
  list: ListKind;
  name: string;
  /** It is a URI to read, which a template may match. */
  isRead?: boolean;
  /** Gives the parameters that differ for a server which knows the target by another name. */
  renamed(name: string): JsonObject;
  /** Serves it from the server's own registry. */
  own(): Outcome;
}

/** A server to ask: a mounted one, or else the outer one itself. */
type Candidate = Mount | "own";

/** Serves a server's own entries, and those of the servers that are mounted on it. */
export class Router implements Provider {
  constructor(private readonly node: ServerNode) {}

  /** The registry declares what the mounted servers offer too. */
  get capabilities(): ServerCapabilities {
    return this.node.registry.capabilities;
  }

  get relays(): readonly Relay[] {
    return this.node.relays;
  }

  list(call: ServerCall): Outcome {
    return mergedList(call, this.node);
  }

  /**
   * A mounted server's middleware has to see every request, so its lists cannot be kept. Nor can
   * those that an extension may change for each client.
   */
  listVersion(method: string): number | undefined {
    if (this.node.state.extensions.some(({ onMountedList }) => onMountedList)) return undefined;
    const isFixed = this.node.below.every(
      ({ inner: { state } }) =>
        state.middleware.length === 0 && state.provider.listVersion?.(method) !== undefined,
    );
    return isFixed ? this.node.registry.listVersion(method) : undefined;
  }

  hides(list: ListKind): boolean {
    const { registry, below } = this.node;
    return registry.hides(list) || below.some(({ inner }) => inner.state.provider.hides(list));
  }

  callTool(call: ServerCall, name: string, retry?: Retry): Outcome {
    const own = (): Outcome => this.node.registry.callTool(call, name, retry);
    return this.#serve(call, { list: "tools", name, renamed: (name) => ({ name }), own });
  }

  getPrompt(call: ServerCall, name: string, retry?: Retry): Outcome {
    const own = (): Outcome => this.node.registry.getPrompt(call, name, retry);
    return this.#serve(call, { list: "prompts", name, renamed: (name) => ({ name }), own });
  }

  readResource(call: ServerCall, uri: string, retry?: Retry): Outcome {
    const own = (): Outcome => this.node.registry.readResource(call, uri, retry);
    const relay = call.source.accessCheck?.relay as Relay | undefined;
    const named =
      relay && this.node.below.find(({ inner }) => inner.state.provider.relays?.includes(relay));
    if (named) return serveMounted(named, new MountedCall(call, named, call.params, "shared"));
    return this.#serve(call, {
      list: "resources",
      name: uri,
      isRead: true,
      renamed: () => ({}),
      own,
    });
  }

  complete(call: ServerCall): Outcome {
    const { ref } = readCompletionRequest(call.params);
    const own = (): Outcome => this.node.registry.complete(call);
    if ("uri" in ref)
      return this.#serve(call, { list: "resources", name: ref.uri, renamed: () => ({}), own });
    const renamed = (name: string): JsonObject => ({
      ref: { ...(call.params.ref as object), name },
    });
    return this.#serve(call, { list: "prompts", name: ref.name, renamed, own });
  }

  /** A mounted server's middleware sees the request with those of the URIs that are its own. */
  subscribe(call: ServerCall, uris: Iterable<string>): MaybePromise<void> {
    const shares = new Map<Candidate, string[]>();
    for (const name of uris) {
      const { all, owners } = this.#candidates({ list: "resources", name, isRead: true });
      // Each proxy finds out for itself whether a URI that nobody has registered is its upstream's.
      const relayed = owners > 0 ? [] : all.filter((one) => one !== "own" && one.isRelayed);
      for (const candidate of new Set<Candidate>([all[0] ?? "own", ...relayed]))
        (shares.get(candidate) ?? shares.set(candidate, []).get(candidate))?.push(name);
    }
    const subscribeTo = (candidate: Candidate, share: string[]): MaybePromise<unknown> => {
      if (candidate === "own") return this.node.registry.subscribe(call, share);
      const isListen = call.method === "subscriptions/listen";
      const narrowed = isListen && { notifications: { resourceSubscriptions: share } };
      const inner = new MountedCall(call, candidate, { ...call.params, ...narrowed }, "copied");
      return serveMounted(candidate, inner, () =>
        andThen(candidate.inner.state.provider.subscribe(inner, share), () => ({})),
      );
    };
    let subscribed: MaybePromise<void> = undefined;
    for (const [candidate, share] of shares)
      subscribed = andThen(subscribed, () => andThen(subscribeTo(candidate, share), () => {}));
    return subscribed;
  }

  /**
   * A method that the server does not have goes to the proxy whose prefix it has, or to the only
   * proxy that there is. Several are never tried in turn, as any of them might act on it.
   */
  request(call: ServerCall): Outcome {
    const { registry, below } = this.node;
    const { method, params } = call;
    const proxies = below.filter((mount) => mount.isRelayed);
    const named = proxies.find(({ lead }) => lead && method.startsWith(lead));
    const bare = proxies.length === 1 ? proxies : proxies.filter(({ lead }) => !lead);
    const mount = named ?? (bare.length === 1 ? bare[0] : undefined);
    if (!mount || registry.methods.entries.has(method)) return registry.request(call);
    const inner = new MountedCall(call, mount, params, "shared", method.slice(named?.lead.length));
    return serveMounted(mount, inner, () => mount.inner.state.provider.request(inner));
  }

  listenerFor(method: string): ((params: JsonObject) => unknown) | undefined {
    const { registry, below } = this.node;
    const providers = [registry, ...below.map(({ inner }) => inner.state.provider)];
    const listeners = providers.flatMap((provider) => provider.listenerFor(method) ?? []);
    if (listeners.length === 0) return undefined;
    return (params) => Promise.all(listeners.map(async (listener) => listener(params)));
  }

  headerParameters(tool: string): readonly HeaderParameter[] {
    const owner = typeof tool === "string" ? this.node.ownerOf("tools", tool) : undefined;
    return owner?.node.registry.headerParameters(owner.name) ?? [];
  }

  /**
   * Gives the servers to ask in turn. Those that have the target come first, a resource before a
   * template. A name that nobody has goes to each server that could be hiding it, so that it meets
   * the same middleware as a hidden one, and to each proxy.
   */
  #candidates({ list, name, isRead }: Pick<Target, "list" | "name" | "isRead">): {
    all: Candidate[];
    owners: number;
  } {
    const { registry, below } = this.node;
    const reached = below.filter((mount) => mount.innerName(list, name) !== undefined);
    const all = new Set<Candidate>(registry[list].entries.has(name) ? ["own"] : []);
    for (const mount of reached)
      if (mount.inner.ownerOf(list, mount.innerName(list, name) ?? "")) all.add(mount);
    if (isRead && registry.matches(name)) all.add("own");
    for (const mount of reached) if (isRead && mount.inner.matches(name)) all.add(mount);
    const owners = all.size;
    for (const mount of reached) {
      const hasPrefix = mount.innerName(list, name) !== name;
      if (hasPrefix || mount.isRelayed || mount.inner.state.provider.hides(list)) all.add(mount);
    }
    return { all: [...all], owners };
  }

  /** Asks each candidate until one has the target for this caller. */
  #serve(call: ServerCall, target: Target): Outcome {
    const { all, owners } = this.#candidates(target);
    const ask = (at: number): Outcome => {
      const candidate = all[at] ?? "own";
      const askNext = (thrown: unknown): Outcome => {
        if (!(thrown instanceof NotFound) || thrown.reason === "handler") throw thrown;
        if (at + 1 < all.length) return ask(at + 1);
        if (owners > 0) thrown.reason = "hidden";
        throw thrown.wanted ? unknownName(thrown.wanted.noun, target.name) : thrown;
      };
      let outcome: Outcome;
      try {
        const locals = at === 0 && owners <= 1 ? "shared" : "copied";
        outcome = candidate === "own" ? target.own() : passOn(call, candidate, target, locals);
      } catch (thrown) {
        return askNext(thrown);
      }
      return isPromise(outcome) ? outcome.then(undefined, askNext) : outcome;
    };
    return ask(0);
  }
}

function passOn(
  call: ServerCall,
  mount: Mount,
  { list, name, renamed }: Target,
  locals: "shared" | "copied",
): Outcome {
  const params = { ...call.params, ...renamed(mount.innerName(list, name) ?? name) };
  return serveMounted(mount, new MountedCall(call, mount, params, locals));
}
