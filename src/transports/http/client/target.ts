import type { MaybePromise } from "../../../util/async.js";
import type { Fetch, HttpResponse } from "../../../util/http/client-adapter.js";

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

/** One HTTP request that is about to carry an `Authorization` value. */
export interface AuthorizedRequest {
  /** The endpoint. */
  endpoint: string;
  /** Where this request goes. After a redirect, that is not the endpoint. */
  url: URL;
  method: string;
  authorization: string;
  /** Sends the request with these headers added. It may be called again after a refusal. */
  send(headers?: Record<string, string>): Promise<HttpResponse>;
}

/** Gets and renews what a protected server asks for; `mcp-tenon/auth` makes these. */
export interface Credentials {
  /**
   * The `Authorization` value for the endpoint, if there is one yet. `warn` reaches `onWarning`.
   */
  authorization(url: string, warn?: (message: string) => void): MaybePromise<string | undefined>;
  /**
   * Resolves with true if the request should be sent again. Request timeouts are held meanwhile.
   */
  challenged(challenge: Challenge): Promise<boolean>;
  /**
   * Sends a request, for a token that needs a new proof with each one. Credentials that wrap others
   * must pass this call on too.
   */
  sendAuthorized?(request: AuthorizedRequest): Promise<HttpResponse>;
}

/** A server to reach over HTTP. */
export interface HttpTarget {
  url: string | URL;
  /** Sent with every request to the URL's origin, and to no other. */
  headers?: Readonly<Record<string, string>>;
  auth?: Credentials;
  fetch?: Fetch;
}
