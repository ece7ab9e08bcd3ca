// Enterprise-managed authorization. A user has signed in to the application at the company's identity
// provider. The client exchanges the user's ID token there for an ID-JAG, which is a grant for one
// issuer and one server, and trades that at the issuer for an access token. No page is shown: the
// identity provider's policy decides. The ID token goes to the identity provider and nowhere else.
// Spec: https://modelcontextprotocol.io/extensions/auth/enterprise-managed-authorization
import type { Credentials } from "../../transports/http/client/target.js";
import { printableLine, quote } from "../../util/text.js";
import { discoverIssuer, requiredEndpoint } from "../discovery.js";
import { AuthError } from "../errors.js";
import { isSameIdentifier } from "../identifiers.js";
import { validateOptionTypes, type OptionTypes } from "../options.js";
import { oauthPost, type OAuthNetwork } from "../requests.js";
import { audiencesOf, JWT_BEARER_GRANT, readTokenSource, type TokenSource } from "./assertions.js";
import {
  clientAssertionFields,
  identityAt,
  REGISTERED_CLIENT_TYPES,
  validateRegisteredClient,
  type RegisteredClient,
} from "./client-authentication.js";
import type { LoginAttempt } from "./grant.js";
import { OAUTH_OPTION_TYPES, validateIssuerUrl, type OAuthOptions } from "./oauth-options.js";
import { authenticatedPost, type Form } from "./tokens.js";
import { BROWSER_OPTIONS, unattendedCredentials } from "./unattended.js";

/**
 * The company's identity provider, the client that it knows the application as, and what it gave the
 * application when the user signed in: either `idToken` or `refreshToken`.
 */
export interface IdentityProvider extends RegisteredClient {
  issuer: string;
  /** The user's ID token, or a function that gives the current one. */
  idToken?: TokenSource;
  /** A refresh token of that sign-in. After a sign-in with SAML, this is what an application has. */
  refreshToken?: TokenSource;
}

/** The options of `enterpriseLogin`. Its own client is the one that the server's issuer knows. */
export interface EnterpriseLoginOptions extends OAuthOptions, RegisteredClient {
  identityProvider: IdentityProvider;
}

const OPTION_TYPES: OptionTypes<EnterpriseLoginOptions> = {
  ...OAUTH_OPTION_TYPES,
  ...REGISTERED_CLIENT_TYPES,
  identityProvider: "an object",
};
const PROVIDER_TYPES: OptionTypes<IdentityProvider> = {
  ...REGISTERED_CLIENT_TYPES,
  issuer: "a string",
  idToken: "a string or a function",
  refreshToken: "a string or a function",
};

const TOKEN_TYPE = "urn:ietf:params:oauth:token-type:";
const ID_JAG = `${TOKEN_TYPE}id-jag`;

/** The token that stands for the user at the identity provider. */
interface Subject {
  option: string;
  type: string;
  source: TokenSource;
}

function readIdentityProvider(provider: IdentityProvider | undefined): Subject {
  if (!provider) throw new TypeError("enterpriseLogin needs an identityProvider.");
  validateOptionTypes("identityProvider", provider, PROVIDER_TYPES);
  const { issuer, idToken, refreshToken } = provider;
  if (!issuer) throw new TypeError("identityProvider needs an issuer.");
  validateIssuerUrl("identityProvider.issuer", issuer);
  validateRegisteredClient("identityProvider", provider);
  if (idToken && !refreshToken) return { option: "idToken", type: "id_token", source: idToken };
  if (refreshToken && !idToken)
    return { option: "refreshToken", type: "refresh_token", source: refreshToken };
  throw new TypeError("identityProvider needs either an idToken or a refreshToken.");
}

/** Asks the identity provider for an ID-JAG (RFC 8693), and returns the grant that presents it. */
async function exchangeForGrant(
  provider: IdentityProvider,
  subject: Subject,
  attempt: LoginAttempt,
): Promise<Form> {
  const step = "token exchange";
  const { issuer: audience } = attempt.discovered.metadata;
  const scope = attempt.scopes.join(" ");
  // The user chose the identity provider, so the server's place in the network has no say here.
  const chosenUrls = [new URL(provider.issuer)] as const;
  const network: OAuthNetwork = { ...attempt.network, chosenUrls, resolve: undefined };
  const metadata = await discoverIssuer(network, provider.issuer);
  const url = requiredEndpoint(metadata, "token_endpoint");
  const post = authenticatedPost(identityAt(metadata, provider), {
    grant_type: "urn:ietf:params:oauth:grant-type:token-exchange",
    requested_token_type: ID_JAG,
    audience,
    resource: attempt.discovered.resource,
    scope,
    subject_token: await readTokenSource(subject.option, subject.source, attempt.network.signal),
    subject_token_type: TOKEN_TYPE + subject.type,
    ...(await clientAssertionFields(provider, metadata.issuer)),
  });
  const response = await oauthPost(network, step, url, post);
  const { access_token: assertion, issued_token_type: type } = response;
  // A provider that does not know ID-JAGs may give an access token of its own, which must stay here.
  if (type !== ID_JAG)
    throw new AuthError(step, url, `The issued_token_type is ${quote(type)}, not an ID-JAG.`);
  if (typeof assertion !== "string" || !assertion)
    throw new AuthError(step, url, "The answer holds no ID-JAG in access_token.");
  if (!audiencesOf(assertion).some((one) => isSameIdentifier(one, audience))) {
    const problem = `The ID-JAG is not a JWT for the server's issuer "${printableLine(audience, 300)}", so it was not sent there.`;
    throw new AuthError(step, url, problem);
  }
  // The provider's policy may have granted fewer scopes than were asked for.
  const granted = typeof response.scope === "string" ? response.scope : scope;
  return { grant_type: JWT_BEARER_GRANT, assertion, scope: granted };
}

/**
 * Makes credentials that get a token for a user who has signed in at the company's identity provider,
 * without asking that user. Pass the result as a target's `auth`, and make one for each user.
 *
 * @example
 * const auth = enterpriseLogin({
 *   identityProvider: { issuer: "https://idp.example.com", clientId: "assistant", idToken },
 *   issuer: "https://sso.desk.example",
 *   clientId: "assistant-at-desk",
 *   clientSecret,
 * });
 * const client = await connect({ url: "https://desk.example/mcp", auth });
 */
export function enterpriseLogin(options: EnterpriseLoginOptions): Credentials {
  validateOptionTypes("enterpriseLogin", options, OPTION_TYPES, {
    "to userLogin": BROWSER_OPTIONS,
    'in "identityProvider"': ["idToken", "refreshToken"],
    'in "privateKey"': ["pem", "algorithm"],
  });
  const subject = readIdentityProvider(options.identityProvider);
  validateRegisteredClient("enterpriseLogin", options);
  return unattendedCredentials(options, (attempt) =>
    exchangeForGrant(options.identityProvider, subject, attempt),
  );
}
