// From an endpoint to its resource's metadata (RFC 9728), and on to its issuer's (RFC 8414).
import { NEWEST } from "../protocol/revisions.js";
import type { JsonObject } from "../util/json/values.js";
import { printableLine, quote } from "../util/text.js";
import { scopesIn } from "./challenge.js";
import { AuthError, type AuthStep } from "./errors.js";
import { isTemporaryStatus, oauthRequest, validateUrl, type OAuthNetwork } from "./requests.js";

/** Where a protected resource keeps its metadata, before the resource's own path. */
export const RESOURCE_METADATA_PATH = "/.well-known/oauth-protected-resource";

/** An authorization server's metadata, under the names of RFC 8414. */
export type IssuerMetadata = JsonObject & { issuer: string };

/** What a protected resource says of itself. */
export interface ResourceMetadata {
  /** Exactly as the server spells it, since the issuer compares it as a string. */
  resource: string;
  issuers: [string, ...string[]];
  scopes: string[];
}

/** A URL's path without a final slash, and so empty at the root. */
export function trimmedPath(url: URL): string {
  return url.pathname.replace(/\/$/, "");
}

/** The first of some documents that exists. An outage is no sign that one does not. */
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

/** A resource is the endpoint or a path above it. Otherwise a server could get another's tokens. */
function containsEndpoint(resource: string, endpoint: URL): boolean {
  if (!URL.canParse(resource) || resource.includes("#")) return false;
  const url = new URL(resource);
  return (
    url.origin === endpoint.origin && `${endpoint.pathname}/`.startsWith(`${trimmedPath(url)}/`)
  );
}

/** The endpoint's metadata, from the URL that its challenge named or else from a well-known one. */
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
  return { resource, issuers: [first, ...others], scopes: scopesIn(scopes) };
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

function issuerMismatchError(url: string, found: unknown, expected: string): AuthError {
  const problem = `It names the issuer ${quote(found)}, which is not exactly ${quote(expected)}.`;
  return new AuthError("issuer discovery", url, problem);
}

/** An issuer's metadata. */
export async function discoverIssuer(
  network: OAuthNetwork,
  issuer: string,
): Promise<IssuerMetadata> {
  const step = "issuer discovery";
  const urls = issuerMetadataUrls(await validateUrl(network, step, issuer));
  const found = await fetchFirstDocument(network, step, urls);
  if (!found) {
    const tried = printableLine([...new Set(urls)].join(" or "), 600);
    throw new AuthError(step, issuer, `There is no metadata at ${tried}.`);
  }
  if (found.json.issuer !== issuer) throw issuerMismatchError(found.url, found.json.issuer, issuer);
  return { ...found.json, issuer };
}

/** Before resources had metadata, a server was its own issuer. This is that issuer's, if it has any. */
export async function discoverOwnIssuer(
  network: OAuthNetwork,
  { origin }: URL,
): Promise<IssuerMetadata | undefined> {
  // The revision that had this arrangement asks for the header.
  const headers = { "mcp-protocol-version": NEWEST.revision };
  const urls = issuerMetadataUrls(new URL(origin));
  const found = await fetchFirstDocument({ ...network, headers }, "issuer discovery", urls);
  if (!found) return undefined;
  // No identifier was given to compare with, but a server can speak only for its own origin.
  const { issuer } = found.json;
  if (typeof issuer === "string" && `${issuer}/`.startsWith(`${origin}/`))
    return { ...found.json, issuer };
  throw issuerMismatchError(found.url, issuer, origin);
}

/** A URL that an issuer's metadata has to have. */
export function requiredEndpoint(metadata: IssuerMetadata, field: string): string {
  const url = metadata[field];
  if (typeof url === "string") return url;
  throw new AuthError("issuer discovery", metadata.issuer, `Its metadata has no ${field}.`);
}

/** The strings in a list of an issuer's metadata. */
export function metadataList(metadata: IssuerMetadata, field: string): string[] {
  return scopesIn(metadata[field]);
}
