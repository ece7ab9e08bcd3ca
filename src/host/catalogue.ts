// The tools of all servers as one list, less what the allow-list and the pins keep back.
import type { Tool } from "../protocol/model.js";
import { quote, suggest } from "../protocol/text.js";
import type { Member } from "./member.js";
import { catalogueName } from "./names.js";
import { selects, type Named, type Settings } from "./options.js";
import { pinOf, type Pins } from "./pins.js";

/** A tool that is kept from the model, because it is not as it was approved. */
export interface WithheldTool extends Named<Tool> {
  /** The fields that differ from its pin, as `-` and `+` lines that are safe to print. */
  difference: string;
  /** Pins the definition shown here, even if the server has changed it again since. */
  approve(): Promise<void>;
}

/** A tool of the catalogue, with its server. */
export type Found = { member: Member; tool: Named<Tool> | WithheldTool };

/** Names a server's tools or prompts. Of two that it gives the same name, the first counts. */
export function named<T extends { name: string }>(member: Member, items: T[]): Named<T>[] {
  const entries = new Map<string, Named<T>>();
  for (const item of items) {
    const name = catalogueName(member.name, item.name);
    if (entries.has(name)) member.report(`It lists ${quote(item.name)} twice.`);
    else entries.set(name, { name, server: member.name, definition: structuredClone(item) });
  }
  return [...entries.values()];
}

/** The tools of a host. */
export class Catalogue {
  /** The differences that the user has been warned of, by tool. */
  readonly #warned = new WeakMap<Member, Map<string, string>>();
  readonly #checked = new WeakSet<Member>();

  constructor(
    private readonly members: readonly Member[],
    private readonly settings: Settings,
    private readonly pins: Pins | undefined,
  ) {}

  /** The tools that are allowed, withheld ones included, in the order of the servers. */
  async all(members = this.members): Promise<Found[]> {
    const lists = members.map(async (member) =>
      (await this.#toolsOf(member)).map((tool) => ({ member, tool })),
    );
    return (await Promise.all(lists)).flat();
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
    const { includeTools, excludeTools } = member.choice;
    if (excludeTools?.includes(tool.name) || includeTools?.includes(tool.name) === false)
      return false;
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
      for (const name of names.filter((one) => !own.has(one))) {
        const meant = listed.find((tool) => tool.name === name)?.definition.name ?? name;
        this.settings.warn(
          `Server ${quote(member.name)} has no tool ${quote(name)}, which ${option} names.${suggest(meant, own)}`,
        );
      }
    }
  }

  async #toolsOf(member: Member): Promise<Found["tool"][]> {
    if (!member.offering) return [];
    const listed = named(member, await member.tools.current());
    this.#checkNames(member, listed);
    const allowed = listed.filter(({ definition }) => this.#allows(member, definition));
    const { pins } = this;
    if (!pins) return allowed;
    const definitions = listed.map(({ definition }) => definition);
    // Without a saved pin a tool is withheld, so a failure here lets nothing through.
    await pins.meet(member.name, definitions).catch((error: unknown) => member.report(error));
    const tools = allowed.map((tool) => this.#held(member, tool, pins));
    this.#warnOf(member, tools);
    return tools;
  }

  #held(member: Member, tool: Named<Tool>, pins: Pins): Found["tool"] {
    const difference = pins.differenceOf(tool.server, tool.definition);
    if (difference === undefined) return tool;
    const { name } = tool.definition;
    const pin = pinOf(tool.definition);
    const approve = async (): Promise<void> => {
      await pins.approve(member.name, name, pin);
      member.changed("tools");
    };
    return { ...tool, difference, approve };
  }

  #warnOf(member: Member, tools: Found["tool"][]): void {
    const withheld = tools.filter((tool) => "difference" in tool);
    const warned = this.#warned.get(member);
    this.#warned.set(member, new Map(withheld.map(({ name, difference }) => [name, difference])));
    for (const { name, difference } of withheld) {
      if (warned?.get(name) === difference) continue;
      this.settings.warn(`${name} is withheld until it is approved: see host.withheld().`);
    }
  }
}
