// The authorization code grant with PKCE, in which a user consents in a browser.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/authorization
import type { Credentials } from "../../transports/http/client/target.js";
import type { MaybePromise } from "../../util/async.js";
import { digest, toBase64 } from "../../util/encoding.js";
import { isLoopback } from "../../util/http/loopback.js";
import { quote } from "../../util/text.js";
import { OFFLINE_ACCESS_SCOPE, union } from "../challenge.js";
import { metadataList, requiredEndpoint } from "../discovery.js";
import { signerFor } from "../dpop/client-key.js";
import { AuthError } from "../errors.js";
import { validateOptionTypes, type OptionTypes } from "../options.js";
import { describeOAuthError, validateUrl } from "../requests.js";
import { isSecureUrl } from "../url-policy.js";
import { emptyLogin, type AuthorizationInfo } from "./discover-authorization.js";
import type { LoginAttempt } from "./grant.js";
import { fillsTenant, requirePkce } from "./leniency.js";
import { loopbackBrowser, openBrowser, type Browser } from "./loopback.js";
import { OAUTH_OPTION_TYPES, type OAuthOptions } from "./oauth-options.js";
import { refreshTokenParameters } from "./providers.js";
import {
  issuerBinding,
  resolveClientIdentity,
  validateIdentityOptions,
  type IdentityOptions,
} from "./registration.js";
import { loginKeyOf, memoryLoginStore, type Login, type LoginStore } from "./store.js";
import { overlayOf } from "./store-overlay.js";
import { credentialsOf, tokenManagers } from "./token-manager.js";
import { requestTokens, toSearchParams } from "./tokens.js";

/**
 * The options of `userLogin`. By default it opens the system's browser, waits for the redirect on a
 * loopback port, and keeps the tokens in memory.
 */
export interface UserLoginOptions extends OAuthOptions, IdentityOptions {
  store?: LoginStore;
  /** Where the issuer sends the browser back to. The default is a free port on 127.0.0.1. */
  redirectUri?: string;
  /** Shows the user the login page. The default prints its URL on stderr and opens a browser. */
  open?(url: URL): unknown;
  /**
   * Replaces `open` in a program that receives the redirect itself. It shows the login page, and
   * returns the URL that the browser was sent back to.
   */
  authorize?(url: URL, signal: AbortSignal): MaybePromise<string | URL>;
  /** @internal Runs before anything is registered or shown. It throws to stop the login. */
  beforeLogin?(attempt: LoginAttempt): void;
}

/** Credentials that a user grants by logging in. */
export interface UserLogin extends Credentials {
  /**
   * Deletes an endpoint's login, then asks the issuer to revoke it. It returns false if there was
   * none. If the store cannot delete the login, this rejects, but the login is still revoked and
   * this process no longer uses it.
   */
  logout(url: string | URL): Promise<boolean>;
}

const OPTION_TYPES: OptionTypes<UserLoginOptions> = {
  ...OAUTH_OPTION_TYPES,
  clientId: "a string",
  clientSecret: "a string",
  clientMetadataUrl: "a string",
  clientName: "a string",
  store: "an object",
  redirectUri: "a string",
  open: "a function",
  authorize: "a function",
  beforeLogin: "a function",
};

const toBase64Url = (base64: string): string =>
  base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
const randomToken = (): string => toBase64Url(toBase64(crypto.getRandomValues(new Uint8Array(32))));

function isLoopbackUri(uri: string | undefined): uri is string {
  return Boolean(
    uri?.startsWith("http://") && URL.canParse(uri) && isLoopback(new URL(uri).hostname),
  );
}

function validateRedirectOptions({ redirectUri, authorize }: UserLoginOptions): void {
  if (!authorize) {
    if (redirectUri === undefined || isLoopbackUri(redirectUri)) return;
    throw new TypeError('The redirect URI must be like "http://127.0.0.1:8976/callback".');
  }
  if (!redirectUri || !URL.canParse(redirectUri) || !isSecureUrl(new URL(redirectUri)))
    throw new TypeError("authorize needs a redirectUri that is HTTPS or on loopback.");
}

/**
 * Returns the code in the issuer's redirect. Nothing else in the redirect, not even an error, is
 * believed until its `state` and `iss` have been checked.
 */
function readAuthorizationCode(
  redirectedTo: string | URL,
  loginPage: URL,
  { metadata, tenantName }: AuthorizationInfo,
): string {
  const fail = (problem: string, code?: string): never => {
    throw new AuthError("authorization", loginPage, problem, code);
  };
  if (!URL.canParse(redirectedTo))
    fail("authorize must give the whole URL that the browser came back to.");
  const response = new URL(redirectedTo).searchParams;
  const repeated = ["state", "iss", "code"].find((name) => response.getAll(name).length > 1);
  if (repeated) fail(`The answer has more than one ${repeated}.`);
  if (response.get("state") !== loginPage.searchParams.get("state"))
    fail("The answer's state is not the one that was sent.");
  const iss = response.get("iss");
  if (iss === null && metadata.authorization_response_iss_parameter_supported === true)
    fail("The answer has no iss, although the issuer says that it sends one.");
  // The specification forbids normalizing `iss`, so it must be spelled as in the issuer's metadata.
  const declared = tenantName ?? metadata.issuer;
  if (iss !== null && iss !== declared && !(tenantName && fillsTenant(tenantName, iss)))
    fail(`The answer comes from the issuer ${quote(iss)}, not from ${quote(declared)}.`);
  const error = response.get("error");
  if (error)
    fail(`The login was refused.${describeOAuthError(Object.fromEntries(response))}`, error);
  return response.get("code") || fail("The answer holds no code.");
}

async function logIn(
  attempt: LoginAttempt,
  browser: Browser,
  options: IdentityOptions,
): Promise<Login> {
  const { network, discovered } = attempt;
  const { metadata, resource } = discovered;
  const { redirectUri } = browser;
  requirePkce(metadata, discovered.lenient);
  const loginPage = await validateUrl(
    network,
    "authorization",
    requiredEndpoint(metadata, "authorization_endpoint"),
  );
  // If `offline_access` were the only scope, it would replace the issuer's default scopes.
  const offline =
    attempt.scopes.length > 0 &&
    metadataList(metadata, "scopes_supported").includes(OFFLINE_ACCESS_SCOPE);
  const scopes = union(attempt.scopes, offline ? [OFFLINE_ACCESS_SCOPE] : []);
  const client = {
    ...(await resolveClientIdentity({ ...attempt, scopes }, redirectUri, options)),
    redirectUri,
  };
  const login = await emptyLogin(attempt, client, scopes);
  const verifier = randomToken();
  toSearchParams({
    response_type: "code",
    client_id: client.id,
    redirect_uri: redirectUri,
    scope: scopes.join(" "),
    ...refreshTokenParameters(metadata, offline),
    resource: attempt.omitsResource ? undefined : resource,
    state: randomToken(),
    code_challenge: toBase64Url(await digest(verifier)),
    code_challenge_method: "S256",
    // This binds the code to the key, as the tokens will be.
    dpop_jkt: login.dpopKey && (await signerFor(login.dpopKey)).thumbprint,
  }).forEach((value, name) => loginPage.searchParams.set(name, value));
  network.signal.throwIfAborted();
  network.onMessage?.({ step: "authorization", url: loginPage, method: "GET" });
  const redirectedTo = await browser.visit(new URL(loginPage), network.signal);
  if (URL.canParse(redirectedTo))
    network.onMessage?.({ step: "authorization", url: new URL(redirectedTo) });
  const code = readAuthorizationCode(redirectedTo, loginPage, discovered);
  const grant = {
    grant_type: "authorization_code",
    code,
    redirect_uri: redirectUri,
    code_verifier: verifier,
  };
  return requestTokens(network, "token request", login, () => grant, metadata);
}

/**
 * Makes credentials that log a user in when a server asks for it, and refresh the tokens. Pass the
 * result as a target's `auth`.
 *
 * @example
 * const auth = userLogin({ clientName: "Desk", store: fileStore("logins.json") });
 * const client = await connect({ url: "https://desk.example.com/mcp", auth });
 */
export function userLogin(options: UserLoginOptions = {}): UserLogin {
  validateOptionTypes("userLogin", options, OPTION_TYPES, {
    "to clientCredentials": ["privateKey"],
  });
  const { store = memoryLoginStore(), redirectUri, authorize, open = openBrowser } = options;
  if (typeof store.read !== "function" || typeof store.update !== "function")
    throw new TypeError(
      "store needs the methods read and update. For a file, use fileStore(path).",
    );
  const logins = overlayOf(store);
  validateIdentityOptions(options);
  validateRedirectOptions(options);
  const enforceIssuerBinding = issuerBinding(options);

  /**
   * Makes the next login register again, by clearing the redirect URI that a reused registration
   * must match. An issuer that has forgotten a client reports that only to the browser, so any
   * failed login may have that cause.
   */
  const discardRegistration = (attempt: LoginAttempt): Promise<unknown> =>
    logins.update(loginKeyOf(attempt.network.chosenUrls[0]), (login) =>
      login?.client.source === "registered"
        ? { ...login, client: { ...login.client, redirectUri: undefined } }
        : login,
    );

  const managerFor = tokenManagers(options, logins, async (attempt) => {
    enforceIssuerBinding(attempt);
    options.beforeLogin?.(attempt);
    const last = attempt.previous?.client.redirectUri;
    const browser: Browser =
      authorize && redirectUri
        ? { redirectUri, visit: async (url, signal) => authorize(url, signal) }
        : await loopbackBrowser(open, {
            fixed: redirectUri,
            last: isLoopbackUri(last) ? last : undefined,
          });
    try {
      return await logIn(attempt, browser, options);
    } catch (error) {
      const declined = error instanceof AuthError && error.code === "access_denied";
      if (last && !declined) await discardRegistration(attempt);
      throw error;
    } finally {
      browser.close?.();
    }
  });

  return {
    ...credentialsOf(managerFor),
    logout: async (url) => managerFor(url).logout(),
  };
}
