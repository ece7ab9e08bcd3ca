import { once } from "node:events";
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

/** A server of the first transport, whose stream opens with `first`. */
function legacyServer(first = "event: endpoint\ndata: /messages?id=7\n\n") {
  let eventStream;
  return scripted({
    GET({ stream, response }) {
      eventStream = response;
      stream(first);
    },
    otherwise({ id, method, path, status, message }) {
      if (path !== "/messages?id=7") return status(404);
      status(202, "Accepted");
      const hello = { protocolVersion: "2024-11-05", capabilities: { tools: {} } };
      const result = { initialize: hello, "tools/list": { tools: [] } }[method];
      if (method === "tools/call") eventStream.destroy();
      else if (id) eventStream.write(`event: message\ndata: ${message({ result })}\n\n`);
    },
  });
}

describe.each(HTTP_CLIENTS)("finding the era, over %s", (_, connect) => {
  test("a stateless server gets no handshake, GET or DELETE", async () => {
    const { url, methods } = await scripted(STATELESS_SERVER);
    const client = await connect({ url });
    await client.close();
    expect([client.revision, methods()]).toEqual([STATELESS, ["server/discover"]]);
  });

  test.each([
    ["an empty 400", ({ status }) => status(400)],
    ["a page with 404", ({ status }) => status(404, "<html>")],
    ["an empty 200", ({ status }) => status(200)],
    ["202", ({ status }) => status(202)],
    ["method not found", ({ error }) => error(200, -32601)],
    ["an error of its own with 400", ({ error }) => error(400, -32000)],
    ["an empty result", ({ result }) => result({})],
    ["a list of older versions", ({ error }) => error(400, -32022, { supported: ["2025-11-25"] })],
  ])("%s leads to the handshake", async (_, discover) => {
    const { url } = await scripted({ ...SESSION_SERVER, "server/discover": discover });
    expect((await connect({ url })).revision).toBe("2025-11-25");
  });

  test.each([401, 403, 429, 500, 503])("%i says nothing about the era", async (status) => {
    const { url, methods } = await scripted({
      ...SESSION_SERVER,
      "server/discover": ({ error }) => error(status, -32000),
    });
    expect(await failureOf(connect({ url }))).toMatchObject({ kind: "http", status });
    expect(methods()).toEqual(["server/discover"]);
  });

  test("a server with only later revisions is not offered a handshake", async () => {
    const { url, methods } = await scripted({
      otherwise: ({ error }) => error(400, -32022, { supported: ["2099-01-01"] }),
    });
    expect((await failureOf(connect({ url }))).message).toMatch(
      /speaks "2099-01-01", and this client 2026/,
    );
    expect(methods()).toEqual(["server/discover"]);
  });

  test("HTTP+SSE is the last resort, and its end fails a call and closes the client", async () => {
    const { url, methods } = await legacyServer();
    const closed = [];
    const client = await connect({ url }, { onClose: (error) => closed.push(error) });
    expect(client.revision).toBe("2024-11-05");
    expect(methods().slice(0, 4)).toEqual(["server/discover", "initialize", "GET", "initialize"]);
    const failure = await failureOf(client.callTool("any"));
    expect(failure).toMatchObject({ kind: "closed", message: expect.stringContaining(url) });
    expect(closed).toEqual([failure]);
  });

  test("an HTTP+SSE endpoint on another origin gets nothing", async () => {
    const other = await scripted({});
    const { url } = await legacyServer(`event: endpoint\ndata: ${other.url}\n\n`);
    expect((await failureOf(connect({ url }))).message).toContain("no endpoint on its own origin");
    expect(other.seen).toEqual([]);
  });

  test.each([401, 503])(
    "an HTTP+SSE server whose stream answers %i is reported so",
    async (code) => {
      const { url } = await scripted({ GET: ({ status }) => status(code) });
      expect((await failureOf(connect({ url }))).status).toBe(code);
    },
  );
});

describe.each(HTTP_CLIENTS)("a session, over %s,", (_, connect) => {
  test("is named with its revision in each request, and deleted on close", async () => {
    const { url, seen, methods } = await scripted(SESSION_SERVER);
    const client = await connect({ url });
    await client.listTools();
    await client.close();
    expect(methods().slice(2).sort()).toEqual([
      "DELETE",
      "GET",
      "notifications/initialized",
      "tools/list",
    ]);
    for (const { headers } of seen.slice(2))
      expect(headers).toMatchObject({
        "mcp-session-id": "session-1",
        "mcp-protocol-version": "2025-11-25",
      });
  });

  test("is opened again after a 404, once for all calls, and each call is sent once more", async () => {
    const { url, asked } = await scripted({
      ...SESSION_SERVER,
      "tools/call": ({ headers, status, result }) =>
        headers["mcp-session-id"] === "session-1" ? status(404) : result(DONE),
    });
    const client = await connect({ url });
    const results = await Promise.all([1, 2, 3].map(() => client.callTool("any")));
    expect(results.map(textOf)).toEqual(["done", "done", "done"]);
    expect(asked("initialize").map(({ headers }) => headers["mcp-session-id"])).toEqual([
      undefined,
      undefined,
    ]);
    expect(asked("tools/call")).toHaveLength(6);
  });

  test("that is always forgotten fails the call on the second try", async () => {
    const { url, asked } = await scripted({
      ...SESSION_SERVER,
      "tools/call": ({ status }) => status(404),
    });
    const failure = await failureOf((await connect({ url })).callTool("any"));
    expect(failure).toMatchObject({
      kind: "session",
      status: 404,
      message: expect.stringContaining(url),
    });
    expect(asked("tools/call")).toHaveLength(2);
  });

  test("survives a server that has no route for GET", async () => {
    const { url, asked } = await scripted({ ...SESSION_SERVER, GET: ({ status }) => status(404) });
    await (await connect({ url })).callTool("any");
    expect(asked("initialize")).toHaveLength(1);
  });

  test("cancels by a notification", async () => {
    const stop = new AbortController();
    const { url, asked } = await scripted({ ...SESSION_SERVER, "tools/call": () => stop.abort() });
    await failureOf((await connect({ url })).callTool("any", {}, { signal: stop.signal }));
    await expect
      .poll(() => asked("notifications/cancelled")[0]?.params.requestId, LONG_WAIT)
      .toBe(asked("tools/call")[0].id);
  });

  test("is not needed to cancel a stateless call, which only hangs up", async () => {
    const stop = new AbortController();
    let hungUp;
    const { url, methods } = await scripted({
      ...STATELESS_SERVER,
      "tools/call"({ response }) {
        hungUp = once(response, "close");
        stop.abort();
      },
    });
    const client = await connect({ url });
    await failureOf(client.callTool("any", {}, { signal: stop.signal }));
    await hungUp;
    await client.close();
    expect(methods()).toEqual(["server/discover", "tools/list", "tools/call"]);
  });

  test.each([STATELESS, "2025-11-25"])(
    "or a listen stream outlives a restart under %s",
    async (revision) => {
      const before = await start();
      const client = await connect({ url: before.url }, { revisions: [revision] });
      const updates = [];
      await client.subscribe("note://a", (uri) => updates.push(uri));
      await before.close();
      const after = await start({ http: { port: Number(new URL(before.url).port) } });
      // The first update stands for whatever was missed.
      await expect.poll(() => updates.length, LONG_WAIT).toBeGreaterThan(0);
      expect(textOf(await client.callTool("echo", { text: "back" }))).toBe("back");
      updates.length = 0;
      after.server.resourceUpdated("note://a");
      await expect.poll(() => updates, LONG_WAIT).toContain("note://a");
    },
  );
});
