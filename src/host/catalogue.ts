// The tools and prompts of all servers, less what the allow-list and the pins keep back.
import type { Prompt, Tool } from "../protocol/types.js";
import { quote, suggest } from "../util/text.js";
import { isVisibleToModel } from "./audience.js";
import { leavesOn } from "./entry.js";
import type { Member } from "./member.js";
import { catalogueName } from "./names.js";
import { selects, type Named, type Settings } from "./options.js";
import type { PinGuard, Withheld, WithheldTool } from "./pin-guard.js";
import { fits } from "./wildcard.js";

/** A tool of the catalogue, with its server. */
export type Found = { member: Member; tool: Named<Tool> | WithheldTool };

/** Names a server's tools or prompts. Of two that it gives the same name, the first counts. */
function named<T extends { name: string }>(member: Member, items: T[]): Named<T>[] {
  const entries = new Map<string, Named<T>>();
  let twice: string | undefined;
  for (const item of items) {
    const name = catalogueName(member.name, item.name);
    if (entries.has(name)) twice ??= item.name;
    else entries.set(name, { name, server: member.name, definition: structuredClone(item) });
  }
  if (twice !== undefined) member.report(`It lists ${quote(twice)} twice.`);
  return [...entries.values()];
}

/** The tools and prompts of a host. */
export class Catalogue {
  readonly #checked = new WeakSet<Member>();

  constructor(
    private readonly members: readonly Member[],
    private readonly settings: Settings,
    private readonly pins: PinGuard | undefined,
  ) {}

  /** The tools that are allowed, withheld ones included, in the order of the servers. */
  async all(members = this.members): Promise<Found[]> {
    const lists = await this.#lists("tool", members, (member) => member.tools.latest());
    return lists.flatMap(({ member, listed }) => {
      this.#checkNames(member, listed);
      const allowed = listed.filter(({ definition }) => this.#allows(member, definition));
      const tools = this.pins?.check("tool", member, allowed) ?? allowed;
      return tools.map((tool) => ({ member, tool }));
    });
  }

  /** The prompts, withheld ones included, in the order of the servers. */
  async prompts(members = this.members): Promise<(Named<Prompt> | Withheld<"prompt", Prompt>)[]> {
    const lists = await this.#lists("prompt", members, (member) => member.prompts.latest());
    return lists.flatMap(
      ({ member, listed }) => this.pins?.check("prompt", member, listed) ?? listed,
    );
  }

  /** A tool as it stands now. Only the server that last had it is asked, if there is one. */
  async find(name: string): Promise<Found | undefined> {
    const owner = this.ownerOf(name);
    return (await this.all(owner && [owner])).find(({ tool }) => tool.name === name);
  }

  /** The server that last listed an allowed tool, whether or not it is running. */
  ownerOf(name: string): Member | undefined {
    return this.members.find((member) =>
      member.tools.items.some(
        (tool) => catalogueName(member.name, tool.name) === name && this.#allows(member, tool),
      ),
    );
  }

  /** The server that a name is of, if it is down: another's tool of that name is no substitute. */
  absentOwnerOf(name: string): Member | undefined {
    return this.members.find(
      ({ name: server, status: { state }, tools }) =>
        (state === "failed" || state === "starting") &&
        tools.items.length === 0 &&
        name.startsWith(`${server}__`),
    );
  }

  #allows(member: Member, tool: Tool): boolean {
    if (!isVisibleToModel(tool) || !leavesOn(member.choice, tool.name)) return false;
    return !this.settings.allow || selects(this.settings.allow, member.name, tool.name);
  }

  /** A name in a guard that matches no tool is most likely mistyped, or has the catalogue's prefix. */
  #checkNames(member: Member, listed: Named<Tool>[]): void {
    if (listed.length === 0 || this.#checked.has(member)) return;
    this.#checked.add(member);
    const own = new Set(listed.map(({ definition }) => definition.name));
    const { allow, trusted } = this.settings;
    const { includeTools, excludeTools } = member.choice;
    const lists = {
      allow: allow?.[member.name],
      trusted: trusted?.[member.name],
      includeTools,
      excludeTools,
    };
    for (const [option, names] of Object.entries(lists)) {
      if (!Array.isArray(names)) continue;
      const takesPatterns = option.endsWith("Tools");
      for (const name of names.filter((one) => !own.has(one))) {
        if (takesPatterns && listed.some(({ definition }) => fits(definition.name, name))) continue;
        const meant = listed.find((tool) => tool.name === name)?.definition.name ?? name;
        this.settings.warn(
          `Server ${quote(member.name)} has no tool ${quote(name)}, which ${option} names.${suggest(meant, own)}`,
        );
      }
    }
  }

  async #lists<T extends { name: string }>(
    kind: "tool" | "prompt",
    members: readonly Member[],
    list: (member: Member) => Promise<T[] | undefined>,
  ): Promise<{ member: Member; listed: Named<T>[] }[]> {
    const offering = members.filter((member) => member.offering);
    const lists = await Promise.all(
      offering.map(async (member) => ({ member, items: await list(member) })),
    );
    await this.pins?.meet(kind, lists);
    return lists.map(({ member, items = [] }) => ({ member, listed: named(member, items) }));
  }
}
