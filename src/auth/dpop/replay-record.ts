// Remembers which proofs have been used, for as long as they are valid. The record is in the server's
// store, so a proof that one instance has taken is refused by every other. A full record refuses new
// proofs, because forgetting an old one would let it be replayed.
// Spec: https://www.rfc-editor.org/rfc/rfc9449#section-11.1
import type { RecordStore } from "../../session/server/stores/record-store.js";

const ALL_PROOFS = "dpop:proofs";

/** Records the use of a proof. Of any number of concurrent uses, exactly one gets "spent". */
export async function spendProof(
  records: RecordStore,
  maxProofs: number,
  { id, owner, expiresAt }: { id: string; owner: string; expiresAt: number },
): Promise<"spent" | "replayed" | "full"> {
  // The two sets bound the record. A replay is in them already, so it takes up no one's share.
  // With its expiry in its name, a member cannot be made to leave before its counter does.
  const [member, ttlMs] = [`${id}:${expiresAt}`, expiresAt - Date.now()];
  const ownProofs = `${ALL_PROOFS}:${owner}`;
  if (!(await records.admit(ownProofs, member, ttlMs, Math.floor(maxProofs / 2)))) return "full";
  if (!(await records.admit(ALL_PROOFS, member, ttlMs, maxProofs))) {
    await records.admit(ownProofs, member, 0, maxProofs);
    return "full";
  }
  const { count } = await records.increment(`dpop:uses:${id}`, ttlMs);
  return count === 1 ? "spent" : "replayed";
}
