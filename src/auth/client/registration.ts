// Gets a client id in one of three ways: the user gives it, it is the URL of a client metadata
// document, or the issuer assigns it in a dynamic registration.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/authorization/client-registration
import { isLoopback } from "../../util/http/loopback.js";
import { quote } from "../../util/text.js";
import { hasAllScopes, parseScopes } from "../challenge.js";
import { metadataList } from "../discovery.js";
import { AuthError, withAdvice } from "../errors.js";
import { isSameIdentifier } from "../identifiers.js";
import { oauthPost } from "../requests.js";
import { wrongIssuerError } from "./discover-authorization.js";
import type { LoginAttempt } from "./grant.js";
import type { ClientIdentity } from "./store.js";
import { chooseAuthMethod, SECRET_METHODS } from "./tokens.js";

/** The options that identify the client. With none of them, the client registers dynamically. */
export interface IdentityOptions {
  /** The id of a client that is registered with the issuer already. */
  clientId?: string;
  clientSecret?: string;
  /** The HTTPS URL of this client's metadata document, for issuers that take it as an id. */
  clientMetadataUrl?: string;
  /** The name that the user sees when asked to consent, after a dynamic registration. */
  clientName?: string;
}

const AUTH_METHODS: readonly string[] = ["none", ...SECRET_METHODS];

/** Throws for options that no issuer would accept. */
export function validateIdentityOptions({
  clientId,
  clientSecret,
  clientMetadataUrl,
}: IdentityOptions): void {
  if (clientSecret !== undefined && !clientId)
    throw new TypeError("clientSecret needs a clientId.");
  if (clientMetadataUrl === undefined) return;
  if (!/^https:\/\/[^/@]+\/[^#]+$/.test(clientMetadataUrl) || !URL.canParse(clientMetadataUrl))
    throw new TypeError("clientMetadataUrl must be an HTTPS URL with a path.");
}

function isSameHost(one: URL, other: URL): boolean {
  return one.hostname === other.hostname || [one, other].every((url) => isLoopback(url.hostname));
}

/**
 * Returns a check that binds a client id from the user to the first issuer that it is used with.
 * The check also keeps a client secret from going to an issuer on another host, unless the user has
 * named that issuer.
 */
export function issuerBinding(
  options: Pick<IdentityOptions, "clientId" | "clientSecret"> & { issuer?: string },
): (attempt: LoginAttempt) => void {
  const { clientId } = options;
  const isUnbound = options.clientSecret !== undefined && options.issuer === undefined;
  let firstIssuer: string | undefined;
  return ({ network, discovered, previous }) => {
    const { issuer } = discovered.metadata;
    const stored = previous?.client.source === "given" ? previous : undefined;
    if (!clientId && !stored) return;
    const isStoredClient = stored && (clientId ?? stored.client.id) === stored.client.id;
    const boundIssuer = (isStoredClient ? stored.issuer : firstIssuer) ?? issuer;
    if (!isSameIdentifier(boundIssuer, issuer))
      throw wrongIssuerError(network.chosenUrls[0], issuer, boundIssuer);
    if (isUnbound && !isStoredClient && !isSameHost(network.chosenUrls[0], new URL(issuer))) {
      const problem = `The server names the issuer ${quote(issuer)}, which is on another host, so the client's secret was not sent. If the secret belongs to it, give it as the issuer.`;
      throw new AuthError("resource discovery", network.chosenUrls[0], problem);
    }
    if (clientId) firstIssuer = issuer;
  };
}

async function registerClient(
  attempt: LoginAttempt,
  redirectUri: string,
  name: string,
): Promise<ClientIdentity> {
  const { metadata, usesDefaultEndpoints: guessed } = attempt.discovered;
  const url = metadata.registration_endpoint;
  const advice = `Register a client there with the redirect URI ${redirectUri}, and give its client id and that URI as clientId and redirectUri (for tenon login, --client-id and --redirect-uri).`;
  if (typeof url !== "string" || !url) {
    const problem = `It does not register clients on request. ${advice}`;
    throw new AuthError("registration", metadata.issuer, problem);
  }
  const supported = metadataList(metadata, "token_endpoint_auth_methods_supported");
  const requestedMethod = AUTH_METHODS.find((one) => supported.includes(one)) ?? "none";
  const grants = metadataList(metadata, "grant_types_supported");
  const supportsRefresh = grants.length === 0 || grants.includes("refresh_token");
  // Some issuers grant only registered scopes, and others refuse a registration with a scope that
  // they do not list. So the scopes are registered only if the issuer lists them all.
  const listsScopes = hasAllScopes(metadataList(metadata, "scopes_supported"), attempt.scopes);
  const { protocol, hostname } = new URL(redirectUri);
  const body = JSON.stringify({
    client_name: name,
    application_type: protocol === "https:" && !isLoopback(hostname) ? "web" : "native",
    redirect_uris: [redirectUri],
    grant_types: ["authorization_code", ...(supportsRefresh ? ["refresh_token"] : [])],
    response_types: ["code"],
    token_endpoint_auth_method: requestedMethod,
    scope: (listsScopes && attempt.scopes.join(" ")) || undefined,
  });
  const post = { headers: { "content-type": "application/json" }, body };
  const response = await oauthPost(attempt.network, "registration", url, post).catch(
    (error: unknown) => {
      if (!(error instanceof AuthError)) throw error;
      // Many issuers list the endpoint, but keep it for their administrators.
      if (!guessed && / It answered 40[13]\./.test(error.message)) throw withAdvice(error, advice);
      if (!guessed || error.code) throw error;
      const problem = `The server wants a token, but publishes no OAuth metadata and registers no client at ${url}. If it takes a fixed token, send that in an Authorization header.`;
      throw new AuthError("resource discovery", attempt.network.chosenUrls[0], problem);
    },
  );
  const { client_id: id, client_secret: issued, token_endpoint_auth_method: assigned } = response;
  if (typeof id !== "string" || !id)
    throw new AuthError("registration", url, "The answer holds no client_id.");
  const secret = typeof issued === "string" && issued ? issued : undefined;
  const method = assigned || chooseAuthMethod(metadata, secret);
  if (typeof method !== "string" || !AUTH_METHODS.includes(method))
    throw new AuthError("registration", url, `It wants the unsupported method ${quote(method)}.`);
  const scopes = response.scope ? parseScopes(response.scope) : undefined;
  const dpop = response.dpop_bound_access_tokens === true && { requiresDpop: true };
  return { id, secret, method: secret ? method : "none", source: "registered", scopes, ...dpop };
}

/** Returns the client to log in as, trying each source in the spec's order of preference. */
export async function resolveClientIdentity(
  attempt: LoginAttempt,
  redirectUri: string,
  { clientId, clientSecret, clientMetadataUrl, clientName = "Tenon" }: IdentityOptions,
): Promise<ClientIdentity> {
  const { discovered, previous, scopes } = attempt;
  const { metadata } = discovered;
  const known = isSameIdentifier(previous?.issuer, metadata.issuer) ? previous?.client : undefined;
  if (clientId) {
    const secret = clientSecret?.trim() || undefined;
    return { id: clientId, secret, method: chooseAuthMethod(metadata, secret), source: "given" };
  }
  if (known?.source === "given") return known;
  const document = clientMetadataUrl ?? (known?.source === "document" ? known.id : undefined);
  if (document && metadata.client_id_metadata_document_supported === true)
    return { id: document, method: "none", source: "document" };
  const isReusable =
    known?.redirectUri === redirectUri && hasAllScopes(known.scopes ?? scopes, scopes);
  return isReusable && known.source === "registered"
    ? known
    : registerClient(attempt, redirectUri, clientName);
}
