// Bounds what a view can make the page do by posting to it.
// Spec: https://github.com/modelcontextprotocol/ext-apps/blob/main/specification/2026-01-26/apps.mdx#other-risks

const MAX_MESSAGE_LENGTH = 4 * 1024 * 1024;
const MAX_MESSAGES_A_SECOND = 1000;
const MAX_LENGTH_A_SECOND = 4 * MAX_MESSAGE_LENGTH;
/** A member is counted as at least this long, which is what a quoted name and a digit take. */
const MEMBER_LENGTH = 4;

/** A posted value as JSON, or else why it cannot be that. `cost` is the length that was read. */
export type PostedJson = { cost: number } & ({ text: string } | { flaw: string });

/**
 * Writes a posted value as JSON. Such a value can hold one object any number of times, so its length
 * is counted on the way, and not at the end.
 */
export function postedJson(value: unknown): PostedJson {
  let cost = 0;
  const count = (name: string, member: unknown): unknown => {
    cost += MEMBER_LENGTH + name.length + (typeof member === "string" ? member.length : 0);
    // The members of these would be listed all at once, before any of them could be counted.
    if (ArrayBuffer.isView(member)) throw new TypeError("It holds bytes.");
    if (cost > MAX_MESSAGE_LENGTH) throw new RangeError("It is too long.");
    return member;
  };
  try {
    const text = JSON.stringify(value, count) ?? "undefined";
    return { text, cost };
  } catch {
    const flaw = cost > MAX_MESSAGE_LENGTH ? "is over the limit of 4 MiB" : "is not a JSON value";
    return { flaw, cost };
  }
}

/** Counts what a view posts in each second. */
export class FloodMeter {
  #since = 0;
  #messages = 0;
  #length = 0;

  /** Counts a message, and says which limit the view has passed, if it has. */
  count(length: number): string | undefined {
    const now = performance.now();
    if (now - this.#since > 1000) [this.#since, this.#messages, this.#length] = [now, 0, 0];
    if (++this.#messages > MAX_MESSAGES_A_SECOND)
      return "It sent more than 1,000 messages in a second.";
    this.#length += length;
    return this.#length > MAX_LENGTH_A_SECOND ? "It sent more than 16 MiB in a second." : undefined;
  }
}
