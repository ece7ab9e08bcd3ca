// Requests to an issuer's token and revocation endpoints, and how a client authenticates in them.
// Spec: https://www.rfc-editor.org/rfc/rfc6749#section-3.2
import type { MaybePromise } from "../../util/async.js";
import { isObject, type JsonObject } from "../../util/json/values.js";
import { messageOf, textOf } from "../../util/text.js";
import { ACCESS_TOKEN_SYNTAX } from "../challenge.js";
import { metadataList, type IssuerMetadata } from "../discovery.js";
import { issuerAlgorithms, newDpopKey } from "../dpop/client-key.js";
import type { Prover, TokenPost } from "../dpop/prover.js";
import { AuthError, formEncode, withAdvice, type AuthStep } from "../errors.js";
import { oauthPost, type OAuthNetwork, type PostRequest } from "../requests.js";
import { findTokenTypeProblem, isResourceRefusal } from "./leniency.js";
import { PROOF_ERRORS } from "./server-challenge.js";
import type { ClientIdentity, Login } from "./store.js";

/** The ways to send a client secret. The first is the one that every issuer must support. */
export const SECRET_METHODS = ["client_secret_basic", "client_secret_post"] as const;
const SECRET_FIELDS = [
  "code",
  "code_verifier",
  "refresh_token",
  "token",
  "client_assertion",
  "assertion",
  "subject_token",
];
/** The last three are Slack's, which sends its errors with the status 200. */
const TEMPORARY_ERRORS = [
  "temporarily_unavailable",
  "server_error",
  "slow_down",
  "ratelimited",
  "internal_error",
  "service_unavailable",
];
const MAX_REFRESH_MARGIN_S = 30;

/** The fields of a request. Those that are empty are left out. */
export type Form = Record<string, string | undefined>;

/** The settings of one endpoint's OAuth requests, and what makes their DPoP proofs. */
export interface TokenNetwork extends OAuthNetwork {
  prover: Prover;
}

/** Chooses how a client authenticates at an issuer, given its secret if it has one. */
export function chooseAuthMethod(metadata: IssuerMetadata, secret: string | undefined): string {
  if (secret === undefined) return "none";
  const supported = metadataList(metadata, "token_endpoint_auth_methods_supported");
  return [...SECRET_METHODS, "none"].find((one) => supported.includes(one)) ?? SECRET_METHODS[0];
}

/** Builds a query or a form, leaving out the fields that are empty. */
export function toSearchParams(fields: Form): URLSearchParams {
  return new URLSearchParams(
    Object.entries(fields).flatMap(([name, value]) => (value ? [[name, value]] : [])),
  );
}

/** Builds the POST of a form, with the client's id or secret where its method puts them. */
export function authenticatedPost(
  { id, secret = "", method }: ClientIdentity,
  fields: Form,
): PostRequest {
  const headers: PostRequest["headers"] = { "content-type": "application/x-www-form-urlencoded" };
  const basic = btoa(`${formEncode(id)}:${formEncode(secret)}`);
  const form = { ...fields };
  if (method === "client_secret_basic") headers.authorization = `Basic ${basic}`;
  else form.client_id = id;
  if (method === "client_secret_post") form.client_secret = secret;
  const secrets = [basic, secret, ...SECRET_FIELDS.map((name) => fields[name])];
  const defaultErrorCode = fields.refresh_token && "invalid_grant";
  return { headers, body: toSearchParams(form).toString(), secrets, defaultErrorCode };
}

/** Whether an issuer has refused a request for its DPoP proof, or for having none. */
function blamesProof(error: unknown): boolean {
  if (!(error instanceof AuthError)) return false;
  return PROOF_ERRORS.includes(error.code) || /It said: .*\bDPoP\b/i.test(error.message);
}

/** Returns a copy of a login that holds the tokens of a token response. */
function withTokens(
  step: AuthStep,
  { tokenType: _old, ...login }: Login,
  whole: JsonObject,
): Login {
  const url = login.tokenEndpoint;
  // Slack puts a user's token one level down, where it may also issue one for a bot.
  const response = !whole.access_token && isObject(whole.authed_user) ? whole.authed_user : whole;
  const { access_token: accessToken, refresh_token: newRefreshToken } = response;
  if (typeof accessToken !== "string" || !ACCESS_TOKEN_SYNTAX.test(accessToken))
    throw new AuthError(step, url, "The answer holds no access_token that a header can carry.");
  const isBound = login.dpopKey && textOf(response.token_type ?? "").toLowerCase() === "dpop";
  const typeProblem = !isBound && findTokenTypeProblem(response.token_type, login);
  if (typeProblem) throw new AuthError(step, url, typeProblem);
  const lifetime = Number(textOf(response.expires_in));
  const renewAfterS = lifetime - Math.min(lifetime / 10, MAX_REFRESH_MARGIN_S);
  return {
    ...login,
    accessToken,
    ...(isBound && { tokenType: "DPoP" }),
    refreshToken:
      typeof newRefreshToken === "string" && newRefreshToken ? newRefreshToken : login.refreshToken,
    renewAt:
      renewAfterS > 0 && renewAfterS < 2 ** 32
        ? Date.now() + Math.floor(renewAfterS * 1000)
        : undefined,
  };
}

/**
 * Asks the token endpoint for tokens, and returns a copy of the login that holds them. `grant` is
 * called each time that the request is sent, because an assertion may be good for one use only.
 *
 * An issuer's metadata cannot say that it requires DPoP of a client. So if it refuses a request for
 * having no proof, the login gets a key and the request is sent once more.
 */
export async function requestTokens(
  network: TokenNetwork,
  step: AuthStep,
  login: Login,
  grant: () => MaybePromise<Form>,
  metadata?: IssuerMetadata,
): Promise<Login> {
  const { tokenEndpoint: url, client, resource, scopes } = login;
  // Without `resource`, only the scopes say which API the token is for.
  const target = login.omitsResource ? { scope: scopes.join(" ") } : { resource };
  let sent: Form | undefined;
  const post: TokenPost = async (proof) => {
    const own = authenticatedPost(client, (sent = { ...target, ...(await grant()) }));
    const headers = { ...own.headers, ...proof.headers };
    const secrets = [...(own.secrets ?? []), ...(proof.secrets ?? [])];
    return oauthPost(network, step, url, { ...own, ...proof, headers, secrets });
  };
  const send = async (as: Login): Promise<Login> => {
    const { dpopKey: key } = as;
    const answer = key ? network.prover.postToIssuer(url, key, post) : post({ headers: {} });
    return withTokens(step, as, await answer);
  };
  try {
    return await send(login);
  } catch (error) {
    if (login.dpopKey || !sent || !(error instanceof AuthError) || !error.code) throw error;
    const algorithms = issuerAlgorithms(metadata);
    const sendWithKey = async (): Promise<Login> =>
      send({ ...login, dpopKey: await newDpopKey(login.issuer, algorithms) });
    if (blamesProof(error)) return sendWithKey();
    // `oidc-provider` says only `invalid_grant`. For an assertion, that is the verdict on it.
    if (error.code !== "invalid_grant" || algorithms.length === 0 || sent.assertion) throw error;
    return sendWithKey().catch((second: unknown) => {
      if (second instanceof AuthError) throw error;
      throw withAdvice(error, `The issuer may require DPoP. ${messageOf(second)}`);
    });
  }
}

/**
 * Exchanges the refresh token for new tokens. If the issuer has ended the grant, it returns the
 * login without tokens. If the issuer has forgotten a registered client, it returns undefined.
 */
export async function refreshTokens(
  network: TokenNetwork,
  login: Login,
): Promise<Login | undefined> {
  const grant = { grant_type: "refresh_token", refresh_token: login.refreshToken };
  try {
    return await requestTokens(network, "refresh", login, () => grant);
  } catch (error) {
    if (login.lenient && !login.omitsResource && isResourceRefusal(error))
      return refreshTokens(network, { ...login, omitsResource: true });
    const code = error instanceof AuthError ? error.code : undefined;
    // After a temporary failure the login stays as it is, so that its refresh token is kept.
    if (!code || TEMPORARY_ERRORS.includes(code) || PROOF_ERRORS.includes(code)) throw error;
    if (code === "invalid_client" && login.client.source === "registered") return undefined;
    return { ...login, accessToken: undefined, refreshToken: undefined, renewAt: undefined };
  }
}

/** Asks the issuer to end a login (RFC 7009). Revoking a refresh token ends its whole grant. */
export async function revokeTokens(network: OAuthNetwork, login: Login): Promise<void> {
  const { revocationEndpoint: url, client, refreshToken, accessToken } = login;
  const token = refreshToken ?? accessToken;
  if (!url || !token) return;
  const form = { token, token_type_hint: refreshToken ? "refresh_token" : "access_token" };
  await oauthPost(network, "revocation", url, authenticatedPost(client, form));
}
