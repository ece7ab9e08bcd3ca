import type { MaybePromise } from "../../../util/async.js";
import type { Fetch } from "../../../util/http/client-adapter.js";

/** A server's refusal of the credentials that a request carried. */
export interface Challenge {
  /** The endpoint. */
  url: string;
  status: 401 | 403;
  /** The value of `WWW-Authenticate`. */
  header: string | undefined;
  /** The `Authorization` value that was refused. */
  sent: string | undefined;
  /** How often this request has been refused, from 1. */
  attempt: number;
  /** Aborts when the request is given up. */
  signal: AbortSignal;
}

/** Gets and renews what a protected server asks for; `mcp-tenon/auth` makes these. */
export interface Credentials {
  /** The `Authorization` value for the endpoint, if there is one yet. `warn` reaches `onWarning`. */
  authorization(url: string, warn?: (message: string) => void): MaybePromise<string | undefined>;
  /** Resolves with true if the request should be sent again. Request timeouts are held meanwhile. */
  challenged(challenge: Challenge): Promise<boolean>;
}

/** A server to reach over HTTP. */
export interface HttpTarget {
  url: string | URL;
  /** Sent with every request to the URL's origin, and to no other. */
  headers?: Readonly<Record<string, string>>;
  auth?: Credentials;
  fetch?: Fetch;
}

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
export function readHeaders(given: HttpTarget["headers"] = {}): Record<string, string> {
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
