import { redisStore } from "mcp-tenon/redis";
import { afterAll, expect, it, onTestFinished, vi } from "vitest";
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
