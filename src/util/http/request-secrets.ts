// The user's code that checks credentials may repeat them in an error, and errors get logged. Only
// that code knows which header holds a key, so every value counts as one unless it is known not to.
import { messageOf } from "../text.js";

const PUBLIC_HEADER =
  /^(accept(-.*)?|connection|content-(length|type)|host|origin|user-agent|sec-(fetch|ch)-.*|mcp-(method|name|protocol-version))$/;
/** A shorter value would also match parts of ordinary words. */
const SHORTEST_SECRET = 4;

/** Gives what a decoder makes of a text, or the text itself if it is not in that encoding. */
function decoded(decode: (text: string) => string, text: string): string {
  try {
    return decode(text);
  } catch {
    return text;
  }
}

/** Gives the values in a list of `name=value` pairs, both as they were sent and decoded. */
function valuesIn(pairs: string, separator: string): string[] {
  return pairs.split(separator).flatMap((pair) => {
    const value = pair.replace(/^[^=]*=|"/g, "").trim();
    const spellings = [value, value.replaceAll("+", " ")];
    return [value, ...spellings.map((one) => decoded(decodeURIComponent, one))];
  });
}

function partsOf(name: string, value: string): string[] {
  if (name === "cookie") return valuesIn(value, ";");
  const afterScheme = value.replace(/^\S+ +/, "");
  if (!/^basic /i.test(value)) return [afterScheme];
  const login = decoded(atob, afterScheme);
  return [afterScheme, ...login.split(/:(.*)/s)];
}

/** Gives the texts in a request's headers, and in the query of its target, that may be secret. */
export function requestSecrets(headers: Iterable<[string, string]>, target = ""): string[] {
  const inHeaders = [...headers].flatMap(([name, value]) =>
    PUBLIC_HEADER.test(name) ? [] : [value, ...partsOf(name, value)],
  );
  const inQuery = valuesIn(target.replace(/^[^?]*\??/, ""), "&");
  return [...inHeaders, ...inQuery].filter(({ length }) => length >= SHORTEST_SECRET);
}

/** Copies an error without these secrets, and without its cause and its other fields. */
export function errorWithout(secrets: readonly string[], thrown: unknown): Error {
  const formEncoded = secrets.map((one) => new URLSearchParams({ "": one }).toString().slice(1));
  // One secret may be a part of another, so the longest is tried first.
  const spellings = [...new Set([...secrets, ...formEncoded])].sort((a, b) => b.length - a.length);
  const pattern = new RegExp(spellings.map((one) => one.replace(/\W/g, "\\$&")).join("|"), "g");
  const redact = (text: string): string =>
    secrets.length > 0 ? text.replace(pattern, "[secret]") : text;
  const error = new Error(redact(messageOf(thrown)));
  if (thrown instanceof Error && thrown.stack) error.stack = redact(thrown.stack);
  return error;
}
