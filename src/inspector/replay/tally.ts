import { idKey, isRecordedId } from "../../transcript/envelope.js";
import { clip, dig, writeJson, type JsonRecord } from "../../transcript/json.js";
import type { RecordedMessage } from "../../transcript/types.js";
import { differences, type Ignores } from "./difference.js";
import { steady } from "./dynamic-values.js";
import { nameOf, recordedName, type Mismatch } from "./mismatch.js";

/**
 * Returns the key under which a message is matched. Order matters only within a key, so responses
 * and notifications may overtake each other.
 */
function keyOf(message: JsonRecord): string {
  const { id, method, params } = message;
  if (method === undefined) return `answer ${idKey(id)}`;
  return `${writeJson(method)} ${writeJson(dig(params, "progressToken"))}`;
}

/** A queue for each key. It avoids `Array.shift`, which gets slower as a queue grows. */
class Queues<Item> {
  readonly #queues = new Map<string, { items: Item[]; next: number }>();

  /** The items that are left in all the queues. */
  get rest(): Item[] {
    return [...this.#queues.values()].flatMap(({ items, next }) => items.slice(next));
  }

  add(key: string, item: Item): void {
    const queue = this.#queues.get(key) ?? { items: [], next: 0 };
    queue.items.push(item);
    this.#queues.set(key, queue);
  }

  take(key: string): Item | undefined {
    const queue = this.#queues.get(key);
    if (queue && queue.next + 1 === queue.items.length) this.#queues.delete(key);
    return queue?.items[queue.next++];
  }
}

/** Matches a live server's messages with the recorded ones, and collects the mismatches. */
export class Tally {
  readonly mismatches: Mismatch[] = [];
  /** How many recorded messages have been compared, and how many of them were the same. */
  compared = 0;
  same = 0;
  readonly #expected = new Queues<RecordedMessage>();
  /** The live messages that arrived before the script expected them. */
  readonly #early = new Queues<JsonRecord>();
  readonly #excused = new Set<string>();
  readonly #met = new Set<RecordedMessage>();
  readonly #awaited = new Set<RecordedMessage>();

  constructor(
    private readonly ignores: Ignores,
    private readonly onMatch: (recorded: RecordedMessage, live: JsonRecord) => void,
  ) {}

  /** Whether any expected message has yet to arrive. */
  get waiting(): boolean {
    return this.#awaited.size > 0;
  }

  /** Whether a recorded message has been matched or reported as missing. */
  has(recorded: RecordedMessage): boolean {
    return this.#met.has(recorded);
  }

  /** Notes that the script has reached this recorded message. */
  expect(recorded: RecordedMessage): void {
    if (this.has(recorded)) return;
    if (!this.ignores(recorded.method)) this.#awaited.add(recorded);
    const key = keyOf(recorded.body);
    const live = this.#early.take(key);
    if (live) this.compare(recorded, live);
    else this.#expected.add(key, recorded);
  }

  /** Notes that the live server has sent this message. */
  hear(live: JsonRecord): void {
    const recorded = this.#expected.take(keyOf(live));
    if (recorded) this.compare(recorded, live);
    else this.#early.add(keyOf(live), live);
  }

  /** Allows extra progress for an abandoned request. How far it gets is a matter of timing. */
  excuseProgress({ params }: RecordedMessage): void {
    const progressToken = dig(params, "_meta", "progressToken");
    this.#excused.add(keyOf({ method: "notifications/progress", params: { progressToken } }));
  }

  /** Compares a live message with the recorded one that it was matched with. */
  compare(recorded: RecordedMessage, live: JsonRecord): void {
    // A message that arrives after the wait for it ended has already been counted as missing.
    if (this.has(recorded)) return;
    this.#met.add(recorded);
    this.#awaited.delete(recorded);
    this.onMatch(recorded, live);
    // How far a task has come when it is polled is a matter of timing.
    const early =
      recorded.method === "tasks/get" && dig(recorded.body, "result", "status") === "working";
    if ((early && "result" in live) || this.ignores(recorded.method)) return;
    const found = differences(steady(recorded.body), steady(live), this.ignores);
    this.compared++;
    if (found.length === 0) this.same++;
    else
      this.mismatches.push({
        what: `${recordedName(recorded)} differs`,
        entry: recorded.entry,
        differences: found,
      });
  }

  /** Reports a problem that is not a difference between two messages. */
  report(what: string, entry?: number): void {
    this.mismatches.push({ what, entry, differences: [] });
  }

  /** Reports a recorded message that will not arrive. */
  miss(recorded: RecordedMessage, why?: string): void {
    if (this.has(recorded)) return;
    this.#met.add(recorded);
    this.#awaited.delete(recorded);
    if (this.ignores(recorded.method)) return;
    this.compared++;
    this.report(`${recordedName(recorded)} did not come${why ? `: ${why}` : ""}`, recorded.entry);
  }

  /** Reports a live message that is not in the recording. */
  surplus(live: JsonRecord): void {
    if (typeof live.method === "string" && this.ignores(live.method)) return;
    const content = clip(writeJson(live.params ?? live.error ?? live.result));
    const id =
      live.method === undefined && isRecordedId(live.id) ? ` to #${writeJson(live.id)}` : "";
    this.report(
      `${nameOf(live)}${id} is not in the recording${content === "nothing" ? "" : `: ${content}`}`,
    );
  }

  /** Ends the comparison. Whatever is still unmatched on either side is a mismatch. */
  close(): void {
    for (const recorded of this.#expected.rest) this.miss(recorded);
    for (const live of this.#early.rest) if (!this.#excused.has(keyOf(live))) this.surplus(live);
  }
}
