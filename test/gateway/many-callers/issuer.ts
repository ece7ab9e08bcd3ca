// An authorization server with just enough for a gateway to verify its tokens.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { exportJWK, generateKeyPair, SignJWT } from "jose";

export async function startIssuer() {
  const { publicKey, privateKey } = await generateKeyPair("ES256");
  const keys = [await exportJWK(publicKey)];
  const server = createServer((request, response) => {
    const body = request.url === "/keys" ? { keys } : { issuer: url, jwks_uri: `${url}/keys` };
    response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const tokenFor = (sub: string, aud: string) =>
    new SignJWT({ iss: url, sub, aud, client_id: "test" })
      .setProtectedHeader({ alg: "ES256", typ: "at+jwt" })
      .setExpirationTime("1h")
      .sign(privateKey);
  return { url, tokenFor, close: () => server.close().closeAllConnections() };
}
