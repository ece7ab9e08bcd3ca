// Reads and writes the `WWW-Authenticate` header, and the lists of scopes that it carries.
// Spec: https://www.rfc-editor.org/rfc/rfc9110#section-11
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/authorization

const TOKEN = "[\\w!#$%&'*+.^`|~-]+";
/** Matches a parameter, a scheme, or any other character. An unclosed quote runs to the end. */
const CHALLENGE_PART = new RegExp(
  `(${TOKEN})(?:[ \\t]*=[ \\t]*(?:"((?:[^"\\\\]|\\\\.)*)"?|([^\\s,]*)))?|[^]`,
  "g",
);
const SCOPE_SYNTAX = /^[\x21\x23-\x5b\x5d-\x7e]+$/;

/** The characters that an access token may hold, so that an `Authorization` header can carry it. */
export const ACCESS_TOKEN_SYNTAX = /^[\x21-\x7e]+$/;

/** The scope that asks an issuer for a refresh token. A resource server never requires it. */
export const OFFLINE_ACCESS_SCOPE = "offline_access";

/** The two ways to present an access token. A DPoP token works only with a proof of its key. */
export type TokenScheme = "Bearer" | "DPoP";

/** Returns the scheme of an `Authorization` value, if it is one for an access token. */
export function schemeOf(authorization = ""): TokenScheme | undefined {
  if (/^bearer( |$)/i.test(authorization)) return "Bearer";
  return /^dpop( |$)/i.test(authorization) ? "DPoP" : undefined;
}

/** Returns the parameters of a scheme's challenge by lower-case name, or undefined if it has none. */
export function readChallenge(
  header: string,
  scheme: TokenScheme = "Bearer",
): Map<string, string> | undefined {
  let found: Map<string, string> | undefined;
  let afterComma = true;
  for (const [part, name, quoted, bare] of header.matchAll(CHALLENGE_PART)) {
    if (name === undefined) {
      afterComma ||= part === ",";
      continue;
    }
    const key = name.toLowerCase();
    const value = quoted?.replace(/\\(.)/g, "$1") ?? bare;
    if (value === undefined && afterComma) {
      if (found) break;
      if (key === scheme.toLowerCase()) found = new Map();
    } else if (value !== undefined && !found?.has(key)) found?.set(key, value);
    afterComma = false;
  }
  return found;
}

/**
 * Writes a challenge. Empty parameters are left out, and a character that a header cannot
 * hold becomes "?".
 */
export function writeChallenge(
  parameters: Record<string, string | undefined>,
  scheme: TokenScheme = "Bearer",
): string {
  const written = Object.entries(parameters).flatMap(([name, value]) =>
    value ? `${name}="${value.replace(/[^\x20-\x7e]/g, "?").replace(/["\\]/g, "\\$&")}"` : [],
  );
  return `${scheme} ${written.join(", ")}`;
}

/** Returns the scopes in a space-separated string or a list. Any other value has none. */
export function parseScopes(value: unknown): string[] {
  const listed: unknown[] = Array.isArray(value) ? value : [value];
  return listed.flatMap((item) => (typeof item === "string" ? (item.match(/\S+/g) ?? []) : []));
}

/** Joins lists without duplicates, keeping the order in which the items first appear. */
export function union(...lists: (readonly string[] | undefined)[]): string[] {
  return [...new Set(lists.flatMap((list) => list ?? []))];
}

/** Whether `held` has every scope of `wanted`. */
export function hasAllScopes(held: readonly string[], wanted: readonly string[]): boolean {
  const set = new Set(held);
  return wanted.every((scope) => set.has(scope));
}

/** Returns an option's list of scopes. It throws if the list is malformed. */
export function readScopes(option: string, given: readonly string[] = []): readonly string[] {
  if (
    Array.isArray(given) &&
    given.every((one) => typeof one === "string" && SCOPE_SYNTAX.test(one))
  )
    return given;
  throw new TypeError(`${option} takes a list of scopes without spaces, like ["orders:read"].`);
}
