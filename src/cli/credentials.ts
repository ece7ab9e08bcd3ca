// How a command gets the credentials for its target.
import { userLogin } from "../auth/client/user-login.js";
import { asFixedHeader, hasOwnToken, sharedLoginOptions, storedLogin } from "../host/logins.js";
import type { Credentials } from "../transports/http/client/target.js";
import { resolveTarget, type CommandLine } from "./command-line.js";

interface Endpoint {
  url: string;
  headers?: Record<string, string>;
}

/**
 * Returns the credentials for a target, unless it has its own token. They use the stored login, and
 * begin a new one only if someone is at the terminal to finish it.
 */
export function credentialsFor(target: Endpoint): Credentials | undefined {
  if (hasOwnToken(target)) return undefined;
  if (process.stdin.isTTY && process.stderr.isTTY) return userLogin(sharedLoginOptions());
  return storedLogin(target, 'Send its token with --header "Authorization: Bearer TOKEN".');
}

/** Returns the stored `Authorization` value for a URL, refreshed if need be. It never logs in. */
export async function storedAuthorization(url: string): Promise<string | undefined> {
  return asFixedHeader(await userLogin(sharedLoginOptions()).authorization(url));
}

/** Returns the HTTP server that a command line names. */
export async function resolveEndpoint(line: CommandLine): Promise<Endpoint> {
  if (line.positionals.length > 0) throw new Error("Put --url before the server's URL.");
  const { target } = await resolveTarget(line);
  if ("url" in target) return target;
  throw new Error("Only HTTP servers have logins. A stdio server takes its secrets with --env.");
}
