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
  /**
   * The `Authorization` value for the endpoint, if there is one yet. `warn` reaches `onWarning`.
   */
  authorization(url: string, warn?: (message: string) => void): MaybePromise<string | undefined>;
  /**
   * Resolves with true if the request should be sent again. Request timeouts are held meanwhile.
   */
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
