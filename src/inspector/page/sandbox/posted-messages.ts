// Bounds what a view can make the page do by posting. The proxy applies these limits, since it has a
// process of its own, and a flood that it has passed on would already be in the page's queue.
// Spec: https://github.com/modelcontextprotocol/ext-apps/blob/main/specification/2026-01-26/apps.mdx#other-risks

const MAX_MESSAGE_LENGTH = 4 * 1024 * 1024;
const PERIOD_MS = 5000;
const MAX_MESSAGES_A_PERIOD = 2000;
const MAX_LENGTH_A_PERIOD = 8 * MAX_MESSAGE_LENGTH;
/** A member is counted as at least this long, which is what a quoted name and a digit take. */
const MEMBER_LENGTH = 4;

/** What a posted value would be as JSON: its length, as far as that was read, and why it is unfit. */
export interface PostedMeasure {
  length: number;
  flaw?: string;
}

/**
 * Measures a posted value. Such a value can hold one object any number of times, so its length is
 * counted on the way, and not at the end.
 */
export function measurePosted(value: unknown): PostedMeasure {
  let length = 0;
  const count = (name: string, member: unknown): unknown => {
    length += MEMBER_LENGTH + name.length + (typeof member === "string" ? member.length : 0);
    // A buffer or a map could hold any amount, and none of it would be counted.
    if (typeof member === "object" && member && !isPlain(member)) throw new TypeError("Not JSON.");
    if (length > MAX_MESSAGE_LENGTH) throw new RangeError("Too long.");
    return member;
  };
  try {
    JSON.stringify(value, count);
    return { length };
  } catch {
    const flaw = length > MAX_MESSAGE_LENGTH ? "is over the limit of 4 MiB" : "is not a JSON value";
    return { length, flaw };
  }
}

function isPlain(value: object): boolean {
  return Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype;
}

/** Counts what a view posts in each period of five seconds. */
export class FloodMeter {
  #since = -Infinity;
  #messages = 0;
  #length = 0;

  /** Counts a message, and says which limit the view has passed, if it has. */
  count(length: number): string | undefined {
    const now = performance.now();
    if (now - this.#since > PERIOD_MS) [this.#since, this.#messages, this.#length] = [now, 0, 0];
    if (++this.#messages > MAX_MESSAGES_A_PERIOD)
      return "It sent more than 2,000 messages in five seconds.";
    this.#length += length;
    return this.#length > MAX_LENGTH_A_PERIOD
      ? "It sent more than 32 MiB in five seconds."
      : undefined;
  }
}
