// What only HTTP has, on either side of a gateway: tokens, headers, sessions and slow readers.
import { setImmediate } from "node:timers/promises";
import { describe, expect, test, vi } from "vitest";
import { byName } from "../cluster/pair.js";
import { callTool, initialize, openSession, post, rpc, send } from "../http/wire.js";
import {
  accepting,
  clientAt,
  clientOf,
  ERAS,
  failureOf,
  form,
  HANDSHAKE,
  listening,
  mailbox,
  mounting,
  newServer,
  PAIRS,
  saying,
  scripted,
  soon,
  STATELESS,
  textOf,
  transparent,
} from "./support.js";

const regionIn = (header) => ({
  type: "object",
  properties: { region: { type: "string", "x-mcp-header": header } },
});

/** A Tenon server over HTTP. Its target notes each request, and a test may answer in its place. */
async function remote(revision, options = {}) {
  const limits = { drainMs: 20, shutdownMs: 20, settleMs: 20 };
  const server = newServer({ revisions: [revision], limits });
  const effect = vi.fn(() => "done");
  server.tool("work", {}, effect);
  server.tool("ask", {}, async (_, { elicit }) => (await elicit("q", form("?"))).content.value);
  const routed = server.tool("route", { inputSchema: regionIn("Region") }, effect);
  const { url } = await listening(server, options);
  const requests = [];
  const intercept = vi.fn();
  async function noting(given, init) {
    const request = new Request(given, init);
    const body = await request.clone().text();
    requests.push({ method: request.method, headers: Object.fromEntries(request.headers), body });
    return intercept(body) ?? fetch(request);
  }
  const calls = () => requests.filter(({ body }) => body.includes('"tools/call"'));
  return {
    server,
    url,
    effect,
    routed,
    requests,
    calls,
    intercept,
    target: { url, fetch: noting },
  };
}

describe.each(PAIRS)("from a caller of %s to an upstream of %s", (caller, revision) => {
  test("the caller's token and cookies never go upstream, and the target's own headers do", async () => {
    const upstream = await remote(revision);
    upstream.target.headers = { "x-key": "configured" };
    const { url } = await listening(transparent(upstream), { auth: byName });
    const headers = { authorization: "Bearer callers-secret", cookie: "callers-secret" };
    const client = await clientAt({ url, headers }, caller, { elicit: () => accepting("Ada") });
    expect(textOf(await client.callTool("ask"))).toBe("Ada");
    expect(JSON.stringify(upstream.requests)).not.toContain("callers-secret");
    expect(new Set(upstream.requests.map((one) => one.headers["x-key"]))).toEqual(
      new Set(["configured"]),
    );
  });

  test.each([401, 429, 502])("a call that gets the status %i is not repeated", async (status) => {
    const upstream = await remote(revision);
    const { url } = await listening(transparent(upstream));
    const client = await clientAt({ url }, caller);
    upstream.intercept.mockImplementation((body) =>
      body.includes('"tools/call"') ? new Response("No.", { status }) : undefined,
    );
    const { code, message } = await failureOf(client.callTool("work"));
    expect([code, upstream.calls().length]).toEqual([-32603, 1]);
    expect(message).toContain(status < 500 ? "did not run" : "may or may not");
  });
});

describe.each([
  ["alone", transparent, "route"],
  ["mounted", (upstream) => mounting({ a: upstream }), "a__route"],
])("x-mcp-header, with an upstream that stands %s", (_, gatewayOf, name) => {
  test.each(ERAS)("is mirrored upstream for a caller of %s that has not listed", async (caller) => {
    const upstream = await remote(STATELESS);
    const client = await clientOf(gatewayOf(upstream), caller);
    await client.request("tools/call", { name, arguments: { region: "eu" } });
    expect(upstream.calls()).toMatchObject([
      { headers: { "mcp-name": "route", "mcp-param-region": "eu" } },
    ]);
  });

  test.each(ERAS)(
    "is required of the caller, before an upstream of %s is called",
    async (revision) => {
      const upstream = await remote(revision);
      const { url } = await listening(gatewayOf(upstream));
      for (const region of [undefined, "us"]) {
        const answer = await callTool(url, name, { region: "eu" }, { "mcp-param-region": region });
        expect([answer.status, (await answer.json()).error.code]).toEqual([400, -32020]);
      }
      expect(upstream.calls()).toEqual([]);
      expect(
        await (await callTool(url, name, { region: "eu" }, { "mcp-param-region": "eu" })).text(),
      ).toContain("done");
    },
  );

  test("follows a schema that has changed, and the tool runs once", async () => {
    const upstream = await remote(STATELESS);
    const client = await clientOf(gatewayOf(upstream), HANDSHAKE);
    await client.listTools();
    upstream.routed.remove();
    upstream.server.tool("route", { inputSchema: regionIn("Zone") }, upstream.effect);
    expect(textOf(await client.callTool(name, { region: "eu" }))).toBe("done");
    expect(upstream.effect).toHaveBeenCalledOnce();
  });
});

describe.each(ERAS)("for a caller of %s", (caller) => {
  test("an upstream that has forgotten its session is not replaced in silence", async () => {
    const upstream = await remote(HANDSHAKE);
    const client = await clientOf(transparent(upstream), caller);
    await client.callTool("work");
    await send(upstream.url, "DELETE", {
      "mcp-session-id": upstream.calls()[0].headers["mcp-session-id"],
    });
    expect((await failureOf(client.callTool("work"))).message).toMatch(
      /has gone.*(did not run|not sent)/,
    );
    expect(textOf(await client.callTool("work"))).toBe("done");
    expect(upstream.effect).toHaveBeenCalledTimes(2);
  });

  test("the upstream's session is given back when the caller leaves", async () => {
    const upstream = await remote(HANDSHAKE);
    await (await clientOf(transparent(upstream), caller)).close();
    await soon(() => expect(upstream.requests.map(({ method }) => method)).toContain("DELETE"));
  });

  test("an upstream on HTTP+SSE asks and answers", async () => {
    const upstream = await remote(HANDSHAKE, { legacySse: true });
    upstream.intercept.mockImplementation(() =>
      upstream.requests.some(({ method }) => method === "GET")
        ? undefined
        : new Response(null, { status: 405 }),
    );
    const client = await clientOf(transparent(upstream), caller, {
      elicit: () => accepting("Ada"),
    });
    expect(textOf(await client.callTool("ask"))).toBe("Ada");
    expect(upstream.calls()[0].headers["mcp-session-id"]).toBeUndefined();
  });
});

test.each(ERAS)(
  "a caller on HTTP+SSE is asked by an upstream of %s, which ends with the stream",
  async (revision) => {
    const gateway = transparent(await remote(revision));
    const { url } = await listening(gateway, { legacySse: true });
    const stream = await send(url, "GET", { accept: "text/event-stream" });
    const endpoint = new URL((await stream.event()).data, url);
    await post(endpoint, initialize(HANDSHAKE));
    expect((await stream.message()).result.serverInfo.name).toBe("test");
    await post(endpoint, rpc(undefined, "notifications/initialized"));
    await post(endpoint, rpc(1, "tools/call", { name: "ask" }));
    await post(endpoint, {
      jsonrpc: "2.0",
      id: (await stream.message()).id,
      result: accepting("Ada"),
    });
    expect(textOf((await stream.message()).result)).toBe("Ada");
    stream.hangUp();
    await soon(() => expect(gateway.events.map(({ type }) => type)).toEqual(["start", "end"]));
  },
);

test("anonymous callers that share an upstream each get their own question", async () => {
  const upstream = scripted(HANDSHAKE, {
    "tools/call": async ({ arguments: { who } }, { ask }) =>
      saying((await ask("elicitation/create", form(who))).result.content.value),
  });
  const { url } = await listening(transparent(upstream));
  const visit = async (who) => {
    const client = await clientAt({ url }, STATELESS, {
      elicit: ({ message }) => accepting(message + who),
    });
    return textOf(await client.callTool("work", { who }));
  };
  expect(await Promise.all([..."abc"].map(visit))).toEqual(["aa", "bb", "cc"]);
});

test.each([
  [
    HANDSHAKE,
    async (url) => (await openSession(url, HANDSHAKE, "ann")).call(1, "work", { floods: true }),
  ],
  [STATELESS, (url) => callTool(url, "work", { floods: true }, { authorization: "ann" })],
])(
  "a caller of %s that does not read pauses its own upstream, and loses nothing",
  async (_, begin) => {
    const pauses = mailbox();
    const inboxes = [];
    let sent = 0;
    const upstream = scripted(HANDSHAKE, {
      async "tools/call"({ arguments: { floods }, _meta }, { notify }) {
        while (floods) {
          notify("notifications/progress", {
            ..._meta,
            progress: ++sent,
            message: "x".repeat(50_000),
          });
          const pause = inboxes[0].caughtUp();
          if (pause && !(await Promise.race([pause.then(() => true), setImmediate(false)]))) {
            pauses.put(sent);
            await pause;
            break;
          }
        }
        return saying("done");
      },
    });
    function target() {
      const transport = upstream.target();
      return { ...transport, start: (inbox) => (inboxes.push(inbox), transport.start(inbox)) };
    }
    const { url } = await listening(transparent(target), { auth: byName });
    const slow = await begin(url);
    await pauses.next();
    const other = await clientAt({ url, headers: { authorization: "bob" } }, STATELESS);
    expect(textOf(await other.callTool("work"))).toBe("done");
    const messages = await slow.messages();
    expect([messages.length, textOf(messages.at(-1).result)]).toEqual([sent + 1, "done"]);
  },
);

test.each(PAIRS)(
  "a caller of %s works on when a remote upstream of %s is back",
  async (caller, revision) => {
    const upstream = await remote(revision);
    const gateway = transparent(upstream);
    const client = await clientOf(gateway, caller);
    await client.callTool("work");
    upstream.intercept.mockImplementation(() => new Response("Down.", { status: 503 }));
    expect((await failureOf(client.callTool("work"))).code).toBe(-32603);
    await soon(() => expect(gateway.events.map(({ type }) => type)).toContain("failure"));
    upstream.intercept.mockReset();
    // Only a session holds anything that could have been lost.
    if (revision === HANDSHAKE)
      expect((await failureOf(client.callTool("work"))).message).toContain("has gone");
    expect(textOf(await client.callTool("work"))).toBe("done");
    expect(upstream.effect).toHaveBeenCalledTimes(2);
  },
);
