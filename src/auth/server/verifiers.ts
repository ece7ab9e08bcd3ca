// Two of the three ways to verify a bearer token. The third, for JWTs, is in jwt.ts.
import type { Principal } from "../../protocol/caller.js";
import type { MaybePromise } from "../../util/async.js";
import { messageOf } from "../../util/text.js";
import { ACCESS_TOKEN_SYNTAX } from "../challenge.js";
import { redactSecrets } from "../errors.js";

/**
 * A function that returns a token's principal, or the reason why the token is refused. It throws if
 * it cannot decide. `resources` holds the URLs by which this endpoint is known.
 */
export type TokenVerifier = (
  token: string,
  resources: readonly string[],
) => Promise<Principal | string>;

/** The user's verifier. It returns a token's principal, or undefined if the token is not valid. */
export type Verify = (token: string) => MaybePromise<Principal | undefined>;

export const TOKEN_EXPIRED = "The token has expired.";
const TOKEN_INVALID = "The token is not valid here.";
/** An earlier expiry must be in seconds: this is 1973 in milliseconds, and 5138 in seconds. */
const EARLIEST_MS = 1e11;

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
  return async (token) => {
    let principal: Principal | undefined;
    try {
      principal = await verify(token);
    } catch (thrown) {
      // The error gets logged, so it is copied without the token, its cause or its other fields.
      const error = new Error(redactSecrets(messageOf(thrown), [token]));
      if (thrown instanceof Error && thrown.stack)
        error.stack = redactSecrets(thrown.stack, [token]);
      throw error;
    }
    if (!principal) return TOKEN_INVALID;
    const { id, scopes, expiresAt = EARLIEST_MS } = principal;
    if (typeof id !== "string" || !id || !Array.isArray(scopes))
      throw new TypeError("verify must return { id: string, scopes: string[] }, or nothing.");
    if (!(expiresAt >= EARLIEST_MS))
      throw new TypeError("verify must give expiresAt in milliseconds since 1970, not in seconds.");
    return principal;
  };
}
