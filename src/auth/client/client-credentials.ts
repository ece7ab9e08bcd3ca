// The client credentials grant, in which a program acts for itself and no user is asked.
// Spec: https://www.rfc-editor.org/rfc/rfc6749#section-4.4
import type { Credentials } from "../../transports/http/client/target.js";
import { validateOptionTypes, type OptionTypes } from "../options.js";
import {
  REGISTERED_CLIENT_TYPES,
  validateRegisteredClient,
  type RegisteredClient,
} from "./client-authentication.js";
import { OAUTH_OPTION_TYPES, type OAuthOptions } from "./oauth-options.js";
import { clientCredentialsScopes } from "./providers.js";
import { BROWSER_OPTIONS, unattendedCredentials } from "./unattended.js";

/** The options of `clientCredentials`: a registered client, with either a secret or a key. */
export interface ClientCredentialsOptions extends OAuthOptions, RegisteredClient {}

const OPTION_TYPES: OptionTypes<ClientCredentialsOptions> = {
  ...OAUTH_OPTION_TYPES,
  ...REGISTERED_CLIENT_TYPES,
};

/**
 * Makes credentials that get a token for the program itself when a server asks for one. Pass the
 * result as a target's `auth`.
 *
 * @example
 * const issuer = "https://sso.example.com";
 * const auth = clientCredentials({ issuer, clientId: "job", clientSecret });
 * const client = await connect({ url: "https://desk.example.com/mcp", auth });
 */
export function clientCredentials(options: ClientCredentialsOptions): Credentials {
  validateOptionTypes("clientCredentials", options, OPTION_TYPES, {
    "to userLogin": BROWSER_OPTIONS,
    'in "privateKey"': ["pem", "algorithm"],
  });
  if (!options.clientId || !options.clientSecret?.trim() === !options.privateKey)
    throw new TypeError("clientCredentials needs a clientId, and a clientSecret or a privateKey.");
  validateRegisteredClient("clientCredentials", options);
  return unattendedCredentials(options, async ({ discovered, scopes }) => ({
    grant_type: "client_credentials",
    scope: clientCredentialsScopes(discovered.metadata, scopes).join(" "),
  }));
}
