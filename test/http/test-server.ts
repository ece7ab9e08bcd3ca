// A server whose calls a test can watch and hold, and the ways to put it on a port.
import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import { getRequestListener } from "@hono/node-server";
import express from "express";
import { Hono } from "hono";
import { fetchHandler, Server } from "mcp-tenon";
import { nodeHandler, serveHttp } from "mcp-tenon/node";
import { onTestFinished } from "vitest";

const object = (properties) => ({ inputSchema: { type: "object", properties } });
const NAME = { type: "object", properties: { name: { type: "string" } }, required: ["name"] };

export function testServer(options = {}) {
  const server = new Server({ name: "test", version: "1.0.0", ...options });
  const held = [];
  const arrivals = new EventEmitter();
  const hold = (context) =>
    new Promise((finish) => {
      held.push({ context, finish, aborted: once(context.signal, "abort") });
      arrivals.emit("call");
    });

  server.tool("echo", object({ text: { type: "string" } }), ({ text = "" }) => text);
  server.tool("hold", {}, (_, context) => hold(context));
  server.tool("stream", {}, (_, context) => {
    context.progress(1);
    return hold(context);
  });
  server.tool("greet", {}, async (_, context) => {
    const answer = await context.elicit("who", { message: "Who?", requestedSchema: NAME });
    return `Hello, ${answer.content.name}.`;
  });
  server.tool(
    "route",
    object({
      region: { type: "string", "x-mcp-header": "Region" },
      shard: { type: "integer", "x-mcp-header": "Shard" },
      plan: { type: "object", properties: { dry: { type: "boolean", "x-mcp-header": "Dry" } } },
    }),
    (args) => JSON.stringify(args),
  );
  server.resource("note://{+name}", { name: "note" }, ({ name }) => `About ${name}`);

  /** The next call of `hold` or `stream`: its context, `finish(result)`, and `aborted`. */
  async function nextCall() {
    while (held.length === 0) await once(arrivals, "call");
    return held.shift();
  }
  return { server, nextCall };
}

/** Puts a request listener on a free loopback port until the test ends, and gives its origin. */
export async function listening(listener) {
  const http = createServer(listener).listen(0, "127.0.0.1");
  await once(http, "listening");
  onTestFinished(() => void http.close().closeAllConnections());
  return `http://127.0.0.1:${http.address().port}`;
}

async function mounted(handler, listener) {
  return { url: `${await listening(listener)}/mcp`, close: handler.close };
}

export const MOUNTS = {
  serveHttp: (server, options) => serveHttp(server, { port: 0, ...options }),
  Express(server, options) {
    const handler = nodeHandler(server, options);
    return mounted(handler, express().all("/mcp", handler));
  },
  "Express behind express.json()"(server, options) {
    const handler = nodeHandler(server, options);
    return mounted(handler, express().use(express.json()).use("/mcp", handler));
  },
  Hono(server, options) {
    const handler = fetchHandler(server, options);
    const app = new Hono({ strict: false }).all("/mcp", (context) => handler(context.req.raw));
    return mounted(handler, getRequestListener(app.fetch, { overrideGlobalObjects: false }));
  },
};

/** One mount for each adapter. */
export const ADAPTERS = ["serveHttp", "Hono"];

/** Serves a `testServer` until the test ends. `http` holds the options for HTTP. */
export async function start({ mount = "serveHttp", http = {}, limits = {}, ...options } = {}) {
  const made = testServer({ ...options, limits: { drainMs: 50, ...limits } });
  const { url, close } = await MOUNTS[mount](made.server, http);
  onTestFinished(close);
  return { ...made, url, close };
}
