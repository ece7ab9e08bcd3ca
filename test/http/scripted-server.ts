// An HTTP server that does what a test tells it to, and notes what it was asked.
import { text } from "node:stream/consumers";
import { Client, httpTransport } from "mcp-tenon";
import { connect } from "mcp-tenon/node";
import { onTestFinished } from "vitest";
import { STATELESS } from "./wire.js";
import { listening } from "./test-server.js";

export const LONG_WAIT = { timeout: 60_000 };
export const DONE = { content: [{ type: "text", text: "done" }] };
export const EVENT_STREAM = { "content-type": "text/event-stream" };
const capabilities = { tools: { listChanged: true }, resources: { subscribe: true } };

export const STATELESS_SERVER = {
  "server/discover": ({ result }) => result({ supportedVersions: [STATELESS], capabilities }),
  "tools/list": ({ result }) => result({ tools: [] }),
  "tools/call": ({ result }) => result(DONE),
};

export const SESSION_SERVER = {
  ...STATELESS_SERVER,
  "server/discover": ({ status }) => status(400),
  initialize({ result, response, count }) {
    response.setHeader("mcp-session-id", `session-${count}`);
    result({
      protocolVersion: "2025-11-25",
      capabilities,
      serverInfo: { name: "old", version: "1" },
    });
  },
  "notifications/initialized": ({ status }) => status(202),
  "notifications/cancelled": ({ status }) => status(202),
};

/** `script` maps a JSON-RPC method, or GET or DELETE, to what is done. Anything else gets 405. */
export async function scripted(script) {
  const seen = [];
  const asked = (method) => seen.filter((one) => one.method === method);
  const origin = await listening(async (request, response) => {
    const body = await text(request);
    const { id, method = request.method, params } = body ? JSON.parse(body) : {};
    const { headers, url: path } = request;
    seen.push({ id, method, params, headers, path, response, at: performance.now() });
    const status = (code, body = "", headers = {}) => response.writeHead(code, headers).end(body);
    const message = (fields) => JSON.stringify({ jsonrpc: "2.0", id, ...fields });
    const json = (code, fields) =>
      status(code, message(fields), { "content-type": "application/json" });
    const act = script[method] ?? script.otherwise ?? (() => status(405));
    act({
      ...seen.at(-1),
      count: asked(method).length,
      status,
      message,
      result: (result) => json(200, { result }),
      error: (status, code, data) => json(status, { error: { code, message: "No.", data } }),
      stream: (events, then) => response.writeHead(200, EVENT_STREAM).write(events, then),
    });
  });
  return { url: `${origin}/mcp`, asked, seen, methods: () => seen.map(({ method }) => method) };
}

const CONNECTORS = {
  "node:http": connect,
  fetch: (target, options) => Client.connect(httpTransport(target), options),
};

/** For each HTTP client, its name and a function that connects with it until the test ends. */
export const HTTP_CLIENTS = Object.entries(CONNECTORS).map(([name, connector]) => [
  name,
  async ({ url, headers, auth, fetch }, options = {}) => {
    // No timeout fits in a test, so a failure that waits for one fails the test.
    const limits = { requestMs: 600_000, ...options.limits };
    const client = await connector({ url, headers, auth, fetch }, { ...options, limits });
    onTestFinished(() => client.close());
    return client;
  },
]);

/** The error that a promise rejects with. */
export const failureOf = (promise) =>
  promise.then(
    () => Promise.reject(new Error("It did not fail.")),
    (error) => error,
  );
