import { inspect } from "node:util";
import fc from "fast-check";
import { exportJWK, generateKeyPair, SignJWT, UnsecuredJWT } from "jose";
import { fetchHandler } from "mcp-tenon";
import { protect, type ProtectOptions } from "mcp-tenon/auth";
import { describe, expect, it } from "vitest";
import { closing, notes, stateless } from "./support.js";

const issuer = "https://sso.example";
const resource = "https://notes.example/a/mcp";
const metadataUrl = "https://notes.example/.well-known/oauth-protected-resource/a/mcp";
const [own, second, foreign] = await Promise.all([1, 2, 3].map(() => generateKeyPair("ES256")));
const now = Math.floor(Date.now() / 1000);
const claims = { iss: issuer, aud: resource, sub: "ada", exp: now + 3600, scope: "read" };

const sign = (changes = {}, key: CryptoKey | Uint8Array = own.privateKey, header = {}) =>
  new SignJWT({ ...claims, ...changes }).setProtectedHeader({ alg: "ES256", ...header }).sign(key);

function protectedEndpoint(options: ProtectOptions) {
  const { server, ran, errors } = notes();
  const handle = closing(fetchHandler(server, { auth: protect(options), allowedHosts: ["*"] }));
  async function ask(method: string, params: object, authorization?: string, url = resource) {
    const response = await handle(
      new Request(url, stateless(method, { ...params }, authorization)),
    );
    const challenge = response.headers.get("www-authenticate");
    return { status: response.status, challenge, body: await response.json() };
  }
  const call = (token: string, name = "whoami") => ask("tools/call", { name }, `Bearer ${token}`);
  return { server, handle, ask, call, ran, errors };
}

function jwtEndpoint(options: ProtectOptions = {}) {
  const keys = { down: false, fetched: [] as string[] };
  async function fetch(url: string) {
    keys.fetched.push(url);
    if (keys.down) throw new Error("connect ECONNREFUSED");
    if (url !== `${issuer}/keys`) return Response.json({ issuer, jwks_uri: `${issuer}/keys` });
    return Response.json({
      keys: [await exportJWK(second.publicKey), await exportJWK(own.publicKey)],
    });
  }
  return { ...protectedEndpoint({ issuer, resource, scopes: ["read"], fetch, ...options }), keys };
}

describe("JWTs", () => {
  it("show the handler its principal, and fetch the keys once", async () => {
    const { server, call, keys } = jwtEndpoint();
    server.tool("principal", {}, (_args, { principal }) => principal);
    const token = await sign({ team: "blue" });
    const [{ body }] = await Promise.all([1, 2, 3].map(() => call(token, "principal")));
    expect(body.result.structuredContent).toEqual({
      id: "ada",
      scopes: ["read"],
      expiresAt: claims.exp * 1000,
      claims: { ...claims, team: "blue" },
    });
    expect(keys.fetched).toEqual([
      `${issuer}/.well-known/oauth-authorization-server`,
      `${issuer}/keys`,
    ]);
  });

  it.each([
    ["expired", () => sign({ exp: now - 3600 }), /has expired/],
    ["expired just now", () => sign({ exp: now - 1 }), /has expired/],
    ["without an expiry", () => sign({ exp: undefined }), /no valid expiry/],
    ["not valid yet", () => sign({ nbf: now + 3000 }), /not valid yet/],
    [
      "for another audience",
      () => sign({ aud: "https://notes.example/b/mcp" }),
      /another audience/,
    ],
    ["without an audience", () => sign({ aud: undefined }), /another audience/],
    ["from another issuer", () => sign({ iss: `${issuer}/` }), /another issuer/],
    ["without a subject", () => sign({ sub: undefined }), /no subject/],
    ["bound to a key", () => sign({ cnf: { jkt: "x" } }), /bound to a key/],
    ["unsigned", () => new UnsecuredJWT(claims).encode(), /unsigned/],
    [
      "signed with a shared secret",
      () => sign({}, new Uint8Array(32), { alg: "HS256" }),
      /public-key/,
    ],
    ["signed by a stranger", () => sign({}, foreign.privateKey), /signature is wrong/],
    [
      "signed with an unknown key id",
      () => sign({}, own.privateKey, { kid: "x" }),
      /key of the issuer/,
    ],
    ["not a JWT", () => "opaque-0123", /not a well-formed JWT/],
    ["in two words", () => "two words", /malformed/],
  ])("that are %s get 401 with the reason, and no handler runs", async (_kind, make, reason) => {
    const { call, ran, errors } = jwtEndpoint();
    const token = await make();
    const answer = await call(token);
    expect(answer.status).toBe(401);
    expect(answer.challenge).toMatch(/^Bearer error="invalid_token"/);
    expect(answer.challenge).toMatch(reason);
    expect(answer.body.error.message).toMatch(reason);
    expect(JSON.stringify(answer)).not.toContain(token);
    expect([ran, errors]).toEqual([[], []]);
  });

  it("get 401 however they are damaged", async () => {
    const { call, ran } = jwtEndpoint();
    const token = await sign();
    // The last character of a signature has bits that carry nothing.
    const position = fc.noBias(fc.nat(token.length - 3));
    const replacement = fc.constantFrom('"', ".", "e", "=", "");
    const property = fc.asyncProperty(position, replacement, async (at, character) => {
      const damaged = token.slice(0, at) + character + token.slice(at + 1);
      if (damaged !== token) expect((await call(damaged)).status, damaged).toBe(401);
    });
    await fc.assert(property, { seed: 6, numRuns: 200 });
    expect(ran).toEqual([]);
  });

  it.each([
    ["https://notes.example", "https://notes.example/", 200],
    ["https://notes.example/", "https://notes.example", 200],
    [resource, ["urn:other", "HTTPS://NOTES.example/a/mcp"], 200],
    [resource, "https://notes.example/A/mcp", 401],
    [resource, "https://notes.example", 401],
    [resource, [[resource]], 401],
  ])("for the resource %s with the audience %j get %i", async (resource, aud, status) => {
    expect((await jwtEndpoint({ resource }).call(await sign({ aud }))).status).toBe(status);
  });

  it("are not judged by the Host that the client chose", async () => {
    const elsewhere = "https://other.example/a/mcp";
    const token = `Bearer ${await sign({ aud: elsewhere })}`;
    const answer = await jwtEndpoint().ask("tools/list", {}, token, elsewhere);
    expect(answer.status).toBe(401);
    expect(answer.challenge).toContain(metadataUrl);
  });

  it("may carry scp, another audience that is configured, and a client for a subject", async () => {
    const { call, keys } = jwtEndpoint({ audience: "api://notes", jwksUri: `${issuer}/keys` });
    const changes = { aud: ["x", "api://notes"], sub: undefined, client_id: "job" };
    const token = await sign({ ...changes, scope: undefined, scp: ["read"] });
    expect((await call(token)).body.result.content[0].text).toBe("job");
    expect(keys.fetched).toEqual([`${issuer}/keys`]);
  });

  it.each([undefined, `${issuer}/keys`])(
    "fail closed while the keys are out of reach, then recover (jwksUri %s)",
    async (jwksUri) => {
      const { call, keys, ran, errors } = jwtEndpoint({ jwksUri });
      const token = await sign();
      keys.down = true;
      expect((await call(token)).status).toBe(503);
      expect(ran).toEqual([]);
      expect(String(errors[0])).toMatch(
        /keys of https:\/\/sso.example cannot be had.*ECONNREFUSED/,
      );
      expect(inspect(errors, { depth: 9 })).not.toContain(token);
      keys.down = false;
      expect((await call(token)).status).toBe(200);
    },
  );

  it("need a resource where nothing says what the endpoint's URL is", async () => {
    const { call, errors } = jwtEndpoint({ resource: undefined });
    expect((await call(await sign())).status).toBe(503);
    expect(String(errors[0])).toContain('protect needs "resource"');
  });
});

describe("challenges and metadata", () => {
  it.each([undefined, "Basic YTpi"])("a request with %s gets no error code", async (header) => {
    expect(await jwtEndpoint().ask("tools/list", {}, header)).toMatchObject({
      status: 401,
      challenge: `Bearer scope="read", resource_metadata="${metadataUrl}"`,
    });
  });

  it("a token in the query is not taken", async () => {
    const url = `${resource}?access_token=${await sign()}`;
    expect((await jwtEndpoint().ask("tools/list", {}, undefined, url)).status).toBe(401);
  });

  it("the metadata is public at the endpoint's well-known path and at the root", async () => {
    const { handle } = jwtEndpoint();
    for (const url of [metadataUrl, metadataUrl.replace("/a/mcp", "")]) {
      expect(await (await handle(new Request(url))).json()).toEqual({
        resource,
        authorization_servers: [issuer],
        scopes_supported: ["read"],
        bearer_methods_supported: ["header"],
      });
    }
    expect((await handle(new Request(`${metadataUrl}/more`))).status).toBe(404);
  });

  it.each([
    ["tools/call", { name: "erase" }],
    ["resources/read", { uri: "notes://draft" }],
    ["prompts/get", { name: "rewrite" }],
  ])("%s without its scope gets a step-up challenge", async (method, params) => {
    const { ask, ran } = jwtEndpoint();
    expect(await ask(method, params, `Bearer ${await sign()}`)).toMatchObject({
      status: 403,
      challenge: `Bearer error="insufficient_scope", scope="read write", resource_metadata="${metadataUrl}"`,
    });
    expect(ran).toEqual([]);
    const wider = await sign({ scope: "read write" });
    expect((await ask(method, params, `bearer ${wider}`)).status).toBe(200);
  });

  it("a token without the server's own scopes gets 403", async () => {
    const answer = await jwtEndpoint().call(await sign({ scope: "write" }));
    expect(answer.status).toBe(403);
    expect(answer.challenge).toMatch(/error="insufficient_scope".*scope="read"/);
  });

  it("a broader scope includes the narrower ones, at any depth", async () => {
    const { call } = jwtEndpoint({ impliedScopes: { admin: ["write"], write: ["read", "write"] } });
    expect((await call(await sign({ scope: "admin constructor" }), "erase")).status).toBe(200);
    expect((await call(await sign({ scope: "write" }), "purge")).status).toBe(403);
  });
});

describe("a fixed token", () => {
  it("lets in exactly that token, as a file holds it", async () => {
    const { call, handle } = protectedEndpoint({
      token: "\uFEFFopen-sesame\r\n",
      scopes: ["write"],
    });
    for (const wrong of ["open-sesam", "open-sesame!", "OPEN-SESAME", ""])
      expect((await call(wrong)).status).toBe(401);
    expect((await call("open-sesame", "erase")).status).toBe(200);
    expect((await call("open-sesame", "purge")).status).toBe(403);
    expect((await handle(new Request(metadataUrl))).status).toBe(404);
  });
});

describe("a verifier", () => {
  it("decides, but an expiry that has passed still counts", async () => {
    const principals = new Map([
      ["good", { id: "ada", scopes: [] }],
      ["old", { id: "ada", scopes: [], expiresAt: Date.now() - 1 }],
    ]);
    const { call } = protectedEndpoint({ verify: async (token) => principals.get(token) });
    const answers = await Promise.all(["good", "old", "other"].map((token) => call(token)));
    expect(answers.map(({ status }) => status)).toEqual([200, 401, 401]);
  });

  it("fails closed when it throws, and its error is logged without the token", async () => {
    const { call, errors } = protectedEndpoint({
      verify(token) {
        throw Object.assign(new Error(`no row for ${token}`), { query: [token] });
      },
    });
    const answer = await call("tok-31415");
    expect(answer.status).toBe(503);
    expect(inspect(errors)).toContain("no row for [secret]");
    expect(inspect([errors, answer], { depth: 9 })).not.toContain("tok-31415");
  });

  it.each([
    [true, /must return/],
    [{ id: 7, scopes: [] }, /must return/],
    [{ id: "ada", scopes: "read write" }, /must return/],
    [{ id: "ada", scopes: [], expiresAt: now + 60 }, /milliseconds/],
  ])("that returns %j lets nobody in", async (returned, message) => {
    const { call, errors } = protectedEndpoint({ verify: () => returned as never });
    expect((await call("any")).status).toBe(503);
    expect(String(errors[0])).toMatch(message);
  });
});

it.each([
  [{}, /needs a token, an issuer or a verify/],
  [{ token: undefined }, /environment variable/],
  [{ token: "two words" }, /visible ASCII/],
  [{ token: "t", issuer }, /neither verify nor issuer/],
  [{ verify() {}, audience: "x" }, /are for JWTs/],
  [{ issuer: "sso.example" }, /whole URL/],
  [{ issuer: "http://sso.example" }, /must be HTTPS/],
  [{ issuer, resource: `${resource}#x` }, /no fragment/],
  [{ issuer, scopes: "read" }, /scopes must be a list/],
  [{ issuer, scopes: ["read", "offline_access"] }, /offline_access/],
  [{ issuer, audience: "" }, /audience is empty/],
  [{ issuer: new URL(issuer) }, /issuer must be a string/],
  [undefined, /takes an object/],
  [{ issuer, scope: ["read"] }, /Did you mean "scopes"/],
])("protect(%j) is refused at once", (options, message) => {
  expect(() => protect(options as never)).toThrow(message);
});
