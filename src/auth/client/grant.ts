// What a grant is given, and what is done around every grant, whatever its type.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/authorization#scope-challenge-handling
import { parseScopes, union } from "../challenge.js";
import { AuthError } from "../errors.js";
import { isSameIdentifier } from "../identifiers.js";
import type { AuthorizationInfo } from "./discover-authorization.js";
import { explainResourceRefusal, isResourceRefusal } from "./leniency.js";
import { isEntra } from "./providers.js";
import type { DpopKey, Login } from "./store.js";
import type { TokenNetwork } from "./tokens.js";

/** The input of a grant: what was discovered, and which scopes to ask for. */
export interface LoginAttempt {
  network: TokenNetwork & { signal: AbortSignal };
  discovered: AuthorizationInfo;
  scopes: string[];
  /** The endpoint's last login, which may be another issuer's. */
  previous: Login | undefined;
  /** Whether to leave out the `resource` parameter. */
  omitsResource: boolean;
  /** The key to bind the tokens to, if it is known already that they need one. */
  dpopKey: DpopKey | undefined;
}

/** A function that gets new tokens by one of OAuth's grant types. */
export type Grant = (attempt: LoginAttempt) => Promise<Login>;

/** The limit on one login's scopes together. Each step-up adds those that the server names. */
const MAX_SCOPE_CHARS = 64 * 1024;

/** Returns the needed scopes and those already held, or only the needed if both are too long. */
export function scopesToRequest(
  endpoint: URL,
  held: readonly string[],
  needed: readonly string[],
): string[] {
  const choices = [union(held, needed), needed].map((scopes) => scopes.join(" "));
  const chosen = choices.find(({ length }) => length <= MAX_SCOPE_CHARS);
  // A substring keeps its source in memory. Splitting this text frees the larger documents.
  if (chosen !== undefined) return parseScopes(chosen);
  throw new AuthError("resource discovery", endpoint, "It asks for more than 64 KiB of scopes.");
}

/**
 * Runs a grant. If an issuer that is treated leniently refuses `resource`, the grant runs again
 * without it. Entra is not tried with it, because its refusal may be shown only in the browser.
 */
export async function runGrant(
  grant: Grant,
  attempt: Omit<LoginAttempt, "omitsResource">,
): Promise<Login> {
  const { lenient, metadata } = attempt.discovered;
  const { previous } = attempt;
  const hasRefused = previous?.omitsResource && isSameIdentifier(previous.issuer, metadata.issuer);
  const omitsResource = lenient && (hasRefused || isEntra(metadata));
  try {
    return await grant({ ...attempt, omitsResource });
  } catch (error) {
    if (omitsResource || !isResourceRefusal(error)) throw error;
    if (!lenient) throw explainResourceRefusal(error, metadata.issuer);
    return grant({ ...attempt, omitsResource: true });
  }
}
