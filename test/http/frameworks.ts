// A server mounted in each framework, behind a middleware of the application's own.
import { getRequestListener } from "@hono/node-server";
import express from "express";
import fastify from "fastify";
import { Hono } from "hono";
import { fetchHandler } from "mcp-tenon";
import { connect, nodeHandler } from "mcp-tenon/node";
import { onTestFinished } from "vitest";
import { listening } from "./test-server.js";
import { STATELESS } from "./wire.js";

export const ERAS = [STATELESS, "2025-11-25"];

/** Puts a Fastify application on a free loopback port until the test ends, and gives its origin. */
export function listeningApp(app) {
  onTestFinished(async () => {
    app.server.closeAllConnections();
    await app.close();
  });
  return app.listen({ host: "127.0.0.1", port: 0 });
}

/** Connects Tenon's client until the test ends. */
export async function clientOf(target, revision, options = {}) {
  const client = await connect(target, { revisions: [revision], ...options });
  onTestFinished(() => client.close());
  return client;
}

function closedAtEnd(handler) {
  onTestFinished(handler.close);
  return handler;
}

const inExpress = (parsers) => (server, options, middleware) =>
  listening(
    express()
      .use((request, _response, next) => middleware(request.headers, request, next), ...parsers)
      .all("/{*path}", closedAtEnd(nodeHandler(server, options))),
  );

/**
 * Each of these serves all paths and gives its origin. `middleware(headers, holder, next)` runs
 * first, and `holder` is where that framework keeps what it knows of a request.
 */
export const FRAMEWORKS = {
  "node:http"(server, options, middleware) {
    const handler = closedAtEnd(nodeHandler(server, options));
    return listening((request, response) =>
      middleware(request.headers, request, () => handler(request, response)),
    );
  },
  Express: inExpress([]),
  "Express behind express.json()": inExpress([express.json()]),
  Fastify(server, options, middleware) {
    const app = fastify();
    app.addHook("onRequest", (request, _reply, done) => {
      middleware(request.headers, request, done);
    });
    return listeningApp(app.all("/*", nodeHandler(server, options)));
  },
  Hono(server, options, middleware) {
    const handler = closedAtEnd(fetchHandler(server, options));
    const app = new Hono()
      .use((context, next) => middleware(context.req.header(), context, next))
      .all("/*", (context) => handler(context.req.raw, context));
    return listening(getRequestListener(app.fetch, { overrideGlobalObjects: false }));
  },
};
