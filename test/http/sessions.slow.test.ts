import { describe, expect, onTestFinished, test, vi } from "vitest";
import { memoryStore } from "../../src/cluster/memory.js";
import {
  callTool,
  initialize,
  openSession,
  post,
  rpc,
  send,
  SESSION_REVISIONS,
  textOf,
} from "./wire.js";
import { ADAPTERS, start } from "./test-server.js";

function fakeClock() {
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => void vi.useRealTimers());
  return (ms) => vi.setSystemTime(Date.now() + ms);
}

describe.each(SESSION_REVISIONS)("a session under %s", (revision) => {
  test("has an id of its own, and takes notifications with 202", async () => {
    const { url } = await start();
    const [one, other] = [await openSession(url, revision), await openSession(url, revision)];
    expect(one.id).toMatch(/^[\x21-\x7e]{32,}$/);
    expect(one.id).not.toBe(other.id);
    const answer = await one.notify("notifications/roots/list_changed");
    expect([answer.status, await answer.text()]).toEqual([202, ""]);
  });

  test("stops the work on a cancellation, and sends no answer", async () => {
    const { url, nextCall } = await start();
    const session = await openSession(url, revision);
    const request = session.call(0, "hold");
    const call = await nextCall();
    await session.notify("notifications/cancelled", { requestId: "0" });
    expect(call.context.signal.aborted).toBe(false);
    await session.notify("notifications/cancelled", { requestId: 0 });
    await call.aborted;
    expect(await (await request).messages()).toEqual([]);
  });

  test("resumes a call that was cut off, from the event after the last one seen", async () => {
    const { url, nextCall } = await start();
    const session = await openSession(url, revision);
    const first = await session.call(1, "stream");
    let seen = await first.event();
    if (!seen.data) seen = await first.event();
    first.hangUp();
    const call = await nextCall();
    await session.call(2, "stream");
    call.context.progress(2);
    const rest = await session.get({ "last-event-id": seen.id });
    expect((await rest.message()).params).toEqual({ progressToken: 1, progress: 2 });
    expect(call.context.signal.aborted).toBe(false);
    call.finish("resumed");
    expect((await rest.messages()).map(textOf)).toEqual(["resumed"]);
  });

  test("opens a stream with an empty event only if the revision has one", async () => {
    const { url } = await start();
    const event = await (await (await openSession(url, revision)).call(1, "stream")).event();
    expect(event.id).toBeTruthy();
    expect(event.data === "").toBe(revision === "2025-11-25");
  });

  test("answers a batch only if the revision has them", async () => {
    const { url } = await start();
    const answer = await (await openSession(url, revision)).post([rpc(1, "ping"), rpc(2, "ping")]);
    expect([answer.status, await answer.json()]).toMatchObject(
      revision === "2025-03-26"
        ? [200, [{ id: 1 }, { id: 2 }]]
        : [400, { error: { code: -32600 } }],
    );
  });
});

describe.each(ADAPTERS)("sessions through %s", (mount) => {
  test("a question goes out on the call's stream, and its answer comes by POST", async () => {
    const { url } = await start({ mount });
    const session = await openSession(url);
    const stream = await session.call(1, "greet");
    const { id, method } = await stream.message();
    expect(method).toBe("elicitation/create");
    const result = { action: "accept", content: { name: "Ada" } };
    expect((await session.post({ jsonrpc: "2.0", id, result })).status).toBe(202);
    expect((await stream.messages()).map(textOf)).toEqual(["Hello, Ada."]);
  });

  test("DELETE stops the session's work, ends its streams, and leaves 404", async () => {
    const { url, nextCall } = await start({ mount });
    const session = await openSession(url);
    const [changes, stream] = [await session.get(), await session.call(1, "stream")];
    expect((await session.delete()).status).toBe(200);
    await (
      await nextCall()
    ).aborted;
    expect(await changes.messages()).toEqual([]);
    expect((await stream.messages()).map(({ method }) => method)).toEqual([
      "notifications/progress",
    ]);
    const after = [
      await session.status(),
      (await session.get()).status,
      (await session.delete()).status,
    ];
    expect(after).toEqual([404, 404, 404]);
  });

  test("a change goes out on one GET stream only", async () => {
    const { url, server } = await start({ mount });
    const session = await openSession(url);
    const [older, newer] = [await session.get(), await session.get()];
    server.listChanged("tools");
    expect((await newer.message()).method).toBe("notifications/tools/list_changed");
    expect(await older.messages()).toEqual([]);
  });
});

describe("requests in a session", () => {
  test("a request that overtakes notifications/initialized is served", async () => {
    const { url } = await start();
    const id = (await post(url, initialize("2025-11-25"))).headers["mcp-session-id"];
    const answer = await post(url, rpc(1, "tools/list"), { "mcp-session-id": id });
    expect((await answer.json()).result.tools).not.toHaveLength(0);
  });

  test("a failed handshake makes no session", async () => {
    const { url } = await start();
    const answer = await post(url, rpc(1, "initialize", {}));
    expect([(await answer.json()).error.code, answer.headers["mcp-session-id"]]).toEqual([
      -32602,
      undefined,
    ]);
  });

  test.each([
    ["no session id", { "mcp-session-id": undefined }, 400],
    ["an unknown session id", { "mcp-session-id": "unknown" }, 404],
    ["an unknown version", { "mcp-protocol-version": "1999-01-01" }, 400],
    ["no version", { "mcp-protocol-version": undefined }, 200],
  ])("%s", async (_, headers, status) => {
    const { url } = await start();
    const answer = await (await openSession(url)).post(rpc(7, "ping"), headers);
    expect([answer.status, (await answer.json()).id]).toEqual([status, 7]);
  });

  test("an unknown method is not a 404, which would mean a lost session", async () => {
    const { url } = await start();
    const answer = await (await openSession(url)).post(rpc(1, "no/such"));
    expect([answer.status, (await answer.json()).error.code]).toEqual([200, -32601]);
  });

  test.each(["{", '{"id":9,"method":"ping"}', "[]", '{"jsonrpc":"2.0","id":1}'])(
    "%s gets 400, and the session lives",
    async (body) => {
      const { url } = await start();
      const session = await openSession(url);
      expect([(await session.post(body)).status, await session.status()]).toEqual([400, 200]);
    },
  );

  test("the second of two overlapping requests with one id is refused", async () => {
    const { url, nextCall } = await start();
    const session = await openSession(url);
    const first = session.call(5, "hold");
    const call = await nextCall();
    expect((await (await session.call(5, "echo")).json()).error.code).toBe(-32600);
    call.finish("first");
    expect(textOf(await (await first).json())).toBe("first");
  });

  test("one session cannot cancel another's request", async () => {
    const { url, nextCall } = await start();
    const [one, other] = [await openSession(url), await openSession(url)];
    await one.call(1, "stream");
    await other.notify("notifications/cancelled", { requestId: 1 });
    expect((await nextCall()).context.signal.aborted).toBe(false);
  });

  test("requests past limits.inFlight get 429, and a cancellation is still read", async () => {
    const { url } = await start({ limits: { inFlight: 1 } });
    const session = await openSession(url);
    await session.call(1, "stream");
    const refused = await session.call(2, "echo");
    expect([refused.status, await refused.text()]).toEqual([
      429,
      expect.stringContaining("limits.inFlight"),
    ]);
    await session.notify("notifications/cancelled", { requestId: 1 });
    expect(await session.status()).toBe(200);
  });

  test("a GET must accept a stream, and name a session", async () => {
    const { url } = await start();
    const session = await openSession(url);
    expect((await session.get({ accept: "application/json" })).status).toBe(406);
    expect((await session.get({ "mcp-session-id": undefined })).status).toBe(400);
    expect((await send(url, "GET", { accept: "text/html" })).status).toBe(405);
  });

  test("a server with only handshake revisions gives a stateless client no stateless error", async () => {
    const { url } = await start({ revisions: SESSION_REVISIONS });
    const answer = await callTool(url, "echo");
    expect([answer.status, (await answer.json()).error.code]).toEqual([400, -32600]);
  });
});

describe("expiry", () => {
  test("an idle session ends; use, a stream or a call keeps one", async () => {
    const pass = fakeClock();
    const { url } = await start({ limits: { sessionIdleMs: 60_000 } });
    const sessions = await Promise.all([1, 2, 3, 4].map(() => openSession(url)));
    const [, used, listening, working] = sessions;
    await listening.get();
    await working.call(1, "stream");
    pass(40_000);
    await used.status();
    pass(40_000);
    expect(await Promise.all(sessions.map((one) => one.status()))).toEqual([404, 200, 200, 200]);
  });

  test("past limits.sessions the longest idle goes first", async () => {
    const { url } = await start({ limits: { sessions: 2 } });
    const [first, second] = [await openSession(url), await openSession(url)];
    await first.status();
    const third = await openSession(url);
    expect([await first.status(), await second.status(), await third.status()]).toEqual([
      200, 404, 200,
    ]);
  });
});

describe("resumption", () => {
  test("keeps the last limits.replayEvents events, and tells of those before", async () => {
    const { url, nextCall } = await start({ limits: { replayEvents: 3 } });
    const session = await openSession(url);
    const stream = await session.call(1, "stream");
    const { id } = await stream.event();
    const call = await nextCall();
    for (let step = 2; step <= 50; step++) call.context.progress(step);
    call.finish("done");
    await stream.messages();
    const [notice, ...replayed] = await (await session.get({ "last-event-id": id })).messages();
    expect(notice).toMatchObject({
      method: "notifications/message",
      params: { level: "warning", data: expect.stringContaining("48 of its events") },
    });
    expect(replayed.map((one) => one.params?.progress ?? textOf(one))).toEqual([49, 50, "done"]);
  });

  test("keeps a waiting answer through another caller's flood", async () => {
    const { url, nextCall } = await start();
    const [victim, flooder] = [await openSession(url), await openSession(url)];
    const stream = await victim.call(1, "stream");
    const { id } = await stream.event();
    stream.hangUp();
    (await nextCall()).finish("kept");
    for (let count = 0; count < 40; count++) {
      const answer = await flooder.call(count, "stream");
      (await nextCall()).finish("x".repeat(2 ** 20));
      await answer.text();
    }
    const resumed = await victim.get({ "last-event-id": id });
    expect(textOf((await resumed.messages()).at(-1))).toBe("kept");
  });

  test("follows a running call whose log has been pushed out", async () => {
    const store = memoryStore();
    const appended = vi.spyOn(store, "append");
    const { url, nextCall } = await start({ store });
    const session = await openSession(url);
    const stream = await session.call(1, "stream");
    const { id } = await stream.event();
    stream.hangUp();
    const [key, entry] = appended.mock.lastCall;
    await store.append(key, entry, 0, 1);
    const resumed = await session.get({ "last-event-id": id });
    (await nextCall()).finish("done");
    const [notice, answer] = await resumed.messages();
    expect([notice.method, textOf(answer)]).toEqual(["notifications/message", "done"]);
  });

  test("refuses an id that is made up, or from another session", async () => {
    const { url } = await start();
    const [one, other] = [await openSession(url), await openSession(url)];
    const { id } = await (await one.call(1, "stream")).event();
    expect((await other.get({ "last-event-id": id })).status).toBe(400);
    expect((await one.get({ "last-event-id": "7" })).status).toBe(400);
  });

  test("replays the changes that a GET stream missed", async () => {
    const { url, server } = await start();
    const session = await openSession(url);
    await session.post(rpc(1, "resources/subscribe", { uri: "note://a" }));
    const stream = await session.get();
    const { id } = await stream.event();
    stream.hangUp();
    server.resourceUpdated("note://a");
    const resumed = await session.get({ "last-event-id": id });
    expect((await resumed.message()).params).toEqual({ uri: "note://a" });
  });

  test("loses no change when a GET stream is cut again before it had an event", async () => {
    const { url, server } = await start();
    const session = await openSession(url, "2025-06-18");
    await session.post(rpc(1, "resources/subscribe", { uri: "note://a" }));
    const first = await session.get();
    server.listChanged("tools");
    const { id } = await first.event();
    (await session.get({ "last-event-id": id })).hangUp();
    server.resourceUpdated("note://a");
    const third = await session.get({ "last-event-id": id });
    await session.delete();
    expect((await third.messages()).map(({ params }) => params.uri)).toContain("note://a");
  });

  test("says that everything changed when more was missed than is kept", async () => {
    const { url, server } = await start({ limits: { replayEvents: 2 } });
    const session = await openSession(url);
    const { id } = await (await session.get()).event();
    for (const list of ["tools", "resources", "resources", "resources"]) {
      server.listChanged(list);
      await session.status();
    }
    const resumed = await session.get({ "last-event-id": id });
    expect((await resumed.message()).method).toBe("notifications/tools/list_changed");
  });

  test("pollAfterMs hangs up after a retry field, and the answer waits", async () => {
    const { url, nextCall } = await start({ http: { pollAfterMs: 10 } });
    const session = await openSession(url);
    const stream = await session.call(1, "hold");
    const { id, retry } = await stream.event();
    expect(Number(retry)).toBeGreaterThan(0);
    expect(await stream.messages()).toEqual([]);
    (await nextCall()).finish("polled");
    expect(textOf(await (await session.get({ "last-event-id": id })).message())).toBe("polled");
  });
});
