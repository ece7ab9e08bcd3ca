// Stateless callers on one connection to an upstream that does not say which call is asking.
import { describe, expect, test, vi } from "vitest";
import { sleep } from "../../src/util/async.js";
import {
  accepting,
  callerOf,
  clientAt,
  HANDSHAKE,
  listening,
  saying,
  never,
  scripted,
  soon,
  STATELESS,
  textOf,
  transparent,
  useFakeTimers,
} from "./support.js";

const questionOf = (message) => ({ message, requestedSchema: { type: "object", properties: {} } });

/** An upstream whose calls do what the test tells them, once it does. */
function directed(more = {}) {
  const calls = new Map();
  const upstream = scripted(HANDSHAKE, {
    ...more,
    "tools/call": ({ arguments: { who } }, peer) =>
      new Promise((resolve) =>
        calls.set(who, {
          ask: (message = who) => peer.ask("elicitation/create", questionOf(message)),
          end: (text = "done") => resolve(saying(text)),
        }),
      ),
  });
  const callOf = (who) => soon(() => calls.get(who) ?? expect.unreachable());
  return { ...upstream, callOf };
}

const CROWDS = [
  ["anonymous callers", {}],
  ["callers with one token", { auth: () => ({ id: "token", scopes: [] }) }],
];

describe.each(CROWDS)("among %s", (_, options) => {
  async function crowd(script = {}) {
    useFakeTimers();
    const upstream = directed(script);
    const { url } = await listening(transparent(upstream), options);
    async function start(who, tool, answer = async () => accepting(who)) {
      const asked = [];
      const elicit = ({ message }) => (asked.push(message), answer());
      const client = await clientAt({ url }, STATELESS, { elicit });
      const stop = new AbortController();
      const result = client.callTool(tool, { who }, { signal: stop.signal }).then(textOf, String);
      return { asked, result, cancel: () => stop.abort(), ...(await upstream.callOf(who)) };
    }
    return { upstream, start };
  }

  test("a question goes to the call that has just begun, and not to one that is running", async () => {
    const { start } = await crowd();
    const alice = await start("alice", "slow");
    await vi.advanceTimersByTimeAsync(2000);
    const bob = await start("bob", "ask");
    const answer = bob.ask();
    await vi.advanceTimersByTimeAsync(3000);
    expect([(await answer).result, alice.asked, bob.asked]).toEqual([
      accepting("bob"),
      [],
      ["bob"],
    ]);
  });

  test("a question that either of two calls may have asked is refused", async () => {
    const { start } = await crowd();
    const [alice, bob] = [await start("alice", "slow"), await start("bob", "late")];
    await vi.advanceTimersByTimeAsync(2000);
    const answer = bob.ask();
    await vi.advanceTimersByTimeAsync(10_000);
    expect((await answer).error.message).toContain("cannot tell which call");
    expect([alice.asked, bob.asked]).toEqual([[], []]);
  });

  test("it is asked as soon as the other call has ended", async () => {
    const { start } = await crowd();
    const [alice, bob] = [await start("alice", "slow"), await start("bob", "late")];
    await vi.advanceTimersByTimeAsync(2000);
    const answer = bob.ask();
    alice.end();
    expect([(await answer).result, alice.asked]).toEqual([accepting("bob"), []]);
  });

  test("the question of a call that was cancelled goes to nobody", async () => {
    const { upstream, start } = await crowd();
    const alice = await start("alice", "pay");
    alice.cancel();
    await soon(() => expect(upstream.got("notifications/cancelled")).toHaveLength(1));
    const bob = await start("bob", "slow");
    await vi.advanceTimersByTimeAsync(2000);
    const answer = alice.ask();
    await vi.advanceTimersByTimeAsync(10_000);
    expect([(await answer).error.code, bob.asked]).toEqual([-32603, []]);
  });

  test("a parked call's later question does not go to the call that runs beside it", async () => {
    const { start } = await crowd();
    let answerNow;
    const later = new Promise((resolve) => (answerNow = () => resolve(accepting("alice"))));
    const alice = await start("alice", "pay", () => later);
    void alice.ask("first");
    await soon(() => expect(alice.asked).toEqual(["first"]));
    const bob = await start("bob", "slow");
    const second = alice.ask("second");
    bob.end();
    await bob.result;
    answerNow();
    expect([(await second).result, bob.asked]).toEqual([accepting("alice"), []]);
  });

  test("a call whose question was long in doubt keeps its turn until it is parked", async () => {
    const { start } = await crowd({ ping: never });
    const alice = await start("alice", "pay", never);
    void alice.ask();
    await soon(() => expect(alice.asked).toEqual(["alice"]));
    const bob = await start("bob", "other", never);
    void bob.ask();
    const starting = start("cy", "pay");
    // The upstream asks as soon as it has the call, while the gateway may still wait for its ping.
    const answer = starting.then((cy) => cy.ask());
    await soon(() => expect(bob.asked).toEqual(["bob"]));
    await starting;
    await vi.advanceTimersByTimeAsync(10_000);
    expect([(await answer).result, bob.asked]).toEqual([accepting("cy"), ["bob"]]);
  });

  test("calls of one tool that is slow to ask each get their own question", async () => {
    useFakeTimers();
    const upstream = scripted(HANDSHAKE, {
      async "tools/call"({ arguments: { who } }, peer) {
        await sleep(2000);
        const { result } = await peer.ask("elicitation/create", questionOf(who));
        return saying(`${who} ${result.content.value}`);
      },
    });
    const { url } = await listening(transparent(upstream), options);
    const names = ["ann", "bob", "cy"];
    const results = names.map(async (who) => {
      const client = await clientAt({ url }, STATELESS, { elicit: () => accepting(who) });
      return textOf(await client.callTool("work", { who }));
    });
    for (let sent = 1; sent <= names.length; sent++) {
      await soon(() => expect(upstream.got("tools/call").length).toBeGreaterThanOrEqual(sent));
      await vi.advanceTimersByTimeAsync(2000);
    }
    expect(await Promise.all(results)).toEqual(names.map((who) => `${who} ${who}`));
  });
});

test("on a shared connection, a log line that may be another principal's goes to nobody", async () => {
  const upstream = directed();
  const server = transparent(upstream, { shared: true });
  const heard = [];
  const [ann, bob] = await Promise.all(
    ["ann", "bob"].map((id) =>
      callerOf(server, STATELESS, id, { onLog: (line) => heard.push(line) }),
    ),
  );
  const first = ann.callTool("work", { who: "ann" });
  (await upstream.callOf("ann")).end();
  await first;
  const second = bob.callTool("work", { who: "bob" });
  const running = await upstream.callOf("bob");
  upstream.runs[0].emit({
    method: "notifications/message",
    params: { level: "error", data: "Ann's" },
  });
  running.end();
  await second;
  expect(heard).toEqual([]);
});
