// The oldest and the newest release of each major version of `jose` that package.json accepts.
import { exportJWK, exportPKCS8, generateKeyPair, jwtVerify, SignJWT } from "jose";
import { clientCredentials, protect, type ProtectOptions } from "mcp-tenon/auth";
import { afterEach, beforeAll, describe, expect, it, vi } from "vitest";
import { loadJose } from "../../src/auth/jose.js";
import { dpopInstance, keyHolder } from "./dpop.js";
import { dpopWeb } from "./dpop-web.js";
import { callForText } from "./support.js";
import { mockWeb } from "./web.js";

const issuer = "https://sso.example";
const resource = "https://notes.example/mcp";

async function makeKey(alg: string, kid?: string) {
  const { publicKey, privateKey } = await generateKeyPair(alg, { extractable: true });
  const sign = (claims = {}) =>
    new SignJWT({ iss: issuer, aud: resource, sub: "ada", ...claims })
      .setProtectedHeader({ alg, kid })
      .setExpirationTime("1h")
      .sign(privateKey);
  return { publicKey, privateKey, jwk: { ...(await exportJWK(publicKey)), kid }, sign };
}

type Key = Awaited<ReturnType<typeof makeKey>>;
const [first, second] = [await makeKey("RS256", "1"), await makeKey("ES256", "2")];

function setUp(published: Key[], options: ProtectOptions = {}) {
  const state = { published, fetches: 0, name: issuer, path: "/keys" };
  async function fetch(url: string) {
    if (url.includes(".well-known"))
      return Response.json({ issuer: state.name, jwks_uri: issuer + state.path });
    if (url !== issuer + state.path) return new Response("", { status: 404 });
    state.fetches++;
    return Response.json({ keys: state.published.map(({ jwk }) => jwk) });
  }
  const auth = protect({ issuer, resource, fetch, ...options });
  async function judge(key: Key, claims = {}) {
    const verdict = await auth.authenticate(`Bearer ${await key.sign(claims)}`, resource);
    return "principal" in verdict ? verdict.principal.id : verdict.denial.message;
  }
  return Object.assign(state, { judge });
}

const passSeconds = (seconds: number) => vi.setSystemTime(Date.now() + seconds * 1000);
afterEach(() => void vi.useRealTimers());

describe.each(["jose-5.0.0", "jose-5", "jose-6.0.0", "jose"])("with %s", (name) => {
  beforeAll(() => {
    if (name === "jose") vi.doUnmock("jose");
    else vi.doMock("jose", () => import(name));
  });

  it("is the library that gets loaded", async () => {
    expect((await loadJose("")).jwtVerify).toBe((await import(name)).jwtVerify);
  });

  it("keys come through the fetch option, and tokens are judged", async () => {
    const unnamed = [await makeKey("ES256"), await makeKey("ES256"), await makeKey("EdDSA")];
    const server = setUp([first, ...unnamed]);
    for (const key of [first, ...unnamed]) expect(await server.judge(key)).toBe("ada");
    expect(await server.judge(await makeKey("ES256"))).toMatch(/signature is wrong/);
    expect(await server.judge(second)).toMatch(/not signed with a key of the issuer/);
    expect(await server.judge(first, { nbf: 2 ** 33 })).toMatch(/not valid yet/);
    expect(await server.judge(first, { iss: undefined })).toMatch(/another issuer/);
    expect(await server.judge(await makeKey("Ed25519", "x"))).toMatch(/^The token/);
    expect(server.fetches).toBe(1);
  });

  it("a new key works after 30 s, and a withdrawn one stops after 10 minutes", async () => {
    const server = setUp([first]);
    await server.judge(first);
    server.published = [first, second];
    passSeconds(31);
    expect(await server.judge(second)).toBe("ada");
    server.published = [second];
    expect(await server.judge(first)).toBe("ada");
    passSeconds(601);
    expect(await server.judge(first)).toMatch(/not signed with a key/);
    expect(server.fetches).toBe(3);
  });

  it.each(["ES256", "PS256", "EdDSA"])("proofs are signed and checked with %s", async (alg) => {
    const web = dpopWeb();
    web.metadata.dpop_signing_alg_values_supported = [alg];
    expect(await callForText(await web.connect(), "whoami")).toBe("ada");
    const [ada, thief] = [await keyHolder("ada", alg), await keyHolder("eve", alg)];
    const forged = await ada.proof({}, {}, thief.privateKey);
    expect((await dpopInstance().call(`DPoP ${ada.token}`, forged)).text).toMatch(
      /wrong signature/,
    );
  });

  it("a client signs its assertion", async () => {
    const web = mockWeb();
    const privateKey = { pem: await exportPKCS8(second.privateKey), algorithm: "ES256" };
    await web.connect(clientCredentials({ clientId: "job", privateKey, fetch: web.fetch }));
    const { payload } = await jwtVerify(web.tokenRequests[0].client_assertion, second.publicKey);
    expect(payload).toMatchObject({ sub: "job", aud: issuer });
  });
});

it("keys that have moved are found again", async () => {
  const server = setUp([first]);
  await server.judge(first);
  server.path = "/moved";
  passSeconds(601);
  await expect(server.judge(first)).rejects.toThrow(/answered 404/);
  expect(await server.judge(first)).toBe("ada");
});

it.each([
  [{ issuer: `${issuer}/` }, issuer, { iss: issuer }, /^ada/],
  [{ issuer }, `${issuer}/`, { iss: `${issuer}/` }, /^ada/],
  [{ issuer: "https://SSO.example:443" }, issuer, { iss: issuer }, /^ada/],
  [{ issuer: `${issuer}/`, jwksUri: `${issuer}/keys` }, "", { iss: issuer }, /^ada/],
  [{ issuer: `${issuer}/a/`, jwksUri: `${issuer}/keys` }, "", { iss: `${issuer}/a` }, /another/],
  [{ audience: "https://api.example" }, issuer, { aud: ["x", "https://api.example/"] }, /^ada/],
  [{ audience: "https://api.example/a" }, issuer, { aud: "https://api.example/a/" }, /another/],
])("with %j, an issuer named %j and %j, the verdict is %s", async (options, name, claims, is) => {
  const server = Object.assign(setUp([first], options), { name });
  expect(await server.judge(first, claims)).toMatch(is);
});
