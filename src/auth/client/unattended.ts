// What the grants without a browser share. Each makes a token request when a server asks for a token,
// and keeps the token in memory.
import type { Credentials } from "../../transports/http/client/target.js";
import { AuthError } from "../errors.js";
import {
  clientAssertionFields,
  identityAt,
  type RegisteredClient,
} from "./client-authentication.js";
import { emptyLogin } from "./discover-authorization.js";
import { issuerBinding } from "./registration.js";
import { memoryLoginStore } from "./store.js";
import { overlayOf } from "./store-overlay.js";
import type { LoginAttempt } from "./grant.js";
import type { OAuthOptions } from "./oauth-options.js";
import { credentialsOf, tokenManagers } from "./token-manager.js";
import { requestTokens, type Form } from "./tokens.js";

/** The options that only a login in a browser has. */
export const BROWSER_OPTIONS = [
  "store",
  "redirectUri",
  "open",
  "authorize",
  "clientName",
  "clientMetadataUrl",
];

/** Makes credentials from a grant's own fields, which are asked for anew for each token request. */
export function unattendedCredentials(
  options: OAuthOptions & Partial<RegisteredClient>,
  grantFields: (attempt: LoginAttempt) => Promise<Form>,
): Credentials {
  const enforceIssuerBinding = issuerBinding(options);
  const managerFor = tokenManagers(options, overlayOf(memoryLoginStore()), async (attempt) => {
    const { network, discovered, scopes } = attempt;
    const { metadata } = discovered;
    if (discovered.usesDefaultEndpoints) {
      const problem = "The server publishes no OAuth metadata. Give the issuer.";
      throw new AuthError("resource discovery", network.chosenUrls[0], problem);
    }
    enforceIssuerBinding(attempt);
    const login = await emptyLogin(attempt, identityAt(metadata, options), scopes);
    const form = async (): Promise<Form> => ({
      ...(await grantFields(attempt)),
      ...(await clientAssertionFields(options, metadata.issuer)),
    });
    const granted = await requestTokens(network, "token request", login, form, metadata);
    // No refresh token is kept, because asking for a new token costs the same as refreshing.
    return { ...granted, refreshToken: undefined };
  });
  return credentialsOf(managerFor);
}
