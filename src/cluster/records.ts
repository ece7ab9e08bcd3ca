// How a server keeps things in a store: versioned records, atomic edits, leases and retries.
import { RpcError } from "../jsonrpc/errors.js";
import { McpCode } from "../protocol/errors.js";
import { unref } from "../util/async.js";
import { textBytes } from "../util/budget.js";
import { parseJson } from "../util/json/parse.js";
import { stringifyJson } from "../util/json/stringify.js";
import { exceedsBytes, isObject } from "../util/json/values.js";
import { LOG_BYTES } from "../util/memory-logs.js";
import { retry } from "../util/retry.js";
import type { Store } from "./store.js";

const FORMAT = 1;
const LONGEST_PAUSE_MS = 500;
const PUBLISHED_BYTES = 16_000;
/** What a write that is under way costs beyond its text. */
const WRITE_OVERHEAD = 1024;

/** Writes a record with its version. A value that JSON would lose throws a `ValueError`. */
export function encodeRecord(record: object): string {
  return stringifyJson({ version: FORMAT, ...record });
}

/** Reads a stored record. Some kinds of record have formats up to `newest`. */
export function decodeRecord<T>(text: string, newest = FORMAT): T {
  const record = parseJson(text);
  const version = isObject(record) ? record.version : undefined;
  if (typeof version === "number" && version >= FORMAT && version <= newest) return record as T;
  throw new RpcError(
    McpCode.Unavailable,
    `The store holds a record that is not in format ${newest}. Upgrade this instance.`,
  );
}

/**
 * Whether a record is too large to publish. Redis hangs up on a subscriber that is 32 MiB behind.
 */
export function isTooLargeToPublish(text: string): boolean {
  return exceedsBytes(text, PUBLISHED_BYTES);
}

/** Waits for a store's answer, and turns its failure into an error that a client can be told. */
export async function storeCall<T>(operation: Promise<T>): Promise<T> {
  try {
    return await operation;
  } catch (cause) {
    const message = "The server's shared store is unavailable. Try again shortly.";
    throw Object.assign(new RpcError(McpCode.Unavailable, message), { cause });
  }
}

/** Edits a record atomically, and gives it. `edit` may run again, and gives false for no change. */
export async function editRecord<T extends object>(
  store: Store,
  key: string,
  edit: (record: T) => boolean | void,
): Promise<T | undefined> {
  for (;;) {
    const before = await storeCall(store.get(key));
    if (before === undefined) return undefined;
    const record = decodeRecord<T>(before);
    if (edit(record) === false) return record;
    if (await storeCall(store.swap(key, before, encodeRecord(record)))) return record;
  }
}

/** Holds a lease, which shows other instances that this one lives, and renews it until released. */
export function holdLease(
  store: Store,
  key: string,
  leaseMs: number,
): { held: Promise<void>; release(): void } {
  if (!store.shared) return { held: Promise.resolve(), release() {} };
  const renew = (): Promise<void> => store.set(`lease:${key}`, encodeRecord({}), leaseMs);
  // A renewal that fails is tried again at the next beat.
  const timer = unref(setInterval(() => renew().catch(() => {}), leaseMs / 4));
  return { held: storeCall(renew()), release: () => clearInterval(timer) };
}

/**
 * Whether the holder of a lease has stopped renewing it. Nobody can renew during an outage, so no
 * lease counts as lost until `graceMs` after one.
 */
export async function leaseRanOut(store: Store, key: string, graceMs: number): Promise<boolean> {
  if (!store.shared || (await storeCall(store.get(`lease:${key}`))) !== undefined) return false;
  return Date.now() - (store.upSince ?? 0) >= graceMs;
}

/** Repeats an operation until it succeeds, or `patienceMs` is over. It keeps no process alive. */
export function retryStoreCall(
  patienceMs: number,
  operation: () => Promise<unknown>,
): Promise<boolean> {
  return succeeds(
    retry(operation, { patienceMs, longestPauseMs: LONGEST_PAUSE_MS, inBackground: true }),
  );
}

/**
 * Writes texts in order. While the store is down, or a log's worth of bytes behind, it holds the
 * last `max` different ones, as far as they fit in a log.
 */
export function outbox(
  write: (text: string) => Promise<unknown>,
  { max, patienceMs, onLoss }: { max: number; patienceMs: number; onLoss?: () => void },
): (text: string) => Promise<void> {
  const held = new Set<string>();
  let heldBytes = 0;
  let writingBytes = 0;
  let isHolding = false;
  let lost = false;
  const hold = (text: string): void => {
    if (!held.has(text)) heldBytes += textBytes(text);
    held.add(text);
    for (const oldest of held) {
      if (held.size === 1 || (held.size <= max && heldBytes <= LOG_BYTES)) break;
      lost = held.delete(oldest);
      heldBytes -= textBytes(oldest);
    }
  };
  const takeHeld = (): string[] => {
    const texts = [...held];
    held.clear();
    heldBytes = 0;
    return texts;
  };
  const flush = async (): Promise<void> => {
    while (held.size > 0) {
      const [first = "", ...rest] = takeHeld();
      const isDown = !(await succeeds(write(first)));
      const written = isDown ? [] : await Promise.all(rest.map((text) => succeeds(write(text))));
      const failed = isDown ? [first, ...rest] : rest.filter((_, index) => !written[index]);
      if (failed.length === 0) continue;
      [...failed, ...takeHeld()].forEach(hold);
      throw new Error("The store did not take a write.");
    }
    isHolding = false;
  };
  const catchUp = async (): Promise<void> => {
    const flushed = await retryStoreCall(patienceMs, flush);
    if (!flushed) {
      takeHeld();
      isHolding = false;
    }
    const isIncomplete = lost || !flushed;
    lost = false;
    if (isIncomplete) onLoss?.();
  };
  return async (text) => {
    if (!isHolding && writingBytes < LOG_BYTES) {
      const bytes = WRITE_OVERHEAD + textBytes(text);
      writingBytes += bytes;
      const written = await succeeds(write(text));
      writingBytes -= bytes;
      if (written) return;
    }
    hold(text);
    if (!isHolding) queueMicrotask(() => void catchUp());
    isHolding = true;
  };
}

function succeeds(operation: Promise<unknown>): Promise<boolean> {
  return operation.then(
    () => true,
    () => false,
  );
}
