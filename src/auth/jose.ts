import type * as Jose from "jose";

/**
 * The algorithms of signatures that are accepted, with the one that a client prefers first. All use
 * a public key: with a shared secret, a verifier could forge what it verifies.
 */
export const SIGNING_ALGORITHMS = ["ES", "PS", "RS"]
  .flatMap((family) => [256, 384, 512].map((bits) => family + bits))
  .concat("EdDSA", "Ed25519");

/** Loads `jose`, an optional package that is needed only to verify or sign JWTs. */
export async function loadJose(purpose: string): Promise<typeof Jose> {
  try {
    return await import("jose");
  } catch (cause) {
    throw new Error(`${purpose} needs the package "jose". Run: npm install jose`, { cause });
  }
}
