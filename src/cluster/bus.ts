// How instances send each other messages. Publishing loses what is sent while a subscriber is cut
// off, so each message also goes into a short log, from which the subscriber catches up. A large
// message would crowd the log and every instance's connection. It is stored by itself as a
// "parcel", and only its key is published, so that the one instance that it is for can fetch it.
import { RpcError } from "../jsonrpc/errors.js";
import { McpCode } from "../protocol/errors.js";
import { unref } from "../util/async.js";
import { BoundedMap } from "../util/bounded-map.js";
import { Budget, textBytes } from "../util/budget.js";
import { parseJson } from "../util/json/parse.js";
import { stringifyJson } from "../util/json/stringify.js";
import {
  decodeRecord,
  encodeRecord,
  isTooLargeToPublish,
  outbox,
  retryStoreCall,
  storeCall,
} from "./records.js";
import type { Store } from "./store.js";

const LOG_ENTRIES = 1000;
const LOG_MS = 5 * 60_000;
const PARCEL_MS = 60_000;
/**
 * An instance that knows nothing of parcels says that it cannot read this, and does not skip it.
 */
const PARCEL_FORMAT = 2;

interface Envelope<T> {
  from: string;
  /** The count of its sender's messages. A 0 marks the place in the log where the sender joined. */
  serial: number;
  message?: T;
  /** Says whom the message is for. Those with one address are delivered in the order of sending. */
  address?: string;
  /** The key under which the message lies. */
  parcel?: string;
  /** The key of a parcel that has been fetched. */
  taken?: string;
}

/** What the owner of a bus may add. */
export interface BusOptions {
  /** This instance was cut off, and the log may not hold all that was sent meanwhile. */
  onMissed?(): void;
  /** Some of what this instance announced has reached no other. */
  onLost?(): void;
  /** How much may wait in parcels, and which addresses are this instance's. */
  parcels?: { bytes: number; isOurs(address: string): boolean };
}

/** A channel on which an instance receives the messages of all the others, and not its own. */
export class Bus<T> {
  #name: string | undefined;
  #serial = 0;
  #joined: Promise<void> | undefined;
  /**
   * The log and the channel may order two senders differently, so more ids are kept than entries.
   */
  readonly #received = new BoundedMap<string, true>(3 * LOG_ENTRIES);
  readonly #budget: Budget;
  /** The parcels of this instance that wait, each with the function that frees its room. */
  readonly #parcels = new Map<string, () => void>();
  /**
   * For each address with a parcel on its way, this resolves when all so far has been delivered.
   */
  readonly #arriving = new Map<string, Promise<void>>();
  readonly #sendEventually = outbox((text) => this.publish(parseJson(text) as T), {
    max: LOG_ENTRIES,
    patienceMs: Infinity,
    onLoss: () => {
      const problem = `Only the last ${LOG_ENTRIES} ${this.channel} reached other instances while the store was down or behind.`;
      this.report(new Error(problem));
      this.options.onLost?.();
    },
  });

  constructor(
    private readonly store: Store,
    private readonly channel: string,
    private readonly onMessage: (message: T) => void,
    private readonly report: (error: unknown) => void,
    private readonly options: BusOptions = {},
  ) {
    this.#budget = new Budget(options.parcels?.bytes ?? 0);
  }

  /** Starts to listen. If the store is down this rejects, and the next call tries again. */
  join(): Promise<void> {
    if (!this.store.shared) return Promise.resolve();
    return (this.#joined ??= storeCall(this.#subscribe()).catch((error: unknown) => {
      this.#joined = undefined;
      throw error;
    }));
  }

  /**
   * Sends now, or rejects. A message that may be large has an address, and the `party` behind it.
   */
  async publish(message: T, address?: string, party?: string): Promise<void> {
    if (!this.store.shared) return;
    const envelope = { from: this.#from, serial: ++this.#serial, address };
    const text = encodeRecord({ ...envelope, message });
    if (address === undefined || !isTooLargeToPublish(text)) return this.#send(text);
    // Word that the parcel has been taken comes on the channel.
    await this.join();
    const parcel = `parcel:${envelope.from}:${envelope.serial}`;
    const free = this.#reserve(parcel, party, textBytes(text));
    try {
      await storeCall(this.store.set(parcel, text, PARCEL_MS));
      await this.#send(encodeRecord({ version: PARCEL_FORMAT, ...envelope, parcel }));
    } catch (error) {
      free();
      throw error;
    }
  }

  /** Sends now, or once the store is back. Equal messages that have to wait become one. */
  publishEventually(message: T): void {
    if (this.store.shared) void this.#sendEventually(stringifyJson(message));
  }

  get #from(): string {
    return (this.#name ??= crypto.randomUUID());
  }

  async #send(text: string): Promise<void> {
    await storeCall(Promise.all([this.#log(text), this.store.publish(this.channel, text)]));
  }

  #log(text: string): Promise<void> {
    return this.store.append(`bus:${this.channel}`, text, LOG_MS, LOG_ENTRIES);
  }

  #reserve(parcel: string, party: string | undefined, bytes: number): () => void {
    if (!this.#budget.take(party, bytes)) {
      throw new RpcError(
        McpCode.LimitReached,
        "The large messages that wait for other instances fill limits.receivingBytes.",
      );
    }
    const free = (): void => {
      clearTimeout(timer);
      if (this.#parcels.delete(parcel)) this.#budget.release(party, bytes);
    };
    const timer = unref(setTimeout(free, PARCEL_MS));
    this.#parcels.set(parcel, free);
    return free;
  }

  async #subscribe(): Promise<void> {
    const mark = encodeRecord({ from: this.#from, serial: 0 });
    const leave = await this.store.subscribe(
      this.channel,
      (text) => void this.#receive(text),
      () => void this.#catchUp(mark),
    );
    await this.#log(mark).catch((error: unknown) => {
      leave();
      throw error;
    });
  }

  /** Nothing was missed if the log reaches back to something from before the outage. */
  async #catchUp(mark: string): Promise<void> {
    const known = new Set(this.#received.keys());
    let entries: string[] = [];
    await retryStoreCall(
      LOG_MS,
      async () => (entries = await this.store.entries(`bus:${this.channel}`)),
    );
    const start = entries.indexOf(mark) + 1;
    const ids = entries.slice(start).map((text) => this.#receive(text));
    if (start > 0 || ids.some((id) => id !== undefined && known.has(id))) return;
    this.options.onMissed?.();
    // A shorter log has expired or was lost with the store, and most often held nothing new.
    if (entries.length < LOG_ENTRIES) return;
    const problem = `This instance may have missed ${this.channel} while it was cut off from the store: only the last ${LOG_ENTRIES} are kept.`;
    this.report(new Error(problem));
  }

  /** Delivers a message unless it has come before, and gives its id. */
  #receive(text: string): string | undefined {
    try {
      const envelope = decodeRecord<Envelope<T>>(text, PARCEL_FORMAT);
      const { from, serial, taken } = envelope;
      if (taken !== undefined) this.#parcels.get(taken)?.();
      if (serial === 0) return undefined;
      const id = `${from}:${serial}`;
      if (this.#received.has(id)) return id;
      this.#received.set(id, true);
      if (from !== this.#name) this.#open(envelope);
      return id;
    } catch (error) {
      this.report(error);
      return undefined;
    }
  }

  #open({ message, address = "", parcel }: Envelope<T>): void {
    const { onMessage, report, options } = this;
    const earlier = this.#arriving.get(address);
    if (message !== undefined && !earlier) return onMessage(message);
    if (!options.parcels?.isOurs(address)) return;
    const delivered = Promise.resolve(earlier)
      .then(async () => onMessage(message ?? (await this.#fetch(parcel ?? ""))))
      .catch(report)
      .finally(() => this.#arriving.get(address) === delivered && this.#arriving.delete(address));
    this.#arriving.set(address, delivered);
  }

  async #fetch(parcel: string): Promise<T> {
    const { store, channel } = this;
    let text: string | undefined;
    await retryStoreCall(PARCEL_MS, async () => (text = await store.get(parcel)));
    if (text === undefined)
      throw new Error(`A large message for this instance's ${channel} expired before it was read.`);
    const receipt = encodeRecord({ from: this.#from, serial: 0, taken: parcel });
    // If this fails, the parcel expires by itself.
    Promise.all([store.delete(parcel), store.publish(channel, receipt)]).catch(() => {});
    return decodeRecord<{ message: T }>(text).message;
  }
}
