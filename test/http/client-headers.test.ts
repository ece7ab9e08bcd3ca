import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import {
  HTTP_CLIENTS,
  DONE,
  failureOf,
  LONG_WAIT,
  scripted,
  SESSION_SERVER,
  STATELESS_SERVER,
} from "./scripted-server.js";
import { STATELESS, textOf } from "./wire.js";
import { start } from "./test-server.js";

const marked = (name, header, type = "string") => ({
  name,
  inputSchema: { type: "object", properties: { value: { type, "x-mcp-header": header } } },
});
const redirect =
  (code, location) =>
  ({ status }) =>
    status(code, "", { location });
const SECRETS = { "X-Api-Key": "key-secret" };
const auth = { authorization: () => "Bearer token-secret", challenged: async () => false };

describe.each(HTTP_CLIENTS)("Mcp-* headers, over %s", (_, connect) => {
  test.each([
    ["us-west1", "us-west1"],
    ["Hello, 世界", "=?base64?SGVsbG8sIOS4lueVjA==?="],
    [" padded ", "=?base64?IHBhZGRlZCA=?="],
    ["line1\nline2", "=?base64?bGluZTEKbGluZTI=?="],
    ["=?base64?literal?=", "=?base64?PT9iYXNlNjQ/bGl0ZXJhbD89?="],
    ["", ""],
    [-7, "-7"],
    [false, "false"],
    [null, undefined],
  ])("%j is sent as %j", async (value, header) => {
    const tools = [marked("route", "Value")];
    const { url, asked } = await scripted({
      ...STATELESS_SERVER,
      "tools/list": ({ result }) => result({ tools }),
    });
    await (await connect({ url })).callTool("route", { value });
    const [{ headers }] = asked("tools/call");
    expect(headers["mcp-param-value"]).toBe(header);
    expect(headers).toMatchObject({
      accept: "application/json, text/event-stream",
      "mcp-protocol-version": STATELESS,
      "mcp-method": "tools/call",
      "mcp-name": "route",
    });
  });

  test("our server agrees with whatever our client puts in headers", async () => {
    const client = await connect(await start());
    for (const region of ["\uFEFFa", "a\tb", "\t", "é", "\0", "a,b", "=?base64?=", "\ud83d"]) {
      const args = { region, shard: 2 ** 53 - 1, plan: { dry: true } };
      expect(JSON.parse(textOf(await client.callTool("route", args)))).toEqual(args);
    }
    expect((await client.readResource("note://退款")).contents[0].text).toBe("About 退款");
  });

  test("a tool with a forbidden x-mcp-header is left out, by name", async () => {
    const tools = [
      marked("spaced", "A B"),
      marked("fraction", "N", "number"),
      marked("good", "Ok"),
    ];
    const { url } = await scripted({
      ...STATELESS_SERVER,
      "tools/list": ({ result }) => result({ tools }),
    });
    const warnings = [];
    const client = await connect({ url }, { onWarning: (warning) => warnings.push(warning) });
    expect((await client.listTools()).map(({ name }) => name)).toEqual(["good"]);
    expect(warnings).toEqual([
      expect.stringContaining("spaced"),
      expect.stringContaining("fraction"),
    ]);
  });

  test("a mismatch has the tools listed afresh, and the call sent once more", async () => {
    const { url, asked } = await scripted({
      ...STATELESS_SERVER,
      "tools/list": ({ result, count }) =>
        result({ tools: [marked("route", `V${count}`)], ttlMs: 600_000 }),
      "tools/call": ({ headers, result, error }) =>
        headers["mcp-param-v2"] ? result(DONE) : error(400, -32020),
    });
    const client = await connect({ url });
    expect(textOf(await client.callTool("route", { value: "a" }))).toBe("done");
    expect((await failureOf(client.callTool("route"))).code).toBe(-32020);
    expect(asked("tools/call")).toHaveLength(4);
  });

  test("a value too long for a header is named as the cause", async () => {
    const client = await connect(await start());
    const failure = await failureOf(client.readResource(`note://${"a".repeat(20_000)}`));
    expect(failure).toMatchObject({ status: 431, message: expect.stringContaining("headers") });
  });
});

describe.each(HTTP_CLIENTS)("credentials, over %s,", (_, connect) => {
  test("go with every request", async () => {
    const { url, seen } = await scripted(SESSION_SERVER);
    await (await connect({ url, headers: SECRETS, auth })).close();
    expect(seen).toHaveLength(5);
    for (const { headers } of seen)
      expect(headers).toMatchObject({
        "x-api-key": "key-secret",
        authorization: "Bearer token-secret",
      });
  });

  test.each([307, 308])("follow a %i within the origin", async (code) => {
    const { url, seen } = await scripted({
      otherwise: (call) =>
        (call.path === "/mcp" ? redirect(code, "/mcp/") : STATELESS_SERVER[call.method])(call),
    });
    await connect({ url, headers: SECRETS });
    expect(seen.at(-1)).toMatchObject({ path: "/mcp/", headers: { "x-api-key": "key-secret" } });
  });

  test("stay behind when a redirect leaves the origin, and so does the session's id", async () => {
    const other = await scripted(STATELESS_SERVER);
    const { url } = await scripted({ ...SESSION_SERVER, "tools/call": redirect(307, other.url) });
    const client = await connect({ url: `${url}?key=query-secret`, headers: SECRETS, auth });
    expect(textOf(await client.callTool("any"))).toBe("done");
    expect(JSON.stringify(other.seen.map(({ path, headers }) => [path, headers]))).not.toMatch(
      /secret|session-1/,
    );
  });

  test("do not come back when another origin redirects to the first", async () => {
    const other = await scripted({
      otherwise: (call) => redirect(307, `${home.url}/chosen`)(call),
    });
    const home = await scripted({
      ...SESSION_SERVER,
      "tools/call": (call) =>
        call.path === "/mcp" ? redirect(307, other.url)(call) : call.result(DONE),
    });
    await (await connect({ url: home.url, headers: SECRETS, auth })).callTool("any");
    expect(JSON.stringify(home.asked("tools/call")[1].headers)).not.toMatch(/secret|session-1/);
  });

  test("are not renewed on another origin's challenge", async () => {
    const other = await scripted({
      otherwise: ({ status }) => status(401, "", { "www-authenticate": "Bearer" }),
    });
    const { url } = await scripted({ otherwise: redirect(307, other.url) });
    const challenged = () => Promise.reject(new Error("A login was started."));
    const failure = await failureOf(connect({ url, auth: { ...auth, challenged } }));
    expect(failure.message).toContain(`${other.url} answered 401`);
  });

  test.each([
    ["one that would turn a POST into a GET", 302, "/elsewhere"],
    ["a loop", 307, "/mcp"],
    ["another scheme", 307, "ftp://127.0.0.1/mcp"],
  ])("are not sent after a bad redirect: %s", async (_, code, location) => {
    const { url, seen } = await scripted({ otherwise: redirect(code, location) });
    const failure = await failureOf(connect({ url, headers: SECRETS }));
    expect(failure).toMatchObject({
      status: code,
      message: expect.stringContaining("a redirect to"),
    });
    expect(new Set(seen.map(({ path }) => path))).toEqual(new Set(["/mcp"]));
  });
});

describe("cache hints", () => {
  const [[, connect]] = HTTP_CLIENTS;
  const reads =
    (hints) =>
    ({ result, params, count }) =>
      result({ contents: [{ uri: params.uri, text: `read ${count}` }], ...hints });
  const read = async (client, uri, options) =>
    (await client.readResource(uri, options)).contents[0].text;

  test("a fresh result is reused for the same parameters, unless the caller says otherwise", async () => {
    const client = await connect(
      await scripted({ ...STATELESS_SERVER, "resources/read": reads({ ttlMs: 600_000 }) }),
    );
    (await client.readResource("a://")).contents.length = 0;
    expect(await read(client, "a://")).toBe("read 1");
    expect(await read(client, "b://")).toBe("read 2");
    expect(await read(client, "a://", { fresh: true })).toBe("read 3");
  });

  test.each([
    ["it has run out", STATELESS_SERVER, { ttlMs: 1 }],
    ["it has no time", STATELESS_SERVER, { ttlMs: 0 }],
    ["its time is no number", STATELESS_SERVER, { ttlMs: "600000" }],
    ["the revision has no hints", SESSION_SERVER, { ttlMs: 600_000 }],
  ])("a result is not reused if %s", async (_, server, hints) => {
    const client = await connect(await scripted({ ...server, "resources/read": reads(hints) }));
    await read(client, "a://");
    await sleep(5);
    expect(await read(client, "a://")).toBe("read 2");
  });

  test("a change notification ends a list's freshness", async () => {
    const { url, server } = await start({ cache: { ttlMs: 600_000 } });
    const changed = [];
    const [deaf, told] = [
      await connect({ url }),
      await connect({ url }, { onListChanged: (list) => changed.push(list) }),
    ];
    const counts = () =>
      Promise.all([deaf, told].map(async (client) => (await client.listTools()).length));
    const [before] = await counts();
    server.tool("new", {}, () => "");
    await expect.poll(() => changed, LONG_WAIT).toEqual(["tools"]);
    expect(await counts()).toEqual([before, before + 1]);
  });
});
