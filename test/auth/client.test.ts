import { createHash } from "node:crypto";
import { inspect } from "node:util";
import { clientCredentials } from "mcp-tenon/auth";
import { afterEach, describe, expect, it, vi } from "vitest";
import { memoryLoginStore } from "../../src/auth/client/store.js";
import { failure, callForText } from "./support.js";
import { mockWeb, REDIRECT } from "./web.js";

const TOKEN = "https://sso.example/token";
const scopesAsked = (web) => web.pages.map((page) => page.searchParams.get("scope"));
const grants = (web) => web.tokenRequests.map((form) => form.grant_type);
afterEach(() => void vi.useRealTimers());

describe("the authorization code", () => {
  it("is redeemed with the verifier of its challenge", async () => {
    const web = mockWeb();
    await web.connect();
    const hash = createHash("sha256").update(web.tokenRequests[0].code_verifier);
    expect(web.pages[0].searchParams.get("code_challenge")).toBe(hash.digest("base64url"));
    expect(web.registrations).toMatchObject([
      { application_type: "web", redirect_uris: [REDIRECT] },
    ]);
  });

  it.each<[string, (answer: URLSearchParams) => void, RegExp]>([
    ["another state", (answer) => answer.set("state", "x"), /state is not the one/],
    ["no state", (answer) => answer.delete("state"), /state is not the one/],
    ["no iss", (answer) => answer.delete("iss"), /has no iss/],
    [
      "an iss with a slash",
      (answer) => answer.set("iss", "https://sso.example/"),
      /from the issuer/,
    ],
    ["two of iss", (answer) => answer.append("iss", "https://x.example"), /more than one iss/],
    ["no code", (answer) => answer.delete("code"), /holds no code/],
    ["an error", (answer) => answer.set("error", "no\u001b[2J"), /It said: no\\u001b\[2J$/],
    [
      "an error from another issuer",
      (answer) => ["iss", "error"].forEach((name) => answer.set(name, name)),
      /from the issuer "iss", not from "https:\/\/sso.example".$/,
    ],
  ])("is not redeemed after an answer with %s", async (_case, bend, message) => {
    const web = mockWeb();
    web.metadata.authorization_response_iss_parameter_supported = true;
    function authorize(page: URL) {
      const back = web.authorize(page);
      back.searchParams.set("iss", "https://sso.example");
      bend(back.searchParams);
      return back;
    }
    await expect(web.connect(web.login({ authorize }))).rejects.toThrow(message);
    expect(web.tokenRequests).toEqual([]);
  });

  it.each([
    [{}, /no access_token/],
    [{ access_token: "a\r\nX: y" }, /no access_token that a header can carry/],
    [{ access_token: "a", token_type: "DPoP" }, /"DPoP", not Bearer/],
    [{ error: "bad_code" }, /answered 200. It said: bad_code/],
  ])("is not traded for %j", async (answer, message) => {
    const web = mockWeb();
    web.routes[TOKEN] = () => Response.json(answer);
    await expect(web.connect()).rejects.toThrow(message);
  });
});

describe("the client id", () => {
  const clientMetadataUrl = "https://app.example/client.json";
  it.each([
    [{ clientId: "given", clientMetadataUrl }, true, "given"],
    [{ clientMetadataUrl }, true, clientMetadataUrl],
    [{ clientMetadataUrl }, false, "client-1"],
  ])("with %j and support for documents %s is %s", async (options, supported, id) => {
    const web = mockWeb();
    web.metadata.client_id_metadata_document_supported = supported;
    await web.connect(web.login(options));
    expect(web.tokenRequests[0].client_id).toBe(id);
  });

  function move(web: ReturnType<typeof mockWeb>) {
    const issuer = "https://new.example";
    web.resource.authorization_servers = [issuer];
    web.issuerUrl = `${issuer}/.well-known/oauth-authorization-server`;
    web.metadata = JSON.parse(JSON.stringify(web.metadata).replaceAll("sso.", "new."));
    web.end("access");
  }

  it("is registered anew at a new issuer, which sees no token of the old one", async () => {
    const web = mockWeb();
    const client = await web.connect();
    move(web);
    await callForText(client, "whoami");
    expect(web.tokenRequests[1]).toMatchObject({ client_id: "client-2", code: expect.any(String) });
  });

  it("that was given goes to no other issuer, in this run or the next", async () => {
    const web = mockWeb();
    const given = { clientId: "app", clientSecret: "secret" };
    const store = memoryLoginStore();
    const unbound = /names the issuer "https:\/\/sso.example".*secret was not sent/;
    await expect(web.connect(web.login(given))).rejects.toThrow(unbound);
    await expect(web.connect(clientCredentials({ ...given, fetch: web.fetch }))).rejects.toThrow(
      unbound,
    );
    const issuer = "https://sso.example";
    const user = await web.connect(web.login({ clientId: "app", store }));
    const program = await web.connect(clientCredentials({ ...given, issuer, fetch: web.fetch }));
    move(web);
    const refusal = /belongs to "https:\/\/sso.example"/;
    await expect(callForText(user, "whoami")).rejects.toThrow(refusal);
    await expect(callForText(program, "whoami")).rejects.toThrow(refusal);
    await expect(web.connect(web.login({ ...given, store }))).rejects.toThrow(refusal);
    const pinned = web.login({ ...given, issuer });
    await expect(web.connect(pinned)).rejects.toThrow(refusal);
    expect(web.tokenRequests).toHaveLength(2);
  });

  it("is registered anew once the issuer has forgotten it", async () => {
    const web = mockWeb();
    const client = await web.connect();
    web.end("access");
    web.routes[TOKEN] = () => {
      delete web.routes[TOKEN];
      return Response.json({ error: "invalid_client" }, { status: 401 });
    };
    await callForText(client, "whoami");
    expect(web.tokenRequests.at(-1)!.client_id).toBe("client-2");
  });
});

describe("refreshing", () => {
  it("happens once when three calls meet an expired token", async () => {
    const web = mockWeb();
    const client = await web.connect();
    web.end("access");
    await Promise.all([1, 2, 3].map(() => callForText(client, "whoami")));
    expect(grants(web)).toEqual(["authorization_code", "refresh_token"]);
  });

  it("happens once between clients that share a store", async () => {
    const web = mockWeb();
    const store = memoryLoginStore();
    const clients = [
      await web.connect(web.login({ store })),
      await web.connect(web.login({ store })),
    ];
    web.end("access");
    await Promise.all(clients.map((client) => callForText(client, "whoami")));
    expect(grants(web)).toEqual(["authorization_code", "refresh_token"]);
  });

  it("gives way to a login when the grant has ended", async () => {
    const web = mockWeb();
    const client = await web.connect();
    await callForText(client, "erase");
    web.end("access");
    web.end("refresh");
    await callForText(client, "whoami");
    expect(scopesAsked(web)).toEqual(["read", "read write", "read write"]);
  });

  it("follows a token endpoint that has moved", async () => {
    const web = mockWeb();
    const client = await web.connect();
    web.metadata.token_endpoint = "https://sso.example/v2/token";
    web.end("access");
    expect(await callForText(client, "whoami")).toBe("ada");
    expect(web.pages).toHaveLength(1);
  });

  it("keeps the tokens through the issuer's outage", async () => {
    const web = mockWeb();
    const client = await web.connect();
    web.routes[TOKEN] = () => new Response("", { status: 503 });
    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 590_000 });
    expect(await callForText(client, "whoami")).toBe("ada");
    web.end("access");
    await expect(callForText(client, "whoami")).rejects.toThrow(
      `refresh failed at ${TOKEN}: It answered 503`,
    );
    delete web.routes[TOKEN];
    await callForText(client, "whoami");
    expect(web.pages).toHaveLength(1);
  });

  it("gives way to a login after a refusal that names no error", async () => {
    const web = mockWeb();
    const client = await web.connect();
    web.end("access");
    web.routes[TOKEN] = () => (delete web.routes[TOKEN], new Response("No.", { status: 400 }));
    expect(await callForText(client, "whoami")).toBe("ada");
    expect(web.pages).toHaveLength(2);
  });

  it("gives up on an issuer that never answers", async () => {
    const web = mockWeb();
    const client = await web.connect();
    web.end("access");
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
    web.routes[TOKEN] = () => new Promise(() => vi.advanceTimersByTime(30_000));
    await expect(callForText(client, "whoami")).rejects.toThrow(
      `${TOKEN}: No answer came within 30 s.`,
    );
  });

  it("is finished even if the call that began it is cancelled", async () => {
    const web = mockWeb();
    const client = await web.connect();
    const cancel = new AbortController();
    web.end("access");
    web.routes[TOKEN] = (request) => (cancel.abort(), web.token(request));
    await expect(client.callTool("whoami", {}, cancel)).rejects.toThrow();
    await callForText(client, "whoami");
    expect(grants(web)).toEqual(["authorization_code", "refresh_token"]);
  });
});

describe("the user is asked", () => {
  it("for each missing scope when calls need different ones at once", async () => {
    const web = mockWeb();
    const client = await web.connect();
    await Promise.all(["erase", "purge", "erase"].map((tool) => callForText(client, tool)));
    expect(scopesAsked(web)).toEqual(["read", "read write", "read write admin"]);
  });

  it("once for a scope that is never granted", async () => {
    const web = mockWeb();
    web.withheld = ["write"];
    const client = await web.connect();
    for (const round of [1, 2])
      await expect(callForText(client, "erase"), `${round}`).rejects.toThrow(/write/);
    expect(web.pages).toHaveLength(2);
  });

  it("at most three times by a server that always wants more", async () => {
    const web = mockWeb();
    web.routes[web.url] = () => {
      const challenge = `Bearer error="insufficient_scope", scope="s${web.pages.length}"`;
      return new Response("", { status: 403, headers: { "www-authenticate": challenge } });
    };
    await expect(web.connect()).rejects.toMatchObject({ status: 403 });
    expect(web.pages).toHaveLength(3);
  });

  it.each([
    [401, "Bearer", 1],
    [401, "Basic", 0],
    [403, "Bearer", 0],
    [403, "Bearer error=insufficient_scope", 1],
  ])("by a server that always answers %i with %s: %i times", async (status, challenge, times) => {
    const web = mockWeb();
    web.refuse(status, challenge);
    await expect(web.connect()).rejects.toMatchObject({ status });
    expect(web.pages).toHaveLength(times);
  });

  function waitingUser(web: ReturnType<typeof mockWeb>) {
    const asked: { page: URL; signal: AbortSignal; answer(back: unknown): void }[] = [];
    const authorize = (page: URL, signal: AbortSignal) =>
      web.pages.length === 0
        ? web.authorize(page)
        : new Promise<URL>((answer) => asked.push({ page, signal, answer }));
    const auth = web.login({ authorize });
    const challenged = vi.spyOn(auth, "challenged");
    const waitFor = (calls: number) =>
      vi.waitUntil(() => challenged.mock.calls.length > calls && asked.length > 0, 60_000);
    return { auth, asked, waitFor };
  }

  it("once when several calls wait and the answer is no", async () => {
    const web = mockWeb();
    const { auth, asked, waitFor } = waitingUser(web);
    const client = await web.connect(auth);
    const calls = [1, 2, 3].map(() => failure(callForText(client, "erase")));
    await waitFor(3);
    asked[0].answer(`${web.authorize(asked[0].page)}&error=access_denied`);
    expect(await Promise.all(calls)).toMatchObject(Array(3).fill({ code: "access_denied" }));
    expect(asked).toHaveLength(1);
  });

  it("until the last call that waits is cancelled", async () => {
    const web = mockWeb();
    const { auth, asked, waitFor } = waitingUser(web);
    const client = await web.connect(auth);
    const cancels = [new AbortController(), new AbortController()];
    const calls = cancels.map(({ signal }) => failure(client.callTool("erase", {}, { signal })));
    await waitFor(2);
    cancels[0].abort();
    await calls[0];
    await callForText(client, "whoami");
    expect(asked[0].signal.aborted).toBe(false);
    cancels[1].abort();
    await vi.waitUntil(() => asked[0].signal.aborted, 60_000);
  });
});

it("a server cannot make the scopes of a login grow without end", async () => {
  const web = mockWeb();
  const auth = clientCredentials({
    issuer: "https://sso.example",
    clientId: "job",
    clientSecret: "s",
    fetch: web.fetch,
  });
  const { signal } = new AbortController();
  async function demand(scope: string) {
    const header = `Bearer error="insufficient_scope", scope="${scope}"`;
    const sent = await auth.authorization(web.url);
    return auth.challenged({ url: web.url, status: 403, header, sent, attempt: 1, signal });
  }
  for (const letter of "abcde") await demand(letter.repeat(30_000));
  expect(web.tokenRequests.map(({ scope }) => scope.split(" ").length)).toEqual([1, 2, 1, 2, 1]);
  await expect(demand("z".repeat(70_000))).rejects.toThrow(/more than 64 KiB of scopes/);
});

describe("an error holds no secret", () => {
  const echo = async (request: Request) =>
    `${request.headers.get("authorization")} ${await request.text()}`;
  const clientSecret = "p@ss word";
  const secrets = /code-\d|refresh-\d|access-\d|p@ss|p%40ss|YXBw/;

  it.each<[string, (request: Request) => Promise<Response>]>([
    [
      "an issuer that repeats the request",
      async (request) =>
        Response.json(
          { error: "server_error", error_description: await echo(request) },
          { status: 400 },
        ),
    ],
    [
      "a fetch that repeats the request",
      async (request) => Promise.reject(new Error(await echo(request))),
    ],
  ])("from %s", async (_case, route) => {
    for (const method of ["client_secret_basic", "client_secret_post"]) {
      const web = mockWeb();
      web.metadata.token_endpoint_auth_methods_supported = [method];
      const login = () =>
        web.connect(web.login({ issuer: "https://sso.example", clientId: "app", clientSecret }));
      const client = await login();
      web.end("access");
      web.routes[TOKEN] = route;
      const errors = inspect([
        await failure(callForText(client, "whoami")),
        await failure(login()),
      ]);
      expect(errors).toMatch(/refresh_token=\[secret\][^]*code=\[secret\]/);
      expect(errors).not.toMatch(secrets);
    }
  });

  it("from a server that repeats the token that it refuses", async () => {
    const web = mockWeb();
    web.routes[web.url] = ({ headers }) =>
      new Response(`Bad token: ${headers.get("authorization")?.slice(7)}`, { status: 401 });
    const error = inspect(await failure(web.connect()));
    expect(error).toContain("Bad token");
    expect(error).not.toMatch(secrets);
  });
});
