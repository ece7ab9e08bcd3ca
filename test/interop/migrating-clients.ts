// Bare clients of `migrating-server.ts`, which hand back just what the server sent.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { IMPLEMENTATIONS } from "./migrating-server.js";
import { commandFor, STATELESS } from "./sdks.js";

const INITIALIZED = '{"jsonrpc":"2.0","method":"notifications/initialized"}';
const capabilities = { elicitation: {} };

export function initialize(protocolVersion) {
  const clientInfo = { name: "client", version: "1" };
  return ["initialize", { protocolVersion, capabilities, clientInfo }];
}

/** The method and the parameters of a client's first request. */
export const opening = (revision) =>
  revision === STATELESS ? ["server/discover"] : initialize(revision);

function encode(revision, id, method, params = {}) {
  const _meta = {
    ...params._meta,
    "io.modelcontextprotocol/protocolVersion": revision,
    "io.modelcontextprotocol/clientCapabilities": capabilities,
  };
  const stated = revision === STATELESS ? { ...params, _meta } : params;
  return JSON.stringify({ jsonrpc: "2.0", id, method, params: stated });
}

/** Starts a server on stdio. Each answer comes with the messages that were sent `before` it. */
export function startStdio(implementation, revision) {
  const { command, args } = commandFor("migrating-server.ts", implementation);
  const child = spawn(command, args, { stdio: ["pipe", "pipe", "ignore"] });
  const closed = once(child, "close");
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const write = (line) => child.stdin.write(`${line}\n`);
  let sent = 0;

  async function ask(method, params?) {
    const id = `request ${++sent}`;
    write(encode(revision, id, method, params));
    const before = [];
    for (;;) {
      const message = JSON.parse((await lines.next()).value);
      if (message.id === id) return { ...message, before };
      before.push(message);
      if (message.method === "elicitation/create")
        write(JSON.stringify({ jsonrpc: "2.0", id: message.id, result: { action: "decline" } }));
    }
  }

  return {
    ask,
    async open() {
      const answer = await ask(...opening(revision));
      if (revision !== STATELESS) write(INITIALIZED);
      return answer;
    },
    /** Sends a line that may get no answer. A request follows it, so that silence shows. */
    async answerTo(line) {
      write(line);
      return (await ask("prompts/list")).before.flat()[0];
    },
    async close() {
      child.stdin.end();
      await closed;
    },
  };
}

/** Starts a server on HTTP, and opens a session if the revision and the server have them. */
export async function startHttp(implementation, revision) {
  const server = createServer(IMPLEMENTATIONS[implementation].listener()).listen(0, "127.0.0.1");
  await once(server, "listening");
  const url = `http://127.0.0.1:${server.address().port}/mcp`;
  const common = {
    connection: "keep-alive",
    "content-type": "application/json",
    accept: "application/json, text/event-stream",
    "mcp-protocol-version": revision,
  };

  async function send(method, body?, changed = {}) {
    const headers = Object.entries({ ...common, ...changed }).filter(([, value]) => value);
    const outgoing = request(url, { method, headers: Object.fromEntries(headers), agent: false });
    // A server that has refused a body may close the connection while the rest is being written.
    const [response] = await once(outgoing.on("error", () => {}).end(body), "response");
    const { statusCode: status } = response;
    const isEndless = method === "GET" && status === 200;
    return { status, headers: response.headers, body: isEndless ? "" : await text(response) };
  }

  function post([method, params], changed = {}) {
    const mirrored = revision === STATELESS && { "mcp-method": method, "mcp-name": params?.name };
    return send("POST", encode(revision, 1, method, params), { ...mirrored, ...changed });
  }

  const opened = await post(opening(revision));
  common["mcp-session-id"] = opened.headers["mcp-session-id"];
  if (revision !== STATELESS) await send("POST", INITIALIZED);
  return { opened, send, post, close: () => server.close().closeAllConnections() };
}
