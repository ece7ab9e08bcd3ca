// Merges the tools and prompts of all servers, and applies the allow-list and the pins to them.
import { isVisibleTo, type ToolVisibility } from "../extensions/apps/protocol.js";
import type { Prompt, Tool } from "../protocol/types.js";
import { quote, suggest } from "../util/text.js";
import { isToolEnabled } from "./entry.js";
import { catalogueName } from "./names.js";
import { isSelected, type CatalogueItem, type HostSettings } from "./options.js";
import type { PinGuard, Withheld, WithheldTool } from "./pin-guard.js";
import type { Upstream } from "./upstream.js";
import { matchesWildcard } from "../util/wildcard.js";

/** A tool of the catalogue, with its server. */
export type CatalogueTool = { upstream: Upstream; tool: CatalogueItem<Tool> | WithheldTool };

/** Gives a server's items their catalogue names. If it lists a name twice, the first is used. */
function toCatalogueItems<T extends { name: string }>(
  upstream: Upstream,
  items: T[],
): CatalogueItem<T>[] {
  const entries = new Map<string, CatalogueItem<T>>();
  let duplicate: string | undefined;
  for (const item of items) {
    const name = catalogueName(upstream.name, item.name);
    if (entries.has(name)) duplicate ??= item.name;
    else entries.set(name, { name, server: upstream.name, definition: structuredClone(item) });
  }
  if (duplicate !== undefined) upstream.recordError(`It lists ${quote(duplicate)} twice.`);
  return [...entries.values()];
}

/** The tools and prompts of all of a host's servers. */
export class HostCatalogue {
  readonly #namesChecked = new WeakSet<Upstream>();

  constructor(
    private readonly upstreams: readonly Upstream[],
    private readonly settings: HostSettings,
    private readonly pinGuard: PinGuard | undefined,
    /** Whom the tools are for. */
    private readonly caller: ToolVisibility,
  ) {}

  /** Lists the allowed tools, including withheld ones, in the order of the servers. */
  async tools(upstreams = this.upstreams): Promise<CatalogueTool[]> {
    const lists = await this.#fetchLists("tool", upstreams, (upstream) => upstream.tools.latest());
    return lists.flatMap(({ upstream, listed }) => {
      if (this.caller === "model") this.#warnOfUnknownNames(upstream, listed);
      const allowed = listed.filter(({ definition }) => this.#allows(upstream, definition));
      const tools = this.pinGuard?.markWithheld("tool", upstream, allowed) ?? allowed;
      return tools.map((tool) => ({ upstream, tool }));
    });
  }

  /** Lists the prompts, including withheld ones, in the order of the servers. */
  async prompts(
    upstreams = this.upstreams,
  ): Promise<(CatalogueItem<Prompt> | Withheld<"prompt", Prompt>)[]> {
    const lists = await this.#fetchLists("prompt", upstreams, (upstream) =>
      upstream.prompts.latest(),
    );
    return lists.flatMap(
      ({ upstream, listed }) => this.pinGuard?.markWithheld("prompt", upstream, listed) ?? listed,
    );
  }

  /**
   * Finds a tool's current definition. If a server has listed it before, only that one is asked.
   */
  async findTool(name: string): Promise<CatalogueTool | undefined> {
    const owner = this.ownerOf(name);
    return (await this.tools(owner && [owner])).find(({ tool }) => tool.name === name);
  }

  /** Finds the server whose last list had this allowed tool, whether or not it is running. */
  ownerOf(name: string): Upstream | undefined {
    return this.upstreams.find((upstream) =>
      upstream.tools.items.some(
        (tool) => catalogueName(upstream.name, tool.name) === name && this.#allows(upstream, tool),
      ),
    );
  }

  /**
   * Finds a server that is down and has listed no tools, by the prefix of a tool's name. The model
   * is then told that the server is down, and is not pointed to another server's similar tool.
   */
  unavailableOwnerOf(name: string): Upstream | undefined {
    return this.upstreams.find(
      ({ name: server, status: { state }, tools }) =>
        (state === "failed" || state === "starting") &&
        tools.items.length === 0 &&
        name.startsWith(`${server}__`),
    );
  }

  #allows(upstream: Upstream, tool: Tool): boolean {
    if (!isVisibleTo(tool, this.caller) || !isToolEnabled(upstream.toolPatterns, tool.name))
      return false;
    return !this.settings.allow || isSelected(this.settings.allow, upstream.name, tool.name);
  }

  /**
   * Warns, once per server, of each name in an option that matches none of its tools. Such a name
   * is probably misspelled, or has the catalogue's prefix.
   */
  #warnOfUnknownNames(upstream: Upstream, listed: CatalogueItem<Tool>[]): void {
    if (listed.length === 0 || this.#namesChecked.has(upstream)) return;
    this.#namesChecked.add(upstream);
    const serverNames = new Set(listed.map(({ definition }) => definition.name));
    const { allow, trusted } = this.settings;
    const { includeTools, excludeTools } = upstream.toolPatterns;
    const lists = {
      allow: allow?.[upstream.name],
      trusted: trusted?.[upstream.name],
      includeTools,
      excludeTools,
    };
    for (const [option, names] of Object.entries(lists)) {
      if (!Array.isArray(names)) continue;
      const takesPatterns = option.endsWith("Tools");
      for (const name of names.filter((one) => !serverNames.has(one))) {
        if (
          takesPatterns &&
          listed.some(({ definition }) => matchesWildcard(definition.name, name))
        )
          continue;
        const meant = listed.find((tool) => tool.name === name)?.definition.name ?? name;
        this.settings.warn(
          `Server ${quote(upstream.name)} has no tool ${quote(name)}, which ${option} names.${suggest(meant, serverNames)}`,
        );
      }
    }
  }

  async #fetchLists<T extends { name: string }>(
    kind: "tool" | "prompt",
    upstreams: readonly Upstream[],
    list: (upstream: Upstream) => Promise<T[] | undefined>,
  ): Promise<{ upstream: Upstream; listed: CatalogueItem<T>[] }[]> {
    const available = upstreams.filter((upstream) => upstream.isInCatalogue);
    const lists = await Promise.all(
      available.map(async (upstream) => ({ upstream, items: await list(upstream) })),
    );
    await this.pinGuard?.pinFirstSeen(kind, lists);
    return lists.map(({ upstream, items = [] }) => ({
      upstream,
      listed: toCatalogueItems(upstream, items),
    }));
  }
}
