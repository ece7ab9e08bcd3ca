// Checks the DPoP proof of a request to the resource server. This file is loaded only by a server
// that takes DPoP. It is handed `jose`, and imports nothing else that loads at start.
// Spec: https://www.rfc-editor.org/rfc/rfc9449#section-4.3
import type * as Jose from "jose";
import type { RecordStore } from "../../session/server/stores/record-store.js";
import type { TokenRefusal } from "../server/verifiers.js";
import { dpopHash } from "./hash.js";
import { spendProof } from "./replay-record.js";
import { currentNonce, isRecentNonce } from "./server-nonces.js";

/** A proof, and all that it has to match. */
export interface ProofCheck {
  /** The value of the `DPoP` header. */
  proof: string | undefined;
  token: string;
  /** The thumbprint of the key that the token is bound to. */
  thumbprint: string;
  /** The id of the token's principal. */
  owner: string;
  method: string;
  url: string;
  resources: readonly string[];
  records: RecordStore;
}

/** A function that spends a proof, or returns why it is refused. It throws if the store fails. */
export type ProofVerifier = (check: ProofCheck) => Promise<TokenRefusal | undefined>;

/** How far a proof's `iat` may be from the server's clock. It is the most that MCP's profile allows. */
const WINDOW_S = 300;
/** A proof is remembered this much longer than it is valid, since the instances' clocks differ. */
const CLOCK_MARGIN_S = 30;
const PRIVATE_MEMBERS = ["d", "p", "q", "dp", "dq", "qi", "oth", "k", "priv"];
const MALFORMED = "is not a well-formed JWT";

const invalidProof = (problem: string): TokenRefusal => ({
  message: `The DPoP proof ${problem}.`,
  code: "invalid_dpop_proof",
});

/** Leaves out the query, the fragment and a final slash, and decodes what needs no escape. */
function normalizeTarget(url: string): string {
  const { origin, pathname } = new URL(url);
  const path = pathname.replace(/%[\da-f]{2}/gi, (escape) => {
    const character = String.fromCharCode(parseInt(escape.slice(1), 16));
    return /[\w.~-]/.test(character) ? character : escape.toUpperCase();
  });
  return origin + path.replace(/\/$/, "");
}

/**
 * Returns the URLs that a proof may name. A reverse proxy changes a request's scheme, host and even
 * its path, and a client can forge them, so the URLs come from the resource identifier. Where that is
 * a path above the endpoint, the request's own path below it is allowed too.
 */
function allowedTargets({ url, resources }: ProofCheck): string[] {
  const path = URL.canParse(url) ? new URL(url).pathname : "";
  return resources.flatMap((resource) => {
    const own = normalizeTarget(resource);
    const asked = normalizeTarget(new URL(resource).origin + path);
    return asked.startsWith(`${own}/`) ? [asked, own] : [own];
  });
}

function findHeaderProblem(
  { typ, alg, jwk }: Jose.ProtectedHeaderParameters,
  algorithms: readonly string[],
): string | undefined {
  if (typ !== "dpop+jwt") return "must have the typ dpop+jwt";
  if (!algorithms.includes(alg ?? "")) return "is not signed with a public-key algorithm in algs";
  if (typeof jwk !== "object" || jwk === null) return "has no jwk";
  return PRIVATE_MEMBERS.some((name) => name in jwk) ? "has a private key in its jwk" : undefined;
}

function findClaimProblem(
  { jti, htm, htu, iat, ath }: Jose.JWTPayload,
  check: ProofCheck,
  tokenHash: string,
): string | undefined {
  if (typeof jti !== "string" || !jti) return "has no jti";
  if (htm !== check.method) return `must have the htm ${check.method}`;
  const targets = allowedTargets(check);
  if (typeof htu !== "string" || !URL.canParse(htu) || !targets.includes(normalizeTarget(htu)))
    return `must have the htu ${targets[0]}`;
  if (typeof iat !== "number") return "has no iat";
  if (!(Math.abs(Date.now() / 1000 - iat) <= WINDOW_S))
    return `has an iat more than ${WINDOW_S} s from the server's time. Check the client's clock`;
  return ath === tokenHash ? undefined : "must have the hash of the access token as its ath";
}

/** Makes the function that checks proofs. */
export function proofVerifier(
  jose: typeof Jose,
  algorithms: string[],
  { requireNonce, maxProofs }: { requireNonce: boolean; maxProofs: number },
): ProofVerifier {
  /** Returns the claims of a proof that the token's key has signed, or else the refusal. */
  async function readProof(
    proof: string,
    thumbprint: string,
  ): Promise<{ claims: Jose.JWTPayload } | TokenRefusal> {
    try {
      const header = jose.decodeProtectedHeader(proof);
      const problem = findHeaderProblem(header, algorithms);
      if (problem) return invalidProof(problem);
      // The key is compared first, so that no work is done with a key of a stranger's choosing.
      if ((await jose.calculateJwkThumbprint(header.jwk as Jose.JWK)) !== thumbprint)
        return {
          message: "The token is bound to another key than the proof's.",
          code: "invalid_token",
        };
      return { claims: (await jose.jwtVerify(proof, jose.EmbeddedJWK, { algorithms })).payload };
    } catch (error) {
      // Nothing here does I/O, so every error is the proof's doing.
      const isForged = error instanceof jose.errors.JWSSignatureVerificationFailed;
      return invalidProof(isForged ? "has a wrong signature" : MALFORMED);
    }
  }

  return async (check) => {
    const { proof, token, thumbprint, owner, records } = check;
    if (!proof) return invalidProof("is missing");
    // HTTP joins the values of a repeated header with commas.
    if (proof.includes(",")) return invalidProof("must be sent once");
    const read = await readProof(proof, thumbprint);
    if (!("claims" in read)) return read;
    const { claims } = read;
    const problem = findClaimProblem(claims, check, await dpopHash(jose, token));
    if (problem) return invalidProof(problem);
    if (requireNonce && !(await isRecentNonce(records, claims.nonce))) {
      const headers = { "dpop-nonce": await currentNonce(records) };
      return { message: "The DPoP proof needs a recent nonce.", code: "use_dpop_nonce", headers };
    }
    const outcome = await spendProof(records, maxProofs, {
      // A hash has a fixed size, and with the key in it no client can spend another's `jti`.
      id: await dpopHash(jose, `${thumbprint} ${claims.jti}`),
      owner: await dpopHash(jose, owner),
      expiresAt: Math.ceil(Number(claims.iat) + WINDOW_S + CLOCK_MARGIN_S) * 1000,
    });
    if (outcome === "spent") return undefined;
    if (outcome === "replayed") return invalidProof("has been used before");
    const message = `The server cannot remember more DPoP proofs now (dpop.maxProofs is ${maxProofs}).`;
    return { status: 429, message, headers: { "retry-after": "5" } };
  };
}
