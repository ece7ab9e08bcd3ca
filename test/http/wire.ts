// Plain HTTP and event streams, written without the library so that they can judge it.
import { once } from "node:events";
import { request } from "node:http";
import { json, text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { onTestFinished } from "vitest";

export const STATELESS = "2026-07-28";
export const SESSION_REVISIONS = ["2025-03-26", "2025-06-18", "2025-11-25"];
export const POST_HEADERS = {
  "content-type": "application/json",
  accept: "application/json, text/event-stream",
};

async function* blocksOf(response) {
  let rest = "";
  for await (const chunk of response.setEncoding("utf8")) {
    const blocks = (rest + chunk).split("\n\n");
    rest = blocks.pop();
    for (const block of blocks) {
      const fields = block.split("\n").map((line) => /^([^:]*): ?(.*)$/s.exec(line));
      yield Object.fromEntries(fields.map(([, name, value]) => [name || "comment", value]));
    }
  }
}

/** Begins a request on a connection of its own. A header that is undefined is left out. */
export function begin(url, method, headers) {
  const given = Object.entries(headers).filter(([, value]) => value !== undefined);
  const outgoing = request(url, {
    method,
    headers: { connection: "keep-alive", ...Object.fromEntries(given) },
    agent: false,
  });
  const hangUp = () => void outgoing.destroy();
  outgoing.on("error", () => {});
  onTestFinished(hangUp);
  const answered = once(outgoing, "response").then(([response]) => {
    const blocks = blocksOf(response);
    const next = async (wanted) => {
      for (;;) {
        const { value } = await blocks.next();
        if (!value || wanted(value)) return value;
      }
    };
    const message = async () => JSON.parse((await next((block) => block.data))?.data ?? "null");
    return {
      status: response.statusCode,
      headers: response.headers,
      hangUp,
      text: () => text(response),
      json: () => json(response),
      /** Reads with a pause after each 64 KiB, and gives the length of the body. */
      async slowly(pauseMs) {
        let length = 0;
        for await (const chunk of response) length += await sleep(pauseMs, chunk.length);
        return length;
      },
      comment: () => next((block) => "comment" in block),
      event: () => next((block) => "data" in block),
      message,
      /** The messages up to the end of the stream. */
      async messages() {
        const all = [];
        for (let one = await message(); one; one = await message()) all.push(one);
        return all;
      },
    };
  });
  answered.catch(() => {});
  return Object.assign(answered, { outgoing, hangUp });
}

export function send(url, method, headers = {}, body = undefined) {
  const answered = begin(url, method, headers);
  answered.outgoing.end(body);
  return answered;
}

export function post(url, message, headers = {}) {
  const body = typeof message === "string" ? message : JSON.stringify(message);
  return send(url, "POST", { ...POST_HEADERS, ...headers }, body);
}

export const rpc = (id, method, params) => ({ jsonrpc: "2.0", id, method, params });

export const requestMeta = (version = STATELESS) => ({
  "io.modelcontextprotocol/protocolVersion": version,
  "io.modelcontextprotocol/clientCapabilities": {},
});

/** A stateless request, with the headers that it needs unless `headers` replaces them. */
export function stateless(url, method, params = {}, headers = {}) {
  const _meta = { ...requestMeta(), progressToken: "p", ...params._meta };
  return post(url, rpc(1, method, { ...params, _meta }), {
    "mcp-protocol-version": STATELESS,
    "mcp-method": method,
    "mcp-name": params.name ?? params.uri,
    ...headers,
  });
}

export const callTool = (url, name, args = {}, headers = {}) =>
  stateless(url, "tools/call", { name, arguments: args }, headers);

export const initialize = (protocolVersion) =>
  rpc(0, "initialize", {
    protocolVersion,
    capabilities: { elicitation: {} },
    clientInfo: { name: "wire", version: "1" },
  });

/** Shakes hands, and gives the ways to use the session. */
export async function openSession(url, revision = "2025-11-25", authorization = undefined) {
  const id = (await post(url, initialize(revision), { authorization })).headers["mcp-session-id"];
  const own = { "mcp-session-id": id, "mcp-protocol-version": revision, authorization };
  const session = {
    id,
    post: (message, headers) => post(url, message, { ...own, ...headers }),
    get: (headers) => send(url, "GET", { accept: "text/event-stream", ...own, ...headers }),
    delete: () => send(url, "DELETE", own),
    notify: (method, params) => session.post(rpc(undefined, method, params)),
    call: (id, name, args = {}) =>
      session.post(rpc(id, "tools/call", { name, arguments: args, _meta: { progressToken: id } })),
    /** The status that a ping gets. */
    status: async () => (await session.post(rpc("ping", "ping"))).status,
  };
  await session.notify("notifications/initialized");
  return session;
}

export const textOf = (message) => (message.result ?? message).content[0].text;
