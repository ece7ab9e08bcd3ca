// The logins that all commands share.
import { homedir } from "node:os";
import { join } from "node:path";
import { OFFLINE_ACCESS_SCOPE } from "../auth/challenge.js";
import { fileStore } from "../auth/client/file-store.js";
import { userLogin } from "../auth/client/user-login.js";
import type { Credentials } from "../transports/http/client/target.js";
import { displayUrl, readUrl } from "../util/http/urls.js";
import { resolveTarget, type CommandLine } from "./command-line.js";

interface Endpoint {
  url: string;
  headers?: Record<string, string>;
}

const REFUSED = "refuses the stored login: it has ended, or the issuer withheld a scope";

/** Returns the path of the file that holds the logins. */
export function credentialsPath(): string {
  const { TENON_HOME, XDG_CONFIG_HOME, APPDATA } = process.env;
  const folder =
    TENON_HOME || join(XDG_CONFIG_HOME || APPDATA || join(homedir(), ".config"), "tenon");
  return join(folder, "credentials.json");
}

/** Returns the options that every command gives its OAuth client. */
export function sharedLoginOptions(): {
  store: ReturnType<typeof fileStore>;
  trustedOrigins: string[];
} {
  const trustedOrigins = process.env.TENON_TRUSTED_ORIGINS?.match(/[^\s,]+/g) ?? [];
  return { store: fileStore(credentialsPath()), trustedOrigins };
}

/** Whether a target brings its own `Authorization` header. */
export function hasOwnToken({ headers = {} }: Endpoint): boolean {
  return Object.keys(headers).some((name) => name.toLowerCase() === "authorization");
}

/**
 * Returns the credentials for a target, unless it has its own token. They use the stored login, and
 * begin a new one only if someone is at the terminal to finish it.
 */
export function credentialsFor(target: Endpoint): Credentials | undefined {
  if (hasOwnToken(target)) return undefined;
  if (process.stdin.isTTY && process.stderr.isTTY) return userLogin(sharedLoginOptions());
  return userLogin({
    ...sharedLoginOptions(),
    beforeLogin({ previous, discovered, scopes }) {
      const url = readUrl(target.url);
      if (discovered.usesDefaultEndpoints) {
        const hint = 'Send its token with --header "Authorization: Bearer TOKEN".';
        throw new Error(
          `${displayUrl(url)} answered 401, and publishes no OAuth metadata. ${hint}`,
        );
      }
      // The user will copy this command, so it may only hold words that a shell leaves alone.
      const safe = (word: string): boolean => /^\w[\w:/.@+=-]*$/.test(word);
      const added = scopes.some((one) => !previous?.scopes.includes(one));
      let need = "needs a login";
      if (previous?.accessToken) need = added ? "needs more scopes" : REFUSED;
      // A new login does not inherit the scopes of the old one, so the command has to name them.
      const kept = previous
        ? scopes.filter((one) => safe(one) && one !== OFFLINE_ACCESS_SCOPE)
        : [];
      const flags = kept.map((scope) => ` --scope ${scope}`).join("");
      const command = `tenon login --url ${safe(url.href) ? url.href : "URL"}${flags}`;
      throw new Error(`${displayUrl(url)} ${need}. Run: ${command}`);
    },
  });
}

/** Returns the stored `Authorization` value for a URL, refreshed if need be. It never logs in. */
export async function storedAuthorization(url: string): Promise<string | undefined> {
  return userLogin(sharedLoginOptions()).authorization(url);
}

/** Returns the HTTP server that a command line names. */
export async function resolveEndpoint(line: CommandLine): Promise<Endpoint> {
  if (line.positionals.length > 0) throw new Error("Put --url before the server's URL.");
  const { target } = await resolveTarget(line);
  if ("url" in target) return target;
  throw new Error("Only HTTP servers have logins. A stdio server takes its secrets with --env.");
}
