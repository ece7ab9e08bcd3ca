// Tests which signed JWTs are accepted, and what a handler learns from them.
import { CompactSign, exportJWK, generateKeyPair } from "jose";
import { fetchHandler } from "mcp-tenon";
import { protect } from "mcp-tenon/auth";
import { serveHttp } from "mcp-tenon/node";
import { expect, it } from "vitest";
import { stringifyJson } from "../../src/util/json/stringify.js";
import { send } from "../http/wire.js";
import { closing, notes, stateless } from "./support.js";

const [issuer, resource] = ["https://sso.example", "https://notes.example/mcp"];
const { privateKey, publicKey } = await generateKeyPair("ES256");
const keys = [await exportJWK(publicKey)];
const jwksUri = `${issuer}/keys`;
const fetch = async () => Response.json({ keys });
const base = { iss: issuer, aud: resource, sub: "ada", exp: Math.floor(Date.now() / 1000) + 3600 };
const auth = protect({ issuer, resource, jwksUri, fetch });

async function bearer(claims: object, typ?: string) {
  const payload = new TextEncoder().encode(stringifyJson({ ...base, ...claims }));
  const signer = new CompactSign(payload).setProtectedHeader({ alg: "ES256", typ });
  return `Bearer ${await signer.sign(privateKey)}`;
}
const verdictOn = async (claims: object, typ?: string) =>
  auth.authenticate(await bearer(claims, typ), resource);

it.each<[object, string?]>([
  [{ token_use: "id" }],
  [{ token_use: "id" }, "at+jwt"],
  ...["ID", "Refresh", "Offline", "Logout", "Serialized-ID"].map((typ): [object] => [{ typ }]),
  [{ tokenName: "id_token", tokenType: "JWTToken" }],
  [{ tokenName: "refresh_token", token_type: "Bearer" }],
  [{ token_usage: "identity_token" }],
  [{ token_type: "urn:ietf:params:oauth:token-type:id_token" }],
  [{ tokenType: "refresh-token" }],
  [{ type: "refresh" }],
  [{ tty: "idt" }],
  [{ at_hash: "x", scope: "read" }],
  [{ c_hash: "x" }],
  [{ nonce: "n", azp: "app", auth_time: 1 }, "JWT"],
  [{ events: { "http://schemas.openid.net/event/backchannel-logout": {} } }, "JWT"],
  ...["ID", "id_token+jwt", "application/logout+jwt", "secevent+jwt", "oauth-id-jag+jwt"].map(
    (typ): [object, string] => [{ scope: "read" }, typ],
  ),
])("a token with %j and the type %s gets 401", async (claims, typ) => {
  expect(await verdictOn(claims, typ)).toMatchObject({
    denial: { status: 401, message: expect.stringContaining("not an access token") },
  });
});

it.each<[string, object, string?]>([
  ["no mark at all", {}],
  ["RFC 9068", { client_id: "app", scope: "read" }, "at+jwt"],
  ["RFC 9068, as a media type", { nonce: "n" }, "application/AT+JWT"],
  ["Keycloak", { typ: "Bearer", nonce: "n", azp: "app", sid: "s" }, "JWT"],
  ["Cognito", { token_use: "access", auth_time: 1, client_id: "app" }],
  ["Entra, for a user", { scp: "read", nonce: "n", idtyp: "user" }, "JWT"],
  ["Entra, for a program", { roles: ["Read"], azp: "app", idtyp: "app" }, "JWT"],
  ["Auth0", { scope: "openid read", azp: "app", gty: "refresh_token" }, "JWT"],
  ["Okta", { scp: ["read"], cid: "app" }, "application/okta-internal-at+jwt"],
  ["ForgeRock", { tokenName: "access_token", token_type: "Bearer", nonce: "n" }, "JWT"],
  ["claims of the issuer's own", { type: "customer", events: { concert: 2 } }],
])("an access token in the style of %s passes", async (_style, claims, typ) => {
  expect(await verdictOn(claims, typ)).toMatchObject({ principal: { id: "ada" } });
});

it("claims keep every digit, and a subject that is a number is nobody", async () => {
  const tenants = [1234567890123456789n, 1234567890123456788n];
  const verdict = await verdictOn({ tenants });
  expect("principal" in verdict && verdict.principal.claims?.tenants).toEqual(tenants);
  expect(await verdictOn({ sub: tenants[0], client_id: "app" })).toHaveProperty("denial");
});

it("a key set is read only up to its limit", async () => {
  const padded = async () => Response.json({ keys, padding: " ".repeat(2 ** 20) });
  const { authenticate } = protect({ issuer, resource, jwksUri, fetch: padded });
  await expect(authenticate(await bearer({}), resource)).rejects.toThrow(/larger than 1 MiB/);
});

it("two servers that share one protect do not take each other's tokens", async () => {
  const options = { port: 0, auth: protect({ issuer, jwksUri, fetch }) };
  const a = closing(await serveHttp(notes().server, options));
  const b = closing(await serveHttp(notes().server, options));
  const status = async (aud: string, url: string) =>
    (await globalThis.fetch(url, stateless("tools/list", {}, await bearer({ aud })))).status;
  expect([await status(a.url, a.url), await status(b.url, b.url)]).toEqual([200, 200]);
  expect([await status(a.url, b.url), await status(b.url, a.url)]).toEqual([401, 401]);

  // The client writes the Host header, so that must not choose the audience.
  const statusAs = async (aud: string, url: string) => {
    const { headers, body } = stateless("tools/list", {}, await bearer({ aud }));
    return (await send(url, "POST", { ...headers, host: new URL(aud).host }, body)).status;
  };
  expect([await statusAs(a.url, a.url), await statusAs(a.url, b.url)]).toEqual([200, 401]);
  const metadataUrl = new URL("/.well-known/oauth-protected-resource", b.url).href;
  const metadata = await send(metadataUrl, "GET", { host: new URL(a.url).host });
  expect(await metadata.json()).toMatchObject({ resource: b.url });
});

it("a handler does not take the tokens of a server whose protect it shares", async () => {
  const auth = protect({ issuer, jwksUri, fetch });
  const { url } = closing(await serveHttp(notes().server, { port: 0, auth }));
  const errors = [];
  const { server } = notes({ onError: (error) => errors.push(error.message) });
  const request = new Request(url, stateless("tools/list", {}, await bearer({ aud: url })));
  expect((await closing(fetchHandler(server, { auth }))(request)).status).toBe(503);
  expect(errors).toEqual([expect.stringContaining('protect needs "resource"')]);
});
