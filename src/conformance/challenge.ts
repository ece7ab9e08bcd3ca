import type { HeaderMap } from "./transcript.js";

/** Where RFC 9728 keeps a protected resource's metadata. */
export const WELL_KNOWN = "/.well-known/oauth-protected-resource";

/** The parameters of a response's Bearer challenge, or `undefined` if it has none. */
export function bearerChallenge(headers: HeaderMap = {}): Map<string, string> | undefined {
  const header = headers["www-authenticate"] ?? "";
  const start = header.search(/(^|, *)bearer\b/i);
  if (start === -1) return undefined;
  const pairs = header.slice(start).matchAll(/\b(\w+) *= *(?:"([^"]*)"|([^\s,]*))/g);
  return new Map(
    [...pairs].map(([, name = "", quoted, bare]) => [name.toLowerCase(), quoted ?? bare ?? ""]),
  );
}
