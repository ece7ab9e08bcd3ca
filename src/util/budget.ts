// Counts the memory that peers make a process hold, and shares a limit fairly between them.
import type { JsonObject } from "./json/values.js";
import { TransientMap } from "./transient.js";

/** A client that has left less than this unread is keeping up. */
export const KEEPING_UP_BYTES = 1024 * 1024;

/** What V8 spends on an object, an array or a member, beyond the text in it. */
const NODE_BYTES = 64;
const SLOT_BYTES = 16;
const SHORT_CHARS = 64;

/** The memory that a string holds: two bytes a character, unless all of them fit in one. */
export function textBytes(text: string): number {
  return SLOT_BYTES + (/[^\0-\xff]/.test(text) ? 2 : 1) * text.length;
}

/**
 * About how much memory parsed JSON holds. A list of empty objects weighs twenty times its text.
 */
export function valueBytes(value: unknown): number {
  // A short string is counted as wide without a look. Looking at each one costs about 6% more CPU
  // in the benchmark's row `stdio-stateless`.
  if (typeof value === "string")
    return (
      SLOT_BYTES + (value.length > SHORT_CHARS ? textBytes(value) : SLOT_BYTES + 2 * value.length)
    );
  if (typeof value === "bigint") return NODE_BYTES + value.toString(16).length / 2;
  if (typeof value !== "object" || value === null) return SLOT_BYTES;
  let bytes = NODE_BYTES;
  if (Array.isArray(value)) for (const item of value) bytes += valueBytes(item);
  else {
    for (const key in value)
      bytes += SLOT_BYTES + valueBytes(key) + valueBytes((value as JsonObject)[key]);
  }
  return bytes;
}

/**
 * An amount that callers share. A party is a caller that can be told from the others, such as a
 * principal. It may hold half of what the others leave, so there is always room for one more.
 * Callers that cannot be told apart have no party, and are bounded only by the whole.
 */
export class Budget {
  #used = 0;
  readonly #shares = new TransientMap<unknown, number>();

  constructor(private readonly limit: number) {}

  /** Whether a party has room for this much more. Its first claim may take all that is free. */
  hasRoom(party: unknown, amount: number): boolean {
    const free = this.limit - this.#used - amount;
    const share = this.#shares.get(party);
    return free >= (share === undefined ? 0 : share + amount);
  }

  /** What a party holds. For callers without one, that is all that is held. */
  heldBy(party: unknown): number {
    return party === undefined ? this.#used : (this.#shares.get(party) ?? 0);
  }

  /** Claims an amount. If there is no room, it claims nothing and gives false. */
  take(party: unknown, amount: number): boolean {
    if (!this.hasRoom(party, amount)) return false;
    this.#add(party, amount);
    return true;
  }

  /** Gives back what was claimed. */
  release(party: unknown, amount: number): void {
    this.#add(party, -amount);
  }

  #add(party: unknown, amount: number): void {
    this.#used += amount;
    if (party === undefined) return;
    const share = (this.#shares.get(party) ?? 0) + amount;
    if (share > 0) this.#shares.set(party, share);
    else this.#shares.delete(party);
  }
}
