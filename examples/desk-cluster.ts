// One instance of the support desk. Start several, with the same REDIS_URL and MCP_SECRET.
import { serveHttp } from "mcp-tenon/node";
import { redisStore } from "mcp-tenon/redis";
import { supportDesk } from "./support-desk.js";

const { REDIS_URL = "", MCP_SECRET, PORT = 3001 } = process.env;

const store = await redisStore({ url: REDIS_URL, prefix: "desk:" });
const server = supportDesk({ store, secret: MCP_SECRET });
const { url, close } = await serveHttp(server, { port: Number(PORT) });
console.log(url);

process.once("SIGTERM", async () => {
  await close();
  await store.close();
});
