// Verifies access tokens that are JWTs, with the keys that their issuer publishes.
// Spec: https://www.rfc-editor.org/rfc/rfc9068
import type { errors, JWTVerifyGetKey, JWTVerifyOptions, JWTVerifyResult } from "jose";
import type { Fetch } from "../../util/http/client-adapter.js";
import { parseJson } from "../../util/json/parse.js";
import type { JsonObject } from "../../util/json/values.js";
import { messageOf } from "../../util/text.js";
import { parseScopes } from "../challenge.js";
import { discoverIssuer, requiredEndpoint } from "../discovery.js";
import { loadJose } from "../jose.js";
import { oauthRequest, validateUrl, type OAuthNetwork } from "../requests.js";
import { isAccessToken } from "./token-kind.js";
import { TOKEN_EXPIRED, type TokenVerifier } from "./verifiers.js";

/** Only public-key algorithms are allowed: with a shared secret, a verifier could forge tokens. */
const ALGORITHMS = ["RS", "PS", "ES"]
  .flatMap((family) => [256, 384, 512].map((bits) => family + bits))
  .concat("EdDSA", "Ed25519");
/** How far an issuer's clock may run ahead of ours. `protect` checks expiry with no tolerance. */
const CLOCK_SKEW_S = 60;

/** What a client is told, by the error code of `jose` or by the claim that failed. */
const REFUSAL_REASONS = new Map([
  ["ERR_JWT_EXPIRED", TOKEN_EXPIRED],
  ["ERR_JOSE_ALG_NOT_ALLOWED", "The token is unsigned, or not signed with a public-key algorithm."],
  ["ERR_JWKS_NO_MATCHING_KEY", "The token is not signed with a key of the issuer."],
  ["ERR_JWS_SIGNATURE_VERIFICATION_FAILED", "The token's signature is wrong."],
  ["iss", "The token comes from another issuer."],
  ["exp", "The token has no valid expiry."],
  ["nbf", "The token is not valid yet."],
]);

/** The options of `protect` that say which JWTs are accepted. */
export interface JwtSettings {
  issuer: string;
  audience?: string;
  jwksUri?: string;
  fetch?: Fetch;
  trustedOrigins: readonly string[];
}

/** Loads the library that verifies JWTs. */
export const loadJwtLibrary = (): ReturnType<typeof loadJose> => loadJose("Verifying JWTs");

/**
 * Compares two resource identifiers as URLs. Clients differ in the case of the scheme and host, and
 * in the slash after a bare origin.
 */
function isSameResource(named: unknown, own: string): boolean {
  return (
    typeof named === "string" && URL.canParse(named) && new URL(named).href === new URL(own).href
  );
}

async function loadKeySet(settings: JwtSettings): Promise<JWTVerifyGetKey> {
  const { issuer, jwksUri, fetch, trustedOrigins } = settings;
  const jose = await loadJwtLibrary();
  // The operator chose this issuer, so the hosts that it names may resolve to anything.
  const chosenUrls = [new URL(issuer), new URL(jwksUri ?? issuer)] as const;
  const network: OAuthNetwork = { chosenUrls, trustedOrigins, resolve: undefined, fetch };
  const url = jwksUri
    ? new URL(jwksUri)
    : await validateUrl(
        network,
        "issuer discovery",
        requiredEndpoint(await discoverIssuer(network, issuer), "jwks_uri"),
      );
  return jose.createRemoteJWKSet(url, {
    // The library's own fetch would read a response of any size.
    async [jose.customFetch](href, { headers, signal }) {
      const limited = { ...network, headers: Object.fromEntries(headers), signal };
      const { status, json } = await oauthRequest(limited, "issuer discovery", href);
      if (status !== 200) throw new Error(`Its key set answered ${status}.`);
      return Response.json(json ?? null);
    },
  });
}

/**
 * Parses a verified token's claims again, keeping every digit. The library rounds an id of 19
 * digits, which could turn it into another user's id.
 */
async function exactClaims(token: string): Promise<JsonObject | undefined> {
  const { base64url } = await loadJwtLibrary();
  try {
    const payload = base64url.decode(token.split(".")[1] ?? "");
    return parseJson(new TextDecoder().decode(payload)) as JsonObject;
  } catch {
    return undefined;
  }
}

async function verifyJwt(
  token: string,
  keys: JWTVerifyGetKey,
  options: JWTVerifyOptions,
): Promise<JWTVerifyResult> {
  const jose = await loadJwtLibrary();
  try {
    return await jose.jwtVerify(token, keys, options);
  } catch (error) {
    if (!(error instanceof jose.errors.JWKSMultipleMatchingKeys)) throw error;
    // The token does not say which key signed it, so each matching key is tried.
    for await (const key of error) {
      try {
        return await jose.jwtVerify(token, key, options);
      } catch (next) {
        if (!(next instanceof jose.errors.JWSSignatureVerificationFailed)) throw next;
      }
    }
    throw new jose.errors.JWSSignatureVerificationFailed();
  }
}

/** Makes a verifier of JWTs. The keys are fetched when the first token needs them. */
export function jwtVerifier(settings: JwtSettings): TokenVerifier {
  const { issuer, audience } = settings;
  let keySet: Promise<JWTVerifyGetKey> | undefined;

  const keys: JWTVerifyGetKey = async (header, token) => {
    try {
      keySet ??= loadKeySet(settings).catch((error: unknown) => {
        keySet = undefined;
        throw error;
      });
      const keyFor = await keySet;
      return await keyFor(header, token);
    } catch (cause) {
      const { code } = cause as Partial<errors.JOSEError>;
      if (code === "ERR_JWKS_NO_MATCHING_KEY" || code === "ERR_JWKS_MULTIPLE_MATCHING_KEYS")
        throw cause;
      throw new Error(`The keys of ${issuer} cannot be had. ${messageOf(cause)}`, { cause });
    }
  };

  return async (token, resources) => {
    let verified: JWTVerifyResult;
    try {
      verified = await verifyJwt(token, keys, {
        issuer,
        algorithms: ALGORITHMS,
        requiredClaims: ["exp"],
        clockTolerance: CLOCK_SKEW_S,
      });
    } catch (error) {
      const { code, claim } = error as Partial<errors.JWTClaimValidationFailed>;
      if (!code?.startsWith("ERR_J")) throw error;
      return (
        REFUSAL_REASONS.get(code) ??
        REFUSAL_REASONS.get(claim ?? "") ??
        "The token is not a well-formed JWT."
      );
    }
    const claims = await exactClaims(token);
    if (!claims) return "The token holds a number that cannot be read exactly.";
    if (!isAccessToken(verified.protectedHeader.typ, claims))
      return "The token is not an access token. An ID, refresh or logout token grants nothing.";
    const isOurAudience = (named: unknown): boolean =>
      audience ? named === audience : resources.some((own) => isSameResource(named, own));
    if (![claims.aud].flat().some(isOurAudience))
      return "The token was issued for another audience.";
    if (claims.cnf) return "The token is bound to a key, and this server takes bearer tokens only.";
    const id = claims.sub ?? claims.client_id;
    if (typeof id !== "string" || !id) return "The token names no subject.";
    const scopes = parseScopes(claims.scope ?? claims.scp);
    return { id, scopes, expiresAt: Number(claims.exp) * 1000, claims };
  };
}
