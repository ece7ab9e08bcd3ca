// When upstreams start and end, how many there may be, and what a caller is told of a loss.
import { describe, expect, test, vi } from "vitest";
import { byName } from "../cluster/pair.js";
import {
  callerOf,
  clientAt,
  clientOf,
  deferred,
  ERAS,
  EVERYTHING,
  failureOf,
  HANDSHAKE,
  listening,
  mailbox,
  mounting,
  namesOf,
  never,
  PAIRS,
  saying,
  scripted,
  served,
  soon,
  STATELESS,
  textOf,
  transparent,
  useFakeTimers,
  wireTo,
} from "./support.js";

/** An upstream whose tool counts its calls on each connection, or hangs if it is told to. */
function counting(revision = HANDSHAKE) {
  const counts = new Map();
  return scripted(revision, {
    "tools/call": (params, peer) =>
      params.arguments?.hang
        ? never()
        : saying(String(counts.set(peer, (counts.get(peer) ?? 0) + 1).get(peer))),
  });
}
const count = async (client, name = "work") => Number(textOf(await client.callTool(name)));
const typesOf = ({ events }) => events.map(({ type }) => type);

describe("who shares an upstream", () => {
  test.each(PAIRS)(
    "two callers of %s have an upstream of %s each, unless it is shared",
    async (caller, revision) => {
      for (const [shared, counts] of [
        [false, [1, 2, 1]],
        [true, [1, 2, 3]],
      ]) {
        const gateway = transparent(counting(revision), { shared });
        const [ann, bob] = await Promise.all(
          ["ann", "bob"].map((id) => callerOf(gateway, caller, id)),
        );
        expect([await count(ann), await count(ann), await count(bob)]).toEqual(counts);
      }
    },
  );

  test.each([
    [HANDSHAKE, [1, 1]],
    [STATELESS, [1, 2]],
  ])("two connections of %s with one principal count %j", async (caller, counts) => {
    const gateway = transparent(counting());
    const once = async () => count(await callerOf(gateway, caller, "ann"));
    expect([await once(), await once()]).toEqual(counts);
  });

  test("stateless callers over HTTP with no principal share one", async () => {
    const { url } = await listening(transparent(counting()));
    const once = async () => count(await clientAt({ url }, STATELESS));
    expect([await once(), await once()]).toEqual([1, 2]);
  });

  test.each(ERAS)(
    "a mounted upstream starts when a caller of %s needs it, and only once",
    async (caller) => {
      const [a, b] = [counting(), counting()];
      const client = await clientOf(mounting({ a, b }), caller);
      expect((await Promise.all([1, 2, 3].map(() => count(client, "a__work")))).sort()).toEqual([
        1, 2, 3,
      ]);
      expect(a.runs).toHaveLength(1);
      expect(b.got("tools/call")).toEqual([]);
    },
  );
});

describe.each(ERAS)("the upstream of a caller of %s ends", (caller) => {
  test("with its connection, while another's goes on", async () => {
    const upstream = counting();
    const gateway = transparent(upstream);
    const [leaving, staying] = [await clientOf(gateway, caller), await clientOf(gateway, caller)];
    await count(staying);
    await leaving.close();
    await soon(() => expect(upstream.runs.map(({ hasEnded }) => hasEnded)).toEqual([true, false]));
    expect([await count(staying), typesOf(gateway)]).toEqual([2, ["start", "start", "end"]]);
  });

  test("after ten idle minutes, which the caller is told once", async () => {
    useFakeTimers();
    const upstream = counting();
    const client = await callerOf(transparent(upstream), caller, "ann");
    for (const expected of [1, 2]) {
      expect(await count(client)).toBe(expected);
      await vi.advanceTimersByTimeAsync(9 * 60_000);
    }
    expect(upstream.running()).toBe(1);
    await vi.advanceTimersByTimeAsync(2 * 60_000);
    expect(upstream.running()).toBe(0);
    expect((await failureOf(count(client))).message).toMatch(/has gone.*idle.*not sent/);
    expect([await count(client), upstream.got("tools/call").length]).toEqual([1, 3]);
  });

  test("in silence, if the caller has only listed", async () => {
    const upstream = counting();
    const client = await clientOf(
      transparent(upstream, { limits: { upstreamIdleMs: 20 } }),
      caller,
    );
    await client.listTools();
    await soon(() => expect(upstream.running()).toBe(0));
    expect(await count(client)).toBe(1);
  });

  test("not while a call runs, nor while a resource is followed", async () => {
    useFakeTimers();
    const finished = deferred();
    const script = {
      "tools/call": () => finished.promise,
      "resources/subscribe": () => ({}),
      "resources/unsubscribe": () => ({}),
    };
    const upstream = scripted(HANDSHAKE, script, { capabilities: EVERYTHING });
    const client = await clientOf(transparent(upstream), caller);
    const calling = client.callTool("work", {}, { timeoutMs: Infinity });
    await vi.advanceTimersByTimeAsync(25 * 60_000);
    finished.resolve(saying("done"));
    expect(textOf(await calling)).toBe("done");
    const unsubscribe = await client.subscribe("x://a", () => {});
    await vi.advanceTimersByTimeAsync(25 * 60_000);
    expect(upstream.running()).toBe(1);
    await unsubscribe();
    await vi.advanceTimersByTimeAsync(11 * 60_000);
    expect(upstream.running()).toBe(0);
  });

  test("when the proxy is closed, which fails its calls and leaves the server's own", async () => {
    const upstream = counting();
    const server = mounting({ a: upstream });
    server.tool("own", {}, () => "own");
    const client = await clientOf(server, caller);
    const failing = failureOf(client.callTool("a__work", { hang: true }));
    await soon(() => expect(upstream.got("tools/call")).toHaveLength(1));
    await server.proxies.a.close();
    expect([upstream.running(), (await failing).code]).toEqual([0, -32603]);
    expect((await failureOf(count(client, "a__work"))).message).toContain("closed");
    expect(textOf(await client.callTool("own"))).toBe("own");
    expect(namesOf(await client.listTools())).toEqual(["own"]);
    expect(upstream.runs).toHaveLength(1);
  });

  test("when the proxy is closed, which leaves the other upstreams working in every way", async () => {
    const other = served(HANDSHAKE, { capabilities: EVERYTHING });
    other.server.tool("work", {}, () => "done");
    other.server.resource("x://b", {}, () => "b");
    const server = mounting({ $closed: counting(), $other: other });
    await server.proxies.$closed.close();
    const changes = mailbox();
    const client = await clientOf(server, caller, { onListChanged: changes.put });
    await client.setLogLevel("debug");
    expect(textOf(await client.callTool("work"))).toBe("done");
    expect(await client.listResources()).toMatchObject([{ uri: "x://b" }]);
    expect((await client.readResource("x://b")).contents[0].text).toBe("b");
    await client.subscribe("x://b", changes.put);
    other.server.resourceUpdated("x://b");
    expect(await changes.next()).toBe("x://b");
  });

  test("with the server's last transport", async () => {
    const upstream = counting();
    const server = mounting({ a: upstream }, { shared: true });
    const [first, last] = [await listening(server), await listening(server)];
    expect(await count(await clientAt({ url: first.url }, caller), "a__work")).toBe(1);
    await first.close();
    expect(await count(await clientAt({ url: last.url }, caller), "a__work")).toBe(2);
    await last.close();
    expect(upstream.running()).toBe(0);
  });
});

describe.each(ERAS)("limits.upstreams, for callers of %s", (caller) => {
  const limits = { upstreams: 2 };

  test("refuses a newcomer while all are busy, and admits it afterwards", async () => {
    const upstream = counting();
    const gateway = transparent(upstream, { limits });
    const busy = [await clientOf(gateway, caller), await clientOf(gateway, caller)];
    for (const one of busy) void failureOf(one.callTool("work", { hang: true }));
    await soon(() => expect(upstream.got("tools/call")).toHaveLength(2));
    const arrive = async () => count(await clientOf(gateway, caller));
    expect((await failureOf(arrive())).message).toContain("limits.upstreams");
    expect(upstream.runs).toHaveLength(2);
    await busy[0].close();
    expect([await arrive(), upstream.running()]).toEqual([1, 2]);
  });

  test("makes room by ending an upstream that holds nothing, before one that does", async () => {
    const upstream = counting();
    const gateway = transparent(upstream, { limits });
    const ann = await callerOf(gateway, caller, "ann");
    await count(ann);
    await callerOf(gateway, caller, "bob");
    expect(await count(await callerOf(gateway, caller, "cy"))).toBe(1);
    expect([await count(ann), upstream.running()]).toEqual([2, 2]);
  });

  test("tells the caller whose upstream has had to make room", async () => {
    useFakeTimers();
    const gateway = transparent(counting(), { limits: { upstreams: 1 } });
    const ann = await callerOf(gateway, caller, "ann");
    await count(ann);
    await vi.advanceTimersByTimeAsync(5 * 60_000);
    await count(await callerOf(gateway, caller, "bob"));
    await vi.advanceTimersByTimeAsync(5 * 60_000);
    expect((await failureOf(count(ann))).message).toMatch(/has gone.*limits\.upstreams/);
    expect(await count(ann)).toBe(1);
  });

  test("is never exceeded by a crowd, over all of a server's proxies", async () => {
    const upstream = counting();
    let most = 0;
    const target = () => ((most = Math.max(most, upstream.running() + 1)), upstream.target());
    const server = mounting({ a: target, b: target }, { limits });
    const visit = async (id, at) =>
      count(await callerOf(server, caller, id), `${"ab"[at % 2]}__work`);
    const outcomes = await Promise.all(
      [..."uvwxyz"].map((id, at) => visit(id, at).catch(({ message }) => message)),
    );
    expect(most).toBe(2);
    expect(outcomes).toContain(1);
    for (const outcome of outcomes.filter((one) => one !== 1))
      expect(outcome).toContain("limits.upstreams");
  });
});

describe.each(PAIRS)("a caller of %s whose upstream of %s crashes", (caller, revision) => {
  test("in a call is told in that call alone, which is not repeated", async () => {
    const upstream = counting(revision);
    const gateway = transparent(upstream);
    const client = await clientOf(gateway, caller);
    const failing = failureOf(client.callTool("work", { hang: true }));
    await soon(() => expect(upstream.got("tools/call")).toHaveLength(1));
    upstream.runs[0].crash();
    expect((await failing).message).toMatch(/"inner" has gone.*may or may not have taken effect/);
    expect([await count(client), upstream.got("tools/call").length]).toEqual([1, 2]);
    expect(typesOf(gateway)).toEqual(["start", "failure", "start"]);
  });

  test("while idle is told at its next call, and nobody else is", async () => {
    const upstream = counting(revision);
    const gateway = mounting({ a: upstream });
    const [ann, bob] = [
      await callerOf(gateway, caller, "ann"),
      await callerOf(gateway, caller, "bob"),
    ];
    for (const one of [ann, bob]) await count(one, "a__work");
    upstream.runs[0].crash();
    expect(namesOf(await ann.listTools())).toEqual(["a__work"]);
    expect((await failureOf(count(ann, "a__work"))).message).toMatch(/has gone.*not sent/);
    expect([await count(ann, "a__work"), await count(bob, "a__work")]).toEqual([1, 2]);
  });

  test("is told even if the upstream is shared, as each of its users is", async () => {
    const upstream = counting(revision);
    const gateway = transparent(upstream, { shared: true });
    const users = [await callerOf(gateway, caller, "ann"), await callerOf(gateway, caller, "bob")];
    for (const one of users) await count(one);
    upstream.runs[0].crash();
    for (const one of users) expect((await failureOf(count(one))).message).toContain("has gone");
    expect(await count(await callerOf(gateway, caller, "cy"))).toBe(1);
  });
});

test.each([
  ["a connection", (gateway) => callerOf(gateway, STATELESS, "ann")],
  [
    "HTTP",
    async (gateway) =>
      clientAt({ url: (await listening(gateway, { auth: byName })).url }, STATELESS),
  ],
])(
  "a stateless caller on %s is told of its loss, although it has pinged since",
  async (_, reach) => {
    const upstream = counting();
    const client = await reach(transparent(upstream));
    await count(client);
    upstream.runs[0].crash();
    await client.ping();
    expect((await failureOf(count(client))).message).toContain("has gone");
  },
);

test("an anonymous newcomer is not told of an upstream that an earlier client left idle", async () => {
  const upstream = counting();
  const { url } = await listening(transparent(upstream, { limits: { upstreamIdleMs: 50 } }));
  const earlier = await clientAt({ url }, STATELESS);
  const runsEnd = () => soon(() => expect(upstream.running()).toBe(0));
  await count(earlier).then(runsEnd);
  expect((await failureOf(count(earlier))).message).toContain("idle");
  await count(earlier).then(runsEnd);
  expect(await count(await clientAt({ url }, STATELESS))).toBe(1);
});

test("a session's log level is set again after a crash", async () => {
  const upstream = counting();
  const client = await clientOf(transparent(upstream), HANDSHAKE);
  await client.setLogLevel("debug");
  upstream.runs[0].crash();
  await count(client);
  expect(upstream.got("logging/setLevel")).toMatchObject([{ level: "debug" }, { level: "debug" }]);
});

describe.each(ERAS)("among working servers, for a caller of %s", (caller) => {
  test("a broken one is reported once, and is tried again later", async () => {
    useFakeTimers();
    const target = vi.fn(() => expect.unreachable("It will not start."));
    const server = mounting({ bad: target, good: counting() });
    const changes = mailbox();
    const client = await clientOf(server, caller, { onListChanged: changes.put });
    expect(namesOf(await client.listTools())).toEqual(["good__work"]);
    expect(await count(client, "good__work")).toBe(1);
    expect((await failureOf(count(client, "bad__work"))).message).toMatch(
      /"bad" is not running.*will not start/,
    );
    expect(server.events.filter(({ type }) => type === "failure")).toMatchObject([
      { message: expect.stringContaining('"bad"') },
    ]);
    target.mockImplementation(counting().target);
    await vi.advanceTimersByTimeAsync(5000);
    expect(await count(client, "bad__work")).toBe(1);
    expect(await changes.next()).toBe("tools");
  });

  test.each(["initialize", "tools/list"])(
    "one that hangs in %s is left out until it answers",
    async (method) => {
      useFakeTimers();
      const woken = deferred();
      const answers = {
        initialize: {
          protocolVersion: HANDSHAKE,
          capabilities: { tools: {} },
          serverInfo: { name: "s", version: "1" },
        },
        "tools/list": { tools: [{ name: "work", inputSchema: { type: "object" } }] },
      };
      const slow = scripted(HANDSHAKE, { [method]: () => woken.promise });
      const changes = mailbox();
      const client = await clientOf(mounting({ slow, good: counting() }), caller, {
        onListChanged: changes.put,
      });
      const listing = client.listTools();
      await soon(() => expect(slow.got(method)).not.toEqual([]));
      await vi.advanceTimersByTimeAsync(15_000);
      expect(namesOf(await listing)).toEqual(["good__work"]);
      expect(await count(client, "good__work")).toBe(1);
      woken.resolve(answers[method]);
      expect(await changes.next()).toBe("tools");
      expect(namesOf(await client.listTools()).sort()).toEqual(["good__work", "slow__work"]);
    },
  );
});

test.each(ERAS)(
  "a caller of %s learns why the only upstream does not start, without its secrets",
  async (caller) => {
    const fetch = async (url) => new Response(`No entry to ${url}`, { status: 403 });
    const gateway = transparent({ url: "http://127.0.0.1/mcp?api_key=sk-0123456789", fetch });
    const { message } = await failureOf(clientOf(gateway, caller));
    expect(message).toMatch(/"inner" is not running.*403/);
    expect(typesOf(gateway)).toEqual(["failure"]);
    expect(message + gateway.events[0].message).not.toContain("sk-0123456789");
  },
);

test("an upstream that keeps crashing is given up, until a caller needs it again", async () => {
  useFakeTimers();
  const upstream = counting();
  const client = await clientOf(transparent(upstream), HANDSHAKE);
  while (upstream.running() > 0 && upstream.runs.length < 20) {
    upstream.runs.at(-1).crash();
    await vi.advanceTimersByTimeAsync(20_000);
  }
  expect(upstream.running()).toBe(0);
  expect(await count(client)).toBe(1);
});

test("an onEvent that throws is reported, and the call goes on", async () => {
  const error = new Error("The log is full.");
  const onEvent = vi.fn().mockImplementationOnce(() => {
    throw error;
  });
  const gateway = transparent(counting(), { onEvent });
  expect(await count(await clientOf(gateway))).toBe(1);
  expect(gateway.errors.splice(0)).toEqual([error]);
});

test.each(PAIRS)(
  "a call of %s that is cancelled while its upstream of %s starts is never sent",
  async (caller, revision) => {
    const started = deferred();
    const upstream = counting(revision);
    function target() {
      const transport = upstream.target();
      return { ...transport, start: (inbox) => started.promise.then(() => transport.start(inbox)) };
    }
    const wire = await wireTo(mounting({ a: target }), caller);
    const requestId = wire.start("tools/call", { name: "a__work" });
    await soon(() => expect(upstream.runs).toHaveLength(1));
    wire.send({ method: "notifications/cancelled", params: { requestId } });
    started.resolve();
    expect(textOf((await wire.ask("tools/call", { name: "a__work" })).result)).toBe("1");
    expect([upstream.got("tools/call").length, wire.unread]).toEqual([1, []]);
  },
);
