// The logins that `tenon login` keeps, which every command and a host can use.
import { homedir } from "node:os";
import { join } from "node:path";
import { OFFLINE_ACCESS_SCOPE, schemeOf } from "../auth/challenge.js";
import { fileStore } from "../auth/client/file-store.js";
import { userLogin } from "../auth/client/user-login.js";
import type { Credentials, HttpTarget } from "../transports/http/client/target.js";
import { displayUrl, readUrl } from "../util/http/urls.js";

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
export function hasOwnToken({ headers = {} }: HttpTarget): boolean {
  return Object.keys(headers).some((name) => name.toLowerCase() === "authorization");
}

/**
 * Returns credentials that use and refresh the stored login, and never begin a new one. `tokenHint`
 * says how to send a token to a server that has no OAuth.
 */
export function storedLogin(target: HttpTarget, tokenHint: string): Credentials {
  return userLogin({
    ...sharedLoginOptions(),
    beforeLogin({ previous, discovered, scopes }) {
      const url = readUrl(target.url);
      if (discovered.usesDefaultEndpoints) {
        throw new Error(
          `${displayUrl(url)} answered 401, and publishes no OAuth metadata. ${tokenHint}`,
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

/** Returns an `Authorization` value for the checker. It throws if the value needs proofs. */
export function asFixedHeader(authorization: string | undefined): string | undefined {
  if (schemeOf(authorization) !== "DPoP") return authorization;
  throw new Error(
    "The login's token is bound to a key (DPoP), and the checker sends no proofs. To check the server, let it take a bearer token.",
  );
}

function lacksCredentials(target: object): target is HttpTarget {
  const { url, auth } = target as Partial<HttpTarget>;
  return url !== undefined && !auth && !hasOwnToken(target as HttpTarget);
}

/** Gives a remote server the stored login, unless it has credentials of its own. */
export function withStoredLogin<Target extends object>(target: Target): Target {
  if (!lacksCredentials(target)) return { ...target };
  return { ...target, auth: storedLogin(target, 'Send its token in the entry\'s "headers".') };
}

/** Returns the sentence to add when a server answers 401 to a host that uses no logins. */
export function loginHint(target: object): string {
  return lacksCredentials(target)
    ? " To use a login of `tenon login`, give the host logins: true."
    : "";
}
