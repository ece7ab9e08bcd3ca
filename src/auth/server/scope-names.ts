// Turns the scopes in a token into those that the server's own code names.
import type { Principal } from "../../protocol/caller.js";
import { readScopes } from "../challenge.js";

/** Returns the functions that convert between the server's names for scopes and the issuer's. */
export function scopeNames(
  prefix = "",
  scopes: readonly string[] = [],
): {
  lengthen(names: readonly string[]): string[];
  shorten(principal: Principal): Principal;
} {
  const hasPrefix = (scope: string): boolean => prefix !== "" && scope.startsWith(prefix);
  if (/[\s"\\]/.test(prefix)) throw new TypeError('scopePrefix looks like "api://desk/".');
  if (scopes.some(hasPrefix))
    throw new TypeError("With scopePrefix, give scopes by their short names.");
  const shorten = (scope: string): string =>
    hasPrefix(scope) ? scope.slice(prefix.length) : scope;
  return {
    lengthen: (names) => names.map((name) => prefix + name),
    shorten: (principal) =>
      prefix ? { ...principal, scopes: principal.scopes.map(shorten) } : principal,
  };
}

/** Returns a function that adds to a principal the scopes which its own include. */
export function impliedScopeAdder(
  hierarchy: Readonly<Record<string, readonly string[]>> | undefined,
): (given: Principal) => Principal {
  if (!hierarchy) return (principal) => principal;
  const implied = new Map(Object.entries(hierarchy));
  for (const narrower of implied.values()) readScopes("Each entry of impliedScopes", narrower);
  return (principal) => {
    const held = new Set(principal.scopes);
    for (const scope of held) implied.get(scope)?.forEach((narrower) => held.add(narrower));
    return { ...principal, scopes: [...held] };
  };
}
