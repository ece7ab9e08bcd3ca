// Each short cut that the common call takes gives what the long way would.
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { parseJson } from "../../src/util/json/parse.js";
import { copyJson, stringifyJson } from "../../src/util/json/stringify.js";
import { TransientMap } from "../../src/util/transient.js";
import { deferred, ERAS, newServer, STATELESS, wireTo } from "./support.js";

test("a transient map holds what a map would, through many copies", () => {
  const steps = fc.array(fc.tuple(fc.boolean(), fc.nat(40)), { minLength: 2000, maxLength: 3000 });
  const property = fc.property(steps, (list) => {
    const [transient, plain] = [new TransientMap(), new Map()];
    for (const [at, [isAdded, key]] of list.entries()) {
      if (isAdded) for (const map of [transient, plain]) map.set(key, at);
      else if (transient.delete(key) !== plain.delete(key)) return false;
      if (transient.size !== plain.size) return false;
    }
    expect([...transient.values()]).toEqual([...plain.values()]);
  });
  fc.assert(property, { seed: 1, numRuns: 10 });
});

test.each(ERAS)("under %s, a call that outlasts 1,000 others is still known", async (revision) => {
  const server = newServer();
  const stopped = deferred();
  server.tool("quick", {}, async () => "done");
  server.tool("wait", {}, (_, { signal }) => {
    signal.addEventListener("abort", () => stopped.resolve(signal.reason.name));
    return new Promise(() => {});
  });
  const wire = await wireTo(server, revision);
  const requestId = wire.start("tools/call", { name: "wait" });
  for (let made = 0; made < 1000; made++) await wire.ask("tools/call", { name: "quick" });
  const { error } = await wire.ask("tools/call", { name: "quick" }, requestId);
  expect(error.message).toMatch(/still running/);
  wire.send({ method: "notifications/cancelled", params: { requestId } });
  expect(await stopped.promise).toBe("AbortError");
});

const objectsIn = (value) =>
  typeof value === "object" && value ? [value, ...Object.values(value).flatMap(objectsIn)] : [];

test("a copy is what a peer would receive, and shares no object with its source", () => {
  const anything = fc.anything({
    key: fc.constantFrom("a", "b", "0", "__proto__", "constructor", "toJSON"),
    values: [fc.string(), fc.integer(), fc.constantFrom(undefined, null, true, 0.5, 1e21, 2 ** 60)],
    withBigInt: true,
    withNullPrototype: true,
    withSparseArray: true,
  });
  const property = fc.property(anything, (value) => {
    const copy = copyJson(value);
    const written = parseJson(stringifyJson(value));
    expect(stringifyJson(copy)).toBe(stringifyJson(written));
    const keys = (one) => objectsIn(one).map(Object.keys);
    expect(keys(copy)).toEqual(keys(written));
    expect(objectsIn(copy).filter((one) => objectsIn(value).includes(one))).toEqual([]);
  });
  fc.assert(property, { seed: 2, numRuns: 500 });
  expect(copyJson({ rows: Object.assign([1], { toJSON: () => "one" }) })).toEqual({ rows: "one" });
});

const text = 'a "quote", a \\, \u2028, \n and half a pair: \ud83d';
const block = { type: "text", text };
test.each(
  ERAS.flatMap((revision) =>
    [
      { content: [block] },
      { content: [block], isError: true },
      { content: [block, block] },
      { content: [{ ...block, annotations: { audience: ["user"] } }] },
    ].map((result) => [revision, result]),
  ),
)("under %s, the result %j arrives whole", async (revision, returned) => {
  const server = newServer();
  server.tool("text", {}, async () => text);
  server.tool("result", {}, async () => returned);
  const wire = await wireTo(server, revision);
  const added = revision === STATELESS && { resultType: "complete", _meta: expect.any(Object) };
  const resultOf = async (name) => (await wire.ask("tools/call", { name })).result;
  expect(await resultOf("result")).toEqual({ ...returned, ...added });
  expect(await resultOf("text")).toEqual({ content: [block], ...added });
});

test("after a list, the first call of each tool waits for no compiler", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  const server = newServer();
  const names = Array.from({ length: 12 }, (_, at) => `tool_${at}`);
  const events = [];
  for (const name of names) {
    const inputSchema = { type: "object", properties: { [name]: { type: "string" } } };
    server.tool(name, { inputSchema }, () => void events.push(name));
  }
  const wire = await wireTo(server, STATELESS);
  await wire.ask("tools/list");
  while (vi.getTimerCount() > 0) {
    vi.runOnlyPendingTimers();
    await vi.dynamicImportSettled();
  }
  for (const name of names) wire.start("tools/call", { name });
  expect(events).toEqual(names);
});

test("a bare thenable is waited for, whichever handler returns it", async () => {
  const server = newServer();
  const later = (value) => ({ then: (resolve) => void setImmediate(resolve, value) });
  server.tool("t", {}, () => later("text"));
  server.resource("a://b", { name: "b" }, () => later("text"));
  server.method("shop/stock", () => later({ left: 3 }));
  const wire = await wireTo(server, STATELESS);
  expect([
    await wire.ask("tools/call", { name: "t" }),
    await wire.ask("resources/read", { uri: "a://b" }),
    await wire.ask("shop/stock"),
  ]).toMatchObject([
    { result: { content: [{ text: "text" }] } },
    { result: { contents: [{ text: "text" }] } },
    { result: { left: 3 } },
  ]);
});

test.each([
  ["a hole in its content", () => ({ content: Object.assign([], { 1: block }) })],
  ["fields that throw", () => new Proxy({}, { get: () => expect.unreachable() })],
])("a result with %s is a tool error", async (_, handler) => {
  const server = newServer({ onError() {} });
  server.tool("t", {}, handler);
  const { result } = await (await wireTo(server, STATELESS)).ask("tools/call", { name: "t" });
  expect(result.isError).toBe(true);
});
