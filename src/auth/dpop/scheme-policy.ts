// Decides which of the two schemes, Bearer and DPoP, a resource server takes, and says so in its
// challenges and metadata. Every server needs this much, since even one without DPoP must refuse a
// bound token that comes as a bearer token. The code that checks proofs is loaded only for `dpop`.
// Spec: https://www.rfc-editor.org/rfc/rfc9449#section-7
import type { Principal } from "../../protocol/caller.js";
import type { ProtectedRequest, RequestHeaders } from "../../transports/http/server/options.js";
import { isObject, type JsonObject } from "../../util/json/values.js";
import { writeChallenge, type TokenScheme } from "../challenge.js";
import { loadJose, SIGNING_ALGORITHMS } from "../jose.js";
import { unverifiedClaims } from "../jwt-claims.js";
import { validateOptionTypes } from "../options.js";
import type { TokenRefusal } from "../server/verifiers.js";
import type { ProofVerifier } from "./verify-proof.js";

/** How a server takes DPoP. `dpop: true` gives each of these its default. */
export interface DpopOptions {
  /** Also takes tokens that are bound to no key, from clients that have no DPoP. */
  allowBearer?: boolean;
  /** Requires a recent nonce of the server's in each proof, so that none can be made in advance. */
  requireNonce?: boolean;
  /** How many proofs are remembered at once. One principal may have half. The default is 300,000. */
  maxProofs?: number;
}

/** The error to report in a challenge. Without a `scheme`, each scheme's challenge reports it. */
export interface ChallengeError {
  code: string;
  description?: string;
  scheme?: TokenScheme | undefined;
}

/** A token that has been verified, and the request that presents it. */
export interface PresentedToken {
  scheme: TokenScheme;
  token: string;
  principal: Principal;
  /** The request's URL, which the client chose. */
  url: string;
  /** The URLs by which the endpoint is known, which the operator chose. */
  resources: readonly string[];
  headers: RequestHeaders | undefined;
  request: ProtectedRequest | undefined;
}

/** The schemes that one server takes. */
export interface SchemePolicy {
  /** What a request without a token is told. */
  needed: string;
  /** The fields to add to the resource's metadata. */
  metadata: JsonObject;
  /** Writes the value of `WWW-Authenticate`, which has a challenge for each scheme. */
  challenges(parameters: Record<string, string | undefined>, error?: ChallengeError): string;
  findSchemeProblem(scheme: TokenScheme): TokenRefusal | undefined;
  /** Checks that a token is presented as its binding demands. It throws if it cannot decide. */
  findBindingProblem(presented: PresentedToken): Promise<TokenRefusal | undefined>;
  /** Loads what proofs are checked with, if they are. It rejects if `jose` is missing. */
  load(): Promise<unknown>;
}

const DEFAULT_MAX_PROOFS = 300_000;

const invalidToken = (message: string): TokenRefusal => ({ message, code: "invalid_token" });

function readDpopOptions(given: true | DpopOptions): Required<DpopOptions> {
  const options = given === true ? {} : given;
  validateOptionTypes("dpop", options, {
    allowBearer: "true or false",
    requireNonce: "true or false",
    maxProofs: "a number",
  });
  const { allowBearer = false, requireNonce = false, maxProofs = DEFAULT_MAX_PROOFS } = options;
  if (!Number.isSafeInteger(maxProofs) || maxProofs < 2)
    throw new RangeError("maxProofs must be a whole number, 2 or more.");
  return { allowBearer, requireNonce, maxProofs };
}

/**
 * Returns the thumbprint of the key that a verified token is bound to. A `verify` function may have
 * left the claims out of its principal, so a JWT's own are read too.
 */
function boundKeyOf({ token, principal }: PresentedToken): unknown {
  const { cnf } = principal.claims?.cnf ? principal.claims : (unverifiedClaims(token) ?? {});
  return isObject(cnf) ? cnf.jkt : undefined;
}

/** Validates the option `dpop` of `protect`, and returns the policy that it stands for. */
export function schemePolicy(given: boolean | DpopOptions | undefined): SchemePolicy {
  const dpop = given ? readDpopOptions(given) : undefined;
  const takesBearer = !dpop || dpop.allowBearer;
  const schemes = (["Bearer", "DPoP"] as const).filter((one) =>
    one === "DPoP" ? dpop : takesBearer,
  );
  const needed = `This server needs a ${takesBearer ? "bearer" : "DPoP-bound"} token.`;
  let verifier: Promise<ProofVerifier> | undefined;

  async function loadVerifier(options: Required<DpopOptions>): Promise<ProofVerifier> {
    const { proofVerifier } = await import("./verify-proof.js");
    return proofVerifier(await loadJose("Verifying DPoP proofs"), SIGNING_ALGORITHMS, options);
  }
  const load = async (): Promise<ProofVerifier | undefined> =>
    dpop && (verifier ??= loadVerifier(dpop));

  return {
    needed,
    load,
    metadata: {
      ...(dpop && { dpop_signing_alg_values_supported: SIGNING_ALGORITHMS }),
      ...(!takesBearer && { dpop_bound_access_tokens_required: true }),
    },

    challenges: ({ realm, ...parameters }, error) =>
      schemes
        .map((scheme) => {
          const isItsError = schemes.length === 1 || (error?.scheme ?? scheme) === scheme;
          const problem = isItsError && {
            error: error?.code,
            error_description: error?.description,
          };
          const algs = scheme === "DPoP" ? SIGNING_ALGORITHMS.join(" ") : undefined;
          return writeChallenge({ realm, ...problem, ...parameters, algs }, scheme);
        })
        .join(", "),

    // A scheme that the server does not take counts as no credentials, and so has no error code.
    findSchemeProblem: (scheme) => (schemes.includes(scheme) ? undefined : { message: needed }),

    async findBindingProblem(presented) {
      const thumbprint = boundKeyOf(presented);
      if (presented.scheme === "Bearer") {
        if (thumbprint === undefined) return undefined;
        return invalidToken(
          dpop
            ? "The token is bound to a key, so it needs the DPoP scheme and a proof."
            : "The token is bound to a key, and this server takes bearer tokens only.",
        );
      }
      const verify = await load();
      if (!verify || typeof thumbprint !== "string")
        return invalidToken("The token is not bound to a key: it has no cnf.jkt.");
      const { token, principal, url, resources, headers, request } = presented;
      if (!request) throw new Error("A DPoP proof cannot be checked without its request.");
      // The proof was spent when the request was let in, and a stream outlasts a proof's few minutes.
      if (request.isRecheck) return undefined;
      const { method, records } = request;
      const proof = headers?.get("dpop") ?? undefined;
      const owner = principal.id;
      return verify({ proof, token, thumbprint, owner, method, url, resources, records });
    },
  };
}
