// Keeps from callers the definitions that differ from their pins, in the file format of a host.
// There is nobody to ask, so the log shows each difference, with the flag that accepts exactly it.
import { isOnlyForViews } from "../../extensions/apps/protocol.js";
import type { DefinitionGuard } from "../../gateway/options.js";
import { sha256 } from "../../host/names.js";
import type { PinKind } from "../../host/pin-file.js";
import { pinOf, type PinStore } from "../../host/pin-store.js";
import type { Tool } from "../../protocol/types.js";
import { BoundedMap } from "../../util/bounded-map.js";
import { messageOf, quote } from "../../util/text.js";

const KINDS: PinKind[] = ["tool", "prompt", "instructions"];
const MOST_WARNINGS = 1000;

/** Makes the guard for one server. `approved` has the values of `--approve` that are not used yet. */
export function pinGuardFor(
  pins: PinStore,
  server: string,
  approved: Set<string>,
  log: (line: string) => void,
): DefinitionGuard {
  const warned = new BoundedMap<string, true>(MOST_WARNINGS);
  /** A server that offers nothing may be waiting for a login, so empty lists are not pinned yet. */
  const empty = new Set<PinKind>();
  const onError = (error: unknown): void => log(messageOf(error));

  async function pinFirstSeen(kind: PinKind, definitions: { name: string }[]): Promise<void> {
    if (definitions.length > 0) await pins.pinFirstSeen(kind, server, definitions).catch(onError);
    else empty.add(kind);
    if (!KINDS.some((one) => pins.hasSeen(one, server))) return;
    await Promise.all([...empty].map((one) => pins.pinFirstSeen(one, server, []).catch(onError)));
  }

  async function isApproved(
    kind: PinKind,
    definition: Pick<Tool, "name" | "_meta">,
  ): Promise<boolean> {
    const difference = pins.differenceOf(kind, server, definition);
    if (difference === undefined) return true;
    // The first caller may have shown no views, and so not have been told of such a tool. No model
    // is shown it, and it stays without a pin, so it is withheld if that ever changes.
    if (
      kind === "tool" &&
      isOnlyForViews(definition) &&
      !pins.hasPin(kind, server, definition.name)
    )
      return true;
    const pin = pinOf(kind, definition);
    // The user will copy this, so it holds only what a shell leaves alone.
    const word = definition.name.replace(/[^\w.-]|^-/g, "_").slice(0, 64);
    const ticket = `${word}@${sha256(JSON.stringify([server, kind, pin.digest])).slice(0, 16)}`;
    if (approved.has(ticket)) {
      await pins.approve(kind, server, definition.name, pin);
      if (approved.delete(ticket)) log(`${ticket} is approved. The flag is no longer needed.`);
      return true;
    }
    if (warned.has(ticket)) return false;
    warned.set(ticket, true);
    const subject =
      kind === "instructions"
        ? "The text of the instructions"
        : `The ${kind} ${quote(definition.name)}`;
    log(
      `${subject} of ${quote(server)} differs from its pin, and is withheld. To accept it: --approve ${ticket}`,
    );
    for (const line of difference.split("\n")) log(`  ${line}`);
    return false;
  }

  return async (kind, definitions) => {
    await pinFirstSeen(kind, definitions);
    const verdicts = await Promise.all(definitions.map((one) => isApproved(kind, one)));
    return definitions.filter((_, at) => verdicts[at]);
  };
}
