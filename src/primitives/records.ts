// How the core keeps things in a store: versioned records, atomic edits, leases and retries.
import { RpcError } from "../jsonrpc/errors.js";
import { isObject } from "../jsonrpc/json.js";
import { parseJson } from "../jsonrpc/parse.js";
import { stringify } from "../jsonrpc/stringify.js";
import { McpCode } from "../protocol/methods.js";
import type { Store } from "../store/store.js";
import { background, backoffMs } from "./async.js";

const FORMAT = 1;
const LONGEST_PAUSE_MS = 500;

/** A record as it is stored or published. A value that JSON would lose throws a `ValueError`. */
export function pack(record: object): string {
  return stringify({ version: FORMAT, ...record });
}

/** The record in some stored text. */
export function unpack<T>(text: string): T {
  const record = parseJson(text);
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

/**
 * Whether the holder of a lease has stopped renewing it. Nobody can renew during an outage, so no
 * lease counts as lost until `graceMs` after one.
 */
export async function leaseRanOut(store: Store, key: string, graceMs: number): Promise<boolean> {
  if (!store.shared || (await reach(store.get(`lease:${key}`))) !== undefined) return false;
  return Date.now() - (store.upSince ?? 0) >= graceMs;
}

/** Repeats a write until the store takes it, or `patienceMs` is over. It keeps no process alive. */
export async function insist(patienceMs: number, write: () => Promise<unknown>): Promise<boolean> {
  const deadline = Date.now() + patienceMs;
  for (let failures = 0; Date.now() < deadline; failures++) {
    if (await succeeds(write())) return true;
    const pause = Math.min(backoffMs(failures), LONGEST_PAUSE_MS);
    await new Promise((resolve) => background(setTimeout(resolve, pause)));
  }
  return false;
}

/** Writes texts in order. Through an outage it holds the last `max` different ones. */
export function outbox(
  write: (text: string) => Promise<unknown>,
  { max, patienceMs, onLoss }: { max: number; patienceMs: number; onLoss?: () => void },
): (text: string) => Promise<void> {
  let held: Set<string> | undefined;
  let lost = false;
  const flush = async (): Promise<void> => {
    for (const text of held ?? []) await write(text).then(() => held?.delete(text));
    held = undefined;
  };
  const catchUp = async (): Promise<void> => {
    const flushed = await insist(patienceMs, flush);
    if (!flushed) held = undefined;
    if (lost || !flushed) onLoss?.();
    lost = false;
  };
  return async (text) => {
    if (!held && (await succeeds(write(text)))) return;
    if (!held) queueMicrotask(() => void catchUp());
    held ??= new Set();
    if (held.add(text).size > max) lost = dropOldest(held);
  };
}

/** Takes the oldest member out of a set. */
export function dropOldest(set: Set<string>): boolean {
  return set.delete(set.values().next().value ?? "");
}

function succeeds(operation: Promise<unknown>): Promise<boolean> {
  return operation.then(
    () => true,
    () => false,
  );
}
