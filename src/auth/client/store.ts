import type { MaybePromise } from "../../util/async.js";
import { readUrl } from "../../util/http/urls.js";
import { trimmedPath } from "../discovery.js";

/** The id and credentials by which one issuer knows this client. */
export interface ClientIdentity {
  id: string;
  secret?: string;
  /** The client's `token_endpoint_auth_method`. */
  method: string;
  /** Where the id came from: the user, a metadata document's URL, or dynamic registration. */
  source: "given" | "document" | "registered";
  /** The redirect URI of the client's last login. */
  redirectUri?: string;
  /** The scopes that the client may ask for, if its registration lists them. */
  scopes?: string[];
  /** Whether its registration says that it must always use DPoP. */
  requiresDpop?: boolean;
}

/** The private key that a login's tokens are bound to, as a JWK. */
export interface DpopKey {
  kty: string;
  /** The algorithm that its proofs are signed with. */
  alg: string;
  [member: string]: string;
}

/** The tokens that one issuer has granted for one endpoint. It is plain JSON, and it is secret. */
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
  /** Is set if the access token is bound to `dpopKey`. Otherwise it is a bearer token. */
  tokenType?: "DPoP";
  /** The key of the login's DPoP proofs. An issuer may have bound only the refresh token to it. */
  dpopKey?: DpopKey;
  refreshToken?: string;
  /** When to refresh, in milliseconds since 1970. It is shortly before the access token expires. */
  renewAt?: number;
  /** Whether the login was made with the option `lenient`, which then also applies to its renewal. */
  lenient?: boolean;
  /** Whether requests leave out the `resource` parameter, because the issuer refuses it. */
  omitsResource?: boolean;
}

/** A place that keeps one user's logins, by the endpoint's URL. */
export interface LoginStore {
  read(url: string): MaybePromise<Login | undefined>;
  /**
   * Replaces a login, or removes it if `change` returns undefined. Updates of one login must not
   * overlap, even between processes, because an issuer revokes a refresh token that is used twice.
   */
  update(
    url: string,
    change: (current: Login | undefined) => MaybePromise<Login | undefined>,
  ): Promise<void>;
}

/** Returns an endpoint's key in a store. The query is kept, because it may select a tenant. */
export function loginKeyOf(endpoint: string | URL): string {
  const url = readUrl(endpoint);
  return url.origin + trimmedPath(url) + url.search;
}

/** Makes a store that keeps logins in memory until the process ends. */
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
