// The key that a client's tokens are bound to. Each login has a key of its own, which is stored with
// it, because its refresh token works only with that key.
// Spec: https://www.rfc-editor.org/rfc/rfc9449#section-5
import { printableLine } from "../../util/text.js";
import type { DpopKey } from "../client/store.js";
import { metadataList, type IssuerMetadata } from "../discovery.js";
import { AuthError } from "../errors.js";
import { loadJose, SIGNING_ALGORITHMS } from "../jose.js";
import type { ProofSigner } from "./sign-proof.js";

const PURPOSE = "A login with DPoP";

/** Returns the algorithms that an issuer lists for proofs. One without DPoP lists none. */
export function issuerAlgorithms(metadata: IssuerMetadata | undefined): string[] {
  return metadata ? metadataList(metadata, "dpop_signing_alg_values_supported") : [];
}

/** Makes a key for an algorithm that the issuer and the server take, as far as they list any. */
export async function newDpopKey(
  issuer: string,
  ...listed: (readonly string[])[]
): Promise<DpopKey> {
  const lists = listed.filter(({ length }) => length > 0);
  const algorithm = SIGNING_ALGORITHMS.find((one) => lists.every((list) => list.includes(one)));
  if (!algorithm) {
    const named = printableLine(lists.map((list) => list.join(" ")).join("; "), 300);
    const problem = `There is no algorithm for DPoP that the issuer, the server and this client all take. They list: ${named}.`;
    throw new AuthError("issuer discovery", issuer, problem);
  }
  const { generateDpopKey } = await import("./sign-proof.js");
  return generateDpopKey(await loadJose(PURPOSE), algorithm);
}

/** Prepares a login's key for signing. */
export async function signerFor(key: DpopKey): Promise<ProofSigner> {
  const { importDpopKey } = await import("./sign-proof.js");
  return importDpopKey(await loadJose(PURPOSE), key).catch(() => {
    // The library's message might quote the key.
    throw new Error("The DPoP key of the stored login is damaged. Log out, and log in again.");
  });
}
