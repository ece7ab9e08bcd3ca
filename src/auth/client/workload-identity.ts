// Workload identity federation. A program trades the JWT that its platform has given it, such as a
// Kubernetes service account token or a SPIFFE JWT-SVID, for an access token. It needs no secret.
// Spec: https://github.com/modelcontextprotocol/modelcontextprotocol/pull/1933
import type { Credentials } from "../../transports/http/client/target.js";
import { fileSystem } from "../../util/atomic-write.js";
import { messageOf, printableLine } from "../../util/text.js";
import { AuthError } from "../errors.js";
import { isSameIdentifier } from "../identifiers.js";
import { validateOptionTypes, type OptionTypes } from "../options.js";
import { audiencesOf, JWT_BEARER_GRANT, readTokenSource, type TokenSource } from "./assertions.js";
import type { LoginAttempt } from "./grant.js";
import { OAUTH_OPTION_TYPES, type OAuthOptions } from "./oauth-options.js";
import { BROWSER_OPTIONS, unattendedCredentials } from "./unattended.js";

/** The options of `workloadIdentity`. It needs either `tokenFile` or `token`. */
export interface WorkloadIdentityOptions extends OAuthOptions {
  /** The file that holds the workload's JWT. It is read for each token request, so it may rotate. */
  tokenFile?: string;
  /** The workload's JWT, or a function that gives the current one. */
  token?: TokenSource;
  /** The client to ask as, for an issuer that wants one. */
  clientId?: string;
}

const OPTION_TYPES: OptionTypes<WorkloadIdentityOptions> = {
  ...OAUTH_OPTION_TYPES,
  tokenFile: "a string",
  token: "a string or a function",
  clientId: "a string",
};

async function readTokenFile(path: string): Promise<string> {
  try {
    return await fileSystem().readFile(path, "utf8");
  } catch (cause) {
    throw new Error(`Cannot read the workload's token in ${path}: ${messageOf(cause)}`, { cause });
  }
}

/**
 * Throws unless a JWT names this issuer, or its token endpoint, as its audience. The server chose the
 * issuer, and whoever gets the JWT can use it.
 */
function requireAudience(jwt: string, { network, discovered }: LoginAttempt): void {
  const { issuer, token_endpoint: tokenEndpoint } = discovered.metadata;
  const audiences = audiencesOf(jwt);
  if (audiences.some((one) => isSameIdentifier(one, issuer) || one === tokenEndpoint)) return;
  const meantFor =
    audiences.length > 0 ? `is for "${audiences.join('", "')}"` : "names no audience";
  const problem = `The server names the issuer "${printableLine(issuer, 300)}", but the workload's token ${printableLine(meantFor, 300)}, so it was not sent. If the token is meant for that issuer, give it as the issuer.`;
  throw new AuthError("resource discovery", network.chosenUrls[0], problem);
}

/**
 * Makes credentials that get a token with the workload's own JWT when a server asks for one. Pass the
 * result as a target's `auth`. The JWT goes only to `issuer`, or without that to its own audience.
 *
 * @example
 * const auth = workloadIdentity({ tokenFile: "/var/run/secrets/tokens/sso" });
 * const client = await connect({ url: "https://desk.example.com/mcp", auth });
 */
export function workloadIdentity(options: WorkloadIdentityOptions): Credentials {
  validateOptionTypes("workloadIdentity", options, OPTION_TYPES, {
    "to userLogin": BROWSER_OPTIONS,
    "to clientCredentials": ["clientSecret", "privateKey"],
  });
  const { tokenFile, token } = options;
  const source = tokenFile ? () => readTokenFile(tokenFile) : token;
  if (!source || (tokenFile && token))
    throw new TypeError("workloadIdentity needs either a tokenFile or a token.");
  // An error about a file names its path, which would show a token that was given in its place.
  if (tokenFile && /^\s*eyJ[\w-]*\.[\w-]+\./.test(tokenFile))
    throw new TypeError("tokenFile takes a path. Give the JWT itself as token.");
  return unattendedCredentials(options, async (attempt) => {
    const name = tokenFile ? `The file ${tokenFile}` : "token";
    const assertion = await readTokenSource(name, source, attempt.network.signal);
    if (options.issuer === undefined) requireAudience(assertion, attempt);
    return { grant_type: JWT_BEARER_GRANT, assertion, scope: attempt.scopes.join(" ") };
  });
}
