// The resource server. It authenticates each request, answers a refused one with a challenge, and
// serves the metadata that tells clients where to get a token.
// Spec: https://modelcontextprotocol.io/specification/2026-07-28/basic/authorization
import type { Principal } from "../../protocol/caller.js";
import type {
  AuthVerdict,
  Protection,
  RequestHeaders,
} from "../../transports/http/server/options.js";
import type { Fetch } from "../../util/http/client-adapter.js";
import {
  ACCESS_TOKEN_SYNTAX,
  hasAllScopes,
  OFFLINE_ACCESS_SCOPE,
  readScopes,
  union,
  schemeOf,
} from "../challenge.js";
import { RESOURCE_METADATA_PATH, trimmedPath } from "../discovery.js";
import { schemePolicy, type ChallengeError, type DpopOptions } from "../dpop/scheme-policy.js";
import { validateOptionTypes, type OptionTypes } from "../options.js";
import { isSecureUrl, readTrustedOrigins } from "../url-policy.js";
import { jwtVerifier } from "./jwt.js";
import { loadJwtLibrary } from "./key-set.js";
import { impliedScopeAdder, scopeNames } from "./scope-names.js";
import {
  customVerifier,
  fixedTokenVerifier,
  TOKEN_EXPIRED,
  type TokenRefusal,
  type TokenVerifier,
  type Verify,
} from "./verifiers.js";

/**
 * The options of `protect`. Tokens are compared with `token`, passed to `verify`, or else verified
 * as JWTs of `issuer`.
 */
export interface ProtectOptions {
  /** The one token that is accepted. Its principal has the id "token" and holds `scopes`. */
  token?: string;
  /**
   * Checks a token, its audience included. It also gets the request's headers. If it throws, the
   * request gets 503.
   */
  verify?: Verify;
  /** The authorization server that clients are sent to, spelled exactly as in its own metadata. */
  issuer?: string;
  /** The endpoint's URL as clients see it. The default is where `serveHttp` listens. */
  resource?: string;
  /** The scopes that every request needs. Clients ask for these first. */
  scopes?: readonly string[];
  /** The narrower scopes that each broader scope includes. */
  impliedScopes?: Readonly<Record<string, readonly string[]>>;
  /** The `aud` to expect in JWTs, for an issuer that does not put `resource` there. */
  audience?: string;
  /**
   * The only clients whose JWTs are accepted. Their tokens may have `client_id` and no `aud`, as
   * Cognito's do, so list only clients that are used for this server alone.
   */
  clientIds?: readonly string[];
  /**
   * The claims that may hold a JWT's scopes. The first that a token has is read. The default is
   * `["scope", "scp"]`, and `["scp", "roles"]` also lets in Entra's tokens for programs.
   */
  scopeClaims?: readonly string[];
  /**
   * What the issuer wants before each scope's name, such as "api://desk/". Clients are told the long
   * names, tokens may hold either form, and the server's own code uses the short names.
   */
  scopePrefix?: string;
  /** The URL of the issuer's key set. The default comes from the issuer's metadata. */
  jwksUri?: string;
  /**
   * Takes only tokens that are bound to a client's key, each with a new proof of that key (DPoP).
   * It needs the package `jose`.
   */
  dpop?: boolean | DpopOptions;
  /** Origins that may be used without TLS. */
  trustedOrigins?: readonly string[];
  fetch?: Fetch;
}

const OPTION_TYPES: OptionTypes<ProtectOptions> = {
  token: "a string",
  verify: "a function",
  issuer: "a string",
  resource: "a string",
  scopes: "a list",
  impliedScopes: "a plain object",
  audience: "a string",
  clientIds: "a list",
  scopeClaims: "a list",
  scopePrefix: "a string",
  jwksUri: "a string",
  dpop: "true, false or an object",
  trustedOrigins: "a list",
  fetch: "a function",
};

function validateUrlOptions(options: ProtectOptions, trustedOrigins: string[]): void {
  for (const name of ["issuer", "resource", "jwksUri"] as const) {
    const given = options[name];
    if (given === undefined) continue;
    if (!/^https?:\/\/[^#\s]+$/i.test(given) || !URL.canParse(given))
      throw new TypeError(`${name} must be a whole URL with no fragment, not "${given}".`);
    const url = new URL(given);
    if (!isSecureUrl(url) && !trustedOrigins.includes(url.origin))
      throw new TypeError(`${name} must be HTTPS, on loopback or in trustedOrigins: "${given}".`);
  }
}

function verifierFor(options: ProtectOptions, scopes: readonly string[]): TokenVerifier {
  const { token, verify, issuer } = options;
  const trustedOrigins = readTrustedOrigins(options.trustedOrigins);
  validateUrlOptions(options, trustedOrigins);
  if (token !== undefined && (verify || issuer))
    throw new TypeError("A fixed token goes with neither verify nor issuer.");
  if (token !== undefined && options.dpop)
    throw new TypeError("A fixed token is bound to no key, so it does not go with dpop.");
  if ((token !== undefined || verify) && (options.audience || options.jwksUri))
    throw new TypeError("audience and jwksUri are for JWTs, and go with neither token nor verify.");
  for (const name of ["clientIds", "scopeClaims"] as const) {
    const list = options[name];
    if (list && (token !== undefined || verify))
      throw new TypeError(`${name} is for JWTs, and goes with neither token nor verify.`);
    if (list && (list.length === 0 || !list.every((one) => one && typeof one === "string")))
      throw new TypeError(`${name} takes a list of one or more names, none of them empty.`);
  }
  if (verify) return customVerifier(verify);
  if (issuer) return jwtVerifier({ ...options, issuer, trustedOrigins });
  if ("token" in options) return fixedTokenVerifier(token, scopes);
  throw new TypeError("protect needs a token, an issuer or a verify function.");
}

/**
 * Requires an access token at an HTTP endpoint. Pass the result as the `auth` option.
 *
 * @example
 * const auth = protect({ issuer: "https://sso.example.com", scopes: ["orders:read"] });
 * await serveHttp(server, { port: 3000, auth });
 */
export function protect(options: ProtectOptions): Protection {
  validateOptionTypes("protect", options, OPTION_TYPES, {
    "to the endpoint, beside auth": ["allowedHosts", "allowedOrigins"],
  });
  const { issuer } = options;
  const scopes = readScopes("scopes", options.scopes);
  if (scopes.includes(OFFLINE_ACCESS_SCOPE))
    throw new TypeError(
      `Leave ${OFFLINE_ACCESS_SCOPE} out of scopes: clients ask the issuer for it themselves.`,
    );
  const verifyToken = verifierFor(options, scopes);
  const schemes = schemePolicy(options.dpop);
  const { lengthen, shorten } = scopeNames(options.scopePrefix, scopes);
  const addImpliedScopes = impliedScopeAdder(options.impliedScopes);

  /** Returns the URLs by which an endpoint is known. Each of them is its audience. */
  function resourcesOf(address: string | undefined): string[] {
    if (options.resource) return [options.resource];
    if (!address) return [];
    const byName = address.replace("//127.0.0.1:", "//localhost:");
    return byName === address ? [address] : [address, byName];
  }

  /**
   * Returns the resource identifier for a request. The client controls the request's URL, so that
   * URL only chooses among the endpoint's own.
   */
  function resourceAt(url: string, address: string | undefined): string {
    const resources = resourcesOf(address);
    const resource = resources.find((one) => url.startsWith(`${new URL(one).origin}/`));
    if (resources[0]) return resource ?? resources[0];
    throw new Error(
      'protect needs "resource", the URL of the endpoint, unless serveHttp serves it.',
    );
  }

  function challenge(
    url: string,
    address: string | undefined,
    needed: readonly string[],
    error?: ChallengeError,
  ): string {
    const resource = issuer ? new URL(resourceAt(url, address)) : undefined;
    return schemes.challenges(
      {
        realm: resource ? undefined : "mcp",
        scope: lengthen(union(scopes, needed)).join(" "),
        resource_metadata:
          resource && resource.origin + RESOURCE_METADATA_PATH + trimmedPath(resource),
      },
      error,
    );
  }

  async function principalFor(
    token: string,
    resources: string[],
    headers: RequestHeaders | undefined,
  ): Promise<Principal | string> {
    if (!ACCESS_TOKEN_SYNTAX.test(token)) return "The token is malformed.";
    const found = await verifyToken(token, resources, headers);
    if (typeof found === "string") return found;
    return (found.expiresAt ?? Infinity) > Date.now()
      ? addImpliedScopes(shorten(found))
      : TOKEN_EXPIRED;
  }

  return {
    async authenticate(authorization = "", url, address, headers, request) {
      const scheme = schemeOf(authorization);
      const deny = ({ status = 401, message, code, headers }: TokenRefusal): AuthVerdict => {
        const error = code ? { code, description: message, scheme } : undefined;
        const challenges = status === 429 ? undefined : challenge(url, address, [], error);
        return { denial: { status, message, challenge: challenges, ...(headers && { headers }) } };
      };
      // A request with no credentials gets no error code (RFC 6750, section 3.1).
      if (!scheme) return deny({ message: schemes.needed });
      const wrongScheme = schemes.findSchemeProblem(scheme);
      if (wrongScheme) return deny(wrongScheme);
      // This throws if the endpoint's URL, and so the audience, is not known.
      if (issuer || scheme === "DPoP") resourceAt(url, address);
      const token = authorization.slice(scheme.length).trim();
      const resources = resourcesOf(address);
      const principal = await principalFor(token, resources, headers);
      if (typeof principal === "string") return deny({ message: principal, code: "invalid_token" });
      const presented = { scheme, token, principal, url, resources, headers, request };
      const unproven = await schemes.findBindingProblem(presented);
      if (unproven) return deny(unproven);
      if (hasAllScopes(principal.scopes, scopes)) return { principal };
      const message = `This server needs a token with the scopes: ${scopes.join(", ")}.`;
      return deny({ status: 403, message, code: "insufficient_scope" });
    },

    stepUp: (needed, _principal, url, address) =>
      challenge(url, address, needed, { code: "insufficient_scope" }),

    metadata(url, address) {
      if (!issuer || resourcesOf(address).length === 0 || !URL.canParse(url)) return undefined;
      const resource = resourceAt(url, address);
      const paths = [
        RESOURCE_METADATA_PATH + trimmedPath(new URL(resource)),
        RESOURCE_METADATA_PATH,
      ];
      if (!paths.includes(trimmedPath(new URL(url)))) return undefined;
      return {
        resource,
        authorization_servers: [issuer],
        scopes_supported: scopes.length > 0 ? lengthen(scopes) : undefined,
        bearer_methods_supported: ["header"],
        ...schemes.metadata,
      };
    },

    async listening() {
      // Without `jose` no token could be accepted, so its absence is reported at start-up.
      if (issuer && !options.verify) await loadJwtLibrary();
      await schemes.load();
    },
  };
}
