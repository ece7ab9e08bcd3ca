// Servers that are mounted on each other form a tree. It knows under which name each of them serves
// what the ones below it have, and refuses a name that would then mean two things. Changes travel
// up through it.
import type { Registration } from "../primitives/registry.js";
import { LISTS, type ListKind } from "../protocol/types.js";
import type { MountPlace, ServerExtension } from "../session/extension.js";
import type { Relay } from "../session/provider.js";
import type { Change, Guard, ListChange } from "../session/server/changes.js";
import type { MountedServer, PluggableServer, ServerPlugin } from "../session/server/plugin.js";
import type { RegistryProvider } from "../session/server/registry/provider.js";
import type { ServerState } from "../session/server/state.js";
import { quote } from "../util/text.js";
import { MountedCall, serveMounted } from "./mounted-call.js";
import { mountedPages } from "./mounted-list.js";

/** The spec's limit on the name of a tool. */
const LONGEST_NAME = 128;

/** One server on another. */
export class Mount implements MountPlace {
  /** What comes before the names of the inner server's tools and prompts. */
  readonly lead: string;
  readonly label: string;

  constructor(
    readonly outer: ServerNode,
    readonly inner: ServerNode,
    prefix: string | undefined,
  ) {
    this.lead = prefix === undefined ? "" : `${prefix}__`;
    const taken = new Set(outer.below.map(({ label }) => label));
    this.label = prefix ?? "~1";
    for (let count = 2; taken.has(this.label); count++) this.label = `${prefix ?? ""}~${count}`;
  }

  /** Whether a proxy is at this mount or behind it, so that not all of its entries are known. */
  get isRelayed(): boolean {
    return Boolean(this.inner.state.provider.relays?.length);
  }

  /** A URI is never changed, since results and other resources link to it. */
  outerName(list: ListKind, name: string): string {
    return list === "resources" ? name : this.lead + name;
  }

  /** Gives the inner server's name for something, unless it lacks this mount's prefix. */
  innerName(list: ListKind, name: string): string | undefined {
    if (list === "resources") return name;
    return name.startsWith(this.lead) ? name.slice(this.lead.length) : undefined;
  }
}

/** An entry, by the server that has registered it and the name that it has there. */
interface Owner {
  node: ServerNode;
  name: string;
}

/** Two templates match the same URIs if they differ only in the names of their variables. */
const shapeOf = (template: string): string => template.replace(/\{([+#./]?)\w+\}/g, "{$1}");

/** A server's place in the tree. */
export class ServerNode implements PluggableServer {
  /** The mounts of other servers on this one, in the order in which they were made. */
  readonly below: Mount[] = [];
  /** The mounts of this server on others. */
  readonly above: Mount[] = [];
  /** The relays of the proxies that are mounted on this server, at any depth. */
  relays: readonly Relay[] = [];
  /** Until there is a transport, registering is setting up and not a change to announce. */
  isServing = false;
  readonly #plugged = new Map<ServerPlugin, ServerExtension>();

  constructor(
    readonly state: ServerState,
    readonly registry: RegistryProvider,
  ) {}

  /** Mounts a server on this one, or throws if that would make a circle or a clash of names. */
  mount(inner: ServerNode, prefix: string | undefined): Registration {
    if (inner.#contains(this)) throw new Error("a server cannot be mounted within itself.");
    const mount = new Mount(this, inner, prefix);
    for (const list of LISTS)
      for (const [name, owner] of inner.entries(list))
        this.validateName(list, mount.outerName(list, name), owner);
    for (const plugin of inner.#plugged.keys()) this.plug(plugin);
    this.below.push(mount);
    inner.above.push(mount);
    const changed = (guardsOf: (list: ListKind) => Guard[] | undefined): void => {
      this.#findRelays();
      this.registry.declare(inner.registry.capabilities);
      for (const list of LISTS)
        if (inner.registry.capabilities[list]) this.registered({ list, guards: guardsOf(list) });
    };
    changed((list) => inner.#guards(list));
    return {
      remove: () => {
        if (!this.below.includes(mount)) return;
        this.below.splice(this.below.indexOf(mount), 1);
        inner.above.splice(inner.above.indexOf(mount), 1);
        // The guards are asked here now, unless they may need the locals of the server that has gone.
        const asked = (guard: Guard): Guard => ({ ...guard, provider: this.registry });
        changed((list) => (inner.#hasMiddleware ? undefined : inner.#guards(list)?.map(asked)));
      },
    };
  }

  plug<Made extends ServerExtension>(plugin: ServerPlugin<Made>): Made {
    if (this.#plugged.has(plugin)) return this.#plugged.get(plugin) as Made;
    const extension = plugin(this);
    for (const method of extension.methods?.keys() ?? [])
      if (this.registry.methods.entries.has(method))
        throw new Error(`${extension.id} defines ${method}, which is registered as a method.`);
    for (const { outer } of this.above) outer.plug(plugin);
    this.#plugged.set(plugin, extension);
    const { extensions, wrappers } = this.state;
    extensions.push(extension);
    for (const [method, wrapper] of Object.entries(extension.wrappers ?? {})) {
      const inner = wrappers.get(method);
      wrappers.set(
        method,
        inner ? (call, next) => wrapper(call, () => inner(call, next)) : wrapper,
      );
    }
    return extension;
  }

  mountedWith(id: string): MountedServer[] {
    return this.below
      .filter(({ inner }) => inner.state.extensions.some((extension) => extension.id === id))
      .map((mount) => ({
        serve: (call) => serveMounted(mount, new MountedCall(call, mount, call.params, "copied")),
        list: (call) => mountedPages(call, mount),
      }));
  }

  /** Something has been added to this server or taken from it. */
  registered(change: ListChange): void {
    if (this.isServing) this.state.changes.listChanged(change);
    for (const { outer } of this.above) {
      outer.registry.declare(this.registry.capabilities);
      outer.registered(change);
    }
  }

  /** Announces a change that the user has told of, here and on each server above. */
  announce(change: Change): void {
    const { changes } = this.state;
    // A server without a transport may still have a store, which other instances listen to.
    if (this.isServing || this.above.length === 0) {
      if (change.list) changes.listChanged(change);
      else changes.announce(change);
    }
    for (const { outer } of this.above) outer.announce(change);
  }

  /** Throws unless this server, and each one above it, could serve one more entry by this name. */
  validateName(list: ListKind, name: string, added: Owner = { node: this, name }): void {
    if (this.above.length + this.below.length === 0 && added.node === this) return;
    const places = [...this.#placesOf(list, name)];
    for (const [at, [node, served]] of places.entries()) {
      const isTwice = places.slice(0, at).some(([one, as]) => one === node && as === served);
      const other = isTwice ? added : node.ownerOf(list, served);
      const describe = (owner: Owner): string =>
        `the ${list.slice(0, -1)} ${quote(owner.name)} of ${quote(owner.node.state.info.name)}`;
      if (other) {
        const remedy = list === "resources" ? "A prefix does not change a URI" : "Use a prefix";
        throw new Error(
          `${describe(added)} and ${describe(other)} would both be served as ${quote(served)}. ${remedy}.`,
        );
      }
      if (list === "tools" && served.length > LONGEST_NAME)
        throw new Error(
          `with its prefix, the name of ${describe(added)} is over ${LONGEST_NAME} characters.`,
        );
    }
  }

  /** Finds the entry that this server serves under a name, whoever may see it. */
  ownerOf(list: ListKind, name: string): Owner | undefined {
    const { entries } = this.registry[list];
    if (entries.has(name)) return { node: this, name };
    if (list === "resources" && name.includes("{")) {
      const like = [...entries.keys()].find((one) => shapeOf(one) === shapeOf(name));
      if (like) return { node: this, name: like };
    }
    for (const mount of this.below) {
      const innerName = mount.innerName(list, name);
      const owner = innerName === undefined ? undefined : mount.inner.ownerOf(list, innerName);
      if (owner) return owner;
    }
    return undefined;
  }

  /** Whether this server or one below it has a resource or a template for a URI. */
  matches(uri: string): boolean {
    return this.registry.matches(uri) || this.below.some(({ inner }) => inner.matches(uri));
  }

  /** Gives this server, or the one above it, that has this state. */
  findAbove(state: object): ServerNode | undefined {
    if (this.state === state) return this;
    return this.above.map(({ outer }) => outer.findAbove(state)).find(Boolean);
  }

  /** Gives the guard of each entry that this server serves, if they all have one. */
  #guards(list: ListKind): Guard[] | undefined {
    const guards: Guard[] = [];
    for (const [, { node, name }] of this.entries(list)) {
      const visible = node.registry[list].entries.get(name)?.visible;
      if (!visible) return undefined;
      guards.push({ provider: node.registry, visible });
    }
    return guards.length > 0 ? guards : undefined;
  }

  /** Finds the relays anew, here and above. One that has gone lets go of that server's callers. */
  #findRelays(): void {
    const before = this.relays;
    const all = this.below.flatMap(({ inner }) => inner.state.provider.relays ?? inner.relays);
    this.relays = [...new Set(all)];
    for (const relay of before) if (!all.includes(relay)) void relay.onClose(this.state);
    for (const { outer } of this.above) outer.#findRelays();
  }

  get #hasMiddleware(): boolean {
    return this.state.middleware.length > 0 || this.below.some(({ inner }) => inner.#hasMiddleware);
  }

  #contains(node: ServerNode): boolean {
    return node === this || this.below.some(({ inner }) => inner.#contains(node));
  }

  /** Gives all that this server serves, each with the name that it has here. */
  *entries(list: ListKind): Generator<[string, Owner]> {
    for (const name of this.registry[list].entries.keys()) yield [name, { node: this, name }];
    for (const mount of this.below)
      for (const [name, owner] of mount.inner.entries(list))
        yield [mount.outerName(list, name), owner];
  }

  /** Gives this server and each one above it, with the name that an entry has there. */
  *#placesOf(list: ListKind, name: string): Generator<[ServerNode, string]> {
    yield [this, name];
    for (const mount of this.above) yield* mount.outer.#placesOf(list, mount.outerName(list, name));
  }
}
