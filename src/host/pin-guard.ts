// Holds what each server offers against its pins, and withholds what differs.
import type { Prompt, Tool } from "../protocol/types.js";
import { quote } from "../util/text.js";
import type { Member } from "./member.js";
import { catalogueName, sha256 } from "./names.js";
import type { Named, Settings } from "./options.js";
import type { PinKind } from "./pin-file.js";
import { pinOf, type Pins } from "./pins.js";

/** Something that is kept from the model, because it is not as it was approved. */
export interface Withheld<Kind extends PinKind, Definition> extends Named<Definition> {
  kind: Kind;
  /** The fields that differ from its pin, as `-` and `+` lines that are safe to print. */
  difference: string;
  /** Pins the definition shown here, even if the server has changed it again since. */
  approve(): Promise<void>;
}

/** A server's instructions, in the form in which they are pinned. */
export type Instructions = { name: "instructions"; text: string };

/** A tool that is not as it was approved. */
export type WithheldTool = Withheld<"tool", Tool>;

/** A tool, a prompt or a server's instructions that are not as they were approved. */
export type WithheldItem =
  WithheldTool | Withheld<"prompt", Prompt> | Withheld<"instructions", Instructions>;

function listOf(text: string | undefined): Instructions[] {
  return text ? [{ name: "instructions", text }] : [];
}

/** The pins of a host. */
export class PinGuard {
  /** Digests of the differences that the user has been warned of, by kind and server. */
  readonly #warned = new Map<string, Set<string>>();
  readonly #surveyed = new WeakSet<Member>();

  constructor(
    private readonly pins: Pins,
    private readonly settings: Settings,
  ) {}

  /** Pins a new connection's instructions if they are the server's first, or warns of a change. */
  async connected(member: Member, instructions: string | undefined): Promise<void> {
    if (instructions) await this.#meet("instructions", member, listOf(instructions));
    this.instructionsOf(member, instructions);
  }

  /**
   * Pins all that these servers offer, where it is new. That a server has no prompts, say, is pinned
   * too, so that one which it adds later needs approval. The lists are all fetched first, so that one
   * write saves them. The kind that the caller has just listed is passed in.
   */
  async meet(
    kind: "tool" | "prompt",
    lists: readonly { member: Member; items: readonly { name: string }[] | undefined }[],
  ): Promise<void> {
    const other = kind === "tool" ? "prompt" : "tool";
    const surveys = lists.map(async ({ member, items }) => {
      const isNew = !this.pins.knows(other, member.name) && !this.#surveyed.has(member);
      const others = isNew ? await member[`${other}s`].latest() : undefined;
      // A server that offers nothing yet may be waiting for a login.
      if (!items?.length && !others?.length && !this.pins.knows(other, member.name)) return [];
      this.#surveyed.add(member);
      return [
        () => this.#meet(kind, member, items),
        () => this.#meet(other, member, others),
        () => this.#meet("instructions", member, listOf(member.status.instructions)),
      ];
    });
    await Promise.all((await Promise.all(surveys)).flat().map((save) => save()));
  }

  /** The same items, with each one that differs from its pin marked as withheld. */
  check<Kind extends PinKind, T extends { name: string }>(
    kind: Kind,
    member: Member,
    items: Named<T>[],
  ): (Named<T> | Withheld<Kind, T>)[] {
    const key = `${kind} ${member.name}`;
    const warned = this.#warned.get(key);
    const differences = new Set<string>();
    this.#warned.set(key, differences);
    return items.map((item) => {
      const difference = this.pins.differenceOf(kind, member.name, item.definition);
      if (difference === undefined) return item;
      const digest = sha256(`${item.name} ${difference}`);
      if (!warned?.has(digest)) {
        const subject =
          kind === "instructions"
            ? `The text of the instructions of ${quote(member.name)}`
            : `${kind === "prompt" ? "The prompt " : ""}${item.name}`;
        this.settings.warn(`${subject} is withheld until it is approved: see host.withheld().`);
      }
      differences.add(digest);
      const { name } = item.definition;
      const pin = pinOf(kind, item.definition);
      const approve = async (): Promise<void> => {
        await this.pins.approve(kind, member.name, name, pin);
        member.changed(kind === "prompt" ? "prompts" : "tools");
      };
      return { ...item, kind, difference, approve };
    });
  }

  /** A server's instructions, if they are withheld. */
  instructionsOf(
    member: Member,
    text = member.status.instructions,
  ): Withheld<"instructions", Instructions> | undefined {
    const name = catalogueName(member.name, "instructions");
    const items = listOf(text).map((definition) => ({ name, server: member.name, definition }));
    return this.check("instructions", member, items).find((item) => "difference" in item);
  }

  /** Without a saved pin a thing is withheld, so a failure here lets nothing through. */
  async #meet(kind: PinKind, member: Member, items?: readonly { name: string }[]): Promise<void> {
    if (!items) return;
    await this.pins.meet(kind, member.name, items).catch((error: unknown) => member.report(error));
  }
}
