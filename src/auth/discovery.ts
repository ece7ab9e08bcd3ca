// Fetches the two metadata documents of OAuth. An endpoint's protected resource metadata (RFC 9728)
// names its authorization servers, which this code calls issuers. An issuer's metadata (RFC 8414)
// gives the URLs at which a client registers, logs in and gets tokens.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/authorization/authorization-server-discovery
import { NEWEST } from "../protocol/revisions.js";
import type { JsonObject } from "../util/json/values.js";
import { printableLine, quote } from "../util/text.js";
import { parseScopes } from "./challenge.js";
import { AuthError, type AuthStep } from "./errors.js";
import { isSameIdentifier, normalizeIdentifier } from "./identifiers.js";
import { isTemporaryStatus, oauthRequest, validateUrl, type OAuthNetwork } from "./requests.js";

/** The well-known path of a resource's metadata. The resource's own path may follow it. */
export const RESOURCE_METADATA_PATH = "/.well-known/oauth-protected-resource";

/** An authorization server's metadata, under the names of RFC 8414. */
export type IssuerMetadata = JsonObject & { issuer: string };

/** The fields of a protected resource's metadata that a client needs. */
export interface ResourceMetadata {
  /** The identifier exactly as the server spells it, because the issuer compares it as a string. */
  resource: string;
  issuers: [string, ...string[]];
  scopes: string[];
  /** Whether it takes only DPoP-bound tokens. */
  requiresDpop: boolean;
  dpopAlgorithms: string[];
}

/** Returns a URL's path without its final slash. The root's path is the empty string. */
export function trimmedPath(url: URL): string {
  return url.pathname.replace(/\/$/, "");
}

/**
 * Returns the first JSON document found at these URLs. If there is none and one of the URLs had an
 * outage, it throws, because the document may well exist there.
 */
async function fetchFirstDocument(
  network: OAuthNetwork,
  step: AuthStep,
  urls: string[],
): Promise<{ url: string; json: JsonObject } | undefined> {
  let outage: AuthError | undefined;
  for (const url of new Set(urls)) {
    const { status, json } = await oauthRequest(network, step, url);
    if (status === 200 && json) return { url, json };
    if (isTemporaryStatus(status)) outage ??= new AuthError(step, url, `It answered ${status}.`);
  }
  if (outage) throw outage;
  return undefined;
}

/**
 * Whether a resource identifier is the endpoint or a path above it. Without this check, a server
 * could obtain tokens that are meant for another server.
 */
function containsEndpoint(resource: string, endpoint: URL): boolean {
  if (!URL.canParse(resource) || resource.includes("#")) return false;
  const url = new URL(resource);
  return (
    url.origin === endpoint.origin && `${endpoint.pathname}/`.startsWith(`${trimmedPath(url)}/`)
  );
}

/** Fetches an endpoint's metadata from the URL in its challenge, or else from a well-known URL. */
export async function discoverResource(
  network: OAuthNetwork,
  endpoint: URL,
  metadataUrl?: string,
): Promise<ResourceMetadata | undefined> {
  const step = "resource discovery";
  const root = endpoint.origin + RESOURCE_METADATA_PATH;
  const found = await fetchFirstDocument(
    network,
    step,
    metadataUrl ? [metadataUrl] : [root + trimmedPath(endpoint), root],
  );
  if (!found && metadataUrl)
    throw new AuthError(step, metadataUrl, "There is no JSON document there.");
  if (!found) return undefined;
  const { resource, authorization_servers: listed, scopes_supported: scopes } = found.json;
  if (typeof resource !== "string" || !containsEndpoint(resource, endpoint)) {
    const problem = `It describes the resource ${quote(resource)}, not ${endpoint.origin}${endpoint.pathname}.`;
    throw new AuthError(step, found.url, problem);
  }
  const [first, ...others] = Array.isArray(listed)
    ? listed.filter((one) => typeof one === "string")
    : [];
  if (!first) throw new AuthError(step, found.url, "It lists no authorization_servers.");
  return {
    resource,
    issuers: [first, ...others],
    scopes: parseScopes(scopes),
    requiresDpop: found.json.dpop_bound_access_tokens_required === true,
    dpopAlgorithms: parseScopes(found.json.dpop_signing_alg_values_supported),
  };
}

function issuerMetadataUrls(issuer: URL): string[] {
  const { origin } = issuer;
  const path = trimmedPath(issuer);
  return [
    `${origin}/.well-known/oauth-authorization-server${path}`,
    `${origin}/.well-known/openid-configuration${path}`,
    `${origin}${path}/.well-known/openid-configuration`,
  ];
}

/** Makes the error for metadata that names another issuer than the one it was fetched for. */
export function issuerMismatchError(url: string, found: unknown, expected: string): AuthError {
  const [named, wanted] = [found, expected].map((name) =>
    typeof name === "string" ? `"${printableLine(name, 300)}"` : quote(name),
  );
  const problem = `It names the issuer ${named}, which is not exactly ${wanted}.`;
  return new AuthError("issuer discovery", url, problem);
}

/** Fetches an issuer's metadata. The caller must check which issuer the document names. */
export async function fetchIssuerDocument(
  network: OAuthNetwork,
  issuer: string,
): Promise<{ url: string; json: JsonObject }> {
  const step = "issuer discovery";
  const urls = issuerMetadataUrls(await validateUrl(network, step, issuer));
  const found = await fetchFirstDocument(network, step, urls);
  if (!found) {
    const tried = printableLine([...new Set(urls)].join(" or "), 600);
    throw new AuthError(step, issuer, `There is no metadata at ${tried}.`);
  }
  return found;
}

/**
 * Fetches an issuer's metadata, and checks that it names that issuer. The result keeps the issuer's
 * own spelling of its name, which is the one in its tokens and redirects.
 */
export async function discoverIssuer(
  network: OAuthNetwork,
  issuer: string,
): Promise<IssuerMetadata> {
  const { url, json } = await fetchIssuerDocument(network, issuer);
  if (isSameIdentifier(json.issuer, issuer)) return json as IssuerMetadata;
  throw issuerMismatchError(url, json.issuer, issuer);
}

/**
 * Fetches issuer metadata from the server's own origin, if there is any. In the first revision with
 * authorization, a server had no resource metadata and was its own issuer.
 */
export async function discoverOwnIssuer(
  network: OAuthNetwork,
  { origin }: URL,
): Promise<IssuerMetadata | undefined> {
  // That revision asks clients to send this header with the request.
  const headers = { "mcp-protocol-version": NEWEST.revision };
  const urls = issuerMetadataUrls(new URL(origin));
  const found = await fetchFirstDocument({ ...network, headers }, "issuer discovery", urls);
  if (!found) return undefined;
  // There is no expected issuer to compare with, but a server may only name its own origin.
  const { issuer } = found.json;
  if (typeof issuer === "string" && `${normalizeIdentifier(issuer)}/`.startsWith(`${origin}/`))
    return { ...found.json, issuer };
  throw issuerMismatchError(found.url, issuer, origin);
}

/** Returns a URL from an issuer's metadata. It throws if the field is missing. */
export function requiredEndpoint(metadata: IssuerMetadata, field: string): string {
  const url = metadata[field];
  if (typeof url === "string") return url;
  throw new AuthError("issuer discovery", metadata.issuer, `Its metadata has no ${field}.`);
}

/** Returns the strings in a list field of an issuer's metadata. A missing field has none. */
export function metadataList(metadata: IssuerMetadata, field: string): string[] {
  return parseScopes(metadata[field]);
}
