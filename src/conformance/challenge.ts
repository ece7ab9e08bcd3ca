// Spec: https://www.rfc-editor.org/rfc/rfc9110#name-www-authenticate
import type { RecordedHeaders } from "../transcript/format.js";

/** The path at which RFC 9728 puts a protected resource's metadata. */
export const WELL_KNOWN = "/.well-known/oauth-protected-resource";

/** Matches one element of the header: the text between commas that are outside quotes. */
const ELEMENT = /(?:"(?:[^"\\]|\\.)*"?|[^,"])+/g;
/** Matches a scheme's name, or a parameter with its value. */
const WORD = /([^\s=]+)\s*(?:=\s*(?:"((?:[^"\\]|\\.)*)"?|(\S*)))?/g;

/** Returns the parameters of a response's Bearer challenge, or `undefined` if it has none. */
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
