// Holds what each server offers against its pins, and withholds what differs.
import type { Prompt, Tool } from "../protocol/types.js";
import { quote } from "../util/text.js";
import { catalogueName, sha256 } from "./names.js";
import type { CatalogueItem, HostSettings } from "./options.js";
import type { PinKind } from "./pin-file.js";
import { pinOf, type PinStore } from "./pin-store.js";
import type { Upstream } from "./upstream.js";

/** Something that is kept from the model, because it is not as it was approved. */
export interface Withheld<Kind extends PinKind, Definition> extends CatalogueItem<Definition> {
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

function instructionsAsList(text: string | undefined): Instructions[] {
  return text ? [{ name: "instructions", text }] : [];
}

/** The pins of a host. */
export class PinGuard {
  /** Digests of the differences that the user has been warned of, by kind and server. */
  readonly #warned = new Map<string, Set<string>>();
  readonly #fullyListed = new WeakSet<Upstream>();

  constructor(
    private readonly pins: PinStore,
    private readonly settings: HostSettings,
  ) {}

  /** Pins a new connection's instructions if they are the server's first, or warns of a change. */
  async checkInstructions(upstream: Upstream, instructions: string | undefined): Promise<void> {
    if (instructions)
      await this.#savePins("instructions", upstream, instructionsAsList(instructions));
    this.withheldInstructions(upstream, instructions);
  }

  /**
   * Pins all that these servers offer, where it is new. That a server has no prompts, say, is pinned
   * too, so that one which it adds later needs approval. The lists are all fetched first, so that one
   * write saves them. The kind that the caller has just listed is passed in.
   */
  async pinFirstSeen(
    kind: "tool" | "prompt",
    lists: readonly { upstream: Upstream; items: readonly { name: string }[] | undefined }[],
  ): Promise<void> {
    const otherKind = kind === "tool" ? "prompt" : "tool";
    const pendingSaves = lists.map(async ({ upstream, items }) => {
      const isNew =
        !this.pins.hasSeen(otherKind, upstream.name) && !this.#fullyListed.has(upstream);
      const otherItems = isNew ? await upstream[`${otherKind}s`].latest() : undefined;
      // A server that offers nothing yet may be waiting for a login.
      if (!items?.length && !otherItems?.length && !this.pins.hasSeen(otherKind, upstream.name))
        return [];
      this.#fullyListed.add(upstream);
      return [
        () => this.#savePins(kind, upstream, items),
        () => this.#savePins(otherKind, upstream, otherItems),
        () =>
          this.#savePins(
            "instructions",
            upstream,
            instructionsAsList(upstream.status.instructions),
          ),
      ];
    });
    await Promise.all((await Promise.all(pendingSaves)).flat().map((save) => save()));
  }

  /** The same items, with each one that differs from its pin marked as withheld. */
  markWithheld<Kind extends PinKind, T extends { name: string }>(
    kind: Kind,
    upstream: Upstream,
    items: CatalogueItem<T>[],
  ): (CatalogueItem<T> | Withheld<Kind, T>)[] {
    const key = `${kind} ${upstream.name}`;
    const warned = this.#warned.get(key);
    const differences = new Set<string>();
    this.#warned.set(key, differences);
    return items.map((item) => {
      const difference = this.pins.differenceOf(kind, upstream.name, item.definition);
      if (difference === undefined) return item;
      const digest = sha256(`${item.name} ${difference}`);
      if (!warned?.has(digest)) {
        const subject =
          kind === "instructions"
            ? `The text of the instructions of ${quote(upstream.name)}`
            : `${kind === "prompt" ? "The prompt " : ""}${item.name}`;
        this.settings.warn(`${subject} is withheld until it is approved: see host.withheld().`);
      }
      differences.add(digest);
      const { name } = item.definition;
      const pin = pinOf(kind, item.definition);
      const approve = async (): Promise<void> => {
        await this.pins.approve(kind, upstream.name, name, pin);
        upstream.notifyChanged(kind === "prompt" ? "prompts" : "tools");
      };
      return { ...item, kind, difference, approve };
    });
  }

  /** A server's instructions, if they are withheld. */
  withheldInstructions(
    upstream: Upstream,
    text = upstream.status.instructions,
  ): Withheld<"instructions", Instructions> | undefined {
    const name = catalogueName(upstream.name, "instructions");
    const items = instructionsAsList(text).map((definition) => ({
      name,
      server: upstream.name,
      definition,
    }));
    return this.markWithheld("instructions", upstream, items).find((item) => "difference" in item);
  }

  /** Without a saved pin a thing is withheld, so a failure here lets nothing through. */
  async #savePins(
    kind: PinKind,
    upstream: Upstream,
    items?: readonly { name: string }[],
  ): Promise<void> {
    if (!items) return;
    await this.pins
      .pinFirstSeen(kind, upstream.name, items)
      .catch((error: unknown) => upstream.recordError(error));
  }
}
