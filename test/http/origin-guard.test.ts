import { Server as NetServer } from "node:net";
import { fetchHandler } from "mcp-tenon";
import { nodeHandler, serveHttp } from "mcp-tenon/node";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { callTool, send } from "./wire.js";
import { ADAPTERS, start, testServer } from "./test-server.js";

const APP = "https://app.example";
const statusWith = async (url, headers) => (await callTool(url, "echo", {}, headers)).status;

describe.each(ADAPTERS)("the origin guard of %s", (mount) => {
  test.each([
    [{ host: "localhost:8080" }, 200],
    [{ host: "[::1]:8080" }, 200],
    [{ origin: "http://localhost:5173" }, 200],
    [{ host: "rebound.example" }, 403],
    [{ host: "localhost.rebound.example" }, 403],
    [{ host: "127.0.0.1.rebound.example" }, 403],
    [{ host: "192.0.2.1" }, 403],
    [{ host: "rebound.example", origin: "http://rebound.example" }, 403],
    [{ origin: APP }, 403],
    [{ origin: "http://localhost.rebound.example" }, 403],
    [{ origin: "null" }, 403],
    [{ origin: "" }, 403],
  ])("by default %j gets %i, and no CORS", async (headers, status) => {
    const { url } = await start({ mount });
    const answer = await callTool(url, "echo", {}, headers);
    expect(answer.status).toBe(status);
    expect(answer.headers).not.toHaveProperty("access-control-allow-origin");
  });

  test.each(["GET", "DELETE", "OPTIONS"])(
    "%s is checked too, and the refusal names the option",
    async (method) => {
      const { url } = await start({ mount });
      const answer = await send(url, method, { origin: APP });
      expect(answer.status).toBe(403);
      expect(await answer.json()).toEqual({
        jsonrpc: "2.0",
        error: { code: -32600, message: expect.stringContaining("allowedOrigins") },
      });
    },
  );

  test("a named origin's preflight allows the MCP headers", async () => {
    const { url } = await start({ mount, http: { allowedOrigins: [`${APP}/`] } });
    const { status, headers } = await send(url, "OPTIONS", {
      origin: APP,
      "access-control-request-method": "POST",
      "access-control-request-headers": "mcp-param-region",
    });
    expect([status, headers["access-control-allow-origin"], headers.vary]).toEqual([
      204,
      APP,
      "Origin",
    ]);
    expect(headers["access-control-allow-methods"]).toBe("GET, POST, DELETE");
    expect(headers["access-control-allow-headers"].toLowerCase().split(", ")).toEqual(
      expect.arrayContaining(
        "authorization content-type last-event-id mcp-method mcp-name mcp-param-region mcp-protocol-version mcp-session-id".split(
          " ",
        ),
      ),
    );
  });

  test("a named origin can read answers, streams and refusals", async () => {
    const { url } = await start({ mount, http: { allowedOrigins: [APP] } });
    for (const [tool, name] of [
      ["echo", "echo"],
      ["stream", "stream"],
      ["echo", "other"],
    ]) {
      const { headers } = await callTool(url, tool, {}, { origin: APP, "mcp-name": name });
      expect(headers["access-control-allow-origin"]).toBe(APP);
      expect(headers["access-control-expose-headers"]).toMatch(/Mcp-Session-Id.*WWW-Authenticate/);
    }
    for (const origin of ["http://app.example", `${APP}:8443`, `${APP}.other.example`])
      expect(await statusWith(url, { origin })).toBe(403);
  });
});

describe("allowedHosts", () => {
  test("a name allows any port and its own pages; a name with a port allows that port", async () => {
    const { url } = await start({ http: { allowedHosts: ["MCP.example", "one.example:81"] } });
    expect(await statusWith(url, { host: "mcp.EXAMPLE:8443" })).toBe(200);
    expect(await statusWith(url, { host: "mcp.example", origin: "https://mcp.example" })).toBe(200);
    expect(await statusWith(url, { host: "mcp.example", origin: "http://localhost" })).toBe(403);
    expect(await statusWith(url, { host: "one.example:81" })).toBe(200);
    expect(await statusWith(url, { host: "one.example:82" })).toBe(403);
  });

  test("allowing every host does not let a rebound page in", async () => {
    const { url } = await start({ http: { allowedHosts: ["*"] } });
    expect(await statusWith(url, { host: "any.example" })).toBe(200);
    expect(await statusWith(url, { host: "any.example", origin: "http://any.example" })).toBe(403);
  });
});

describe("options", () => {
  test.each([
    [{ allowedOrigins: ["app.example"] }, /allowedOrigins takes origins/],
    [{ allowedOrigins: ["https://*.example"] }, /allowedOrigins takes origins/],
    [{ allowedOrigins: APP }, /allowedOrigins takes a list/],
    [{ allowedHosts: [APP] }, /allowedHosts takes names/],
    [{ allowedHosts: "mcp.example" }, /allowedHosts takes a list/],
    [{ auth: "secret" }, /auth takes a protection/],
    [{ keepAliveMs: 0 }, /keepAliveMs must be/],
    [{ legacySse: "false" }, /legacySse takes true or false/],
    [{ limits: {} }, /no option "limits". It belongs in new Server/],
    [{ store: {} }, /no option "store". It belongs in new Server/],
    [{ secret: "s" }, /no option "secret". It belongs in new Server/],
  ])("%j is refused at once", async (options, message) => {
    expect(() => fetchHandler(testServer().server, options)).toThrow(message);
    await expect(start({ http: options })).rejects.toThrow(message);
  });

  test.each(["port", "host", "path"])(
    "the handlers refuse %s, which they cannot honour",
    (name) => {
      for (const handler of [fetchHandler, nodeHandler])
        expect(() => handler(testServer().server, { [name]: "/x" })).toThrow(
          `${handler.name} has no option "${name}". It belongs to serveHttp`,
        );
    },
  );

  test("a misspelt name is refused before what follows from it", async () => {
    await expect(serveHttp(testServer().server, { port: "abc", Auth: "none" })).rejects.toThrow(
      'serveHttp has no option "Auth". Did you mean "auth"?',
    );
    await expect(serveHttp({ port: 0 })).rejects.toThrow("serveHttp takes a Server first");
  });
});

describe("where serveHttp listens", () => {
  /** Notes the host that was asked for, and listens on loopback whatever it was. */
  function keepOnLoopback() {
    const { listen } = NetServer.prototype;
    const hosts = [];
    const spy = vi
      .spyOn(NetServer.prototype, "listen")
      .mockImplementation(function (port, host, done) {
        hosts.push(host);
        return listen.call(this, port, "127.0.0.1", done);
      });
    onTestFinished(() => spy.mockRestore());
    return hosts;
  }

  test("on 127.0.0.1 by default", async () => {
    const hosts = keepOnLoopback();
    expect((await start()).url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/mcp$/);
    expect(hosts).toEqual(["127.0.0.1"]);
  });

  test.each(["0.0.0.0", "::", "", "192.0.2.1", "mcp.example"])(
    "not on %j without auth",
    async (host) => {
      const hosts = keepOnLoopback();
      await expect(start({ http: { host } })).rejects.toThrow(/Pass auth, or auth: "none"/);
      expect(hosts).toEqual([]);
    },
  );

  test("beyond loopback once told that there is no auth, where addresses pass and names do not", async () => {
    const hosts = keepOnLoopback();
    const { url } = await start({ http: { host: "0.0.0.0", auth: "none" } });
    expect(hosts).toEqual(["0.0.0.0"]);
    expect(await statusWith(url, { host: "192.0.2.1:3000" })).toBe(200);
    expect(await statusWith(url, { host: "rebound.example" })).toBe(403);
  });

  test("a port that is taken is named", async () => {
    const port = Number(new URL((await start()).url).port);
    await expect(serveHttp(testServer().server, { port })).rejects.toThrow(
      `Cannot listen on 127.0.0.1:${port}`,
    );
  });

  test.each([{ port: "abc" }, { port: NaN }, { path: "mcp" }, { path: "/mcp?team=1" }])(
    "%o is refused by name",
    async (http) => {
      await expect(start({ http })).rejects.toThrow(`The ${Object.keys(http)} must`);
    },
  );

  test.each(["/退款", "/my tools"])("the path %s is served as a client writes it", async (path) => {
    expect(await statusWith((await start({ http: { path } })).url)).toBe(200);
  });

  test("another path gets 404 and the right one", async () => {
    const { url } = await start({ http: { path: "/api/tools" } });
    expect(await statusWith(`${url}?team=1`)).toBe(200);
    const answer = await callTool(new URL("/mcp", url), "echo");
    expect([answer.status, await answer.text()]).toEqual([
      404,
      expect.stringContaining("/api/tools"),
    ]);
  });
});
