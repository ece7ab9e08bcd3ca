// The nonces of a resource server. Each instance makes at most one a minute, and keeps it in the
// server's store, so that every instance accepts it.
// Spec: https://www.rfc-editor.org/rfc/rfc9449#section-9
import type { RecordStore } from "../../session/server/stores/record-store.js";

const LIFETIME_MS = 5 * 60_000;
const RENEW_MS = 60_000;
const NONCE_SYNTAX = /^[\da-f-]{36}$/;

const latestNonces = new WeakMap<RecordStore, { nonce: string; madeAt: number }>();

const keyOf = (nonce: string): string => `dpop:nonce:${nonce}`;

/** Returns the nonce to give to a client. */
export async function currentNonce(records: RecordStore): Promise<string> {
  let latest = latestNonces.get(records);
  if (!latest || Date.now() - latest.madeAt >= RENEW_MS)
    latestNonces.set(records, (latest = { nonce: crypto.randomUUID(), madeAt: Date.now() }));
  // It is written each time, because the store may have lost it in a restart.
  await records.set(keyOf(latest.nonce), "issued", LIFETIME_MS);
  return latest.nonce;
}

/** Whether a proof's `nonce` is one that an instance has given out lately. */
export async function isRecentNonce(records: RecordStore, nonce: unknown): Promise<boolean> {
  if (typeof nonce !== "string" || !NONCE_SYNTAX.test(nonce)) return false;
  return (await records.get(keyOf(nonce))) !== undefined;
}
