import { readUrl } from "../../transports/http/client/target.js";
import type { MaybePromise } from "../../util/async.js";
import { trimmedPath } from "../discovery.js";

/** Who this client is to one issuer. */
export interface ClientIdentity {
  id: string;
  secret?: string;
  /** Its `token_endpoint_auth_method`. */
  method: string;
  /** Whether the user gave the id, it is a metadata document's URL, or the issuer made it up. */
  source: "given" | "document" | "registered";
  /** Where its last login came back to. */
  redirectUri?: string;
  /** What it may ask for, if its registration says. */
  scopes?: string[];
}

/** What one issuer has granted for one endpoint. It is plain JSON, and it is secret. */
export interface Login {
  version: 1;
  issuer: string;
  resource: string;
  tokenEndpoint: string;
  revocationEndpoint?: string;
  client: ClientIdentity;
  /** The scopes that were asked for. */
  scopes: string[];
  accessToken?: string;
  refreshToken?: string;
  /** When to refresh, a little before the access token expires. In milliseconds since 1970. */
  renewAt?: number;
}

/** Keeps one user's logins, by endpoint. */
export interface LoginStore {
  read(url: string): MaybePromise<Login | undefined>;
  /**
   * Replaces a login, or removes it if `change` gives nothing. Updates of one login must not
   * overlap, even between processes: an issuer revokes a refresh token that is used twice.
   */
  update(
    url: string,
    change: (current: Login | undefined) => MaybePromise<Login | undefined>,
  ): Promise<void>;
}

/** An endpoint's name in a store. The query stays, as it may select a tenant. */
export function loginKeyOf(endpoint: string | URL): string {
  const url = readUrl(endpoint);
  return url.origin + trimmedPath(url) + url.search;
}

/** Logins that last as long as the process. */
export function memoryLoginStore(): LoginStore {
  const logins = new Map<string, Login | undefined>();
  const queues = new Map<string, Promise<unknown>>();
  return {
    read: (url) => logins.get(url),
    async update(url, change) {
      const turn = Promise.allSettled([queues.get(url)]).then(async () => {
        logins.set(url, await change(logins.get(url)));
      });
      queues.set(url, turn);
      await turn;
    },
  };
}
