// The `auth` option as a function of the request.
import { IncomingMessage } from "node:http";
import { inspect } from "node:util";
import { fetchHandler } from "mcp-tenon";
import { protect, userLogin } from "mcp-tenon/auth";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { clientOf, ERAS, FRAMEWORKS } from "../http/frameworks.js";
import { ADAPTERS, start, testServer } from "../http/test-server.js";
import { callTool, initialize, openSession, post, send, stateless, textOf } from "../http/wire.js";
import { SDKS } from "../interop/sdks.js";

const ANN = { id: "ann", scopes: ["refund"] };
const USERS = new Map([
  ["ann-key", ANN],
  ["bob-key", { id: "bob", scopes: [] }],
]);

function addTools(server) {
  server.tool("whoami", {}, (_, { principal }) => JSON.stringify(principal));
  server.tool("refund", { scopes: ["refund"] }, () => "Refunded.");
}

async function startWith(auth, { mount = "serveHttp", ...http } = {}) {
  const onError = vi.fn();
  const started = await start({ mount, http: { auth, ...http }, onError });
  addTools(started.server);
  return { ...started, onError };
}

describe.each(Object.keys(FRAMEWORKS))("a user that %s has found", (framework) => {
  async function startApp(users = USERS) {
    const { server } = testServer({ limits: { drainMs: 50 } });
    addTools(server);
    const paths = [];
    const auth = async (request, context) => {
      paths.push(new URL(request.url, "http://host").pathname);
      return (context ?? request).user;
    };
    const origin = await FRAMEWORKS[framework](server, { auth }, (headers, holder, next) => {
      holder.user = users.get(headers["x-api-key"] ?? headers.authorization);
      return next();
    });
    return { origin, url: `${origin}/mcp`, paths };
  }

  test.each(ERAS)("is the principal under %s, and needs a tool's scopes", async (revision) => {
    const { url, paths } = await startApp();
    const as = (key) => clientOf({ url, headers: { "x-api-key": key } }, revision);
    const [ann, bob] = [await as("ann-key"), await as("bob-key")];
    expect(JSON.parse(textOf(await ann.callTool("whoami")))).toEqual(ANN);
    expect(textOf(await ann.callTool("refund"))).toBe("Refunded.");
    await expect(bob.callTool("refund")).rejects.toThrow("scopes: refund");
    await expect(as("other-key")).rejects.toThrow(/401.*does not use OAuth/);
    expect(new Set(paths)).toEqual(new Set(["/mcp"]));
  });

  test("gets 401 or 403 with no invitation to OAuth", async () => {
    const { origin, url } = await startApp();
    const { status, headers } = await callTool(url, "echo");
    expect([status, headers["www-authenticate"]]).toEqual([401, 'Custom realm="mcp"']);
    const session = await openSession(url, undefined, "bob-key");
    for (const answer of [
      await callTool(url, "refund", {}, { authorization: "bob-key" }),
      await session.call(1, "refund"),
    ])
      expect([answer.status, answer.headers["www-authenticate"]]).toEqual([403, undefined]);
    expect((await send(`${origin}/.well-known/oauth-protected-resource`, "GET")).status).toBe(404);
  });

  test("owns its session", async () => {
    const { url } = await startApp();
    const session = await openSession(url, undefined, "ann-key");
    expect((await session.get({ authorization: "bob-key" })).status).toBe(404);
    expect((await session.get({ authorization: undefined })).status).toBe(401);
    expect((await session.get()).status).toBe(200);
  });

  test("loses its streams when it expires", async () => {
    const { url } = await startApp({ get: () => ({ ...ANN, expiresAt: Date.now() + 300 }) });
    const notifications = { toolsListChanged: true };
    const streams = [
      await (await openSession(url)).get(),
      await stateless(url, "subscriptions/listen", { notifications }),
    ];
    for (const stream of streams) {
      expect(stream.headers["content-type"]).toBe("text/event-stream");
      await stream.text();
    }
  });
});

describe("the function's arguments", () => {
  test("are Node's request alone with serveHttp", async () => {
    const auth = vi.fn(() => ANN);
    await callTool((await startWith(auth)).url, "echo");
    expect(auth.mock.calls).toEqual([[expect.any(IncomingMessage)]]);
  });

  test("are the very two that a fetch handler got", async () => {
    const auth = vi.fn(() => undefined);
    const given = [new Request("http://localhost/mcp"), { env: 1 }];
    await fetchHandler(testServer().server, { auth })(...given);
    given.forEach((one, index) => expect(auth.mock.calls[0][index]).toBe(one));
  });
});

describe("the function's result", () => {
  test.each([undefined, null, false, "", { ...ANN, expiresAt: 1_700_000_000_000 }])(
    "%j gets 401, and is no error",
    async (result) => {
      const { url, onError } = await startWith(() => result);
      expect((await callTool(url, "echo")).status).toBe(401);
      expect(onError).not.toHaveBeenCalled();
    },
  );

  test.each([
    ["local", /auth must return .* It returned a string/],
    ["anonymous", /It returned a string/],
    [true, /It returned a boolean/],
    [[ANN], /It returned a list/],
    [{ id: 7, scopes: [] }, /write String\(id\)/],
    [{ id: "", scopes: [] }, /Its id is missing/],
    [{ principal: ANN }, /Its id is missing/],
    [{ id: "ann" }, /Its scopes are not/],
    [{ id: "ann", scopes: "refund" }, /Its scopes are not/],
    [{ ...ANN, expiresAt: 4_000_000_000 }, /not in seconds/],
    [{ ...ANN, expiresAt: "2099-01-01" }, /in milliseconds/],
    [{ ...ANN, expiresAt: NaN }, /in milliseconds/],
  ])("%j gets 503, and the operator is told why", async (result, message) => {
    const { url, onError } = await startWith(() => result);
    for (const answer of [await callTool(url, "refund"), await post(url, initialize("2025-11-25"))])
      expect([answer.status, await answer.text()]).toEqual([
        503,
        expect.not.stringMatching(message),
      ]);
    expect(onError.mock.calls[0][0].message).toMatch(message);
  });

  test("keeps only the fields of a principal", async () => {
    const principal = { ...ANN, expiresAt: 4e12, claims: { tenant: "acme" } };
    const { url } = await startWith(() => ({ ...principal, passwordHash: "hash" }));
    expect(JSON.parse(textOf(await (await callTool(url, "whoami")).json()))).toEqual(principal);
  });
});

describe.each(ADAPTERS)("with %s, an error that repeats a credential", (mount) => {
  test.each([
    ["k.e(y+1", { "x-api-key": "k.e(y+1" }, ""],
    ["t0ken", { authorization: "Bearer t0ken" }, ""],
    ["pass:word", { authorization: `Basic ${btoa("ann:pass:word")}` }, ""],
    ["s:sig/ned=", { cookie: "theme=a; session=s%3Asig%2Fned%3D" }, ""],
    ["qu0ted", { cookie: 'broken=%E0%A4%A; session="qu0ted"' }, ""],
    ["in query", {}, "?a=b&key=in+query"],
  ])("is reported without %s", async (secret, headers, query) => {
    const auth = async () => {
      const error = new Error(`The session table has no row for ${secret}.`, { cause: secret });
      throw Object.assign(error, { secret });
    };
    const { url, onError } = await startWith(auth, { mount });
    expect((await callTool(url + query, "echo", {}, headers)).status).toBe(503);
    expect(onError.mock.calls[0][0].message).toBe("The session table has no row for [secret].");
    expect(inspect(onError.mock.calls, { depth: 9 })).not.toContain(secret);
  });
});

describe("clients", () => {
  const byKey = (request) => USERS.get(request.headers["x-api-key"]);

  test.each(ERAS)("under %s, one that could log in does not try to", async (revision) => {
    const { url } = await startWith(byKey);
    const oauthFetch = vi.fn(async () => new Response(null, { status: 404 }));
    const auth = userLogin({ fetch: oauthFetch, open: vi.fn() });
    await expect(clientOf({ url, auth }, revision)).rejects.toThrow("does not use OAuth");
    const bob = await clientOf({ url, auth, headers: { "x-api-key": "bob-key" } }, revision);
    await expect(bob.callTool("refund")).rejects.toThrow("scopes: refund");
    expect(oauthFetch).not.toHaveBeenCalled();
  });

  test.each(SDKS.slice(-3))("$name works with a key, and says what is missing", async (sdk) => {
    const { url } = await startWith(byKey);
    const { Client } = await sdk.client("index");
    const { StreamableHTTPClientTransport } = await sdk.client("streamableHttp");
    const asked = new Set();
    const watched = (target, init) => (asked.add(String(target)), fetch(target, init));
    async function as(key) {
      const options = sdk.mode && { versionNegotiation: { mode: sdk.mode } };
      const client = new Client({ name: "official", version: "1" }, options);
      const transport = { requestInit: { headers: { "x-api-key": key } }, fetch: watched };
      onTestFinished(() => client.close());
      await client.connect(new StreamableHTTPClientTransport(new URL(url), transport));
      return client;
    }
    const refund = async (key) => (await as(key)).callTool({ name: "refund", arguments: {} });
    expect(textOf(await refund("ann-key"))).toBe("Refunded.");
    await expect(refund("bob-key")).rejects.toThrow("scopes: refund");
    await expect(as("other-key")).rejects.toThrow(/does not use OAuth|401/);
    expect(asked).toEqual(new Set([url]));
  });
});

describe.each(ADAPTERS)("with %s, a cookie", (mount) => {
  const [NAMED, OTHER] = ["https://app.example", "https://other.example"];
  const cookie = "session=ann";
  const byCookie = ({ headers }) =>
    (headers.cookie ?? headers.get?.("cookie")) === cookie ? ANN : undefined;
  const preflight = (url, origin) =>
    send(url, "OPTIONS", { origin, "access-control-request-method": "POST" });
  const statusOf = async (url, headers) =>
    (await callTool(url, "refund", {}, { cookie, ...headers })).status;

  test("by default serves programs and the endpoint's own pages, and no other page", async () => {
    const { url } = await startWith(byCookie, { mount });
    expect(await statusOf(url, {})).toBe(200);
    expect(await statusOf(url, { origin: new URL(url).origin })).toBe(200);
    for (const origin of [OTHER, "null"]) expect(await statusOf(url, { origin })).toBe(403);
  });

  test("is of no use to a page on another loopback port", async () => {
    const { url } = await startWith(byCookie, { mount });
    const origin = "http://localhost:5173";
    expect((await preflight(url, origin)).headers).not.toHaveProperty(
      "access-control-allow-origin",
    );
    // These are all the types that a page can send without a preflight.
    for (const type of [
      undefined,
      "text/plain; application/json",
      "multipart/form-data",
      "application/x-www-form-urlencoded",
    ])
      expect(await statusOf(url, { origin, "content-type": type })).toBe(415);
  });

  test.each([
    ["cross-site", 403],
    ["same-site", 403],
    ["same-origin", 200],
  ])("on a %s GET with no Origin gets %i", async (site, status) => {
    const { url } = await startWith(byCookie, { mount, legacySse: true });
    expect((await send(url, "GET", { cookie, "sec-fetch-site": site })).status).toBe(status);
  });

  test('may come from a named origin, and not from one that "*" lets in', async () => {
    const { url } = await startWith(byCookie, { mount, allowedOrigins: [NAMED, "*"] });
    const outcome = ({ status, headers }) => [status, headers["access-control-allow-credentials"]];
    const call = (headers) => callTool(url, "refund", {}, headers);
    expect(outcome(await preflight(url, NAMED))).toEqual([204, "true"]);
    expect(outcome(await call({ origin: NAMED, cookie }))).toEqual([200, "true"]);
    expect(outcome(await preflight(url, OTHER))).toEqual([204, undefined]);
    expect(outcome(await call({ origin: OTHER, cookie }))).toEqual([403, undefined]);
    expect(outcome(await call({ origin: OTHER }))).toEqual([401, undefined]);
    expect(await statusOf(url, { origin: new URL(url).origin })).toBe(200);
  });
});

test.each(ADAPTERS)("with %s, verify reads headers, which reach no log", async (mount) => {
  const verify = (token, headers) => {
    const tenant = headers.get("X-Tenant-Key");
    if (tenant === "broken-key") throw new Error(`No ${tenant} for ${token}.`);
    return { id: `${tenant} ${headers.get("absent")}`, scopes: [] };
  };
  const { url, onError } = await startWith(protect({ verify }), { mount });
  const as = (key) =>
    callTool(url, "whoami", {}, { authorization: "Bearer x", "x-tenant-key": key });
  expect(JSON.parse(textOf(await (await as("acme")).json())).id).toBe("acme null");
  expect((await as("broken-key")).status).toBe(503);
  expect(onError.mock.calls[0][0].message).toBe("No [secret] for [secret].");
});
