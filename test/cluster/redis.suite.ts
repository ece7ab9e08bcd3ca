import { once } from "node:events";
import { connect, createServer, type AddressInfo, type Socket } from "node:net";
import { redisStore } from "mcp-tenon/redis";
import { afterAll, expect, onTestFinished } from "vitest";
import { sharedBehaviour } from "./behaviour.js";
import { soon, type Line } from "./pair.js";
import { startRedis } from "./processes.js";

const redis = await startRedis();
afterAll(() => redis.remove());

/** Redis through a relay, which can cut one instance off while the other stays connected. */
async function line(prefix: string): Promise<Line> {
  let up = true;
  const sockets: Socket[] = [];
  const relay = createServer({ noDelay: true }, (near) => {
    if (!up) return void near.destroy();
    const far = connect({ port: redis.port, host: "127.0.0.1", noDelay: true });
    sockets.push(near, far);
    for (const socket of [near, far]) socket.on("error", () => {});
    near.pipe(far).pipe(near);
  }).listen(0, "127.0.0.1");
  await once(relay, "listening");
  const url = `redis://127.0.0.1:${(relay.address() as AddressInfo).port}`;
  const store = await redisStore({ url, prefix, onError() {} });
  onTestFinished(() => store.close().then(() => void relay.close()));
  const become = async (wanted: boolean) => {
    up = wanted;
    if (!up) for (const socket of sockets.splice(0)) socket.destroy();
    await soon(() => expect(store.upSince !== undefined).toBe(wanted));
  };
  return { store, cut: () => become(false), mend: () => become(true) };
}

sharedBehaviour(async () => {
  const prefix = `${crypto.randomUUID()}:`;
  return [await line(prefix), await line(prefix)];
});
