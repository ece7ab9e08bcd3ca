// Makes a client's DPoP key, and signs proofs with it. This file is loaded when a login first needs
// a proof. It is handed `jose` and imports nothing else that loads at start.
// Spec: https://www.rfc-editor.org/rfc/rfc9449#section-4.2
import type * as Jose from "jose";
import type { DpopKey } from "../client/store.js";
import { dpopHash } from "./hash.js";

/** The HTTP request that a proof is for. */
export interface ProofSubject {
  method: string;
  url: URL;
  nonce: string | undefined;
  /** The token that the request presents. A token request has none. */
  accessToken?: string;
}

/** A key, ready for use. */
export interface ProofSigner {
  /** The SHA-256 thumbprint of the public key, by which tokens and codes are bound to it. */
  thumbprint: string;
  sign(subject: ProofSubject): Promise<string>;
}

/** The members of a JWK that belong to its public key, whatever the key's type. */
const PUBLIC_MEMBERS = ["kty", "crv", "x", "y", "e", "n"];

/** Makes a new key. It can be exported, because it has to be stored with its login. */
export async function generateDpopKey(jose: typeof Jose, alg: string): Promise<DpopKey> {
  const { privateKey } = await jose.generateKeyPair(alg, { extractable: true });
  return { ...(await jose.exportJWK(privateKey)), alg } as DpopKey;
}

/** Imports a stored key. It throws if the key is damaged. */
export async function importDpopKey(jose: typeof Jose, key: DpopKey): Promise<ProofSigner> {
  const { alg, ...members } = key;
  const privateKey = await jose.importJWK(members, alg);
  const jwk = Object.fromEntries(
    Object.entries(members).filter(([name]) => PUBLIC_MEMBERS.includes(name)),
  );
  return {
    thumbprint: await jose.calculateJwkThumbprint(jwk),
    sign: async ({ method, url, nonce, accessToken }) =>
      new jose.SignJWT({
        jti: crypto.randomUUID(),
        htm: method,
        htu: url.origin + url.pathname,
        ath: accessToken && (await dpopHash(jose, accessToken)),
        nonce,
      })
        .setProtectedHeader({ typ: "dpop+jwt", alg, jwk })
        .setIssuedAt()
        .sign(privateKey),
  };
}
