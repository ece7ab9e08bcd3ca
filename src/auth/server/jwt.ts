// Verifies access tokens that are JWTs, with the keys that their issuer publishes.
// Spec: https://www.rfc-editor.org/rfc/rfc9068
import type { errors, JWTVerifyGetKey, JWTVerifyOptions, JWTVerifyResult } from "jose";
import { parseJson } from "../../util/json/parse.js";
import { isObject, type JsonObject } from "../../util/json/values.js";
import { parseScopes } from "../challenge.js";
import { isSameIdentifier } from "../identifiers.js";
import { SIGNING_ALGORITHMS } from "../jose.js";
import { KeySet, loadJwtLibrary, type KeySetSettings } from "./key-set.js";
import { isAccessToken } from "./token-kind.js";
import { TOKEN_EXPIRED, type TokenVerifier } from "./verifiers.js";

/** How far an issuer's clock may run ahead of ours. `protect` checks expiry with no tolerance. */
const CLOCK_SKEW_S = 60;

/** The claims that hold scopes by default. No ID token has them. */
const SCOPE_CLAIMS = ["scope", "scp"];

/** What a client is told, by the error code of `jose` or by the claim that failed. */
const REFUSAL_REASONS = new Map([
  ["ERR_JWT_EXPIRED", TOKEN_EXPIRED],
  ["ERR_JOSE_ALG_NOT_ALLOWED", "The token is unsigned, or not signed with a public-key algorithm."],
  ["ERR_JWKS_NO_MATCHING_KEY", "The token is not signed with a key of the issuer."],
  ["ERR_JWS_SIGNATURE_VERIFICATION_FAILED", "The token's signature is wrong."],
  ["ERR_JOSE_NOT_SUPPORTED", "The token uses an algorithm or a header that is not supported."],
  ["exp", "The token has no valid expiry."],
  ["nbf", "The token is not valid yet."],
]);

/** The options of `protect` that say which JWTs are accepted. */
export interface JwtSettings extends KeySetSettings {
  audience?: string;
  clientIds?: readonly string[];
  scopeClaims?: readonly string[];
}

/**
 * Compares two resource identifiers as URLs. Clients differ in the case of the scheme and host, and
 * in the slash after a bare origin.
 */
function isSameResource(named: unknown, own: string): boolean {
  return (
    typeof named === "string" && URL.canParse(named) && new URL(named).href === new URL(own).href
  );
}

/** Returns the client that a token was issued to, by the claim of RFC 9068, Entra or Okta. */
function clientOf(claims: JsonObject): unknown {
  return claims.client_id ?? claims.azp ?? claims.appid ?? claims.cid;
}

/** Returns why a token is not meant for this server, or undefined if it is. */
function findAudienceProblem(
  claims: JsonObject,
  resources: readonly string[],
  { audience, clientIds }: JwtSettings,
): string | undefined {
  if (clientIds && !clientIds.some((id) => id === clientOf(claims)))
    return "The token was issued to a client that this server does not allow.";
  if (claims.aud == null && typeof claims.client_id === "string") {
    if (clientIds) return undefined;
    return "The token names a client but no audience. The server can allow that client with the option clientIds.";
  }
  const isOurs = (named: unknown): boolean =>
    audience
      ? isSameIdentifier(named, audience)
      : resources.some((own) => isSameResource(named, own));
  return [claims.aud].flat().some(isOurs)
    ? undefined
    : "The token was issued for another audience.";
}

/**
 * Returns the scopes in the first of the named claims that a token has. They are not added up,
 * because a user's roles would then give a client more than the user has delegated to it.
 */
function scopesOf(claims: JsonObject, names: readonly string[] = SCOPE_CLAIMS): string[] {
  const name = names.find((one) => claims[one] != null);
  if (name === undefined) return [];
  // Entra's ID tokens have `roles` too, and differ from its access tokens in naming no client.
  return SCOPE_CLAIMS.includes(name) || clientOf(claims) ? parseScopes(claims[name]) : [];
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
  const { issuer } = settings;
  const keys = new KeySet(settings);

  /** With `jwksUri` no metadata is read, so the issuer's own spelling of its name is not known. */
  const isOurIssuer = (named: unknown): boolean =>
    keys.declaredIssuer === undefined
      ? isSameIdentifier(named, issuer)
      : named === keys.declaredIssuer || named === issuer;

  return async (token, resources) => {
    let verified: JWTVerifyResult;
    try {
      verified = await verifyJwt(token, keys.find, {
        algorithms: SIGNING_ALGORITHMS,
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
    if (!isOurIssuer(claims.iss)) return "The token comes from another issuer.";
    if (!isAccessToken(verified.protectedHeader.typ, claims))
      return "The token is not an access token. An ID, refresh or logout token grants nothing.";
    const audienceProblem = findAudienceProblem(claims, resources, settings);
    if (audienceProblem) return audienceProblem;
    if (claims.cnf && !(isObject(claims.cnf) && Object.keys(claims.cnf).join() === "jkt"))
      return "The token is bound to a key in a way that this server cannot check.";
    const id = claims.sub ?? claims.client_id;
    if (typeof id !== "string" || !id) return "The token names no subject.";
    const scopes = scopesOf(claims, settings.scopeClaims);
    return { id, scopes, expiresAt: Number(claims.exp) * 1000, claims };
  };
}
