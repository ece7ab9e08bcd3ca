import type { Principal } from "../../primitives/context.js";
import type { MaybePromise } from "../../util/async.js";
import { messageOf } from "../../util/text.js";
import { ACCESS_TOKEN_SYNTAX } from "../challenge.js";
import { redactSecrets } from "../errors.js";

/** Gives a token's principal, or the reason why it has none. Throws if it cannot tell. */
export type TokenVerifier = (
  token: string,
  resources: readonly string[],
) => Promise<Principal | string>;

/** The principal behind a token, or nothing if the token is not valid for this server. */
export type Verify = (token: string) => MaybePromise<Principal | undefined>;

/** The reason for refusing a token that was once good. */
export const TOKEN_EXPIRED = "The token has expired.";
const TOKEN_INVALID = "The token is not valid here.";
/** As milliseconds, this lies in 1973. As seconds, it lies in the year 5138. */
const EARLIEST_MS = 1e11;

const utf8 = new TextEncoder();

/** Accepts one token. WebCrypto compares MACs in constant time, whatever the tokens' lengths. */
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

/** Asks the user's verifier. */
export function customVerifier(verify: Verify): TokenVerifier {
  return async (token) => {
    let principal: Principal | undefined;
    try {
      principal = await verify(token);
    } catch (thrown) {
      // The error is logged, so it is passed on without its cause and its fields.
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
