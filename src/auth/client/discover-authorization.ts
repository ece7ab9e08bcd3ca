// Goes from a server's challenge to everything that a client needs to ask for a token.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/authorization/authorization-server-discovery
import { printableLine } from "../../util/text.js";
import {
  discoverOwnIssuer,
  discoverResource,
  fetchIssuerDocument,
  issuerMismatchError,
  requiredEndpoint,
  trimmedPath,
  type IssuerMetadata,
} from "../discovery.js";
import { issuerAlgorithms, newDpopKey } from "../dpop/client-key.js";
import { AuthError, withAdvice } from "../errors.js";
import { isSameIdentifier } from "../identifiers.js";
import { validateUrl, type OAuthNetwork } from "../requests.js";
import { isTenantName, leniencyHint } from "./leniency.js";
import type { ServerChallenge } from "./server-challenge.js";
import type { ClientIdentity, DpopKey, Login } from "./store.js";

/** The result of discovery: where and how to get a token for an endpoint. */
export interface AuthorizationInfo {
  resource: string;
  metadata: IssuerMetadata;
  /** The scopes in the server's challenge, or else those in its metadata. */
  scopes: string[];
  /** Whether the server takes only DPoP-bound tokens. */
  requiresDpop: boolean;
  /** The algorithms that the server lists for proofs. */
  dpopAlgorithms: string[];
  /** True if the server publishes no metadata, so that `metadata` holds only default URLs. */
  usesDefaultEndpoints: boolean;
  /** Whether the user has allowed this issuer the departures in leniency.ts. */
  lenient: boolean;
  /** The issuer's own name, where that has another word for the tenant than `metadata.issuer`. */
  tenantName?: string;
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
  const problem = `The server uses the issuer "${printableLine(serverIssuer, 300)}", but this client belongs to "${printableLine(clientIssuer, 300)}".`;
  return new AuthError("resource discovery", endpoint, problem);
}

async function describeIssuer(
  network: OAuthNetwork,
  issuer: string,
  lenient: boolean,
): Promise<Pick<AuthorizationInfo, "metadata" | "lenient" | "tenantName">> {
  const { url, json } = await fetchIssuerDocument(network, issuer);
  const { issuer: declared } = json;
  if (isSameIdentifier(declared, issuer)) return { metadata: json as IssuerMetadata, lenient };
  const mismatch = issuerMismatchError(url, declared, issuer);
  if (typeof declared !== "string" || !isTenantName(declared, issuer)) throw mismatch;
  if (!lenient)
    throw withAdvice(mismatch, `The two differ only in the tenant. ${leniencyHint(issuer)}`);
  // The login is kept under the listed name, so that no issuer can take over another's login.
  return { metadata: { ...json, issuer }, lenient, tenantName: declared };
}

/**
 * Finds an endpoint's issuer and fetches its metadata. If `required` is given, no other issuer is
 * accepted. Otherwise `known` is preferred among those that the server lists. `lenient` applies only
 * to the issuer that is required or known.
 */
export async function discoverAuthorization(
  network: OAuthNetwork,
  challenge: ServerChallenge,
  { required, known, lenient = false }: { required?: string; known?: string; lenient?: boolean },
): Promise<AuthorizationInfo> {
  const [endpoint] = network.chosenUrls;
  const isPreferred = (issuer: string): boolean => isSameIdentifier(issuer, required ?? known);
  const { scopes: challengeScopes, requiresDpop, dpopAlgorithms } = challenge;
  const resourceMetadata = await discoverResource(network, endpoint, challenge.metadataUrl);
  if (resourceMetadata) {
    const { resource, issuers, scopes } = resourceMetadata;
    const issuer = issuers.find(isPreferred) ?? issuers[0];
    if (required && !isPreferred(issuer)) throw wrongIssuerError(endpoint, issuer, required);
    return {
      ...(await describeIssuer(network, issuer, lenient && isPreferred(issuer))),
      resource,
      scopes: challengeScopes[0] ? challengeScopes : scopes,
      requiresDpop: requiresDpop || resourceMetadata.requiresDpop,
      dpopAlgorithms: dpopAlgorithms[0] ? dpopAlgorithms : resourceMetadata.dpopAlgorithms,
      usesDefaultEndpoints: false,
    };
  }
  const resource = endpoint.origin + trimmedPath(endpoint);
  const common = {
    resource,
    scopes: challengeScopes,
    requiresDpop,
    dpopAlgorithms,
    usesDefaultEndpoints: false,
  };
  if (required) return { ...common, ...(await describeIssuer(network, required, lenient)) };
  const found = await discoverOwnIssuer(network, endpoint);
  const metadata = found ?? defaultIssuerMetadata(endpoint.origin);
  return {
    ...common,
    metadata,
    usesDefaultEndpoints: !found,
    lenient: lenient && isPreferred(metadata.issuer),
  };
}

/** Makes a login that has no tokens yet. */
export async function emptyLogin(
  {
    network,
    discovered,
    omitsResource,
    dpopKey: chosenKey,
  }: {
    network: OAuthNetwork;
    discovered: AuthorizationInfo;
    omitsResource: boolean;
    dpopKey: DpopKey | undefined;
  },
  client: ClientIdentity,
  scopes: string[],
): Promise<Login> {
  const { resource, metadata, lenient } = discovered;
  const { issuer, revocation_endpoint: revocation } = metadata;
  const tokenEndpoint = requiredEndpoint(metadata, "token_endpoint");
  await validateUrl(network, "token request", tokenEndpoint);
  const revocationEndpoint = typeof revocation === "string" ? revocation : undefined;
  const dpopKey =
    client.requiresDpop && !chosenKey
      ? await newDpopKey(issuer, issuerAlgorithms(metadata), discovered.dpopAlgorithms)
      : chosenKey;
  return {
    version: 1,
    issuer,
    resource,
    tokenEndpoint,
    revocationEndpoint,
    client,
    scopes,
    ...(dpopKey && { dpopKey }),
    ...(lenient && { lenient }),
    ...(omitsResource && { omitsResource }),
  };
}
