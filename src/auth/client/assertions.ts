// What the two grants share that trade a JWT from elsewhere for an access token.
// Spec: https://www.rfc-editor.org/rfc/rfc7523#section-2.1
import { abortable, type MaybePromise } from "../../util/async.js";
import { ACCESS_TOKEN_SYNTAX } from "../challenge.js";
import { unverifiedClaims } from "../jwt-claims.js";

export const JWT_BEARER_GRANT = "urn:ietf:params:oauth:grant-type:jwt-bearer";

/** A token, or a function that gives the current one. The function is called each time it is needed. */
export type TokenSource = string | ((signal: AbortSignal) => MaybePromise<string>);

/** Gets a token from its source. `name` says where it came from, and no error repeats the value. */
export async function readTokenSource(
  name: string,
  source: TokenSource,
  signal: AbortSignal,
): Promise<string> {
  const given: unknown =
    typeof source === "string" ? source : await abortable(Promise.resolve(source(signal)), signal);
  if (typeof given !== "string") throw new TypeError(`${name} must give a string.`);
  const token = given.trim();
  if (!token) throw new TypeError(`${name} is empty.`);
  if (!ACCESS_TOKEN_SYNTAX.test(token))
    throw new TypeError(`${name} must hold one token, with no spaces or other text.`);
  return token;
}

/** Returns the audiences that a JWT says it is for. Any other token has none. */
export function audiencesOf(token: string): string[] {
  return [unverifiedClaims(token)?.aud].flat().filter((one) => typeof one === "string");
}
