// What is pushed to a session on one instance reaches its standalone stream on another.
import { expect, onTestFinished, test, vi } from "vitest";
import { memoryStore } from "../../src/cluster/memory.js";
import { SharedSessionStore } from "../../src/cluster/shared-sessions.js";
import { openSession, rpc, send } from "../http/wire.js";
import { startPair } from "./pair.js";

const note = (data) => JSON.stringify(rpc(undefined, "notifications/message", { data }));

/** Opens a session on the first instance, and its standalone stream on the second. */
async function start(limits = {}) {
  const created = vi.spyOn(SharedSessionStore.prototype, "create");
  onTestFinished(() => created.mockRestore());
  const store = { ...memoryStore(), shared: true };
  const { a, b } = await startPair(async () => [{ store }, { store }], limits);
  const session = await openSession(a.url);
  const headers = { "mcp-session-id": session.id, "mcp-protocol-version": "2025-11-25" };
  const stream = await send(b.url, "GET", headers);
  const [onA, onB] = created.mock.results.map(({ value }) => value);
  return { a, store, session, stream, onA, onB };
}

const dataOf = async (stream) => (await stream.message()).params.data;

test("pushes arrive once and in order, and a large one is not published", async () => {
  const { a, store, stream, onA, onB } = await start();
  const published = vi.spyOn(store, "publish");
  const sent = ["first", "x".repeat(100_000), "same", "same", "y".repeat(100_000), "last"];
  for (const data of sent) expect(onA.push(note(data))).toBe(true);
  for (const data of sent) expect(await dataOf(stream)).toBe(data);
  onB.push(note("local"));
  expect(await dataOf(stream)).toBe("local");
  expect(Math.max(...published.mock.calls.map(([, text]) => text.length))).toBeLessThan(1000);
  expect(a.errors).toEqual([]);
});

test("a change arrives whole, and only if the client follows it", async () => {
  const { session, stream, onA, onB } = await start();
  await session.post(rpc(1, "resources/subscribe", { uri: "note://a" }));
  const arrived = vi.spyOn(onB, "pushHere");
  const change = { uri: "note://a", relayed: { more: [1] } };
  expect([onA.pushChange({ uri: "note://b" }), onA.pushChange(change)]).toEqual([true, true]);
  expect((await stream.message()).params.uri).toBe("note://a");
  expect(arrived).toHaveBeenLastCalledWith(change);
});

test("pushes follow the stream to another instance", async () => {
  const { session, stream, onA, onB } = await start();
  const newer = await session.get();
  onB.push(note("from b"));
  expect(await dataOf(newer)).toBe("from b");
  onA.push(note("from a"));
  expect(await dataOf(newer)).toBe("from a");
  expect(await stream.messages()).toEqual([]);
});

test("a push is refused while too many wait, and once the session has ended", async () => {
  const { session, stream, onA } = await start({ unsentBytes: 100_000 });
  const data = "x".repeat(40_000);
  expect([onA.push(note(data)), onA.push(note(data))]).toEqual([true, false]);
  await stream.message();
  expect(onA.push(note(data))).toBe(true);
  await session.delete();
  expect(onA.push(note(""))).toBe(false);
});
