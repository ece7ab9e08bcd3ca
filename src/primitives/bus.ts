// How instances tell each other things. Publishing loses what is sent while a listener is cut off,
// so each message also goes into a short log, from which the listener catches up.
import type { Store } from "../store/store.js";
import { dropOldest, outbox, pack, reach, unpack } from "./records.js";

const LOG_ENTRIES = 1000;
const LOG_MS = 5 * 60_000;

interface Envelope<T> {
  from: string;
  /** Counts its sender's messages. 0 marks the place in the log where the sender joined. */
  serial: number;
  message?: T;
}

/** A channel on which an instance hears all the others, and not itself. */
export class Bus<T> {
  #name: string | undefined;
  #serial = 0;
  #joined: Promise<void> | undefined;
  readonly #heard = new Set<string>();
  readonly #outbox = outbox((text) => this.tell(JSON.parse(text) as T), {
    max: LOG_ENTRIES,
    patienceMs: Infinity,
    onLoss: () => {
      const problem = `Only the last ${LOG_ENTRIES} ${this.channel} of the store's outage reached other instances.`;
      this.report(new Error(problem));
    },
  });

  constructor(
    private readonly store: Store,
    private readonly channel: string,
    private readonly hear: (message: T) => void,
    private readonly report: (error: unknown) => void,
  ) {}

  /** Starts to listen. If the store is down this rejects, and the next call tries again. */
  join(): Promise<void> {
    if (!this.store.shared) return Promise.resolve();
    return (this.#joined ??= reach(this.#subscribe()).catch((error: unknown) => {
      this.#joined = undefined;
      throw error;
    }));
  }

  /** Sends now, or rejects. */
  async tell(message: T): Promise<void> {
    if (!this.store.shared) return;
    const text = this.#pack(++this.#serial, message);
    await reach(Promise.all([this.#log(text), this.store.publish(this.channel, text)]));
  }

  /** Sends now, or once the store is back. Equal messages that have to wait become one. */
  announce(message: T): void {
    if (this.store.shared) void this.#outbox(JSON.stringify(message));
  }

  #pack(serial: number, message?: T): string {
    const from = (this.#name ??= crypto.randomUUID());
    return pack({ from, serial, message } satisfies Envelope<T>);
  }

  #log(text: string): Promise<void> {
    return this.store.append(`bus:${this.channel}`, text, LOG_MS, LOG_ENTRIES);
  }

  async #subscribe(): Promise<void> {
    const { store, channel } = this;
    const mark = this.#pack(0);
    const receive = (text: string): boolean => this.#receive(text);
    const catchUp = async (): Promise<void> => {
      const entries = await store.entries(`bus:${channel}`);
      const wasNew = entries.slice(entries.indexOf(mark) + 1).map(receive);
      if (wasNew.length < LOG_ENTRIES || !wasNew[0]) return;
      throw new Error(
        `This instance may have missed ${channel} while it was cut off from the store: only the last ${LOG_ENTRIES} are kept.`,
      );
    };
    const leave = await store.subscribe(channel, receive, () => void catchUp().catch(this.report));
    await this.#log(mark).catch((error: unknown) => {
      leave();
      throw error;
    });
  }

  /** Whether the message was news. */
  #receive(text: string): boolean {
    try {
      const { from, serial, message } = unpack<Envelope<T>>(text);
      const id = `${from}:${serial}`;
      if (message === undefined || from === this.#name || this.#heard.has(id)) return false;
      // The log and the channel may order two senders differently, hence the margin.
      if (this.#heard.add(id).size > 2 * LOG_ENTRIES) dropOldest(this.#heard);
      this.hear(message);
    } catch (error) {
      this.report(error);
    }
    return true;
  }
}
