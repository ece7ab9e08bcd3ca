// One instance of the server that the official suite tests.
import { serveHttp } from "mcp-tenon/node";
import { redisStore } from "mcp-tenon/redis";
import { officialFixture } from "../official/fixture.js";

const { REDIS_URL = "", MCP_SECRET: secret, PORT } = process.env;
const store = await redisStore({ url: REDIS_URL });
await serveHttp(officialFixture({ store, secret }), { port: Number(PORT), pollAfterMs: 1000 });
