import {
  Client as OfficialClient,
  StreamableHTTPClientTransport,
  UnauthorizedError,
} from "@modelcontextprotocol/client";
import { exportJWK, exportPKCS8, generateKeyPair } from "jose";
import { clientCredentials, protect, userLogin } from "mcp-tenon/auth";
import { connect, serveHttp } from "mcp-tenon/node";
import { afterEach, describe, expect, it, vi } from "vitest";
import { browse, clickThrough, startProvider } from "./provider.js";
import { closing, ERAS, failure, notes, callForText } from "./support.js";

async function setUp(clients?: object[]) {
  const provider = closing(await startProvider(clients));
  const auth = protect({ issuer: provider.issuer, scopes: ["read"] });
  const { url } = closing(await serveHttp(notes().server, { port: 0, auth }));
  const pages: URL[] = [];
  const open = (page: URL) => (pages.push(page), browse(page));
  return { provider, url, pages, open };
}

/** Client, server and issuer share this process, and so its clock. */
const advanceClock = (seconds: number) =>
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + seconds * 1000 });
afterEach(() => void vi.useRealTimers());

describe.each(ERAS)("at oidc-provider, under %s", (revision) => {
  it("our client logs in, refreshes and steps up", async () => {
    const { provider, url, pages, open } = await setUp();
    provider.lifetimeS = 600;
    const auth = userLogin({ open });
    const client = closing(await connect({ url, auth }, { revisions: [revision] }));
    expect(await callForText(client, "whoami")).toBe("ada");

    advanceClock(700);
    const names = await Promise.all([1, 2, 3].map(() => callForText(client, "whoami")));
    expect(names).toEqual(["ada", "ada", "ada"]);
    expect(provider.grants).toEqual(["authorization_code", "refresh_token"]);

    expect(await callForText(client, "erase")).toBe("erased");
    expect(pages.map(({ searchParams }) => searchParams.get("scope"))).toEqual([
      "read offline_access",
      "read offline_access write",
    ]);
    expect(new Set(pages.map(({ searchParams }) => searchParams.get("client_id"))).size).toBe(1);
  });

  it("the official client logs in, refreshes and steps up", async () => {
    // The client is registered beforehand, because this issuer refuses a registration that names
    // a scope of a resource.
    const redirectUrl = "http://127.0.0.1:1/never-visited";
    const clientMetadata = {
      redirect_uris: [redirectUrl],
      grant_types: ["authorization_code", "refresh_token"],
      token_endpoint_auth_method: "none",
    };
    const { provider, url } = await setUp([{ ...clientMetadata, client_id: "official" }]);
    provider.lifetimeS = 600;
    const kept: Record<string, never> = {};
    let back: URL;
    const authProvider = {
      redirectUrl,
      clientMetadata,
      clientInformation: () => ({ client_id: "official", issuer: provider.issuer }),
      tokens: () => kept.tokens,
      saveTokens: (tokens) => void (kept.tokens = tokens),
      codeVerifier: () => kept.verifier,
      saveCodeVerifier: (verifier) => void (kept.verifier = verifier),
      discoveryState: () => kept.discovery,
      saveDiscoveryState: (discovery) => void (kept.discovery = discovery),
      redirectToAuthorization: async (page) => void (back = await clickThrough(page)),
    };
    const newTransport = () => new StreamableHTTPClientTransport(new URL(url), { authProvider });
    const mode = revision === ERAS[1] ? { pin: revision } : "legacy";
    const newClient = () =>
      new OfficialClient({ name: "official", version: "1" }, { versionNegotiation: { mode } });

    let transport = newTransport();
    await expect(newClient().connect(transport)).rejects.toThrow(UnauthorizedError);
    await transport.finishAuth(back!.searchParams);
    const client = closing(newClient());
    await client.connect((transport = newTransport()));
    const call = async (name: string) => (await client.callTool({ name })).content[0].text;
    expect(await call("whoami")).toBe("ada");

    advanceClock(700);
    expect(await call("whoami")).toBe("ada");
    expect(provider.grants).toEqual(["authorization_code", "refresh_token"]);

    await expect(call("erase")).rejects.toThrow(UnauthorizedError);
    await transport.finishAuth(back!.searchParams);
    expect(await call("erase")).toBe("erased");
  });
});

describe("at oidc-provider", () => {
  const machine = { grant_types: ["client_credentials"], redirect_uris: [], response_types: [] };

  it("a program gets a token with a secret, renews it, and steps up", async () => {
    const clientSecret = "s3cret: with +/% in it";
    const { provider, url } = await setUp([
      { ...machine, client_id: "nightly job", client_secret: clientSecret },
    ]);
    const auth = clientCredentials({ clientId: "nightly job", clientSecret });
    const client = closing(await connect({ url, auth }));
    expect(await callForText(client, "erase")).toBe("erased");
    advanceClock(4000);
    expect(await callForText(client, "erase")).toBe("erased");
    expect(provider.grants).toEqual(Array(3).fill("client_credentials"));
  });

  it("a program gets a token with a signed JWT, from a key saved with a BOM and CRLF", async () => {
    const { privateKey, publicKey } = await generateKeyPair("ES256", { extractable: true });
    const jwks = { keys: [await exportJWK(publicKey)] };
    const { provider, url } = await setUp([
      { ...machine, client_id: "job", token_endpoint_auth_method: "private_key_jwt", jwks },
    ]);
    const pem = `\uFEFF${await exportPKCS8(privateKey)}\n`.replaceAll("\n", "\r\n");
    const using = (algorithm: string) =>
      clientCredentials({
        clientId: "job",
        issuer: provider.issuer,
        privateKey: { pem, algorithm },
      });
    expect(await callForText(closing(await connect({ url, auth: using("ES256") })), "whoami")).toBe(
      "job",
    );
    await expect(connect({ url, auth: using("RS256") })).rejects.toThrow(/PKCS #8 key for RS256/);
  });

  it("a wrong secret names the step and the URL", async () => {
    const { provider, url } = await setUp([
      { ...machine, client_id: "job", client_secret: "right" },
    ]);
    const auth = clientCredentials({ clientId: "job", clientSecret: "wrong" });
    expect(await failure(connect({ url, auth }))).toMatchObject({
      name: "AuthError",
      step: "token request",
      url: `${provider.issuer}/token`,
      code: "invalid_client",
    });
  });

  it("a user who declines a step-up keeps what they had", async () => {
    const { provider, url, open } = await setUp();
    const client = closing(await connect({ url, auth: userLogin({ open }) }));
    provider.declines = true;
    expect(await failure(callForText(client, "erase"))).toMatchObject({ code: "access_denied" });
    expect(await callForText(client, "whoami")).toBe("ada");
  });

  it("logout has the refresh token revoked", async () => {
    const { provider, url, pages, open } = await setUp();
    const auth = userLogin({ open });
    await (await connect({ url, auth })).close();
    expect([await auth.logout(url), await auth.logout(url)]).toEqual([true, false]);
    expect(await auth.authorization(url)).toBeUndefined();
    const body = new URLSearchParams({
      grant_type: "refresh_token",
      refresh_token: provider.secrets[1],
      client_id: pages[0].searchParams.get("client_id")!,
    });
    const answer = await fetch(`${provider.issuer}/token`, { method: "POST", body });
    expect(await answer.json()).toMatchObject({ error: "invalid_grant" });
  });

  it("the server may be reached as localhost too", async () => {
    const { url, open } = await setUp();
    const target = { url: url.replace("127.0.0.1", "localhost"), auth: userLogin({ open }) };
    expect(await callForText(closing(await connect(target)), "whoami")).toBe("ada");
  });

  it("the loopback port waits on past a request with the wrong state, and closes afterwards", async () => {
    const { url } = await setUp();
    let callback = "";
    const statuses: number[] = [];
    async function open(page: URL) {
      callback = page.searchParams.get("redirect_uri")!;
      for (const stray of [`${callback}?code=x&state=y`, new URL("/favicon.ico", callback)])
        statuses.push((await fetch(stray)).status);
      await browse(page);
    }
    const client = closing(await connect({ url, auth: userLogin({ open }) }));
    expect(await callForText(client, "whoami")).toBe("ada");
    expect(statuses).toEqual([400, 400]);
    await expect(fetch(callback)).rejects.toThrow();
  });

  it("a redirect port that is taken is named", async () => {
    const { url } = await setUp();
    const redirectUri = new URL("/callback", url).href;
    const error = await failure(connect({ url, auth: userLogin({ redirectUri }) }));
    expect(error.message).toContain(`at ${redirectUri}: Cannot listen there`);
  });
});
