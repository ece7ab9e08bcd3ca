// The hash by which a proof names its access token. It is shared only by the two files that are
// loaded for DPoP, and so is loaded with them.
// Spec: https://www.rfc-editor.org/rfc/rfc9449#section-4.2
import type * as Jose from "jose";

/** Returns the SHA-256 of a text, in base64url. */
export async function dpopHash(jose: typeof Jose, text: string): Promise<string> {
  const hash = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text));
  return jose.base64url.encode(new Uint8Array(hash));
}
