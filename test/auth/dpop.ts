// A client's side of DPoP, written apart from Tenon's so that tests can send any proof.
import { createHash } from "node:crypto";
import { calculateJwkThumbprint, exportJWK, generateKeyPair, SignJWT } from "jose";
import { fetchHandler, type ServerOptions } from "mcp-tenon";
import { protect, type ProtectOptions } from "mcp-tenon/auth";
import { closing, notes, stateless } from "./support.js";

export const RESOURCE = "https://notes.example/api/mcp";

export const hashOf = (token: string) => createHash("sha256").update(token).digest("base64url");

/** A key, an opaque token that is bound to it, and a way to sign proofs for that token. */
export async function keyHolder(id = "ada", alg = "ES256") {
  const { publicKey, privateKey } = await generateKeyPair(alg, { extractable: true });
  const jwk = await exportJWK(publicKey);
  const jkt = await calculateJwkThumbprint(jwk);
  const token = `${id}:${jkt}`;
  const proof = (claims = {}, header = {}, key: CryptoKey | Uint8Array = privateKey) =>
    new SignJWT({
      jti: crypto.randomUUID(),
      htm: "POST",
      htu: RESOURCE,
      iat: Math.floor(Date.now() / 1000),
      ath: hashOf(token),
      ...claims,
    })
      .setProtectedHeader({ typ: "dpop+jwt", alg, jwk, ...header })
      .sign(key);
  return { token, jkt, jwk, privateKey, proof };
}

/** Plays an introspection. A token is a principal's id, and then the key that it is bound to. */
export function introspect(token: string) {
  const [id, jkt] = token.split(":");
  return { id, scopes: ["read"], claims: { active: true, ...(jkt && { cnf: { jkt } }) } };
}

/** A call of a tool with these credentials, ready for `fetch`. */
export function provenCall(authorization?: string, dpop?: string, name = "whoami") {
  const request = stateless("tools/call", { name }, authorization);
  return { ...request, headers: { ...request.headers, ...(dpop !== undefined && { dpop }) } };
}

/** An instance behind a reverse proxy, which gives it requests under another scheme, host and path. */
export function dpopInstance(options: ProtectOptions = {}, settings: Partial<ServerOptions> = {}) {
  const { server, ran, errors } = notes(settings);
  const issuer = "https://sso.example";
  const auth = protect({ issuer, verify: introspect, resource: RESOURCE, dpop: true, ...options });
  const handle = closing(fetchHandler(server, { auth, allowedHosts: ["*"] }));
  async function call(authorization?: string, dpop?: string, name?: string, path = "/mcp") {
    const request = new Request(`http://inner:3000${path}`, provenCall(authorization, dpop, name));
    const response = await handle(request);
    const { status, headers } = response;
    const text = await response.text();
    return { status, headers, text, challenge: headers.get("www-authenticate") };
  }
  return { server, ran, errors, handle, call };
}
