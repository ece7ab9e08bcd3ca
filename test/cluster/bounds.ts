// What two instances do with many sessions, large messages and many subscriptions.
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it, vi } from "vitest";
import { initialize, openSession, post, rpc, send, textOf } from "../http/wire.js";
import { byName, soon, startPair, type Instance, type ConnectPair } from "./pair.js";
import released from "./released-records.json" with { type: "json" };

const MiB = 2 ** 20;
const times = <T>(length: number, make: (index: number) => T) =>
  Promise.all(Array.from({ length }, (_, index) => make(index)));

/** Returns functions that use an existing session through one instance. */
function through({ url }: Instance, id: string) {
  const own = { "mcp-session-id": id, "mcp-protocol-version": "2025-11-25" };
  const ask = (message: unknown) => post(url, message, own);
  return {
    ask,
    get: (headers = {}) => send(url, "GET", { ...own, ...headers }),
    status: async () => (await ask(rpc("ping", "ping"))).status,
    follow: async (uri: string, method = "subscribe") =>
      (await ask(rpc(uri, `resources/${method}`, { uri }))).json(),
  };
}

/** Updates these resources, and returns those that a new stream of the session is notified of. */
async function followed(instance: Instance, id: string, uris: string[]) {
  const stream = await through(instance, id).get();
  for (const uri of uris) instance.server.resourceUpdated(uri);
  instance.server.listChanged("tools");
  const received: string[] = [];
  for (let uri; (uri = (await stream.message()).params.uri);) received.push(uri);
  return received;
}

/** Counts the characters that go to and from the store's values. */
function meter({ store }: Instance) {
  const spies = (["get", "set", "touch", "swap"] as const).map((name) => vi.spyOn(store, name));
  return () => JSON.stringify(spies.map(({ mock }) => [mock.calls, mock.settledResults])).length;
}

async function openLegacyStream({ url }: Instance) {
  const stream = await send(url, "GET");
  return { stream, path: (await stream.event()).data as string };
}

export function sharedBounds(connectPair: ConnectPair) {
  describe("when room for a session is needed", () => {
    it("the longest idle gives way everywhere", async () => {
      const { a, b } = await startPair(connectPair, { sessions: 1 });
      const [old, young] = [await openSession(a.url), await openSession(a.url)];
      expect([await through(b, old.id).status(), await through(b, young.id).status()]).toEqual([
        404, 200,
      ]);
    });

    it("one that is busy on the other instance lives on", async () => {
      const { a, b } = await startPair(connectPair, { sessions: 4 });
      const { id } = await openSession(a.url);
      const call = rpc(1, "tools/call", { name: "hold", _meta: { progressToken: 1 } });
      const stream = await through(b, id).ask(call);
      for (const { url } of [a, b]) for (let count = 0; count < 10; count++) await openSession(url);
      b.held[0]!.finish("done");
      expect((await stream.messages()).at(-1)).toMatchObject({ id: 1, result: {} });
      expect(await through(a, id).status()).toBe(200);
    });

    it("one that both have dropped ends", async () => {
      const { a, b } = await startPair(connectPair, { sessions: 1 });
      const { id } = await openSession(a.url);
      await through(b, id).status();
      for (const { url } of [a, b]) await openSession(url);
      expect(await a.store.get(`session:${id}`)).toBeUndefined();
    });
  });

  describe("a message that crosses instances", () => {
    async function answerThrough(b: Instance, a: Instance, content: string) {
      const session = await openSession(a.url);
      const stream = await session.call(1, "size");
      const { id } = await stream.message();
      const result = `{"action":"accept","content":${content}}`;
      await through(b, session.id).ask(`{"jsonrpc":"2.0","id":"${id}","result":${result}}`);
      return textOf(await stream.message());
    }

    async function startAsking(limits = {}) {
      const pair = await startPair(connectPair, limits, { legacySse: true });
      pair.a.server.tool("size", {}, async (_, { elicit }) => {
        const { content } = await elicit("text", { message: "Text?", requestedSchema: FORM });
        return `${String(content?.text).length}`;
      });
      return pair;
    }
    const FORM = { type: "object", properties: { text: { type: "string" } } } as const;

    /** Gives the function that tells the length of the longest text that was published. */
    function longestPublished(...instances: Instance[]) {
      const spies = instances.map(({ store }) => vi.spyOn(store, "publish"));
      return () =>
        Math.max(...spies.flatMap(({ mock }) => mock.calls.map(([, text]) => text.length)));
    }

    it("may be an answer of 34 MiB, which is not published", async () => {
      const { a, b } = await startAsking();
      const longest = longestPublished(b);
      const upSince = [a.store.upSince, b.store.upSince];
      expect(await answerThrough(b, a, `{"text":"${"x".repeat(34 * MiB)}"}`)).toBe(`${34 * MiB}`);
      expect(longest()).toBeLessThan(1000);
      expect([a.store.upSince, b.store.upSince, a.errors, b.errors]).toEqual([...upSince, [], []]);
    });

    it("frees its room once it has been read, and only such a one", async () => {
      const { a, b } = await startAsking({ receivingBytes: 1.5 * MiB });
      const text = "x".repeat(MiB);
      for (let round = 0; round < 3; round++)
        expect(await answerThrough(b, a, JSON.stringify({ text }))).toBe(`${MiB}`);
      const session = through(b, (await openSession(a.url)).id);
      const unasked = async () =>
        (await session.ask({ jsonrpc: "2.0", id: "x", result: { text } })).status;
      expect([await unasked(), await unasked()]).toEqual([202, 503]);
    });

    it("may be a result of 34 MiB on a resumed stream", async () => {
      const { a, b } = await startPair(connectPair);
      const longest = longestPublished(a);
      const session = await openSession(a.url);
      const { id } = await (await session.call(1, "hold")).event();
      const resumed = await through(b, session.id).get({ "last-event-id": id });
      a.held[0]!.finish("x".repeat(34 * MiB));
      expect((await resumed.text()).length).toBeGreaterThan(34 * MiB);
      expect(longest()).toBeLessThan(1000);
    });

    it("keeps its place in HTTP+SSE although it is large", async () => {
      const { a, b } = await startAsking();
      const longest = longestPublished(b);
      const { stream, path } = await openLegacyStream(a);
      for (const [id, padding] of [34 * MiB, 0, 20_000, 0].entries())
        await post(new URL(path, b.url), JSON.stringify(rpc(id, "ping")) + " ".repeat(padding));
      for (const id of [0, 1, 2, 3]) expect((await stream.message()).id).toBe(id);
      expect(longest()).toBeLessThan(1000);
    });

    it("keeps every digit of an answer", async () => {
      const { a, b } = await startAsking();
      const session = await openSession(a.url);
      const stream = await session.call(1, "size");
      const published = vi.spyOn(b.store, "publish");
      const result =
        '{"action":"accept","content":{"text":"ab"},"_meta":{"id":1234567890123456789}}';
      const { id } = await stream.message();
      await through(b, session.id).ask(`{"jsonrpc":"2.0","id":"${id}","result":${result}}`);
      expect(textOf(await stream.message())).toBe("2");
      expect(published.mock.calls.join()).toContain(result);
    });

    it("is not served with claims that JSON would empty", async () => {
      const principal = { id: "ann", scopes: [], claims: { denied: new Set(["pay"]) } };
      const auth = { ...byName, authenticate: () => ({ principal }) };
      const { a, b } = await startPair(connectPair, {}, { legacySse: true, auth });
      const answer = await post(new URL((await openLegacyStream(a)).path, b.url), rpc(1, "ping"));
      expect([answer.status, b.errors.join()]).toEqual([
        500,
        expect.stringContaining("claims.denied"),
      ]);
    });

    it("is not said to be worth sending again once it may have been passed on", async () => {
      const { a, b } = await startAsking();
      const { stream, path } = await openLegacyStream(a);
      vi.spyOn(b.store, "append").mockRejectedValue(new Error("No answer."));
      const answer = await post(new URL(path, b.url), initialize("2024-11-05"));
      expect((await stream.message()).id).toBe(0);
      expect([answer.status, answer.headers["retry-after"], await answer.text()]).toEqual([
        500,
        undefined,
        expect.stringContaining("may or may not have taken effect"),
      ]);
    });
  });

  describe("the subscriptions of a session", () => {
    const uriOf = (index: number) => `note://${index}/${"x".repeat(200)}`;

    it.each([1, 100])("cost the store a constant each, made %i at a time", async (atOnce) => {
      const { a, b } = await startPair(connectPair);
      const { id } = await openSession(a.url);
      const uris = await times(400, uriOf);
      const meters = [meter(a), meter(b)];
      for (let made = 0; made < uris.length; made += atOnce)
        await times(atOnce, (index) =>
          through((made + index) % 2 ? a : b, id).follow(uriOf(made + index)),
        );
      expect((meters[0]!() + meters[1]!()) / uris.length).toBeLessThan(25_000);
      expect(await followed(atOnce > 1 ? a : b, id, [...uris, "note://no"])).toEqual(uris);
    });

    it("are the same for an instance that comes late, however they came about", async () => {
      const { a, b } = await startPair(connectPair);
      const { id } = await openSession(a.url);
      const uris = await times(100, uriOf);
      await times(100, (index) => through(a, id).follow(uriOf(index)));
      for (const uri of uris.slice(10)) await through(a, id).follow(uri, "unsubscribe");
      await through(a, id).follow(uriOf(50));
      expect(await followed(b, id, uris)).toEqual([...uris.slice(0, 10), uriOf(50)]);
    });

    it("last as long as the session", async () => {
      const { a, b } = await startPair(connectPair, { sessionIdleMs: 2000 });
      const { id } = await openSession(a.url);
      await through(a, id).get();
      const uris = await times(40, uriOf);
      await times(40, (index) => through(a, id).follow(uriOf(index)));
      await sleep(4500);
      expect(await followed(b, id, uris)).toEqual(uris);
    });

    it("keep to limits.subscriptions when they come at once", async () => {
      const { a, b } = await startPair(connectPair, { subscriptions: 5 });
      const { id } = await openSession(a.url);
      const answers = await times(20, (index) =>
        through(index % 2 ? a : b, id).follow(uriOf(index)),
      );
      expect(answers.filter(({ result }) => result)).toHaveLength(5);
    });

    it.each(["listener", "announcer"])(
      "all count as changed when the %s was cut off for more than is logged",
      async (who) => {
        const { a, b } = await startPair(connectPair);
        const session = through(a, (await openSession(a.url)).id);
        await session.follow("note://1");
        const stream = await session.get();
        const lonely = who === "listener" ? a : b;
        await lonely.cut();
        for (let id = 1; id <= 1500; id++) b.server.resourceUpdated(`note://${id}`);
        if (lonely === a)
          await soon(async () =>
            expect((await b.store.entries("bus:changes")).at(-1)).toMatch("/1500"),
          );
        await lonely.reconnect();
        let uri;
        while (!uri) uri = (await stream.message()).params.uri;
        expect(uri).toBe("note://1");
      },
    );
  });

  it("a session and its stream, as version 0.1.0 stored them, still open", async () => {
    const { a, b } = await startPair(connectPair);
    const { id, session, stream, events } = released;
    await a.store.set(`session:${id}`, session, 600_000);
    for (const event of events) await a.store.append(`stream:${id}:${stream}`, event, 600_000, 10);
    const resumed = await through(b, id).get({ "last-event-id": `${stream}_0` });
    expect(textOf((await resumed.messages()).at(-1))).toBe("done");
    await through(a, id).follow("note://3");
    const uris = ["note://1", "note://2", "note://3"];
    expect(await followed(b, id, [...uris, "note://4"])).toEqual(uris);
    const { subscriptions, ...rest } = JSON.parse(session);
    expect(JSON.parse((await a.store.get(`session:${id}`))!)).toEqual({
      ...rest,
      subscriptions: [...subscriptions, "note://3"],
    });
  });
}
