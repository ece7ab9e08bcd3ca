// The client credentials grant: a program acts for itself, and no user is asked.
import type { Credentials } from "../../transports/http/client/target.js";
import { AuthError } from "../errors.js";
import { loadJose } from "../jose.js";
import { vetKinds, type Kinds } from "../options.js";
import { issuerBinding } from "./identity.js";
import { keepers, OAUTH_KINDS, type OAuthOptions } from "./keeper.js";
import { overlayOf } from "./overlay.js";
import { memoryLoginStore } from "./store.js";
import { emptyLogin } from "./survey.js";
import { methodFor, requestTokens } from "./tokens.js";

/** A key that signs JWTs. */
interface SigningKey {
  /** PKCS #8, which begins with `-----BEGIN PRIVATE KEY-----`. */
  pem: string;
  /** Such as "ES256" or "RS256". */
  algorithm: string;
  /** The `kid` that the issuer knows it by. */
  id?: string;
}

/** A registered client, with either a secret or a key. */
export interface ClientCredentialsOptions extends OAuthOptions {
  clientId: string;
  clientSecret?: string;
  /** Needs the package `jose`. */
  privateKey?: SigningKey;
}

const KINDS: Kinds<ClientCredentialsOptions> = {
  ...OAUTH_KINDS,
  clientId: "a string",
  clientSecret: "a string",
  privateKey: "an object",
};

function vetKey(key: SigningKey): void {
  vetKinds("privateKey", key, { pem: "a string", algorithm: "a string", id: "a string" });
  if (!key.pem || !key.algorithm) throw new TypeError("privateKey needs a pem and an algorithm.");
}

/** RFC 7523. The audience is the issuer, as another server could claim its token endpoint. */
async function assertion(clientId: string, key: SigningKey, issuer: string): Promise<string> {
  const { importPKCS8, SignJWT } = await loadJose("Signing a JWT");
  try {
    return await new SignJWT({
      iss: clientId,
      sub: clientId,
      aud: issuer,
      jti: crypto.randomUUID(),
    })
      .setProtectedHeader({ alg: key.algorithm, kid: key.id })
      .setIssuedAt()
      .setExpirationTime("5 minutes")
      .sign(await importPKCS8(key.pem.trim(), key.algorithm));
  } catch {
    const problem = `privateKey.pem is not an unencrypted PKCS #8 key for ${key.algorithm}. "openssl pkey -in FILE" prints a key in that form.`;
    throw new AuthError("token request", issuer, problem);
  }
}

/** Gets tokens for the program itself when a server asks for them. Pass the result as `auth`. */
export function clientCredentials(options: ClientCredentialsOptions): Credentials {
  vetKinds("clientCredentials", options, KINDS, {
    "to userLogin": [
      "store",
      "redirectUri",
      "open",
      "authorize",
      "clientName",
      "clientMetadataUrl",
    ],
    'in "privateKey"': ["pem", "algorithm"],
  });
  const { clientId: id, privateKey } = options;
  if (privateKey) vetKey(privateKey);
  const secret = options.clientSecret?.trim() || undefined;
  if (!id || !secret === !privateKey)
    throw new TypeError("clientCredentials needs a clientId, and a clientSecret or a privateKey.");
  const bind = issuerBinding(options);

  const keeperOf = keepers(options, overlayOf(memoryLoginStore()), async (attempt) => {
    const { network, survey, scopes } = attempt;
    const { metadata } = survey;
    if (survey.guessed) {
      const problem = "The server publishes no OAuth metadata. Give the issuer.";
      throw new AuthError("resource discovery", network.given[0], problem);
    }
    bind(attempt);
    const method = privateKey ? "private_key_jwt" : methodFor(metadata, secret);
    const login = await emptyLogin(
      network,
      survey,
      { id, secret, method, source: "given" },
      scopes,
    );
    const granted = await requestTokens(network, "token request", login, {
      grant_type: "client_credentials",
      scope: scopes.join(" "),
      ...(privateKey && {
        client_assertion_type: "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
        client_assertion: await assertion(id, privateKey, metadata.issuer),
      }),
    });
    // Asking anew is as cheap as refreshing.
    return { ...granted, refreshToken: undefined };
  });

  return {
    authorization: (url) => keeperOf(url).authorization(),
    challenged: (challenge) => keeperOf(challenge.url).challenged(challenge),
  };
}
