import { describe, expect, test } from "vitest";
import {
  HTTP_CLIENTS,
  failureOf,
  scripted,
  SESSION_SERVER,
  STATELESS_SERVER,
} from "./scripted-server.js";
import { STATELESS, textOf } from "./wire.js";
import { start } from "./test-server.js";

describe.each(HTTP_CLIENTS)("a failure, over %s,", (_, connect) => {
  test.each([
    [401, "credentials"],
    [403, "Origin"],
    [404, "Check the path"],
    [405, "may not be an MCP endpoint"],
    [429, "Try again later"],
    [500, "The server failed"],
    [502, "proxy"],
  ])("names the URL, %i and its likely cause, and not the query", async (code, cause) => {
    const { url } = await scripted({
      otherwise: ({ status }) => status(code, "<html>Oops</html>"),
    });
    const failure = await failureOf(connect({ url: `${url}?key=secret` }));
    expect(failure).toMatchObject({ name: "ClientError", kind: "http", status: code });
    expect(failure.message).toContain(`${url} answered ${code}.`);
    expect(failure.message).toContain(cause);
    expect(failure.message).not.toMatch(/secret|html/);
  });

  test("repeats what our server says of a wrong path", async () => {
    const { url } = await start();
    expect((await failureOf(connect({ url: new URL("/", url) }))).message).toContain(
      "endpoint is at /mcp",
    );
  });

  test("keeps a server's words short, and on one plain line", async () => {
    const { url } = await scripted({
      otherwise: ({ status }) => status(500, `a\nb\x1b[2J${"c".repeat(9000)}`),
    });
    expect((await failureOf(connect({ url }))).message).toMatch(/^[^\p{Cc}]{100,500}$/u);
  });

  test("leaves out a credential that the server repeats", async () => {
    const { url } = await scripted({
      otherwise: ({ status, headers }) =>
        status(401, `Bad: ${headers.authorization.slice(7)}, ${headers["x-key"]}`),
    });
    const headers = { Authorization: "Bearer hunter2", "X-Key": "correct-horse" };
    expect((await failureOf(connect({ url, headers }))).message).toContain(
      "Bad: [secret], [secret]",
    );
  });

  test("does not wait for an error's body that never ends", async () => {
    const { url } = await scripted({
      otherwise: ({ response }) => response.writeHead(502).write("Bad"),
    });
    expect((await failureOf(connect({ url }))).status).toBe(502);
  });

  test("asks whether a web page is an MCP endpoint", async () => {
    const { url } = await scripted({
      otherwise: ({ status }) => status(200, "<html>", { "content-type": "text/html" }),
    });
    expect((await failureOf(connect({ url }))).message).toMatch(
      /200 with "text\/html".*Is it an MCP endpoint/,
    );
  });

  test("asks whether the server is running", async () => {
    const { url, close } = await start();
    await close();
    const failure = await failureOf(connect({ url }));
    expect(failure.kind).toBe("network");
    expect(failure.message).toMatch(
      new RegExp(`^${url} could not be reached.*Is the server running`),
    );
  });

  test("asks whether an https server speaks plain HTTP", async () => {
    const url = (await start()).url.replace("http:", "https:");
    expect((await failureOf(connect({ url }))).message).toMatch(
      new RegExp(`^${url} .*Does it speak plain http`),
    );
  });

  test.each([STATELESS, "2025-11-25"])(
    "names the server's size limit under %s, and the next call works",
    async (revision) => {
      const { url } = await start({ limits: { messageBytes: 10_000 } });
      const client = await connect({ url }, { revisions: [revision] });
      const failure = await failureOf(client.callTool("echo", { text: "x".repeat(8_000_000) }));
      expect(failure).toMatchObject({
        status: 413,
        message: expect.stringContaining("limits.messageBytes"),
      });
      expect(textOf(await client.callTool("echo", { text: "small" }))).toBe("small");
    },
  );

  test("is the server's own error when a status comes with one", async () => {
    const { url } = await scripted({
      ...STATELESS_SERVER,
      "tools/call": ({ error }) => error(404, -32601),
    });
    expect((await failureOf((await connect({ url })).callTool("any"))).code).toBe(-32601);
  });

  test("is immediate when the answer has another request's id", async () => {
    const { url } = await scripted({
      ...STATELESS_SERVER,
      "tools/call": ({ status, message }) => status(200, message({ id: 99, result: {} })),
    });
    const client = await connect({ url }, { onWarning() {} });
    expect((await failureOf(client.callTool("any"))).message).toContain("no answer to tools/call");
  });

  test("is a timeout when the server stays silent", async () => {
    const { url } = await scripted({ ...STATELESS_SERVER, "resources/read"() {} });
    const reading = (await connect({ url })).readResource("a://", { timeoutMs: 20 });
    expect((await failureOf(reading)).kind).toBe("timeout");
  });

  test("ends open calls on close, although the server never answers DELETE", async () => {
    let closing;
    const { url } = await scripted({
      ...SESSION_SERVER,
      DELETE() {},
      "tools/call": () => (closing = client.close()),
    });
    const client = await connect({ url });
    expect((await failureOf(client.callTool("any"))).kind).toBe("closed");
    await closing;
  });

  test.each([
    [(url) => ({ url: url.replace("http://", "") }), "must be whole"],
    [(url) => ({ url: url.replace("//", "//user:secret@") }), "user name or password"],
    [(url) => ({ url, headers: { "X-Key": "secret\r\nX-More: 1" } }), '"X-Key" has a character'],
    [(url) => ({ url, headers: { "X-Key": undefined } }), '"X-Key" has no value'],
    [(url) => ({ url, headers: new Headers({ "X-Key": "secret" }) }), "plain object"],
  ])("in the target comes before any request, and shows no secret (%#)", async (target, cause) => {
    const { url, seen } = await scripted(STATELESS_SERVER);
    const { message } = await failureOf(connect(target(url)));
    expect(message).toContain(cause);
    expect([message.includes("secret"), seen]).toEqual([false, []]);
  });
});

test.each(HTTP_CLIENTS)("a fetch of the user's own replaces %s", async (_, connect) => {
  const { url, seen } = await scripted(SESSION_SERVER);
  const own = (url, init) => fetch(url, { ...init, headers: { ...init.headers, via: "mine" } });
  await (await connect({ url, fetch: own })).close();
  expect(seen.map(({ headers }) => headers.via)).toEqual(Array(5).fill("mine"));
});
