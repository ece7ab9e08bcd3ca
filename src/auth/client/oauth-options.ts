import type { Fetch } from "../../util/http/client-adapter.js";
import { readScopes } from "../challenge.js";
import type { OptionTypes } from "../options.js";
import type { OAuthMessage } from "../requests.js";

/** The options that all kinds of credentials share. */
export interface OAuthOptions {
  /**
   * The only issuer to use. A client secret needs it, unless the issuer is on the server's host.
   */
  issuer?: string;
  /**
   * Lets `issuer` leave PKCE out of its metadata, give bearer tokens another type, use another word
   * for the tenant in its own name, and refuse the `resource` parameter. Entra, Cognito and Slack
   * need it. A stored login remembers it.
   */
  lenient?: boolean;
  /**
   * Uses only tokens that are bound to a key of this client's (DPoP). Without this, they are bound
   * where the server or the issuer requires it. Either way, DPoP needs the package `jose`.
   */
  dpop?: boolean;
  /** Scopes to ask for in addition to those that the server names. */
  scopes?: readonly string[];
  /** Origins that a server may name although they are private, or have no TLS. */
  trustedOrigins?: readonly string[];
  /** Makes the OAuth requests. If it is given, host names are not resolved to check their zone. */
  fetch?: Fetch;
  /** @internal Hears each request and response of a login. */
  onMessage?(message: OAuthMessage): void;
}

/** The type of each of the `OAuthOptions`. */
export const OAUTH_OPTION_TYPES: OptionTypes<OAuthOptions> = {
  issuer: "a string",
  lenient: "true or false",
  dpop: "true or false",
  scopes: "a list",
  trustedOrigins: "a list",
  fetch: "a function",
  onMessage: "a function",
};

/** Throws unless an option holds the URL of an issuer. */
export function validateIssuerUrl(option: string, issuer: string): void {
  if (!/^https?:\/\//i.test(issuer) || !URL.canParse(issuer))
    throw new TypeError(`${option} must be a whole URL, not "${issuer}".`);
}

/** Throws for values that have the right types, but cannot work. */
export function validateOAuthOptions({ issuer, lenient, scopes }: OAuthOptions): void {
  readScopes("scopes", scopes);
  if (issuer !== undefined) validateIssuerUrl("issuer", issuer);
  if (lenient && issuer === undefined)
    throw new TypeError("lenient needs the issuer that it applies to.");
}
