// The lists of one proxy as its callers get them: without what the entry or the pins keep back.
import { isToolEnabled } from "../host/entry.js";
import { listKindOf, type Listed } from "../session/server/registry/lists.js";
import type { ServerCall } from "../session/server/call.js";
import { unknownName } from "../session/server/not-found.js";
import { waitAtMost, type MaybePromise } from "../util/async.js";
import { messageOf } from "../util/text.js";
import type { Callers } from "./callers.js";
import type { KnownList } from "./catalogue.js";
import { Hop } from "./hop.js";
import type { ProxySettings } from "./options.js";
import { unlessCancelled } from "./relayed-call.js";
import { isOutOfRoom } from "./upstream.js";

/** How long the other servers wait for one that is slow to start or to list. */
export const SLOW_SERVER_MS = 10_000;

const NOTHING: KnownList = { entries: [], byName: new Map() };

/** Reads the lists of one proxy's upstreams. */
export class UpstreamLists {
  constructor(
    private readonly settings: ProxySettings,
    private readonly callers: Callers,
  ) {}

  /** Asks the caller's upstream for a whole list. With "load", lookups share a request. */
  async fetch(
    call: ServerCall,
    method: string,
    how: "fetch" | "load",
    waitMs?: number,
  ): Promise<KnownList> {
    const hop = await Hop.open(call, this.callers, waitMs);
    const { upstream } = hop.visit;
    const listing = upstream.catalogue[how](hop.connection, method, hop.meta);
    return upstream.during(unlessCancelled(call, listing)).catch((error: unknown) => {
      if (!call.signal.aborted) upstream.warn(`It did not answer ${method}. ${messageOf(error)}`);
      throw hop.errorFor(error, method);
    });
  }

  /**
   * Gives a list that is one of several. If the upstream is slow or fails, the others are not held
   * up: the last list stands while the upstream is expected back, and its followers hear of the next.
   */
  async fetchAmongOthers(
    call: ServerCall,
    method: string,
    how: "fetch" | "load",
  ): Promise<KnownList | undefined> {
    if (this.callers.isClosed) return undefined;
    const { upstream } = this.callers.visit(call);
    let known: KnownList | undefined;
    let failure: unknown;
    let isLate = false;
    const listing = this.fetch(call, method, how, SLOW_SERVER_MS).then(
      (list) => (isLate ? upstream.followers.listChanged(listKindOf(method)) : void (known = list)),
      (error: unknown) => void (failure = error),
    );
    await waitAtMost(SLOW_SERVER_MS, listing);
    isLate = true;
    if (isOutOfRoom(failure)) throw failure;
    upstream.isMissed ||= !upstream.connection;
    return known ?? (upstream.isUp ? upstream.catalogue.last(method) : undefined);
  }

  /** Leaves out the tools that the entry turns off. */
  enabled(method: string, entries: Listed[]): Listed[] {
    if (method !== "tools/list") return entries;
    return entries.filter((tool) => isToolEnabled(this.settings.toolPatterns, String(tool?.name)));
  }

  /** Gives those of a whole list's entries that callers may have. */
  async offered(method: string, entries: Listed[]): Promise<Listed[]> {
    const list = listKindOf(method);
    const { guard } = this.settings;
    const approved =
      guard && list !== "resources" && (await guard(list === "tools" ? "tool" : "prompt", entries));
    return this.enabled(method, approved || entries);
  }

  /**
   * Finds the definition of a tool or a prompt. A proxy that is the whole server passes on a name
   * that is not listed, so that the upstream answers for it. Any other throws.
   */
  find(
    call: ServerCall,
    list: "tools" | "prompts",
    name: string,
    isPrefixed: boolean,
  ): MaybePromise<Listed | undefined> {
    const { guard, toolPatterns } = this.settings;
    if (list === "tools" && !isToolEnabled(toolPatterns, name)) throw unknownName("tool", name);
    if (this.callers.isClosed && !isPrefixed && call !== call.root)
      throw unknownName(list.slice(0, -1), name);
    const mustBeListed = guard !== undefined || call !== call.root;
    if (!mustBeListed && list === "prompts") return undefined;
    const { upstream } = this.callers.visit(call);
    // A definition may change without notice, so a guard looks at it anew for each call.
    const known =
      guard || !upstream.connection ? undefined : upstream.catalogue.current(`${list}/list`);
    const found = known?.byName.get(name);
    if (found || (known && !mustBeListed)) return found;
    return mustBeListed
      ? this.#findListed(call, list, name, isPrefixed)
      : this.#findIfListed(call, name);
  }

  async #findListed(
    call: ServerCall,
    list: "tools" | "prompts",
    name: string,
    isPrefixed: boolean,
  ): Promise<Listed> {
    const method = `${list}/list`;
    // Without a prefix, the name may as well be that of the next proxy.
    const isOurs =
      isPrefixed ||
      call === call.root ||
      this.callers.visit(call).upstream.catalogue.last(method)?.byName.has(name);
    const { entries, byName } =
      (await (isOurs
        ? this.fetch(call, method, "load")
        : this.fetchAmongOthers(call, method, "load"))) ?? NOTHING;
    const found = byName.get(name);
    if (found && (await this.offered(method, entries)).includes(found)) return found;
    throw unknownName(list.slice(0, -1), name);
  }

  /** A server that cannot list its tools may still be able to call them. */
  async #findIfListed(call: ServerCall, name: string): Promise<Listed | undefined> {
    const { upstream } = this.callers.visit(call);
    const { catalogue } = upstream;
    await upstream.connect(call);
    const version = catalogue.versionOf("tools/list");
    await waitAtMost(SLOW_SERVER_MS, this.fetch(call, "tools/list", "load"));
    if (!catalogue.last("tools/list") && !call.signal.aborted)
      catalogue.remember("tools/list", [], version);
    return catalogue.last("tools/list")?.byName.get(name);
  }
}
