// Gathers what `uris.ts` decides by: the resources that each server of a tree has for one caller.
import { viewUriOf, withViewUri } from "../extensions/apps/protocol.js";
import type { ServerNode } from "../mount/tree.js";
import type { Tool } from "../protocol/types.js";
import { checkRelayedRead } from "../session/server/access-check.js";
import type { ServerCall } from "../session/server/call.js";
import { BoundedMap } from "../util/bounded-map.js";
import type { JsonObject } from "../util/json/values.js";
import type { Callers } from "./callers.js";
import type { KnownList } from "./catalogue.js";
import type { UpstreamLists } from "./upstream-lists.js";
import type { CallerUpstream } from "./upstream.js";
import {
  claimedTemplate,
  isAlias,
  linksIn,
  UriRouting,
  withoutAlias,
  type ClaimedTemplate,
  type UriClaims,
} from "./uris.js";

const LINKED_CHARS = 1024 * 1024;
const LISTS = ["resources/list", "resources/templates/list"] as const;

const byProvider = new WeakMap<object, MountedUris>();
const labelsIn = new WeakMap<object, { of: WeakMap<MountedUris, string>; taken: Set<string> }>();
const linkedBy = new WeakMap<CallerUpstream, BoundedMap<string, true>>();
const templatesIn = new WeakMap<KnownList, ClaimedTemplate[]>();

/** Gives the claims of the entries that were registered in this process. */
function registeredIn(root: ServerNode): UriClaims {
  const names = Array.from(root.entries("resources"), ([name]) => name);
  const templates = names.filter((name) => name.includes("{")).map(claimedTemplate);
  return { label: undefined, uris: new Set(names), templates, hasResources: false };
}

/** The URIs of one mounted proxy. */
export class MountedUris {
  /** The lists that have been fetched anew for a request, which every proxy's routing then shares. */
  readonly #fetched = new WeakMap<ServerCall, Map<string, Promise<KnownList | undefined>>>();
  /** The lists that any caller last had. They stand in while a caller's own upstream gives none. */
  readonly #lastSeen = new Map<string, KnownList>();

  constructor(
    private readonly provider: object,
    private readonly node: ServerNode,
    private readonly callers: Callers,
    private readonly lists: UpstreamLists,
  ) {
    byProvider.set(provider, this);
  }

  /** Gives the upstream's resources or templates as callers are shown them. */
  async listed(call: ServerCall): Promise<KnownList["entries"]> {
    if (this.callers.isClosed) return [];
    const field = call.method === LISTS[0] ? "uri" : "uriTemplate";
    const [known, routing] = await Promise.all([
      this.#list(call, call.method, true),
      this.routing(call, true),
    ]);
    return known?.entries.map((entry) => routing.listed(entry, field)) ?? [];
  }

  /** Gives the upstream's own URI for one that a caller has named, or nothing if it is another's. */
  async resolve(call: ServerCall, uri: string): Promise<string | undefined> {
    if (isAlias(uri)) {
      const bare = this.unaliased(call, uri);
      const root = this.node.findAbove(call.server);
      // Middleware that guards a resource knows it by the upstream's own URI.
      if (root && bare !== undefined) await checkRelayedRead(root.state, call, bare, this.provider);
      return bare;
    }
    if (this.callers.isClosed) return undefined;
    const routing = await this.routing(call, false);
    const isOwn =
      this.#hasNoRivals(call) ||
      (routing.isClaimed(uri) ? routing : await this.routing(call, true)).isOwn(uri);
    return isOwn ? uri : undefined;
  }

  /** Takes this proxy's name off a URI. It gives nothing if the URI has another's. */
  unaliased(call: ServerCall, uri: string): string | undefined {
    return withoutAlias(this.#labelIn(call), uri);
  }

  /** Changes the URIs in a result so that they lead back here. `read` is what the caller asked for. */
  async relink(
    call: ServerCall,
    result: JsonObject,
    read?: { uri: string; known: string },
  ): Promise<JsonObject> {
    const routing = await this.routing(call, false);
    for (const link of linksIn(result))
      link.uri = link.uri === read?.uri ? read.known : routing.link(link.uri);
    return result;
  }

  /** Gives the upstream's tools with links to their views that lead back here. */
  async withViewLinks(call: ServerCall, tools: Tool[]): Promise<Tool[]> {
    if (!tools.some((tool) => viewUriOf(tool) !== undefined)) return tools;
    const routing = await this.routing(call, false);
    return tools.map((tool) => withViewUri(tool, (uri) => routing.lasting([uri])(uri)));
  }

  #proxies({ server }: ServerCall): MountedUris[] {
    const relays = this.node.findAbove(server)?.state.provider.relays ?? [];
    return relays.flatMap((relay) => byProvider.get(relay) ?? []);
  }

  get #prefix(): string {
    return this.node.above[0]?.lead.slice(0, -2) || "upstream";
  }

  /** A proxy is named by its prefix, with a number if that is taken. A name never passes to another. */
  #labelIn(call: ServerCall): string {
    const labels = labelsIn.get(call.server) ?? { of: new WeakMap(), taken: new Set() };
    labelsIn.set(call.server, labels);
    for (const one of labels.of.has(this) ? [] : [...this.#proxies(call), this]) {
      if (labels.of.has(one)) continue;
      let label = one.#prefix;
      for (let count = 2; labels.taken.has(label); count++) label = `${one.#prefix}~${count}`;
      labels.taken.add(label);
      labels.of.set(one, label);
    }
    return labels.of.get(this) ?? "";
  }

  #hasNoRivals(call: ServerCall): boolean {
    const root = this.node.findAbove(call.server);
    return (
      this.#proxies(call).length <= 1 && Boolean(root?.entries("resources").next().done ?? true)
    );
  }

  /** Gives what decides how this upstream's URIs are shown to a caller. */
  async routing(call: ServerCall, isFresh: boolean): Promise<UriRouting> {
    const proxies = this.#proxies(call);
    const root = this.node.findAbove(call.server);
    const label = this.#labelIn(call);
    if (!root || this.#hasNoRivals(call))
      return new UriRouting({ label, uris: new Set(), templates: [], hasResources: true }, []);
    const others = proxies.filter((one) => one !== this && !one.callers.isClosed);
    const [own, ...rivals] = await Promise.all([
      this.#claims(call, label, isFresh),
      ...others.map((one) => one.#claims(call, one.#labelIn(call), isFresh)),
    ]);
    return new UriRouting(own, [registeredIn(root), ...rivals]);
  }

  /** A server that is down keeps its claims, so that its URIs do not pass to another meanwhile. */
  async #claims(call: ServerCall, label: string, isFresh: boolean): Promise<UriClaims> {
    await Promise.all(LISTS.map((method) => this.#list(call, method, isFresh)));
    const { upstream } = this.callers.visit(call);
    const [resources, templates] = LISTS.map((method) => {
      const known = upstream.catalogue.last(method) ?? this.#lastSeen.get(method);
      if (known) this.#lastSeen.set(method, known);
      return known;
    });
    if (templates && !templatesIn.has(templates))
      templatesIn.set(templates, [...templates.byName.keys()].map(claimedTemplate));
    if (!linkedBy.has(upstream)) linkedBy.set(upstream, new BoundedMap(LINKED_CHARS));
    return {
      label,
      uris: resources?.byName ?? new Set(),
      templates: (templates && templatesIn.get(templates)) ?? [],
      linked: linkedBy.get(upstream),
      hasResources: upstream.connection
        ? Boolean(upstream.connection.capabilities.resources)
        : Boolean(resources?.entries.length || templates?.entries.length),
    };
  }

  #list(call: ServerCall, method: string, isFresh: boolean): Promise<KnownList | undefined> {
    const current = !isFresh && this.callers.visit(call).upstream.catalogue.current(method);
    if (current) return Promise.resolve(current);
    const fetched =
      this.#fetched.get(call.root) ?? new Map<string, Promise<KnownList | undefined>>();
    this.#fetched.set(call.root, fetched);
    const listing =
      fetched.get(method) ?? this.lists.fetchAmongOthers(call, method, isFresh ? "fetch" : "load");
    fetched.set(method, listing);
    return listing;
  }
}
