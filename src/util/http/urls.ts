import { isLoopback } from "./loopback.js";

/** A URL as an error may show it. Its query may hold a key. */
export function displayUrl(url: URL): string {
  return url.origin + url.pathname;
}

/** A user's URL. It is never repeated in an error, as it may hold a secret. */
export function readUrl(given: string | URL): URL {
  const url = URL.canParse(given) ? new URL(given) : undefined;
  if (url?.protocol !== "http:" && url?.protocol !== "https:") {
    throw new TypeError('The url must be whole, such as "http://localhost:3000/mcp".');
  }
  if (url.username || url.password) {
    throw new TypeError("The url holds a user name or password. Put credentials in a header.");
  }
  return url;
}

/** A user's headers, by lower-case name. */
export function readHeaders(given: Readonly<Record<string, string>> = {}): Record<string, string> {
  if (Symbol.iterator in Object(given)) throw new TypeError("headers takes a plain object.");
  const headers = Object.entries(given).map(([name, value]) => {
    if (value == null) throw new TypeError(`The header ${JSON.stringify(name)} has no value.`);
    const text = String(value).trim();
    if (/^[\w!#$%&'*+.^`|~-]+$/.test(name) && /^[\t\x20-\x7e\x80-\xff]*$/.test(text))
      return [name.toLowerCase(), text];
    throw new TypeError(`The header ${JSON.stringify(name)} has a character that HTTP forbids.`);
  });
  return Object.fromEntries(headers);
}

const MOST_REDIRECTS = 5;

/** One redirect, after as many `hops` as have been followed before it. */
export interface Redirect {
  from: URL;
  to: URL;
  status: number;
  method: string;
  hops: number;
}

/** Whether a redirect can be followed without changing the request or exposing it. */
export function mayFollow({ from, to, status, method, hops }: Redirect): boolean {
  const keepsRequest = status === 307 || status === 308 || method === "GET";
  const keepsSecurity = to.protocol === "https:" || to.protocol === from.protocol;
  // A server must not be able to send a request on to an address that only the client can reach.
  const keepsHost =
    to.hostname === from.hostname || [from, to].every((url) => isLoopback(url.hostname));
  return keepsRequest && keepsSecurity && keepsHost && hops < MOST_REDIRECTS;
}
