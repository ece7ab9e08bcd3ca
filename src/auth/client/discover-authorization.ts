// Goes from a server's challenge to everything that a client needs to ask for a token.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/authorization/authorization-server-discovery
import { quote } from "../../util/text.js";
import { parseScopes } from "../challenge.js";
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

/** The result of discovery: where and how to get a token for an endpoint. */
export interface AuthorizationInfo {
  resource: string;
  metadata: IssuerMetadata;
  /** The scopes in the server's challenge, or else those in its metadata. */
  scopes: string[];
  /** True if the server publishes no metadata, so that `metadata` holds only default URLs. */
  usesDefaultEndpoints: boolean;
}

/** Returns the default URLs of the first revision with authorization, which also required PKCE. */
function defaultIssuerMetadata(origin: string): IssuerMetadata {
  return {
    issuer: origin,
    authorization_endpoint: `${origin}/authorize`,
    token_endpoint: `${origin}/token`,
    registration_endpoint: `${origin}/register`,
    code_challenge_methods_supported: ["S256"],
  };
}

/** Makes the error for credentials that belong to an issuer which the server does not use. */
export function wrongIssuerError(
  endpoint: URL | string,
  serverIssuer: string,
  clientIssuer: string,
): AuthError {
  const problem = `The server uses the issuer ${quote(serverIssuer)}, but this client belongs to ${quote(clientIssuer)}.`;
  return new AuthError("resource discovery", endpoint, problem);
}

/**
 * Finds an endpoint's issuer and fetches its metadata. If `required` is given, no other issuer is
 * accepted. Otherwise `known` is preferred among those that the server lists.
 */
export async function discoverAuthorization(
  network: OAuthNetwork,
  challenge: ReadonlyMap<string, string>,
  { required, known }: { required?: string; known?: string },
): Promise<AuthorizationInfo> {
  const [endpoint] = network.chosenUrls;
  const challengeScopes = parseScopes(challenge.get("scope"));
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
      usesDefaultEndpoints: false,
    };
  }
  const resource = endpoint.origin + trimmedPath(endpoint);
  const found = required
    ? await discoverIssuer(network, required)
    : await discoverOwnIssuer(network, endpoint);
  const metadata = found ?? defaultIssuerMetadata(endpoint.origin);
  return { resource, metadata, scopes: challengeScopes, usesDefaultEndpoints: !found };
}

/** Makes a login that has no tokens yet. */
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
