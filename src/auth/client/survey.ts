// What a client has to find out before it can ask for a token.
import { quote } from "../../util/text.js";
import { scopesIn } from "../challenge.js";
import {
  discoverIssuer,
  discoverOwnIssuer,
  discoverResource,
  endpointOf,
  pathOf,
  type IssuerMetadata,
} from "../discovery.js";
import { AuthError } from "../errors.js";
import { vet, type Network } from "../requests.js";
import type { Identity, Login } from "./store.js";

/** Where and how to get a token for an endpoint. */
export interface Survey {
  resource: string;
  metadata: IssuerMetadata;
  /** What the server asks for: its challenge's scopes, or else its metadata's. */
  scopes: string[];
  /** Whether the server publishes no metadata, so that its endpoints are only the default ones. */
  guessed: boolean;
}

/** The first revision with authorization had default endpoints, and required PKCE of them. */
function defaultsAt(origin: string): IssuerMetadata {
  return {
    issuer: origin,
    authorization_endpoint: `${origin}/authorize`,
    token_endpoint: `${origin}/token`,
    registration_endpoint: `${origin}/register`,
    code_challenge_methods_supported: ["S256"],
  };
}

/** The error for credentials that belong to an issuer which the server does not use. */
export function otherIssuer(endpoint: URL | string, theirs: string, ours: string): AuthError {
  const problem = `The server uses the issuer ${quote(theirs)}, but this client belongs to ${quote(ours)}.`;
  return new AuthError("resource discovery", endpoint, problem);
}

/** Follows a challenge to the issuer. Of several, `required` must be taken, and `known` is preferred. */
export async function survey(
  network: Network,
  challenge: ReadonlyMap<string, string>,
  { required, known }: { required?: string; known?: string },
): Promise<Survey> {
  const [endpoint] = network.given;
  const challenged = scopesIn(challenge.get("scope"));
  const described = await discoverResource(network, endpoint, challenge.get("resource_metadata"));
  if (described) {
    const { resource, issuers, scopes } = described;
    const issuer = issuers.find((one) => one === (required ?? known)) ?? issuers[0];
    if (required && issuer !== required) throw otherIssuer(endpoint, issuer, required);
    const metadata = await discoverIssuer(network, issuer);
    return { resource, metadata, scopes: challenged[0] ? challenged : scopes, guessed: false };
  }
  const resource = endpoint.origin + pathOf(endpoint);
  const found = required
    ? await discoverIssuer(network, required)
    : await discoverOwnIssuer(network, endpoint);
  const metadata = found ?? defaultsAt(endpoint.origin);
  return { resource, metadata, scopes: challenged, guessed: !found };
}

/** A login that has no tokens yet. */
export async function emptyLogin(
  network: Network,
  { resource, metadata }: Survey,
  client: Identity,
  scopes: string[],
): Promise<Login> {
  const { issuer, revocation_endpoint: revocation } = metadata;
  const tokenEndpoint = endpointOf(metadata, "token_endpoint");
  await vet(network, "token request", tokenEndpoint);
  const revocationEndpoint = typeof revocation === "string" ? revocation : undefined;
  return { version: 1, issuer, resource, tokenEndpoint, revocationEndpoint, client, scopes };
}
