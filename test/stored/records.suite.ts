// The same records in real Redis, where the store's scripts meet the keys of the old ones.
import { redisStore } from "mcp-tenon/redis";
import { createClient } from "redis";
import { afterAll, onTestFinished } from "vitest";
import { startRedis } from "../cluster/processes.js";
import { storedRecords } from "./records.js";

const HOUR_MS = 3_600_000;
const redis = await startRedis();
const client = await createClient({ url: redis.url }).connect();
afterAll(() => client.close().then(() => redis.remove()));

// Redis's clock cannot be set back, so each record gets an hour from now.
storedRecords(async (records) => {
  const prefix = `${crypto.randomUUID()}:`;
  const score = Number((await client.time())[0]) * 1000 + HOUR_MS;
  for (const { key: old, type, value } of records) {
    const key = old.replace("tenon:", prefix);
    if (type === "string") await client.set(key, value);
    else if (type === "list") await client.rPush(key, value);
    else for (const member of value) await client.zAdd(key, { ...member, score });
    await client.pExpire(key, HOUR_MS);
  }
  const store = await redisStore({ url: redis.url, prefix });
  onTestFinished(store.close);
  return store;
});
