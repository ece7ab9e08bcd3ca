import type { RecordedHeaders } from "../transcript/format.js";

/** Where RFC 9728 keeps a protected resource's metadata. */
export const WELL_KNOWN = "/.well-known/oauth-protected-resource";

/** What stands between commas that are outside quotes. */
const ELEMENT = /(?:"(?:[^"\\]|\\.)*"?|[^,"])+/g;
/** A word, with its value if it is a parameter. */
const WORD = /([^\s=]+)\s*(?:=\s*(?:"((?:[^"\\]|\\.)*)"?|(\S*)))?/g;

/** The parameters of a response's Bearer challenge, or `undefined` if it has none. */
export function bearerChallenge(headers: RecordedHeaders = {}): Map<string, string> | undefined {
  let bearer: Map<string, string> | undefined;
  for (const element of headers["www-authenticate"]?.match(ELEMENT) ?? []) {
    for (const [index, [, word = "", quoted, bare]] of [...element.matchAll(WORD)].entries()) {
      const value = quoted?.replace(/\\(.)/g, "$1") ?? bare;
      if (value !== undefined) bearer?.set(word.toLowerCase(), value);
      else if (index === 0 && bearer) return bearer;
      else if (index === 0 && word.toLowerCase() === "bearer") bearer = new Map();
    }
  }
  return bearer;
}
