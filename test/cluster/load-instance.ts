// One instance of the server under load.
import { appendFileSync } from "node:fs";
import { Server } from "mcp-tenon";
import { serveHttp } from "mcp-tenon/node";
import { redisStore } from "mcp-tenon/redis";
import { addLoadTools } from "./load-tools.js";

const { REDIS_URL = "", MCP_SECRET: secret, PORT, RUNS_FILE = "" } = process.env;
const store = await redisStore({ url: REDIS_URL });
const server = new Server({ name: "load", version: "1.0.0", store, secret });

// A file outlives SIGKILL, so it shows what ran, where, and how often.
addLoadTools(server, (token) => appendFileSync(RUNS_FILE, `${token} ${process.pid}\n`));
await serveHttp(server, { port: Number(PORT) });
