// Counts in the Redis whose URL is the first argument.
import { redisStore } from "mcp-tenon/redis";

async function main() {
  const store = await redisStore({ url: process.argv[2], prefix: `${crypto.randomUUID()}:` });
  await store.increment("visits", 600_000);
  const { count } = await store.increment("visits", 600_000);
  await store.close();
  console.log(JSON.stringify({ count, hasGlobalRequire: "require" in globalThis }));
}

void main();
