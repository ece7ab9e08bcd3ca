import { parseScopes } from "../../auth/challenge.js";
import { loginKeyOf, memoryLoginStore, type Login } from "../../auth/client/store.js";
import { userLogin, type UserLoginOptions } from "../../auth/client/user-login.js";
import { AuthError } from "../../auth/errors.js";
import { isSameIdentifier } from "../../auth/identifiers.js";
import { connect } from "../../connect.js";
import { revisionsToSpeak } from "../../inspector/pinned-revision.js";
import { credentialsPath, hasOwnToken, sharedLoginOptions } from "../../host/logins.js";
import { displayUrl, readUrl } from "../../util/http/urls.js";
import { printableLine } from "../../util/text.js";
import { parseCommandLine, type CommandLine } from "../command-line.js";
import { resolveEndpoint } from "../credentials.js";
import type { Subcommand } from "../subcommand.js";
import { print } from "../terminal.js";

const HELP = `Usage: tenon login [OPTIONS] --url URL
       tenon login [OPTIONS] --config FILE --server NAME

Logs in to a protected server through the browser. The other commands then use the
login, and refresh it.

  --scope SCOPE               ask for this scope too (may be repeated)
  --client-id ID              log in as a client that the issuer knows already
  --client-metadata-url URL   log in as the client that this document describes
  --redirect-uri URI          wait here for the browser (default: a free port on 127.0.0.1)
  --issuer URL                deal with this authorization server only
  --lenient                   let that server depart from the specification, as Entra,
                              Cognito and Slack do; the login remembers this
  --dpop                      bind the tokens to a key, even if the server does not require it

Environment:
  TENON_CLIENT_SECRET         the secret that goes with --client-id
  TENON_TRUSTED_ORIGINS       origins that a server may name although they are private
  TENON_HOME                  the folder of credentials.json (default: ~/.config/tenon)
  BROWSER                     the program that opens the login page`;

const FLAGS = {
  scope: { type: "string", multiple: true },
  "client-id": { type: "string" },
  "client-metadata-url": { type: "string" },
  "redirect-uri": { type: "string" },
  issuer: { type: "string" },
  lenient: { type: "boolean" },
  dpop: { type: "boolean" },
} as const;

/** Returns the OAuth client that the flags name, or else the one named for the last login. */
function clientFor(values: CommandLine<typeof FLAGS>["values"], last?: Login): UserLoginOptions {
  const { issuer, "client-id": clientId, "client-metadata-url": clientMetadataUrl } = values;
  const secret = process.env.TENON_CLIENT_SECRET || undefined;
  const redirectUri = values["redirect-uri"];
  const named = clientId ?? clientMetadataUrl;
  const sameIssuer = isSameIdentifier(issuer ?? last?.issuer, last?.issuer);
  const same = (named ?? last?.client.id) === last?.client.id && sameIssuer;
  if (values.lenient && !issuer)
    throw new Error("--lenient needs --issuer, with the URL of the one issuer that it applies to.");
  const chosen =
    same && last?.lenient
      ? { issuer: last.issuer, lenient: true }
      : { issuer, lenient: values.lenient };
  if (!last || !same || last.client.source === "registered")
    return {
      ...chosen,
      clientId,
      clientSecret: clientId && secret,
      clientMetadataUrl,
      redirectUri,
    };
  const { client } = last;
  const kept =
    client.source === "given"
      ? { issuer: last.issuer, clientId: client.id, clientSecret: secret ?? client.secret }
      : { clientMetadataUrl: client.id };
  return { ...chosen, ...kept, redirectUri: redirectUri ?? client.redirectUri };
}

async function run(args: string[]): Promise<number> {
  const line = parseCommandLine(args, FLAGS);
  const { values } = line;
  const target = await resolveEndpoint(line);
  if (hasOwnToken(target)) throw new Error("This target has an Authorization header already.");
  const { store, trustedOrigins } = sharedLoginOptions();
  const url = readUrl(target.url);
  const key = loginKeyOf(url);
  const client = clientFor(values, await store.read(key));
  // The old login stays in place until the server has accepted the new one.
  const draft = memoryLoginStore();
  const unpublished = new AuthError("resource discovery", url, "It publishes no OAuth metadata.");
  let asked = true;
  const auth = userLogin({
    store: draft,
    trustedOrigins,
    scopes: parseScopes(values.scope),
    dpop: values.dpop,
    ...client,
    beforeLogin({ discovered }) {
      if (!asked && discovered.usesDefaultEndpoints) throw unpublished;
    },
  });
  const revisions = revisionsToSpeak(values.revision);
  await (await connect({ ...target, auth }, { name: "tenon", revisions })).close();
  if (!(await draft.read(key))) {
    // Some servers let anyone connect, and want a token only for a call.
    asked = false;
    const { signal } = new AbortController();
    await auth
      .challenged({
        url: url.href,
        status: 401,
        header: undefined,
        sent: undefined,
        attempt: 1,
        signal,
      })
      .catch((error: unknown) => {
        if (error !== unpublished) throw error;
      });
  }
  const login = await draft.read(key);
  if (!login) {
    print(`${displayUrl(url)} needs no login.`);
    return 0;
  }
  await store.update(key, () => login);
  print(`Logged in to ${displayUrl(url)} at ${printableLine(login.issuer)}.`);
  const kept = login.dpopKey ? "The tokens and their DPoP key" : "The tokens";
  print(`${kept} are in ${credentialsPath()}.`);
  return 0;
}

export const loginCommand: Subcommand = { help: HELP, run };
