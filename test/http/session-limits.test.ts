// Which sessions are evicted when `limits.sessions` or `limits.sessionBytes` is reached.
import { connect } from "mcp-tenon/node";
import { expect, onTestFinished, test, vi } from "vitest";
import { byName } from "../cluster/pair.js";
import { deferred } from "../core/support.js";
import { initialize, openSession, post, rpc, send, textOf } from "./wire.js";
import { start } from "./test-server.js";

const HELLO = initialize("2025-11-25");
const auth = { auth: byName };
const statuses = (sessions) => Promise.all(sessions.map((session) => session.status()));

async function openMany(url, count, authorization?) {
  const sessions = [];
  while (sessions.length < count) sessions.push(await openSession(url, undefined, authorization));
  return sessions;
}

test("120 running calls outlast any number of new sessions", async () => {
  const { url, nextCall } = await start({ limits: { sessions: 125 } });
  const streams = [];
  for (const session of await openMany(url, 120)) streams.push(await session.call(1, "stream"));
  for (let count = 0; count < 300; count++) expect((await post(url, HELLO)).status).toBe(200);
  for (const stream of streams) {
    (await nextCall()).finish("done");
    expect((await stream.messages()).at(-1)).toMatchObject({ id: 1, result: {} });
  }
});

test("a newcomer is refused while all are busy, and served once one is not", async () => {
  const { url, nextCall } = await start({ limits: { sessions: 2 } });
  const [listening, working] = await openMany(url, 2);
  await listening.get();
  const stream = await working.call(1, "stream");
  const refused = await post(url, HELLO);
  expect([refused.status, refused.headers["mcp-session-id"], await refused.text()]).toEqual([
    503,
    undefined,
    expect.stringContaining("limits.sessions"),
  ]);
  (await nextCall()).finish("done");
  expect(textOf((await stream.messages()).at(-1))).toBe("done");
  expect(await statuses([await openSession(url), listening, working])).toEqual([200, 200, 404]);
});

test("one principal's flood replaces only its own sessions", async () => {
  const { url } = await start({ limits: { sessions: 10 }, http: auth });
  const before = await openMany(url, 3, "alice");
  await openMany(url, 30, "mallory");
  const after = await openMany(url, 2, "alice");
  await openMany(url, 30, "mallory");
  expect(await statuses([...before, ...after])).toEqual(Array(5).fill(200));
});

test.each([false, true])("one principal's streams leave room (HTTP+SSE: %s)", async (legacySse) => {
  const { url } = await start({ limits: { sessions: 4 }, http: { ...auth, legacySse } });
  const knock = async (authorization) =>
    (await (legacySse ? send(url, "GET", { authorization }) : post(url, HELLO, { authorization })))
      .status;
  if (legacySse) await Promise.all([knock("mallory"), knock("mallory")]);
  else for (const session of await openMany(url, 2, "mallory")) await session.get();
  expect([await knock("mallory"), await knock("alice")]).toEqual([503, 200]);
});

test("in a full table, room comes from a principal that holds more", async () => {
  const { url } = await start({ limits: { sessions: 8 }, http: auth });
  const light = [...(await openMany(url, 1, "ann")), ...(await openMany(url, 3, "bob"))];
  const heavy = await openMany(url, 4, "eve");
  await openMany(url, 1, "new");
  expect(await statuses([...light, ...heavy])).toEqual([200, 200, 200, 200, 404, 200, 200, 200]);
});

test("sessions that look abandoned do not keep a principal from its half", async () => {
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => void vi.useRealTimers());
  const { url } = await start({ limits: { sessions: 6 }, http: auth });
  for (const name of "abcdef") await openMany(url, 1, name);
  vi.setSystemTime(Date.now() + 2 * 3600_000);
  expect(await statuses(await openMany(url, 3, "service"))).toEqual([200, 200, 200]);
});

test("sessions with a large initialize request evict each other, by the memory that they take", async () => {
  const { url } = await start({ limits: { sessionBytes: 4 * 2 ** 20 } });
  const small = await openSession(url);
  const capabilities = { experimental: { list: Array(20_000).fill({}) } };
  const ids = [];
  while (ids.length < 5) {
    const answer = await post(url, { ...HELLO, params: { ...HELLO.params, capabilities } });
    ids.push(answer.headers["mcp-session-id"]);
  }
  const ping = async (id) => (await post(url, rpc(1, "ping"), { "mcp-session-id": id })).status;
  expect(await Promise.all([small.id, ...ids].map(ping))).toEqual([200, 404, 404, 200, 200, 200]);
});

test("subscriptions count, and give their room back", async () => {
  const { url } = await start({ limits: { sessionBytes: 100_000 } });
  const session = await openSession(url);
  const ask = (method, index) =>
    session.post(rpc(1, `resources/${method}`, { uri: `note://${index}${"退".repeat(5000)}` }));
  for (const index of [1, 2, 3, 4]) expect((await ask("subscribe", index)).status).toBe(200);
  expect(await (await ask("subscribe", 5)).text()).toContain("limits.sessionBytes");
  await ask("unsubscribe", 1);
  expect((await (await ask("subscribe", 5)).json()).result).toEqual({});
});

test("the headers of a stream and the _meta of a subscription count, since they are kept", async () => {
  const { url } = await start({ limits: { sessionBytes: 100_000 } });
  const session = await openSession(url);
  const many = Object.fromEntries(Array.from({ length: 500 }, (_, at) => [`x-${at}`, "1"]));
  const refused = await session.get(many);
  expect([refused.status, await refused.text()]).toEqual([
    503,
    expect.stringContaining("limits.sessionBytes"),
  ]);
  expect((await session.get()).status).toBe(200);
  const subscribe = async (_meta) =>
    (await session.post(rpc(1, "resources/subscribe", { uri: "note://1", _meta }))).json();
  const { error } = await subscribe({ filler: "x".repeat(60_000) });
  expect(error.message).toContain("limits.sessionBytes");
  expect((await subscribe({ filler: "x" })).result).toEqual({});
});

test("a subscription can be repeated at limits.subscriptions", async () => {
  const session = await openSession((await start({ limits: { subscriptions: 1 } })).url);
  const subscribe = async (uri) =>
    (await session.post(rpc(1, "resources/subscribe", { uri }))).json();
  expect([await subscribe("a:1"), await subscribe("a:1"), await subscribe("a:2")]).toMatchObject([
    { result: {} },
    { result: {} },
    { error: { message: expect.stringContaining("limits.subscriptions") } },
  ]);
});

test("the subscriptions of an HTTP+SSE session count too", async () => {
  const { url } = await start({ limits: { sessionBytes: 10_000 }, http: { legacySse: true } });
  const stream = await send(url, "GET");
  const endpoint = new URL((await stream.event()).data, url);
  await post(endpoint, HELLO);
  await post(endpoint, rpc(1, "resources/subscribe", { uri: `note://${"x".repeat(8000)}` }));
  expect([await stream.message(), await stream.message()]).toMatchObject([
    { result: {} },
    { error: { message: expect.stringContaining("limits.sessionBytes") } },
  ]);
});

test("a client is told when there is no room for its stream", async () => {
  const { url } = await start({ limits: { sessionBytes: 10_000 } });
  const warning = deferred();
  const options = { revisions: ["2025-11-25"], onListChanged() {}, onWarning: warning.resolve };
  const client = await connect({ url }, options);
  onTestFinished(() => client.close());
  expect(await warning.promise).toMatch(/^Notifications cannot come yet.*limits\.sessionBytes/);
});
