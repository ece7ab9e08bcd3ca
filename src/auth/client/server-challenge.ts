// Reads what a server's 401 or 403 asks of a client, which may have a challenge for each scheme.
// Spec: https://www.rfc-editor.org/rfc/rfc9449#section-7.2
import { parseScopes, readChallenge, schemeOf } from "../challenge.js";

/** The errors that are about a DPoP proof, and say nothing against the token or the grant. */
export const PROOF_ERRORS: readonly unknown[] = ["invalid_dpop_proof", "use_dpop_nonce"];

/** A server's challenges, taken together. */
export interface ServerChallenge {
  error: string | undefined;
  scopes: string[];
  /** The URL of the server's metadata. */
  metadataUrl: string | undefined;
  /** Whether the server takes no bearer token. */
  requiresDpop: boolean;
  offersDpop: boolean;
  dpopAlgorithms: string[];
}

/**
 * Reads `WWW-Authenticate`, preferring the challenge for the scheme that was sent. It returns
 * undefined if the server asks for something other than an access token.
 */
export function readServerChallenge(
  header: string | undefined,
  sent: string | undefined,
): ServerChallenge | undefined {
  const bearer = header ? readChallenge(header) : new Map<string, string>();
  const dpop = readChallenge(header ?? "", "DPoP");
  if (!bearer && !dpop) return undefined;
  const [own, other] = schemeOf(sent) === "DPoP" ? [dpop, bearer] : [bearer, dpop];
  const get = (name: string): string | undefined => own?.get(name) ?? other?.get(name);
  return {
    error: get("error"),
    scopes: parseScopes(get("scope")),
    metadataUrl: get("resource_metadata"),
    requiresDpop: !bearer || PROOF_ERRORS.includes(get("error")),
    offersDpop: dpop !== undefined,
    dpopAlgorithms: parseScopes(dpop?.get("algs")),
  };
}
