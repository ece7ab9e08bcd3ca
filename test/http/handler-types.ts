// This file is only compiled, by handler-types.slow.test.ts.
import { createServer } from "node:http";
import express from "express";
import fastify, { type FastifyRequest } from "fastify";
import { Hono, type Context } from "hono";
import { fetchHandler, Server } from "mcp-tenon";
import type { FetchHandler, HttpOptions, Principal } from "mcp-tenon";
import { protect } from "mcp-tenon/auth";
import { nodeHandler, serveHttp, type NodeHandler } from "mcp-tenon/node";

declare module "fastify" {
  interface FastifyRequest {
    account?: Principal;
  }
}
declare module "express-serve-static-core" {
  interface Request {
    user?: Principal;
  }
}
declare function find(key: unknown): Promise<Principal | null>;
const server = new Server({ name: "types", version: "1.0.0" });

const plain: NodeHandler = nodeHandler(server);
const byKey = nodeHandler(server, { auth: (request) => find(request.headers["x-api-key"]) });
for (const handler of [plain, byKey]) {
  createServer(handler);
  express().all("/mcp", handler).use("/mcp", handler);
  fastify().all("/mcp", handler).all("/large", { bodyLimit: 1 }, handler);
  fastify().all("/mcp", async (request, reply) => handler(request, reply));
}
express().all("/mcp", nodeHandler(server));
fastify().all("/mcp", nodeHandler(server));

const forExpress = nodeHandler(server, { auth: (request: express.Request) => request.user });
const forFastify = nodeHandler<FastifyRequest>(server, { auth: (request) => request.account });
express().all("/mcp", forExpress);
fastify().all("/mcp", forFastify);
// @ts-expect-error Node's own request has no user.
createServer(forExpress);
// @ts-expect-error Express's request is not Fastify's.
express().all("/mcp", forFastify);

type Env = { Variables: { user?: Principal } };
const forHono = fetchHandler(server, { auth: (_request, c: Context<Env>) => c.get("user") });
new Hono<Env>().all("/mcp", (c) => forHono(c.req.raw, c));
// @ts-expect-error The function needs the context.
new Hono<Env>().all("/mcp", (c) => forHono(c.req.raw));
const bare: FetchHandler = fetchHandler(server, { auth: ({ headers }) => find(headers.get("k")) });
new Hono().all("/mcp", (c) => bare(c.req.raw)).mount("/other", bare);

const shared: HttpOptions = { auth: protect({ verify: (_, headers) => find(headers.get("k")) }) };
fastify().all("/mcp", nodeHandler(server, shared));
createServer(nodeHandler(server, shared));
await fetchHandler(server, shared)(new Request("http://localhost"));
await serveHttp(server, shared);
await serveHttp(server, { auth: (request) => find(request.rawHeaders) });
// @ts-expect-error A string is not a principal.
await serveHttp(server, { auth: () => "local" });
// @ts-expect-error An id is a string.
await serveHttp(server, { auth: () => ({ id: 7, scopes: [] }) });
