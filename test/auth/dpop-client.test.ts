import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { inspect } from "node:util";
import { decodeJwt, decodeProtectedHeader, exportPKCS8, generateKeyPair } from "jose";
import { clientCredentials, fileStore } from "mcp-tenon/auth";
import { connect } from "mcp-tenon/node";
import { afterEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { memoryLoginStore } from "../../src/auth/client/store.js";
import { hashOf } from "./dpop.js";
import { dpopWeb, oauthError } from "./dpop-web.js";
import { callForText, closing, ERAS, failure } from "./support.js";

type Web = ReturnType<typeof dpopWeb>;
const grantsOf = (web: Web) => web.tokenRequests.map((form) => form.grant_type);
const lastScheme = (web: Web) => web.sent.at(-1)!.authorization?.split(" ")[0];
afterEach(() => void vi.useRealTimers());

function temporaryFile() {
  const folder = mkdtempSync(join(tmpdir(), "tenon-dpop-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return join(folder, "logins.json");
}

it("says so if it is told to use DPoP, and the server takes only bearer tokens", async () => {
  const web = dpopWeb(false);
  const target = { url: web.url, auth: web.login({ dpop: true }), fetch: web.fetch };
  await expect(connect(target)).rejects.toThrow("Leave out the option dpop");
});

describe("DPoP is used", () => {
  it.each(ERAS)(
    "where the server requires it, with a new proof each time, under %s",
    async (revision) => {
      const web = dpopWeb();
      const target = { url: web.url, auth: web.login(), fetch: web.fetch };
      const client = await connect(target, { revisions: [revision] });
      expect(await callForText(client, "erase")).toBe("erased");
      await client.close();
      const proven = web.sent.filter(({ authorization }) => authorization);
      const claims = proven.map(({ proof }) => decodeJwt(proof!));
      expect(new Set(claims.map(({ jti }) => jti)).size).toBe(proven.length);
      expect(claims).toMatchObject(
        proven.map(({ authorization }) => ({ htu: web.url, ath: hashOf(authorization!.slice(5)) })),
      );
      expect(claims.at(-1)!.htm).toBe(revision === ERAS[0] ? "DELETE" : "POST");
      expect(decodeProtectedHeader(proven[0].proof!).jwk).not.toHaveProperty("d");
      expect(web.pages[0].searchParams.get("dpop_jkt")).toMatch(/^[\w-]{43}$/);
    },
  );

  it("where only the server's metadata says so", async () => {
    const web = dpopWeb({ allowBearer: true });
    web.resource.dpop_bound_access_tokens_required = true;
    await web.connect();
    expect(lastScheme(web)).toBe("DPoP");
  });

  it("where a server says so only once it has been sent a bearer token", async () => {
    const web = dpopWeb();
    const route = web.routes[web.url];
    web.routes[web.url] = (request) =>
      request.headers.has("authorization") ? route(request) : new Response("", { status: 401 });
    web.resource.scopes_supported = ["read"];
    await web.connect();
    expect([lastScheme(web), web.pages.length]).toEqual(["DPoP", 1]);
  });

  it.each(["invalid_dpop_proof", "invalid_grant"])(
    "where the issuer answers %s to a request without",
    async (code) => {
      const web = dpopWeb({ allowBearer: true });
      web.issuer.refuses = (proof) => (proof ? undefined : oauthError(code));
      await web.connect();
      expect([lastScheme(web), web.pages.length]).toEqual(["DPoP", 1]);
    },
  );

  it("where the client's registration says so", async () => {
    const web = dpopWeb({ allowBearer: true });
    web.routes["https://sso.example/register"] = () =>
      Response.json({ client_id: "c", dpop_bound_access_tokens: true });
    await web.connect();
    expect(web.issuer.proofs).toMatchObject([{ htu: "https://sso.example/token" }]);
  });

  it("where it is optional only with the option, and then still after a step-up without", async () => {
    const web = dpopWeb({ allowBearer: true });
    const store = memoryLoginStore();
    await web.connect(web.login({ store }));
    expect([lastScheme(web), web.issuer.proofs]).toEqual(["Bearer", [undefined]]);
    web.sent.length = 0;
    await web.connect(web.login({ store, dpop: true }));
    await callForText(await web.connect(web.login({ store })), "erase");
    expect(web.sent.filter(({ authorization }) => authorization?.startsWith("Bearer"))).toEqual([]);
    expect(grantsOf(web)).toEqual(["authorization_code", "refresh_token", "authorization_code"]);
  });

  it("with an algorithm that both sides list", async () => {
    const web = dpopWeb();
    web.metadata.dpop_signing_alg_values_supported = ["none", "HS256", "EdDSA"];
    await web.connect();
    expect(decodeProtectedHeader(web.sent.at(-1)!.proof!).alg).toBe("EdDSA");
    web.metadata.dpop_signing_alg_values_supported = ["none", "HS256"];
    await expect(web.connect()).rejects.toThrow(/no algorithm for DPoP.*none HS256/);
  });

  it("or the login fails, if the issuer binds no token", async () => {
    const web = dpopWeb();
    web.issuer.binds = false;
    await expect(web.connect()).rejects.toThrow(/The server requires a DPoP-bound token, but/);
    web.serve({ allowBearer: true });
    await expect(web.connect(web.login({ dpop: true }))).rejects.toThrow(
      /The option dpop requires/,
    );
    expect(web.sent.filter(({ authorization }) => authorization)).toEqual([]);
  });
});

describe("a stored login", () => {
  it("keeps its key, for another process and for a refresh", async () => {
    const [web, file] = [dpopWeb(), temporaryFile()];
    await web.connect(web.login({ store: fileStore(file) }));
    const before = await fileStore(file).read(web.url);
    web.end("access");
    expect(
      await callForText(await web.connect(web.login({ store: fileStore(file) })), "whoami"),
    ).toBe("ada");
    expect(grantsOf(web)).toEqual(["authorization_code", "refresh_token"]);
    expect(await fileStore(file).read(web.url)).toMatchObject({
      tokenType: "DPoP",
      dpopKey: before!.dpopKey,
    });
  });

  it("of an earlier release is bound by a refresh, and the file loses nothing", async () => {
    const [web, file] = [dpopWeb(), temporaryFile()];
    const sample = JSON.parse(readFileSync("test/stored/samples/credentials.json", "utf8"));
    const old = { ...sample.logins["https://notes.example/mcp"], resource: web.url };
    writeFileSync(
      file,
      JSON.stringify({ ...sample, logins: { ...sample.logins, [web.url]: old } }),
    );
    web.live.set("sample-refresh", ["read"]);
    await web.connect(web.login({ store: fileStore(file) }));
    expect([lastScheme(web), web.pages]).toEqual(["DPoP", []]);
    const { accessToken: _a, refreshToken: _r, renewAt: _t, ...kept } = old;
    const written = JSON.parse(readFileSync(file, "utf8"));
    expect(written).toMatchObject(sample);
    expect(written.logins[web.url]).toMatchObject({ ...kept, tokenType: "DPoP" });
  });

  it("is not ended by an issuer that refuses a proof", async () => {
    const [web, store] = [dpopWeb(), memoryLoginStore()];
    const client = await web.connect(web.login({ store }));
    web.end("access");
    web.issuer.refuses = () => oauthError("invalid_dpop_proof");
    await expect(callForText(client, "whoami")).rejects.toThrow(/invalid_dpop_proof/);
    web.issuer.refuses = () => undefined;
    expect([await callForText(client, "whoami"), web.pages.length]).toEqual(["ada", 1]);
  });

  it.each([
    [{ x: "AA" }, /DPoP key of the stored login is damaged/],
    [{ alg: 7 }, /damaged in this server's entry/],
  ])("with the damage %j to its key gives an error without the key", async (damage, message) => {
    const [web, file] = [dpopWeb(), temporaryFile()];
    await web.connect(web.login({ store: fileStore(file) }));
    const saved = JSON.parse(readFileSync(file, "utf8"));
    const { d } = Object.assign(saved.logins[web.url].dpopKey, damage);
    writeFileSync(file, JSON.stringify(saved));
    const error = await failure(web.connect(web.login({ store: fileStore(file) })));
    expect(error.message).toMatch(message);
    expect(inspect(error)).not.toContain(d);
  });
});

describe("nonces", () => {
  const askForNonce = (nonce: string) =>
    new Response("", {
      status: 401,
      headers: { "www-authenticate": 'DPoP error="use_dpop_nonce"', "dpop-nonce": nonce },
    });

  it("of the issuer and the server are kept apart, and renewed without a new token", async () => {
    const web = dpopWeb({ requireNonce: true });
    web.issuer.refuses = (proof) =>
      proof?.nonce === "sso" ? undefined : oauthError("use_dpop_nonce", { "dpop-nonce": "sso" });
    const client = await web.connect();
    vi.setSystemTime(Date.now() + 400_000);
    expect(await Promise.all([1, 2, 3].map(() => callForText(client, "whoami")))).toEqual([
      "ada",
      "ada",
      "ada",
    ]);
    expect(grantsOf(web)).toEqual(["authorization_code"]);
    web.end("access");
    await callForText(client, "whoami");
    expect(web.issuer.proofs.map((proof) => proof!.nonce)).toEqual([undefined, "sso", "sso"]);
    expect(web.sent.map(({ proof }) => proof && decodeJwt(proof).nonce)).not.toContain("sso");
  });

  it("that come with a success are used next", async () => {
    const web = dpopWeb();
    const route = web.routes[web.url];
    web.routes[web.url] = async (request) => {
      const response = await route(request);
      response.headers.set("dpop-nonce", `after-${web.sent.length}`);
      return response;
    };
    await callForText(await web.connect(), "whoami");
    expect(decodeJwt(web.sent.at(-1)!.proof!).nonce).toBe(`after-${web.sent.length - 1}`);
  });

  it("that are never good end the request, with no refresh or login", async () => {
    const web = dpopWeb();
    const client = await web.connect();
    await client.listTools();
    let asked = 0;
    web.routes[web.url] = () => askForNonce(`n${++asked}`);
    await expect(callForText(client, "whoami")).rejects.toThrow(/401/);
    expect([asked, grantsOf(web)]).toEqual([3, ["authorization_code"]]);
  });

  it("of an issuer are tried three times, each with a new client assertion", async () => {
    const web = dpopWeb();
    const assertions = new Set();
    web.routes["https://sso.example/token"] = async (request) => {
      assertions.add(new URLSearchParams(await request.text()).get("client_assertion"));
      return oauthError("use_dpop_nonce", { "dpop-nonce": crypto.randomUUID() });
    };
    const key = (await generateKeyPair("ES256", { extractable: true })).privateKey;
    const privateKey = { pem: await exportPKCS8(key), algorithm: "ES256" };
    const auth = clientCredentials({ clientId: "job", privateKey, fetch: web.fetch });
    await expect(web.connect(auth)).rejects.toThrow(/use_dpop_nonce/);
    expect(assertions.size).toBe(3);
  });
});

it("a redirect gets a proof of its own, and one to another origin gets none", async () => {
  const web = dpopWeb();
  const client = await web.connect();
  await client.listTools();
  const seen: unknown[] = [];
  const hops = [web.url, "https://notes.example/b?key=1", "https://notes.example:8443/c"];
  for (const [at, url] of hops.entries()) {
    web.routes[url] = ({ headers }) => {
      seen.push(
        headers.has("dpop") ? decodeJwt(headers.get("dpop")!).htu : headers.get("authorization"),
      );
      return hops[at + 1]
        ? Response.redirect(hops[at + 1], 307)
        : new Response("", { status: 400 });
    };
  }
  await failure(callForText(client, "whoami"));
  expect(seen).toEqual([web.url, "https://notes.example/b", null]);
});

it.each(ERAS)(
  "a subscription hears of changes after its proof is spent and stale, under %s",
  async (revision) => {
    const web = dpopWeb();
    web.server.resource("notes://today", {}, () => "text");
    const target = { url: web.url, auth: web.login(), fetch: web.fetch };
    const client = closing(await connect(target, { revisions: [revision] }));
    const heard = vi.fn();
    await client.subscribe("notes://today", heard);
    await expect
      .poll(() => (web.server.resourceUpdated("notes://today"), heard.mock.calls.length))
      .toBeGreaterThan(0);
    const requests = web.sent.length;
    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 400_000 });
    await new Promise((resolve) => {
      heard.mockImplementation(resolve);
      web.server.resourceUpdated("notes://today");
    });
    expect(web.sent).toHaveLength(requests);
  },
);

it("a proof that the server or the issuer repeats is in no error", async () => {
  const web = dpopWeb();
  const client = await web.connect();
  web.routes[web.url] = ({ headers }) =>
    new Response(`Bad ${headers.get("dpop")}`, { status: 400 });
  expect((await failure(callForText(client, "whoami"))).message).toContain("Bad [secret]");
  web.serve(true);
  web.routes["https://sso.example/token"] = ({ headers }) =>
    oauthError("invalid_dpop_proof", {}, `Bad ${headers.get("dpop")}`);
  expect((await failure(web.connect())).message).toContain("Bad [secret]");
});
