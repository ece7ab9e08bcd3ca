import { scopesIn } from "../auth/challenge.js";
import { keyOf, memoryStore } from "../auth/client/store.js";
import { userLogin } from "../auth/client/user-login.js";
import { AuthError } from "../auth/errors.js";
import { selectRevisions } from "../protocol/revisions.js";
import { connect } from "../transports/connect.js";
import { readUrl, shown } from "../transports/http/client/target.js";
import { credentialsPath, hasOwnToken, resolveEndpoint, sharedOptions } from "./credentials.js";
import { parseCommandLine } from "./target.js";
import { plainLine, print } from "./terminal.js";

/** The text of `tenon login --help`. */
export const help = `Usage: tenon login [OPTIONS] --url URL
       tenon login [OPTIONS] --config FILE --server NAME

Logs in to a protected server through the browser. The other commands then use the
login, and refresh it.

  --scope SCOPE               ask for this scope too (may be repeated)
  --client-id ID              log in as a client that the issuer knows already
  --client-metadata-url URL   log in as the client that this document describes
  --redirect-uri URI          wait here for the browser (default: a free port on 127.0.0.1)
  --issuer URL                deal with this authorization server only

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
} as const;

/** Runs `tenon login`. */
export async function run(args: string[]): Promise<number> {
  const line = parseCommandLine(args, FLAGS);
  const { values } = line;
  const target = await resolveEndpoint(line);
  if (hasOwnToken(target)) throw new Error("This target has an Authorization header already.");
  const { store, trustedOrigins } = sharedOptions();
  const url = readUrl(target.url);
  const key = keyOf(url);
  const old = await store.read(key);
  // A client that the user once named is kept until they name another, or log out.
  const named = values["client-id"] ?? values["client-metadata-url"];
  const kept = !named && old?.client.source !== "registered" ? old?.client : undefined;
  const given = kept?.source === "given" ? kept : undefined;
  const clientId = values["client-id"] ?? given?.id;
  // The old login stays in place until the server has accepted the new one.
  const draft = memoryStore();
  const unpublished = new AuthError("resource discovery", url, "It publishes no OAuth metadata.");
  let asked = true;
  const auth = userLogin({
    store: draft,
    trustedOrigins,
    scopes: scopesIn(values.scope),
    issuer: values.issuer ?? (given && old?.issuer),
    clientId,
    clientSecret: clientId && (process.env.TENON_CLIENT_SECRET ?? given?.secret),
    clientMetadataUrl: values["client-metadata-url"] ?? (given ? undefined : kept?.id),
    redirectUri: values["redirect-uri"] ?? kept?.redirectUri,
    beforeLogin({ survey }) {
      if (!asked && survey.guessed) throw unpublished;
    },
  });
  const wanted = values.revision === undefined ? undefined : [values.revision];
  const revisions = selectRevisions(wanted).map(({ revision }) => revision);
  const client = await connect({ ...target, auth }, { name: "tenon", revisions });
  await client.close();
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
    print(`${shown(url)} needs no login.`);
    return 0;
  }
  await store.update(key, () => login);
  print(`Logged in to ${shown(url)} at ${plainLine(login.issuer)}.`);
  print(`The tokens are in ${credentialsPath()}.`);
  return 0;
}
