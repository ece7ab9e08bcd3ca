import { idKey, isRecordedId } from "../../transcript/envelope.js";
import { clip, dig, writeJson, type JsonRecord } from "../../transcript/json.js";
import type { RecordedMessage } from "../../transcript/types.js";
import { findDifferences, type IgnoreFilter } from "./difference.js";
import { comparableMessage } from "./dynamic-values.js";
import { messageName, recordedName, type Mismatch } from "./mismatch.js";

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
export class ReplayComparison {
  readonly mismatches: Mismatch[] = [];
  /** How many recorded messages have been compared, and how many of them were the same. */
  compared = 0;
  same = 0;
  readonly #expected = new Queues<RecordedMessage>();
  /** The live messages that arrived before the script expected them. */
  readonly #arrivedEarly = new Queues<JsonRecord>();
  readonly #extrasAllowed = new Set<string>();
  readonly #settled = new Set<RecordedMessage>();
  readonly #awaited = new Set<RecordedMessage>();

  constructor(
    private readonly ignores: IgnoreFilter,
    private readonly onMatch: (recorded: RecordedMessage, live: JsonRecord) => void,
  ) {}

  /** Whether any expected message has yet to arrive. */
  get waiting(): boolean {
    return this.#awaited.size > 0;
  }

  /** Whether a recorded message has been matched or reported as missing. */
  isSettled(recorded: RecordedMessage): boolean {
    return this.#settled.has(recorded);
  }

  /** Notes that the script has reached this recorded message. */
  expect(recorded: RecordedMessage): void {
    if (this.isSettled(recorded)) return;
    if (!this.ignores(recorded.method)) this.#awaited.add(recorded);
    const key = keyOf(recorded.body);
    const live = this.#arrivedEarly.take(key);
    if (live) this.compare(recorded, live);
    else this.#expected.add(key, recorded);
  }

  /** Notes that the live server has sent this message. */
  receive(live: JsonRecord): void {
    const recorded = this.#expected.take(keyOf(live));
    if (recorded) this.compare(recorded, live);
    else this.#arrivedEarly.add(keyOf(live), live);
  }

  /** Allows extra progress for an abandoned request. How far it gets is a matter of timing. */
  allowExtraProgress({ params }: RecordedMessage): void {
    const progressToken = dig(params, "_meta", "progressToken");
    this.#extrasAllowed.add(keyOf({ method: "notifications/progress", params: { progressToken } }));
  }

  /** Compares a live message with the recorded one that it was matched with. */
  compare(recorded: RecordedMessage, live: JsonRecord): void {
    // A message that arrives after the wait for it ended has already been counted as missing.
    if (this.isSettled(recorded)) return;
    this.#settled.add(recorded);
    this.#awaited.delete(recorded);
    this.onMatch(recorded, live);
    // How far a task has come when it is polled is a matter of timing.
    const stillWorking =
      recorded.method === "tasks/get" && dig(recorded.body, "result", "status") === "working";
    if ((stillWorking && "result" in live) || this.ignores(recorded.method)) return;
    const found = findDifferences(
      comparableMessage(recorded.body),
      comparableMessage(live),
      this.ignores,
    );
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
  reportMissing(recorded: RecordedMessage, why?: string): void {
    if (this.isSettled(recorded)) return;
    this.#settled.add(recorded);
    this.#awaited.delete(recorded);
    if (this.ignores(recorded.method)) return;
    this.compared++;
    this.report(`${recordedName(recorded)} did not come${why ? `: ${why}` : ""}`, recorded.entry);
  }

  /** Reports a live message that is not in the recording. */
  reportUnexpected(live: JsonRecord): void {
    if (typeof live.method === "string" && this.ignores(live.method)) return;
    const content = clip(writeJson(live.params ?? live.error ?? live.result));
    const id =
      live.method === undefined && isRecordedId(live.id) ? ` to #${writeJson(live.id)}` : "";
    const detail = content === "nothing" ? "" : `: ${content}`;
    this.report(`${messageName(live)}${id} is not in the recording${detail}`);
  }

  /** Ends the comparison. Whatever is still unmatched on either side is a mismatch. */
  close(): void {
    for (const recorded of this.#expected.rest) this.reportMissing(recorded);
    for (const live of this.#arrivedEarly.rest)
      if (!this.#extrasAllowed.has(keyOf(live))) this.reportUnexpected(live);
  }
}
