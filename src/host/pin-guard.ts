// Protects against a server that changes a definition after the user has accepted it. The first
// time that a server's tools, prompts or instructions are seen, they are pinned: saved as approved.
// From then on, anything that differs from its pin, or has none, is withheld until the user
// approves it.
import type { Prompt, Tool } from "../protocol/types.js";
import { quote } from "../util/text.js";
import { catalogueName, sha256 } from "./names.js";
import type { CatalogueItem, HostSettings } from "./options.js";
import type { PinKind } from "./pin-file.js";
import { pinOf, type PinStore } from "./pin-store.js";
import type { Upstream } from "./upstream.js";

/** An item that is kept from the model, because it differs from what was approved. */
export interface Withheld<Kind extends PinKind, Definition> extends CatalogueItem<Definition> {
  kind: Kind;
  /** The fields that differ from its pin, as `-` and `+` lines that are safe to print. */
  difference: string;
  /** Pins the definition shown here, even if the server has changed it again since. */
  approve(): Promise<void>;
}

/** A server's instructions, in the form in which they are pinned. */
export type Instructions = { name: "instructions"; text: string };

/** A tool that differs from what was approved. */
export type WithheldTool = Withheld<"tool", Tool>;

/** A tool, a prompt or a server's instructions that differ from what was approved. */
export type WithheldItem =
  WithheldTool | Withheld<"prompt", Prompt> | Withheld<"instructions", Instructions>;

function instructionsAsList(text: string | undefined): Instructions[] {
  return text ? [{ name: "instructions", text }] : [];
}

/** The guard that compares what a host's servers offer with the pins. */
export class PinGuard {
  /** Digests of the differences that the user has been warned of, by kind and server. */
  readonly #warned = new Map<string, Set<string>>();
  readonly #fullyListed = new WeakSet<Upstream>();

  constructor(
    private readonly pins: PinStore,
    private readonly settings: HostSettings,
  ) {}

  /**
   * Pins a server's instructions the first time that they are seen, and later warns of a change.
   */
  async checkInstructions(upstream: Upstream, instructions: string | undefined): Promise<void> {
    if (instructions)
      await this.#savePins("instructions", upstream, instructionsAsList(instructions));
    this.withheldInstructions(upstream, instructions);
  }

  /**
   * Pins the tools, prompts and instructions of servers that are seen for the first time. An empty
   * list is pinned too, so that an item which the server adds later needs approval. The caller
   * passes the lists of the kind that it has just fetched. The other kind is fetched here before
   * anything is saved, so that one write saves everything.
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
      // A server that offers nothing yet may be waiting for a login, so it is not pinned yet.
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

  /** Returns the items, marking as withheld each one that differs from its pin. */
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

  /** Returns a server's instructions if they are withheld. */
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

  /** A failure to save is only reported. That is safe, because an item with no pin is withheld. */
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
