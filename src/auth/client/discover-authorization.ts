// What a client has to find out before it can ask for a token.
import { quote } from "../../util/text.js";
import { scopesIn } from "../challenge.js";
import {
  discoverIssuer,
  discoverOwnIssuer,
  discoverResource,
  requiredEndpoint,
  trimmedPath,
  type IssuerMetadata,
} from "../discovery.js";
import { AuthError } from "../errors.js";
import { validateUrl, type OAuthNetwork } from "../requests.js";
import type { ClientIdentity, Login } from "./store.js";

/** Where and how to get a token for an endpoint. */
export interface AuthorizationInfo {
  resource: string;
  metadata: IssuerMetadata;
  /** What the server asks for: its challenge's scopes, or else its metadata's. */
  scopes: string[];
  /** Whether the server publishes no metadata, so that its endpoints are only the default ones. */
  guessed: boolean;
}

/** The first revision with authorization had default endpoints, and required PKCE of them. */
function defaultIssuerMetadata(origin: string): IssuerMetadata {
  return {
    issuer: origin,
    authorization_endpoint: `${origin}/authorize`,
    token_endpoint: `${origin}/token`,
    registration_endpoint: `${origin}/register`,
    code_challenge_methods_supported: ["S256"],
  };
}

/** The error for credentials that belong to an issuer which the server does not use. */
export function wrongIssuerError(
  endpoint: URL | string,
  serverIssuer: string,
  clientIssuer: string,
): AuthError {
  const problem = `The server uses the issuer ${quote(serverIssuer)}, but this client belongs to ${quote(clientIssuer)}.`;
  return new AuthError("resource discovery", endpoint, problem);
}

/** Follows a challenge to the issuer. Of several, `required` must be taken, and `known` is preferred. */
export async function discoverAuthorization(
  network: OAuthNetwork,
  challenge: ReadonlyMap<string, string>,
  { required, known }: { required?: string; known?: string },
): Promise<AuthorizationInfo> {
  const [endpoint] = network.chosenUrls;
  const challengeScopes = scopesIn(challenge.get("scope"));
  const resourceMetadata = await discoverResource(
    network,
    endpoint,
    challenge.get("resource_metadata"),
  );
  if (resourceMetadata) {
    const { resource, issuers, scopes } = resourceMetadata;
    const issuer = issuers.find((one) => one === (required ?? known)) ?? issuers[0];
    if (required && issuer !== required) throw wrongIssuerError(endpoint, issuer, required);
    const metadata = await discoverIssuer(network, issuer);
    return {
      resource,
      metadata,
      scopes: challengeScopes[0] ? challengeScopes : scopes,
      guessed: false,
    };
  }
  const resource = endpoint.origin + trimmedPath(endpoint);
  const found = required
    ? await discoverIssuer(network, required)
    : await discoverOwnIssuer(network, endpoint);
  const metadata = found ?? defaultIssuerMetadata(endpoint.origin);
  return { resource, metadata, scopes: challengeScopes, guessed: !found };
}

/** A login that has no tokens yet. */
export async function emptyLogin(
  network: OAuthNetwork,
  { resource, metadata }: AuthorizationInfo,
  client: ClientIdentity,
  scopes: string[],
): Promise<Login> {
  const { issuer, revocation_endpoint: revocation } = metadata;
  const tokenEndpoint = requiredEndpoint(metadata, "token_endpoint");
  await validateUrl(network, "token request", tokenEndpoint);
  const revocationEndpoint = typeof revocation === "string" ? revocation : undefined;
  return { version: 1, issuer, resource, tokenEndpoint, revocationEndpoint, client, scopes };
}
