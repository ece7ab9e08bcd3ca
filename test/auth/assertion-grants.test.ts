// Workload identity federation and enterprise-managed authorization.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { inspect } from "node:util";
import { decodeJwt, exportPKCS8, generateKeyPair, SignJWT } from "jose";
import { enterpriseLogin, workloadIdentity } from "mcp-tenon/auth";
import { describe, expect, it, onTestFinished } from "vitest";
import { dpopWeb, oauthError } from "./dpop-web.js";
import { callForText, failure } from "./support.js";
import { mockWeb } from "./web.js";

const SSO = "https://sso.example";
const JWT_BEARER = "urn:ietf:params:oauth:grant-type:jwt-bearer";
const { privateKey } = await generateKeyPair("ES256", { extractable: true });
const jwtFor = (aud?: string | string[]) =>
  new SignJWT({ aud, jti: crypto.randomUUID() })
    .setProtectedHeader({ alg: "ES256" })
    .sign(privateKey);

describe("workloadIdentity", () => {
  it("reads its file for each token, and sends no client id", async () => {
    const folder = mkdtempSync(join(tmpdir(), "tenon-workload-"));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const [web, tokenFile] = [mockWeb(), join(folder, "token")];
    const auth = workloadIdentity({ tokenFile, fetch: web.fetch });
    await expect(web.connect(auth)).rejects.toThrow(
      `Cannot read the workload's token in ${tokenFile}`,
    );
    writeFileSync(tokenFile, "\n");
    await expect(web.connect(auth)).rejects.toThrow(`${tokenFile} is empty`);

    const jwts = [await jwtFor(SSO), await jwtFor(SSO)];
    writeFileSync(tokenFile, `${jwts[0]}\n`);
    const client = await web.connect(auth);
    writeFileSync(tokenFile, jwts[1]);
    web.end("access");
    expect(await callForText(client, "whoami")).toBe("ada");
    const form = { grant_type: JWT_BEARER, resource: web.url, scope: "read", authorization: null };
    expect(web.tokenRequests).toEqual(jwts.map((assertion) => ({ ...form, assertion })));
  });

  it.each([[`${SSO}/`], [`${SSO}/token`], [["other", SSO]]])("sends a JWT for %j", async (aud) => {
    const web = dpopWeb();
    const auth = workloadIdentity({ token: () => jwtFor(aud), fetch: web.fetch });
    expect(await callForText(await web.connect(auth), "erase")).toBe("erased");
  });

  it.each([
    [{}, SSO, /is for "https:..sso.example", so it was not sent/],
    [{}, undefined, /names no audience/],
    [{ issuer: SSO }, "https://evil.example", /this client belongs to/],
  ])(
    "with %j and a JWT for %s, sends nothing to the issuer of a hostile server",
    async (options, aud, message) => {
      const web = mockWeb(undefined, "https://evil.example");
      const auth = workloadIdentity({ ...options, token: await jwtFor(aud), fetch: web.fetch });
      await expect(web.connect(auth)).rejects.toThrow(message);
      expect(web.tokenRequests).toEqual([]);
    },
  );

  it("sends a JWT of any audience to the issuer that it was given", async () => {
    const web = mockWeb();
    await web.connect(
      workloadIdentity({
        issuer: SSO,
        clientId: "job",
        token: await jwtFor("sts"),
        fetch: web.fetch,
      }),
    );
    expect(web.tokenRequests).toMatchObject([{ client_id: "job" }]);
  });

  it("reports a refusal without the JWT, and does not try again", async () => {
    const [web, token] = [dpopWeb(false), await jwtFor(SSO)];
    web.issuer.refuses = () => oauthError("invalid_grant", {}, `Bad ${token}`);
    const error = await failure(web.connect(workloadIdentity({ token, fetch: web.fetch })));
    expect(error).toMatchObject({
      code: "invalid_grant",
      message: expect.stringContaining("Bad [secret]"),
    });
    expect(web.issuer.proofs).toHaveLength(1);
  });

  it("says what is wrong with what a function gives", async () => {
    const web = mockWeb();
    const connectWith = (value: unknown) =>
      web.connect(workloadIdentity({ token: () => value as string, fetch: web.fetch }));
    await expect(connectWith(undefined)).rejects.toThrow("token must give a string.");
    await expect(connectWith("Bearer abc")).rejects.toThrow("token must hold one token");
  });

  it.each([
    [{}, /either a tokenFile or a token/],
    [{ token: "a", tokenFile: "b" }, /either a tokenFile or a token/],
    [{ token: 7 }, /token must be a string or a function/],
    [{ tokenFile: "" }, /tokenFile is empty/],
    [{ tokenFile: "eyJh.eyJi.c" }, /^tokenFile takes a path. Give the JWT itself as token.$/],
    [{ token: "a", clientSecret: "b" }, /belongs to clientCredentials/],
  ])("refuses %j", (options, message) => {
    expect(() => workloadIdentity(options as never)).toThrow(message);
  });
});

describe("enterpriseLogin", () => {
  const IDP = "https://idp.internal";
  const ID_JAG = "urn:ietf:params:oauth:token-type:id-jag";
  const identityProvider = { issuer: IDP, clientId: "app", idToken: "the-id-token" };

  function setUp(web = mockWeb()) {
    const idp = {
      exchanges: [] as Record<string, string>[],
      grants: [] as string[],
      changes: {} as object,
    };
    web.routes[`${IDP}/.well-known/openid-configuration`] = () =>
      Response.json({ issuer: IDP, token_endpoint: `${IDP}/token` });
    web.routes[`${IDP}/token`] = async (request) => {
      const form = Object.fromEntries(new URLSearchParams(await request.text()));
      idp.exchanges.push({ ...form, authorization: request.headers.get("authorization")! });
      idp.grants.push(await jwtFor(form.audience));
      return Response.json({
        issued_token_type: ID_JAG,
        access_token: idp.grants.at(-1),
        ...idp.changes,
      });
    };
    const connect = (provider = {}, options = {}) =>
      web.connect(
        enterpriseLogin({
          identityProvider: { ...identityProvider, ...provider },
          ...{ issuer: SSO, clientId: "app-at-sso", clientSecret: "sso-secret", fetch: web.fetch },
          ...options,
        }),
      );
    return { web, idp, connect };
  }

  it("gives each party only what is meant for it, and a step-up takes the current ID token", async () => {
    const { web, idp, connect } = setUp();
    let serial = 0;
    const client = await connect({ clientSecret: "idp-secret", idToken: () => `id-${++serial}` });
    expect(await callForText(client, "erase")).toBe("erased");
    const scopes = ["read", "read write"];
    expect(idp.exchanges).toEqual(
      scopes.map((scope, at) => ({
        grant_type: "urn:ietf:params:oauth:grant-type:token-exchange",
        requested_token_type: ID_JAG,
        subject_token: `id-${at + 1}`,
        subject_token_type: "urn:ietf:params:oauth:token-type:id_token",
        ...{ audience: SSO, resource: web.url, scope },
        authorization: `Basic ${btoa("app:idp-secret")}`,
      })),
    );
    expect(web.tokenRequests).toEqual(
      scopes.map((scope, at) => ({
        ...{ grant_type: JWT_BEARER, assertion: idp.grants[at], resource: web.url, scope },
        authorization: `Basic ${btoa("app-at-sso:sso-secret")}`,
      })),
    );
  });

  it("works with a refresh token, keys and DPoP", async () => {
    const { web, idp, connect } = setUp(dpopWeb());
    const key = { pem: await exportPKCS8(privateKey), algorithm: "ES256" };
    await connect(
      { idToken: undefined, refreshToken: "r", privateKey: key },
      { clientSecret: undefined, privateKey: key },
    );
    expect(idp.exchanges[0].subject_token_type).toMatch(/:refresh_token$/);
    expect(
      [idp.exchanges[0], web.tokenRequests[0]].map((form) => decodeJwt(form.client_assertion)),
    ).toMatchObject([
      { sub: "app", aud: IDP },
      { sub: "app-at-sso", aud: SSO },
    ]);
  });

  it("asks the issuer only for the scopes that the policy granted", async () => {
    const { web, idp, connect } = setUp();
    idp.changes = { scope: "read" };
    await expect(callForText(await connect(), "erase")).rejects.toThrow(/403|scope/);
    expect(web.tokenRequests.map(({ scope }) => scope)).toEqual(["read", "read"]);
  });

  it.each([{ issuer: SSO }, { issuer: undefined }])(
    "with %j, a hostile server's issuer gets no secret",
    async (options) => {
      const { web, idp, connect } = setUp(mockWeb(undefined, "https://evil.example"));
      await expect(connect({}, options)).rejects.toThrow(/evil.example/);
      expect([idp.exchanges, web.tokenRequests]).toEqual([[], []]);
    },
  );

  it.each([
    ["another kind of token", async () => ({ issued_token_type: "access_token" }), /not an ID-JAG/],
    ["no token", async () => ({ access_token: undefined }), /holds no ID-JAG/],
    [
      "a grant for another issuer",
      async () => ({ access_token: await jwtFor(IDP) }),
      /was not sent/,
    ],
    [
      "a refusal",
      async () => ({ error: "invalid_grant", error_description: "Bad the-id-token" }),
      /Bad \[secret]/,
    ],
  ])("stops if the identity provider answers with %s", async (_name, changes, message) => {
    const { web, idp, connect } = setUp();
    idp.changes = await changes();
    const error = await failure(connect());
    expect(error).toMatchObject({
      step: "token exchange",
      url: `${IDP}/token`,
      message: expect.stringMatching(message),
    });
    expect(inspect(error)).not.toMatch(/eyJ|the-id-token/);
    expect(web.tokenRequests).toEqual([]);
  });

  it("sends no ID token without TLS", async () => {
    const { web, connect } = setUp();
    await expect(connect({ issuer: "http://idp.example" })).rejects.toThrow(/not HTTPS/);
    expect(web.fetched.join()).not.toContain("idp.example");
  });

  it.each([
    [{ identityProvider: undefined }, /needs an identityProvider/],
    [{ clientId: undefined }, /enterpriseLogin needs a clientId/],
    [{ idToken: "a" }, /belongs in "identityProvider"/],
    [{ clientSecret: "a", privateKey: { pem: "b", algorithm: "c" } }, /but not both/],
    [{ identityProvider: { ...identityProvider, issuer: "idp" } }, /issuer must be a whole URL/],
    [{ identityProvider: { ...identityProvider, refreshToken: "r" } }, /either an idToken or/],
    [{ identityProvider: { ...identityProvider, idtoken: "r" } }, /no option "idtoken"/],
  ])("refuses %j", (options, message) => {
    expect(() => enterpriseLogin({ identityProvider, clientId: "c", ...options } as never)).toThrow(
      message,
    );
  });
});
