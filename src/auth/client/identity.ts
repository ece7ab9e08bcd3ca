// Getting a client id: one that was given, a metadata document's URL, or a dynamic registration.
import { isLoopback } from "../../util/http/loopback.js";
import { quote } from "../../util/text.js";
import { covers, scopesIn } from "../challenge.js";
import { listOf } from "../discovery.js";
import { AuthError } from "../errors.js";
import { submit } from "../requests.js";
import type { Attempt } from "./keeper.js";
import type { Identity } from "./store.js";
import { otherIssuer } from "./survey.js";
import { methodFor, SECRET_METHODS } from "./tokens.js";

/** Who the client is. With none of these, it registers itself. */
export interface IdentityOptions {
  /** The id of a client that is registered with the issuer already. */
  clientId?: string;
  clientSecret?: string;
  /** The HTTPS URL of this client's metadata document, for issuers that take it as an id. */
  clientMetadataUrl?: string;
  /** The name that the user sees when asked to consent, after a dynamic registration. */
  clientName?: string;
}

const METHODS: readonly string[] = ["none", ...SECRET_METHODS];

/** Refuses options that no issuer would take. */
export function vetIdentity({ clientId, clientSecret, clientMetadataUrl }: IdentityOptions): void {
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
 * Holds a client that was given to the first issuer that it is used with. A server's word alone
 * never sends a secret to another host.
 */
export function issuerBinding(
  options: Pick<IdentityOptions, "clientId" | "clientSecret"> & { issuer?: string },
): (attempt: Attempt) => void {
  const { clientId } = options;
  const isUnbound = options.clientSecret !== undefined && options.issuer === undefined;
  let first: string | undefined;
  return ({ network, survey, previous }) => {
    const { issuer } = survey.metadata;
    const stored = previous?.client.source === "given" ? previous : undefined;
    if (!clientId && !stored) return;
    const same = stored && (clientId ?? stored.client.id) === stored.client.id;
    const own = (same ? stored.issuer : first) ?? issuer;
    if (own !== issuer) throw otherIssuer(network.given[0], issuer, own);
    if (isUnbound && !same && !isSameHost(network.given[0], new URL(issuer))) {
      const problem = `The server names the issuer ${quote(issuer)}, which is on another host, so the client's secret was not sent. If the secret belongs to it, give it as the issuer.`;
      throw new AuthError("resource discovery", network.given[0], problem);
    }
    if (clientId) first = issuer;
  };
}

async function register(attempt: Attempt, redirectUri: string, name: string): Promise<Identity> {
  const { metadata, guessed } = attempt.survey;
  const url = metadata.registration_endpoint;
  if (typeof url !== "string") {
    const problem = `It does not register clients on request. Register one there with the redirect URI ${redirectUri}, and give its client id and that URI.`;
    throw new AuthError("registration", metadata.issuer, problem);
  }
  const supported = listOf(metadata, "token_endpoint_auth_methods_supported");
  const asked = METHODS.find((one) => supported.includes(one)) ?? "none";
  const grants = listOf(metadata, "grant_types_supported");
  const refreshes = grants.length === 0 || grants.includes("refresh_token");
  // Some issuers grant only the scopes that were registered. Others refuse any that they do not list.
  const listed = covers(listOf(metadata, "scopes_supported"), attempt.scopes);
  const { protocol, hostname } = new URL(redirectUri);
  const body = JSON.stringify({
    client_name: name,
    application_type: protocol === "https:" && !isLoopback(hostname) ? "web" : "native",
    redirect_uris: [redirectUri],
    grant_types: ["authorization_code", ...(refreshes ? ["refresh_token"] : [])],
    response_types: ["code"],
    token_endpoint_auth_method: asked,
    scope: (listed && attempt.scopes.join(" ")) || undefined,
  });
  const post = { headers: { "content-type": "application/json" }, body };
  const answer = await submit(attempt.network, "registration", url, post).catch(
    (error: unknown) => {
      if (!guessed || !(error instanceof AuthError) || error.code) throw error;
      const problem = `The server wants a token, but publishes no OAuth metadata and registers no client at ${url}. If it takes a fixed token, send that in an Authorization header.`;
      throw new AuthError("resource discovery", attempt.network.given[0], problem);
    },
  );
  const { client_id: id, client_secret: issued, token_endpoint_auth_method: assigned } = answer;
  if (typeof id !== "string" || !id)
    throw new AuthError("registration", url, "The answer holds no client_id.");
  const secret = typeof issued === "string" && issued ? issued : undefined;
  const method = assigned ?? methodFor(metadata, secret);
  if (typeof method !== "string" || !METHODS.includes(method))
    throw new AuthError("registration", url, `It wants the unsupported method ${quote(method)}.`);
  const scopes = answer.scope ? scopesIn(answer.scope) : undefined;
  return { id, secret, method: secret ? method : "none", source: "registered", scopes };
}

/** The client to log in as, in the spec's order of preference. */
export async function identify(
  attempt: Attempt,
  redirectUri: string,
  { clientId, clientSecret, clientMetadataUrl, clientName = "Tenon" }: IdentityOptions,
): Promise<Identity> {
  const { survey, previous, scopes } = attempt;
  const { metadata } = survey;
  const known = previous?.issuer === metadata.issuer ? previous.client : undefined;
  if (clientId) {
    const secret = clientSecret?.trim() || undefined;
    return { id: clientId, secret, method: methodFor(metadata, secret), source: "given" };
  }
  if (known?.source === "given") return known;
  const document = clientMetadataUrl ?? (known?.source === "document" ? known.id : undefined);
  if (document && metadata.client_id_metadata_document_supported === true)
    return { id: document, method: "none", source: "document" };
  const fits = known?.redirectUri === redirectUri && covers(known.scopes ?? scopes, scopes);
  return fits && known.source === "registered" ? known : register(attempt, redirectUri, clientName);
}
