// How the core keeps things in a store: versioned records, atomic edits, leases and the bus.
import { RpcError } from "../jsonrpc/errors.js";
import { isObject } from "../jsonrpc/json.js";
import { McpCode } from "../protocol/methods.js";
import type { Store } from "../store/store.js";
import { background } from "./async.js";

const FORMAT = 1;

/** A record as it is stored or published. */
export function pack(record: object): string {
  return JSON.stringify({ version: FORMAT, ...record });
}

/** The record in some stored text. */
export function unpack<T>(text: string): T {
  const record: unknown = JSON.parse(text);
  if (isObject(record) && record.version === FORMAT) return record as T;
  throw new RpcError(
    McpCode.Unavailable,
    `The store holds a record that is not in format ${FORMAT}. Upgrade this instance.`,
  );
}

/** Waits for a store's answer, and turns its failure into an error that a client can be told. */
export async function reach<T>(operation: Promise<T>): Promise<T> {
  try {
    return await operation;
  } catch (cause) {
    const message = "The server's shared store is unavailable. Try again shortly.";
    throw Object.assign(new RpcError(McpCode.Unavailable, message), { cause });
  }
}

/** Edits a record atomically, and gives the outcome. `edit` may run again; false changes nothing. */
export async function editRecord<T extends object>(
  store: Store,
  key: string,
  edit: (record: T) => boolean | void,
): Promise<T | undefined> {
  for (;;) {
    const before = await reach(store.get(key));
    if (before === undefined) return undefined;
    const record = unpack<T>(before);
    if (edit(record) === false) return record;
    if (await reach(store.swap(key, before, pack(record)))) return record;
  }
}

/** A sign of life that other instances can see, renewed until it is released. */
export function holdLease(
  store: Store,
  key: string,
  leaseMs: number,
): { held: Promise<void>; release(): void } {
  if (!store.shared) return { held: Promise.resolve(), release() {} };
  const renew = (): Promise<void> => store.set(`lease:${key}`, pack({}), leaseMs);
  // A renewal that fails is tried again at the next beat.
  const timer = background(setInterval(() => renew().catch(() => {}), leaseMs / 4));
  return { held: reach(renew()), release: () => clearInterval(timer) };
}

/** Whether the holder of a lease has stopped renewing it. */
export async function leaseRanOut(store: Store, key: string): Promise<boolean> {
  return store.shared && (await reach(store.get(`lease:${key}`))) === undefined;
}

/** A channel on which an instance hears all the others, and not itself. */
export class Bus<T> {
  #name: string | undefined;
  #joined: Promise<void> | undefined;

  constructor(
    private readonly store: Store,
    private readonly channel: string,
    private readonly hear: (message: T) => void,
    private readonly report: (error: unknown) => void,
  ) {}

  /** Starts to listen. If the store is down this rejects, and the next call tries again. */
  join(): Promise<void> {
    if (!this.store.shared) return Promise.resolve();
    return (this.#joined ??= reach(
      this.store.subscribe(this.channel, (text) => this.#receive(text)),
    ).then(
      () => {},
      (error: unknown) => {
        this.#joined = undefined;
        throw error;
      },
    ));
  }

  async tell(message: T): Promise<void> {
    if (!this.store.shared) return;
    this.#name ??= crypto.randomUUID();
    await reach(this.store.publish(this.channel, pack({ from: this.#name, message })));
  }

  #receive(text: string): void {
    try {
      const { from, message } = unpack<{ from: string; message: T }>(text);
      if (from !== this.#name) this.hear(message);
    } catch (error) {
      this.report(error);
    }
  }
}
