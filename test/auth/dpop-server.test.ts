import { exportJWK, generateKeyPair, SignJWT } from "jose";
import { protect } from "mcp-tenon/auth";
import { afterEach, describe, expect, it, vi } from "vitest";
import { readChallenge } from "../../src/auth/challenge.js";
import { memoryStore } from "../../src/cluster/memory.js";
import { dpopInstance, hashOf, keyHolder, RESOURCE } from "./dpop.js";

const [ada, bob] = [await keyHolder("ada"), await keyHolder("bob")];
const asAda = `DPoP ${ada.token}`;
const nowS = () => Math.floor(Date.now() / 1000);
const passSeconds = (seconds: number) => vi.setSystemTime(Date.now() + seconds * 1000);
const encoded = (value: unknown) => Buffer.from(JSON.stringify(value)).toString("base64url");
const errorIn = (header: string | null, scheme: "Bearer" | "DPoP" = "DPoP") =>
  readChallenge(header ?? "", scheme)?.get("error");
afterEach(() => void vi.useRealTimers());

describe("a proof", () => {
  it.each(["ES256", "ES384", "PS256", "RS256", "EdDSA"])("is taken with %s", async (alg) => {
    const holder = await keyHolder("ada", alg);
    const { call, ran } = dpopInstance();
    await call(`dpop ${holder.token}`, await holder.proof());
    expect(ran).toEqual(["ada"]);
  });

  it.each([
    { htu: "HTTPS://Notes.Example:443/api/%6dcp" },
    { htu: `${RESOURCE}/?tenant=1#top` },
    { iat: nowS() - 200 },
    { iat: nowS() + 200 },
  ])("is taken with %j", async (claims) => {
    expect((await dpopInstance().call(asAda, await ada.proof(claims))).status).toBe(200);
  });

  const withHeader = async (header: object) =>
    (await ada.proof()).replace(/^[^.]+/, encoded(header));
  const good = { typ: "dpop+jwt", alg: "ES256", jwk: ada.jwk };
  it.each<[string, () => unknown, RegExp]>([
    ["is missing", () => undefined, /is missing/],
    ["is no JWT", () => "a.b.c", /well-formed/],
    ["is sent twice", async () => `${await ada.proof()}, ${await ada.proof()}`, /sent once/],
    ["has another typ", () => ada.proof({}, { typ: "JWT" }), /typ/],
    ["has no typ", () => ada.proof({}, { typ: undefined }), /typ/],
    [
      "is unsigned",
      async () => (await withHeader({ ...good, alg: "none" })).replace(/[^.]+$/, ""),
      /public-key/,
    ],
    ["has a MAC", () => ada.proof({}, { alg: "HS256" }, new Uint8Array(32)), /public-key/],
    [
      "has an algorithm that its key lacks",
      () => withHeader({ ...good, alg: "RS256" }),
      /well-formed/,
    ],
    ["has no key", () => ada.proof({}, { jwk: undefined }), /no jwk/],
    ["has a broken key", () => ada.proof({}, { jwk: { kty: "EC" } }), /well-formed/],
    [
      "has a private key",
      async () => ada.proof({}, { jwk: await exportJWK(ada.privateKey) }),
      /private key/,
    ],
    ["is signed with another key", () => ada.proof({}, {}, bob.privateKey), /wrong signature/],
    ["has no jti", () => ada.proof({ jti: undefined }), /jti/],
    ["is for another method", () => ada.proof({ htm: "GET" }), /htm POST/],
    [
      "is for another host",
      () => ada.proof({ htu: "https://other.example/api/mcp" }),
      /htu https:..notes/,
    ],
    ["is for the URL behind the proxy", () => ada.proof({ htu: "http://inner:3000/mcp" }), /htu/],
    [
      "is for the path behind the proxy",
      () => ada.proof({ htu: "https://notes.example/mcp" }),
      /htu/,
    ],
    ["has no URL", () => ada.proof({ htu: 7 }), /htu/],
    ["has no iat", () => ada.proof({ iat: undefined }), /no iat/],
    ["is stale", () => ada.proof({ iat: nowS() - 302 }), /clock/],
    ["is from the future", () => ada.proof({ iat: nowS() + 400 }), /clock/],
    ["has no ath", () => ada.proof({ ath: undefined }), /ath/],
    ["is for another token", () => ada.proof({ ath: hashOf("other") }), /ath/],
  ])("is refused if it %s", async (_name, make, reason) => {
    const { call, ran, errors } = dpopInstance();
    const { status, challenge, text } = await call(asAda, (await make()) as string);
    expect([status, errorIn(challenge), ran, errors]).toEqual([401, "invalid_dpop_proof", [], []]);
    expect(text).toMatch(reason);
  });

  it("of a thief's own key does not make a stolen token work", async () => {
    const answer = await dpopInstance().call(asAda, await bob.proof({ ath: hashOf(ada.token) }));
    expect([answer.status, errorIn(answer.challenge)]).toEqual([401, "invalid_token"]);
  });

  it("names the endpoint's own path where the resource is above it", async () => {
    const { call } = dpopInstance({ resource: "https://notes.example" });
    const statusFor = async (htu: string) => (await call(asAda, await ada.proof({ htu }))).status;
    expect(await statusFor("https://notes.example/mcp")).toBe(200);
    expect(await statusFor("https://notes.example/other")).toBe(401);
  });

  it("is not shown to handlers", async () => {
    const { server, call } = dpopInstance();
    server.tool("headers", {}, (_args, { headers }) => [...headers.keys()].join());
    const { text } = await call(asAda, await ada.proof(), "headers");
    expect(text).toContain("mcp-method");
    expect(text).not.toMatch(/dpop|authorization/);
  });
});

describe("the replay record", () => {
  it("lets in one of many concurrent uses, on whichever instance", async () => {
    const store = memoryStore();
    const instances = [dpopInstance({}, { store }), dpopInstance({}, { store })];
    const proof = await ada.proof();
    const answers = await Promise.all(
      [0, 1, 0, 1, 0, 1].map((at) => instances[at].call(asAda, proof)),
    );
    expect(answers.map(({ status }) => status).sort()).toEqual([200, 401, 401, 401, 401, 401]);
  });

  it("outlasts a proof from the future, and keeps each key's jti apart", async () => {
    const { call } = dpopInstance();
    const proof = await ada.proof({ jti: "1", iat: nowS() + 290 });
    expect((await call(asAda, proof)).status).toBe(200);
    expect((await call(`DPoP ${bob.token}`, await bob.proof({ jti: "1" }))).status).toBe(200);
    passSeconds(580);
    expect((await call(asAda, proof)).text).toContain("used before");
    expect((await call(asAda, await ada.proof({ jti: "1" }))).text).toContain("used before");
  });

  it("is bounded for each principal and for all, forgets nothing early, and expires", async () => {
    const { call } = dpopInstance({ dpop: { maxProofs: 4 } });
    const eve = await keyHolder("eve");
    const statusOf = async ({ token, proof }: typeof ada) =>
      (await call(`DPoP ${token}`, await proof())).status;
    const first = await ada.proof();
    for (const status of [200, 401, 401]) expect((await call(asAda, first)).status).toBe(status);
    const statuses = [];
    for (const holder of [ada, ada, bob, bob, eve]) statuses.push(await statusOf(holder));
    expect(statuses).toEqual([200, 429, 200, 200, 429]);
    expect((await call(asAda, first)).text).toContain("used before");
    passSeconds(332);
    expect([await statusOf(ada), await statusOf(eve)]).toEqual([200, 200]);
  });

  it("lets nothing in while the store is down", async () => {
    const store = { ...memoryStore(), increment: () => Promise.reject(new Error("Down")) };
    const { call, ran, errors } = dpopInstance({}, { store });
    expect((await call(asAda, await ada.proof())).status).toBe(503);
    expect([ran, errors]).toEqual([[], [new Error("Down")]]);
  });
});

it("a nonce of one instance is good at another, until it expires", async () => {
  const store = memoryStore();
  const [a, b] = [1, 2].map(() => dpopInstance({ dpop: { requireNonce: true } }, { store }));
  const asked = await a.call(asAda, await ada.proof());
  expect([asked.status, errorIn(asked.challenge)]).toEqual([401, "use_dpop_nonce"]);
  const nonce = asked.headers.get("dpop-nonce");
  expect((await b.call(asAda, await ada.proof({ nonce }))).status).toBe(200);
  expect((await b.call(asAda, await ada.proof({ nonce: crypto.randomUUID() }))).status).toBe(401);
  passSeconds(301);
  const late = await b.call(asAda, await ada.proof({ nonce }));
  expect(errorIn(late.challenge)).toBe("use_dpop_nonce");
  expect([nonce, null]).not.toContain(late.headers.get("dpop-nonce"));
});

describe("the schemes", () => {
  const metadataOf = async ({ handle }: ReturnType<typeof dpopInstance>) =>
    (await handle(new Request("http://inner/.well-known/oauth-protected-resource"))).json();

  it("with dpop: true, only DPoP is offered and taken", async () => {
    const instance = dpopInstance();
    for (const authorization of [undefined, "Bearer ada", `Bearer ${ada.token}`]) {
      const { status, challenge } = await instance.call(authorization, await ada.proof());
      expect(status).toBe(401);
      expect(challenge).toMatch(/^DPoP resource_metadata="https:\S+", algs="ES256 [\w ]+"$/);
    }
    const unbound = await instance.call("DPoP ada", await ada.proof({ ath: hashOf("ada") }));
    expect(unbound.text).toContain("not bound to a key");
    expect(await metadataOf(instance)).toMatchObject({
      dpop_bound_access_tokens_required: true,
      dpop_signing_alg_values_supported: expect.arrayContaining(["ES256"]),
    });
    const stepUp = await instance.call(asAda, await ada.proof(), "erase");
    expect(stepUp.challenge).toMatch(/^DPoP error="insufficient_scope", scope="write"/);
  });

  it("with allowBearer, both are, and an error goes with the scheme that was used", async () => {
    const instance = dpopInstance({ dpop: { allowBearer: true } });
    const errorsOf = async (...sent: (string | undefined)[]) => {
      const { challenge } = await instance.call(...sent);
      return [errorIn(challenge, "Bearer"), errorIn(challenge)];
    };
    expect((await instance.call()).challenge).toMatch(
      /^Bearer resource_metadata=.*, DPoP resource_/,
    );
    expect(await errorsOf(`Bearer ${ada.token}`, await ada.proof())).toEqual([
      "invalid_token",
      undefined,
    ]);
    expect(await errorsOf(asAda)).toEqual([undefined, "invalid_dpop_proof"]);
    await instance.call("Bearer bob");
    await instance.call(asAda, await ada.proof());
    expect(instance.ran).toEqual(["bob", "ada"]);
    expect(await metadataOf(instance)).not.toHaveProperty("dpop_bound_access_tokens_required");
  });

  it("without dpop, a bound token is refused under either scheme", async () => {
    const instance = dpopInstance({ dpop: undefined });
    expect((await instance.call(`Bearer ${ada.token}`)).text).toContain("bound to a key");
    expect((await instance.call(asAda, await ada.proof())).challenge).toMatch(/^Bearer [^,]*$/);
    expect(JSON.stringify(await metadataOf(instance))).not.toContain("dpop");
    expect(instance.ran).toEqual([]);
  });

  it("a JWT's binding counts although verify leaves its claims out", async () => {
    const { call } = dpopInstance({ dpop: false, verify: () => ({ id: "ada", scopes: [] }) });
    expect((await call(`Bearer e30.${encoded({ cnf: { jkt: ada.jkt } })}.x`)).status).toBe(401);
    expect((await call(`Bearer e30.${encoded({})}.x`)).status).toBe(200);
  });

  it("a JWT that is also bound to a certificate is refused", async () => {
    const { publicKey, privateKey } = await generateKeyPair("ES256");
    const fetch = async () => Response.json({ keys: [await exportJWK(publicKey)] });
    const { call } = dpopInstance({
      verify: undefined,
      jwksUri: "https://sso.example/keys",
      fetch,
    });
    async function statusFor(cnf: object) {
      const token = await new SignJWT({
        iss: "https://sso.example",
        aud: RESOURCE,
        sub: "ada",
        cnf,
      })
        .setProtectedHeader({ alg: "ES256" })
        .setExpirationTime("1h")
        .sign(privateKey);
      return (await call(`DPoP ${token}`, await ada.proof({ ath: hashOf(token) }))).status;
    }
    expect(await statusFor({ jkt: ada.jkt })).toBe(200);
    expect(await statusFor({ jkt: ada.jkt, "x5t#S256": "x" })).toBe(401);
  });
});

it("says that it needs resource, where the endpoint's URL is not known", async () => {
  const { call, errors } = dpopInstance({ issuer: undefined, resource: undefined });
  expect((await call(asAda, await ada.proof())).status).toBe(503);
  expect(String(errors[0])).toContain('needs "resource"');
});

it.each([
  [{ dpop: "required" }, /dpop must be true, false or an object/],
  [{ dpop: { requireNonces: true } }, /no option "requireNonces".*requireNonce/],
  [{ dpop: { allowBearer: "no" } }, /allowBearer must be true or false/],
  [{ dpop: { maxProofs: Infinity } }, /maxProofs must be a whole number/],
  [{ dpop: true, issuer: undefined, token: "t" }, /fixed token is bound to no key/],
])("protect refuses %j", (options, message) => {
  expect(() => protect({ issuer: "https://sso.example", ...options } as never)).toThrow(message);
});
