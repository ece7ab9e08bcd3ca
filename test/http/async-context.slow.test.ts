// Middleware and handlers run in the async context in which the handler got their own request.
import { AsyncLocalStorage } from "node:async_hooks";
import { EventEmitter, once } from "node:events";
import { connect } from "node:net";
import { setImmediate as turn } from "node:timers/promises";
import { protect } from "mcp-tenon/auth";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Backlog } from "../../src/util/http/backlog.js";
import { clientOf, ERAS, FRAMEWORKS } from "./frameworks.js";
import { testServer } from "./test-server.js";
import { begin, openSession, post, POST_HEADERS, requestMeta, rpc, send } from "./wire.js";
import { initialize, STATELESS, textOf } from "./wire.js";

const TOKEN = "Bearer sesame";
const AUTHS = {
  "no auth": undefined,
  protect: protect({ token: "sesame" }),
  "an auth function": () => turn({ id: "ann", scopes: [] }),
};
const storage = new AsyncLocalStorage();
const tagsUpTo = (length) => Array.from({ length }, (_, index) => `tag-${index}`);

async function startIn(framework, { http = {}, limits = {}, hasMiddleware = true } = {}) {
  const { server } = testServer({ limits: { drainMs: 50, ...limits } });
  const seen = { handler: [], middleware: [] };
  const arrivals = new EventEmitter();
  if (hasMiddleware) {
    server.use(({ params }, next) => {
      if (params?.arguments?.tag) seen.middleware.push([params.arguments.tag, storage.getStore()]);
      return next();
    });
  }
  server.tool("where", { inputSchema: { type: "object" } }, ({ tag, bytes = 0 }) => {
    seen.handler.push([tag, storage.getStore()]);
    return `${storage.getStore()}${" ".repeat(bytes)}`;
  });
  const origin = await FRAMEWORKS[framework](server, http, (headers, _holder, next) => {
    arrivals.emit("request");
    return storage.run(headers["x-tag"], next);
  });
  function expectOwnContexts(tags) {
    const pairs = tags.map((tag) => [tag, tag]);
    expect(seen.handler.toSorted()).toEqual(pairs);
    expect(seen.middleware.toSorted()).toEqual(hasMiddleware ? pairs : []);
  }
  return { server, url: `${origin}/mcp`, arrivals, expectOwnContexts };
}

/** Gives a function that makes the headers and the body of a tagged call. */
async function callMaker(url, revision) {
  const isStateless = revision === STATELESS;
  const own = isStateless
    ? { "mcp-method": "tools/call", "mcp-name": "where" }
    : { "mcp-session-id": (await openSession(url, revision, TOKEN)).id };
  const headers = { ...POST_HEADERS, ...own, "mcp-protocol-version": revision };
  return (tag, args = {}) => {
    const _meta = isStateless ? requestMeta() : undefined;
    const params = { name: "where", arguments: { tag, ...args }, _meta };
    const body = JSON.stringify(rpc(tag, "tools/call", params));
    return { headers: { ...headers, authorization: TOKEN, "x-tag": tag }, body };
  };
}

function openSocket(url) {
  const socket = connect(Number(new URL(url).port), "127.0.0.1");
  onTestFinished(() => void socket.destroy());
  let received = "";
  socket.on("data", (chunk) => (received += chunk));
  const encode = ({ headers, body }) => {
    const all = Object.entries({ ...headers, host: "localhost", "content-length": body.length });
    return `POST /mcp HTTP/1.1\r\n${all.map((pair) => `${pair.join(": ")}\r\n`).join("")}\r\n${body}`;
  };
  return {
    write: (...calls) => socket.write(calls.map(encode).join("")),
    async answerTo(tag) {
      while (!received.includes(`"id":"${tag}"`)) await once(socket, "data");
    },
  };
}

describe.each(Object.keys(FRAMEWORKS))("in %s", (framework) => {
  describe.each(ERAS)("under %s", (revision) => {
    describe.each(Object.keys(AUTHS))("with %s", (name) => {
      const http = { auth: AUTHS[name] };

      test.each([true, false])(
        "requests on one socket, in turn and pipelined (middleware: %s)",
        async (hasMiddleware) => {
          const { url, expectOwnContexts } = await startIn(framework, { http, hasMiddleware });
          const call = await callMaker(url, revision);
          const socket = openSocket(url);
          const tags = tagsUpTo(8);
          for (const tag of tags.slice(0, 3)) {
            socket.write(call(tag));
            await socket.answerTo(tag);
          }
          socket.write(...tags.slice(3).map((tag) => call(tag)));
          await socket.answerTo(tags.at(-1));
          expectOwnContexts(tags);
        },
      );

      test("bodies that come in pieces, and end in another order than they began", async () => {
        const { url, arrivals, expectOwnContexts } = await startIn(framework, { http });
        const call = await callMaker(url, revision);
        const finishers = [];
        for (const tag of tagsUpTo(3)) {
          const { headers, body } = call(tag);
          const answer = begin(url, "POST", headers);
          answer.outgoing.write(body.slice(0, 20));
          await once(arrivals, "request");
          finishers.unshift(async () => {
            answer.outgoing.end(body.slice(20));
            expect(textOf(await (await answer).json())).toBe(tag);
          });
        }
        for (const finish of finishers) await finish();
        expectOwnContexts(tagsUpTo(3));
      });
    });

    test("requests that have waited for the backlog", async () => {
      const waiting = vi.spyOn(Backlog.prototype, "wait");
      onTestFinished(() => waiting.mockRestore());
      const limits = { unsentBytes: 2 ** 20 };
      const { url, expectOwnContexts } = await startIn(framework, { limits });
      const call = await callMaker(url, revision);
      const ask = ({ headers, body }) => send(url, "POST", headers, body);
      const [first, ...others] = tagsUpTo(4);
      const unread = await ask(call(first, { bytes: 24 * 2 ** 20 }));
      const answers = others.map((tag) => ask(call(tag)));
      await expect.poll(() => waiting.mock.calls.length, { timeout: 60_000 }).toBe(others.length);
      await unread.text();
      await Promise.all(answers);
      expectOwnContexts(tagsUpTo(4));
    });

    test("a handler that has asked a question goes on in the request of its call", async () => {
      const { url, server } = await startIn(framework);
      server.tool("ask", {}, async (_, context) => {
        const requestedSchema = { type: "object", properties: {} };
        await context.elicit("sure", { message: "Sure?", requestedSchema });
        return storage.getStore();
      });
      const calls = [];
      const tagged = (target, init) => {
        const tag = crypto.randomUUID();
        if (init.body?.includes("tools/call")) calls.push(tag);
        return fetch(target, { ...init, headers: { ...init.headers, "x-tag": tag } });
      };
      const elicit = () => ({ action: "accept", content: {} });
      const client = await clientOf({ url, fetch: tagged }, revision, { elicit });
      expect(textOf(await client.callTool("ask"))).toBe(calls.at(-1));
    });
  });

  test("a call over HTTP+SSE runs in its POST, and not in the GET of its stream", async () => {
    const { url, expectOwnContexts } = await startIn(framework, { http: { legacySse: true } });
    const stream = await send(url, "GET", { "x-tag": "stream" });
    const endpoint = new URL((await stream.event()).data, url);
    await post(endpoint, initialize("2024-11-05"));
    await stream.message();
    for (const tag of tagsUpTo(2)) {
      const params = { name: "where", arguments: { tag } };
      await post(endpoint, rpc(tag, "tools/call", params), { "x-tag": tag });
      await stream.message();
    }
    expectOwnContexts(tagsUpTo(2));
  });
});
