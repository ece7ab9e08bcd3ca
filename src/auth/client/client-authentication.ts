// How a client that an issuer knows already proves who it is: with a secret, or with a signed JWT.
// Spec: https://www.rfc-editor.org/rfc/rfc7523#section-2.2
import type { IssuerMetadata } from "../discovery.js";
import { AuthError } from "../errors.js";
import { loadJose } from "../jose.js";
import { validateOptionTypes, type OptionTypes } from "../options.js";
import type { ClientIdentity } from "./store.js";
import { chooseAuthMethod, type Form } from "./tokens.js";

/** A private key that signs JWTs. */
export interface SigningKey {
  /** The key in PKCS #8 form, which begins with `-----BEGIN PRIVATE KEY-----`. */
  pem: string;
  /** The signing algorithm, such as "ES256" or "RS256". */
  algorithm: string;
  /** The `kid` by which the issuer knows the key. */
  id?: string;
}

/** A client that is registered with an issuer, and its secret or key if it has one. */
export interface RegisteredClient {
  clientId: string;
  clientSecret?: string;
  /** The key to authenticate with in place of a secret. It needs the package `jose`. */
  privateKey?: SigningKey;
}

/** The type of each field of a `RegisteredClient`. */
export const REGISTERED_CLIENT_TYPES: OptionTypes<RegisteredClient> = {
  clientId: "a string",
  clientSecret: "a string",
  privateKey: "an object",
};

/** Throws for a client that no issuer would accept. `owner` names what it was given to. */
export function validateRegisteredClient(
  owner: string,
  { clientId, clientSecret, privateKey }: Partial<RegisteredClient>,
): void {
  if (!clientId) throw new TypeError(`${owner} needs a clientId.`);
  if (!privateKey) return;
  validateOptionTypes("privateKey", privateKey, {
    pem: "a string",
    algorithm: "a string",
    id: "a string",
  });
  if (!privateKey.pem || !privateKey.algorithm)
    throw new TypeError("privateKey needs a pem and an algorithm.");
  if (clientSecret?.trim())
    throw new TypeError(`${owner} takes a clientSecret or a privateKey, but not both.`);
}

/** Returns how a client identifies itself at an issuer. Without a `clientId`, it sends none. */
export function identityAt(
  metadata: IssuerMetadata,
  { clientId = "", clientSecret, privateKey }: Partial<RegisteredClient>,
): ClientIdentity {
  const secret = clientSecret?.trim() || undefined;
  const method = privateKey ? "private_key_jwt" : chooseAuthMethod(metadata, secret);
  return { id: clientId, secret, method, source: "given" };
}

/**
 * Returns the fields by which a client with a key authenticates one request. The JWT's audience is
 * the issuer and not the token endpoint, because another issuer could list that endpoint as its own.
 */
export async function clientAssertionFields(
  { clientId, privateKey: key }: Partial<RegisteredClient>,
  issuer: string,
): Promise<Form> {
  if (!key) return {};
  const { importPKCS8, SignJWT } = await loadJose("Signing a JWT");
  try {
    const claims = { iss: clientId, sub: clientId, aud: issuer, jti: crypto.randomUUID() };
    return {
      client_assertion_type: "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
      client_assertion: await new SignJWT(claims)
        .setProtectedHeader({ alg: key.algorithm, kid: key.id })
        .setIssuedAt()
        .setExpirationTime("5 minutes")
        .sign(await importPKCS8(key.pem.trim(), key.algorithm)),
    };
  } catch {
    const problem = `privateKey.pem is not an unencrypted PKCS #8 key for ${key.algorithm}. "openssl pkey -in FILE" prints a key in that form.`;
    throw new AuthError("token request", issuer, problem);
  }
}
