// Two of the three ways to verify a bearer token. The third, for JWTs, is in jwt.ts.
import type { Principal } from "../../protocol/caller.js";
import type { RequestHeaders } from "../../transports/http/server/options.js";
import { validatePrincipal } from "../../transports/http/server/principal-check.js";
import type { MaybePromise } from "../../util/async.js";
import { errorWithout, requestSecrets } from "../../util/http/request-secrets.js";
import { ACCESS_TOKEN_SYNTAX } from "../challenge.js";

/**
 * A function that returns a token's principal, or the reason why the token is refused. It throws if
 * it cannot decide. `resources` holds the URLs by which this endpoint is known.
 */
export type TokenVerifier = (
  token: string,
  resources: readonly string[],
  headers?: RequestHeaders,
) => Promise<Principal | string>;

/** The user's verifier. It returns a token's principal, or undefined if the token is not valid. */
export type Verify = (
  token: string,
  headers: RequestHeaders,
) => MaybePromise<Principal | null | undefined>;

/** Why a request's credentials are refused. */
export interface TokenRefusal {
  /** The default is 401. */
  status?: 401 | 403 | 429;
  message: string;
  /** The `error` of the challenge. */
  code?: string;
  headers?: Record<string, string>;
}

export const TOKEN_EXPIRED = "The token has expired.";
const TOKEN_INVALID = "The token is not valid here.";

const utf8 = new TextEncoder();

/**
 * Makes a verifier that accepts one token. It compares MACs of the tokens, which WebCrypto does in
 * constant time whatever the tokens' lengths.
 */
export function fixedTokenVerifier(
  given: string | undefined,
  scopes: readonly string[],
): TokenVerifier {
  const expected = given?.trim() ?? "";
  if (!ACCESS_TOKEN_SYNTAX.test(expected)) {
    throw new TypeError(
      expected
        ? "The token may hold only visible ASCII characters, and no space."
        : "The token is empty. Is its environment variable set?",
    );
  }
  const prepare = async (): Promise<[CryptoKey, ArrayBuffer]> => {
    const algorithm: HmacKeyGenParams = { name: "HMAC", hash: "SHA-256" };
    const key = await crypto.subtle.generateKey(algorithm, false, ["sign", "verify"]);
    return [key, await crypto.subtle.sign("HMAC", key, utf8.encode(expected))];
  };
  let prepared: ReturnType<typeof prepare> | undefined;
  return async (token) => {
    const [key, mac] = await (prepared ??= prepare());
    const same = await crypto.subtle.verify("HMAC", key, mac, utf8.encode(token));
    return same ? { id: "token", scopes } : TOKEN_INVALID;
  };
}

/** Makes a verifier that calls the user's `verify` and validates its result. */
export function customVerifier(verify: Verify): TokenVerifier {
  return async (token, _resources, headers) => {
    const seen: [string, string][] = [];
    const get = (name: string): string | null => {
      const value = headers?.get(name) ?? null;
      if (value !== null) seen.push([name.toLowerCase(), value]);
      return value;
    };
    let principal: Principal | null | undefined;
    try {
      principal = await verify(token, { get });
    } catch (thrown) {
      // The error gets logged, and may repeat the token or any header that `verify` has seen.
      throw errorWithout([token, ...requestSecrets(seen)], thrown);
    }
    if (!principal) return TOKEN_INVALID;
    validatePrincipal("verify", principal);
    return principal;
  };
}
