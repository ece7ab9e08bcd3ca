import { redisStore } from "mcp-tenon/redis";
import { afterAll, expect, it, onTestFinished, vi } from "vitest";
import { dpopInstance, keyHolder } from "../auth/dpop.js";
import { sharedBehaviour } from "./behaviour.js";
import { soon, startPair, type StoreConnection } from "./pair.js";
import { startRedis } from "./processes.js";
import { startRelay } from "./relay.js";

const redis = await startRedis();
afterAll(() => redis.remove());

/** Redis through a relay, which can cut one instance off while the other stays connected. */
async function connectOne(prefix: string) {
  const relay = await startRelay(redis.port);
  const errors: Error[] = [];
  const store = await redisStore({ url: relay.url, prefix, onError: (one) => errors.push(one) });
  onTestFinished(store.close);
  const become = async (up: boolean) => {
    relay.become(up);
    await soon(() => expect(store.upSince !== undefined).toBe(up));
  };
  return { store, relay, errors, cut: () => become(false), reconnect: () => become(true) };
}

async function connectPair() {
  const prefix = `${crypto.randomUUID()}:`;
  return [
    await connectOne(prefix),
    await connectOne(prefix),
  ] as const satisfies readonly StoreConnection[];
}

sharedBehaviour(async () => [...(await connectPair())]);

it.each(["2025-11-25", "2026-07-28"] as const)(
  "a client of %s is notified of a change while its instance's subscriber socket is stalled",
  async (revision) => {
    const [first, second] = await connectPair();
    const { a, b, clientOf } = await startPair(async () => [first, second]);
    const received = vi.fn();
    await (await clientOf(a, { revisions: [revision] })).client.subscribe("note://1", received);
    first.relay.stallSubscribers();
    b.server.resourceUpdated("note://1");
    await soon(() => expect(received).toHaveBeenCalledOnce());
    expect([first.errors.length, second.errors.length]).toEqual([1, 0]);
  },
);

it("a DPoP proof works once among the instances, with a nonce of either, and never in an outage", async () => {
  const connections = await connectPair();
  const [a, b] = connections.map(({ store }) =>
    dpopInstance({ dpop: { requireNonce: true } }, { store, secret: "s".repeat(32) }),
  );
  const { token, proof } = await keyHolder();
  const authorization = `DPoP ${token}`;
  const nonce = (await a.call(authorization, await proof())).headers.get("dpop-nonce");
  const once = await proof({ nonce });
  const answers = await Promise.all([b, a, b, a].map(({ call }) => call(authorization, once)));
  expect(answers.map(({ status }) => status).sort()).toEqual([200, 401, 401, 401]);
  expect(answers.filter(({ text }) => text.includes("used before"))).toHaveLength(3);
  expect((await b.call(authorization, await proof({ nonce }))).status).toBe(200);
  await connections[1].cut();
  expect((await b.call(authorization, once)).status).toBe(503);
});
