// One instance of the server under load. Each tool gives back the token that it was called with.
import { appendFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Server, type Context } from "mcp-tenon";
import { serveHttp } from "mcp-tenon/node";
import { redisStore } from "mcp-tenon/redis";

const { REDIS_URL = "", MCP_SECRET: secret, PORT, RUNS_FILE = "" } = process.env;
const store = await redisStore({ url: REDIS_URL });
const server = new Server({ name: "load", version: "1.0.0", store, secret });

/** A file outlives SIGKILL, so it shows what ran, where, and how often. */
function begin(token: unknown, { once }: Context) {
  return once("begin", () => appendFileSync(RUNS_FILE, `${token} ${process.pid}\n`));
}

async function work({ token }: Record<string, unknown>, context: Context) {
  await begin(token, context);
  for (const step of [1, 2, 3]) {
    context.progress(step, 3, `${token}`);
    await sleep(150, undefined, { signal: context.signal });
  }
  return `${token}`;
}

async function ask({ token }: Record<string, unknown>, context: Context) {
  await begin(token, context);
  const requestedSchema = { type: "object", properties: { token: { type: "string" } } } as const;
  const { content } = await context.elicit("token", { message: `${token}`, requestedSchema });
  return `${content?.token}`;
}

server.tool("echo", {}, ({ token }, context) => begin(token, context).then(() => `${token}`));
// It is under way for a while with no response begun, which is when a proxy might send it again.
server.tool("quiet", {}, ({ token }, context) =>
  begin(token, context).then(() => sleep(450, `${token}`)),
);
server.tool("work", {}, work);
server.tool("ask", {}, ask);
server.tool("work_task", { task: true }, work);
server.tool("ask_task", { task: true }, ask);
server.tool("endless_task", { task: true }, ({ token }, context) =>
  begin(token, context).then(() => new Promise(() => {})),
);
await serveHttp(server, { port: Number(PORT) });
