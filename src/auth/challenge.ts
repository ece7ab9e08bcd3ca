// The `WWW-Authenticate` header (RFC 9110, section 11), and the scopes that it carries.

const TOKEN = "[\\w!#$%&'*+.^`|~-]+";
/** A parameter, a scheme, or one character of anything else. A quote left open runs to the end. */
const CHALLENGE_PART = new RegExp(
  `(${TOKEN})(?:[ \\t]*=[ \\t]*(?:"((?:[^"\\\\]|\\\\.)*)"?|([^\\s,]*)))?|[^]`,
  "g",
);
const SCOPE_SYNTAX = /^[\x21\x23-\x5b\x5d-\x7e]+$/;

/** The characters that an access token may hold, so that an `Authorization` header can carry it. */
export const ACCESS_TOKEN_SYNTAX = /^[\x21-\x7e]+$/;

/** The scope that asks an issuer for a refresh token. It is no concern of a resource. */
export const OFFLINE = "offline_access";

/** The parameters of the Bearer challenge by lower-case name, or nothing if there is none. */
export function readChallenge(header: string): Map<string, string> | undefined {
  let bearer: Map<string, string> | undefined;
  let afterComma = true;
  for (const [part, name, quoted, bare] of header.matchAll(CHALLENGE_PART)) {
    if (name === undefined) {
      afterComma ||= part === ",";
      continue;
    }
    const key = name.toLowerCase();
    const value = quoted?.replace(/\\(.)/g, "$1") ?? bare;
    if (value === undefined && afterComma) {
      if (bearer) break;
      if (key === "bearer") bearer = new Map();
    } else if (value !== undefined && !bearer?.has(key)) bearer?.set(key, value);
    afterComma = false;
  }
  return bearer;
}

/** A Bearer challenge. Empty parameters are left out, and so is what a header cannot hold. */
export function writeChallenge(parameters: Record<string, string | undefined>): string {
  const written = Object.entries(parameters).flatMap(([name, value]) =>
    value ? `${name}="${value.replace(/[^\x20-\x7e]/g, "?").replace(/["\\]/g, "\\$&")}"` : [],
  );
  return `Bearer ${written.join(", ")}`;
}

/** The scopes in a space-separated string or in a list. Anything else holds none. */
export function scopesIn(value: unknown): string[] {
  const listed: unknown[] = Array.isArray(value) ? value : [value];
  return listed.flatMap((item) => (typeof item === "string" ? (item.match(/\S+/g) ?? []) : []));
}

/** Each scope once, in the order first given. */
export function union(...lists: (readonly string[] | undefined)[]): string[] {
  return [...new Set(lists.flatMap((list) => list ?? []))];
}

/** Whether `held` has every scope of `wanted`. */
export function hasAllScopes(held: readonly string[], wanted: readonly string[]): boolean {
  const set = new Set(held);
  return wanted.every((scope) => set.has(scope));
}

/** Scopes from an option. */
export function readScopes(option: string, given: readonly string[] = []): readonly string[] {
  if (
    Array.isArray(given) &&
    given.every((one) => typeof one === "string" && SCOPE_SYNTAX.test(one))
  )
    return given;
  throw new TypeError(`${option} takes a list of scopes without spaces, like ["orders:read"].`);
}
