// Tests that one principal cannot reach another's state. Here a token is its owner's name.
import { protect } from "mcp-tenon/auth";
import { connect, serveHttp } from "mcp-tenon/node";
import { expect, it } from "vitest";
import { closing, ERAS, notes, stateless } from "./support.js";

async function start(options = {}) {
  const { server, ran } = notes(options);
  const auth = protect({
    verify: (token) => ({
      id: token.replace(/\..*/, ""),
      scopes: ["read"],
      expiresAt: token.endsWith(".brief") ? Date.now() + 500 : undefined,
    }),
  });
  const listen = async () =>
    closing(await serveHttp(server, { port: 0, auth, legacySse: true })).url;
  return { server, ran, listen };
}

const initialize = {
  method: "initialize",
  params: { protocolVersion: ERAS[0], capabilities: {}, clientInfo: { name: "c", version: "1" } },
};
const whoami = { method: "tools/call", params: { name: "whoami" } };

function send(url: string | URL, token: string, method: string, message?: object, headers = {}) {
  return fetch(url, {
    method,
    headers: {
      authorization: `Bearer ${token}`,
      accept: "application/json, text/event-stream",
      "content-type": "application/json",
      ...headers,
    },
    body: message && JSON.stringify({ jsonrpc: "2.0", id: 1, ...message }),
  });
}

async function sessionOf(url: string, token: string) {
  const response = await send(url, token, "POST", initialize);
  await response.text();
  return { "mcp-session-id": response.headers.get("mcp-session-id")! };
}

/** Reads a stream until a pattern has come, and gives the match's group. */
async function readUntil(response: Response, pattern: RegExp) {
  let text = "";
  for await (const chunk of response.body!.values({ preventCancel: true })) {
    text += Buffer.from(chunk);
    if (pattern.test(text)) return pattern.exec(text)![1];
  }
  throw new Error(`The stream ended with: ${text}`);
}

it("a session is closed to another principal, and open to its owner's next token", async () => {
  const { ran, listen } = await start();
  const url = await listen();
  const session = await sessionOf(url, "ada");
  expect((await send(url, "bob", "POST", whoami, session)).status).toBe(404);
  expect((await send(url, "bob", "GET", undefined, session)).status).toBe(404);
  expect((await send(url, "bob", "DELETE", undefined, session)).status).toBe(404);
  expect((await send(url, "ada.renewed", "POST", whoami, session)).status).toBe(200);
  expect(ran).toEqual(["ada"]);
});

it("a stream cannot be resumed by another principal, in either's session", async () => {
  const { server, listen } = await start();
  let finish!: (text: string) => void;
  server.tool("slow", {}, (_args, context) => {
    context.progress(1);
    return new Promise((resolve) => (finish = resolve));
  });
  const url = await listen();
  const [adas, bobs] = [await sessionOf(url, "ada"), await sessionOf(url, "bob")];
  const call = { method: "tools/call", params: { name: "slow", _meta: { progressToken: 1 } } };
  const stream = await send(url, "ada", "POST", call, adas);
  const resume = { "last-event-id": await readUntil(stream, /^id: ?(.+)\n[^]*progress/m) };
  await stream.body!.cancel();
  finish("for ada only");

  for (const session of [adas, bobs]) {
    const refused = await send(url, "bob", "GET", undefined, { ...session, ...resume });
    expect(refused.status).toBeGreaterThanOrEqual(400);
  }
  const resumed = await send(url, "ada", "GET", undefined, { ...adas, ...resume });
  expect(await resumed.text()).toContain("for ada only");
});

it("an HTTP+SSE connection takes messages from its owner only", async () => {
  const url = await (await start()).listen();
  const stream = await send(url, "ada", "GET");
  const inbox = new URL(await readUntil(stream, /^data: ?(.+)\n/m), url);
  expect((await send(inbox, "bob", "POST", initialize)).status).toBe(404);
  expect((await send(inbox, "ada", "POST", initialize)).status).toBe(202);
  await stream.body!.cancel();
});

it("sealed state is good for its principal only", async () => {
  const { server, listen } = await start();
  const paid: unknown[] = [];
  server.tool("pay", { confirm: () => "Pay?" }, (_args, { principal }) => paid.push(principal?.id));
  const url = await listen();
  const call = async (token: string, more = {}) =>
    (await fetch(url, stateless("tools/call", { name: "pay", ...more }, `Bearer ${token}`))).json();
  const { requestState, inputRequests } = (await call("ada")).result;
  const inputResponses = { [Object.keys(inputRequests)[0]]: { action: "accept", content: {} } };
  expect((await call("bob", { requestState, inputResponses })).error.code).toBe(-32602);
  await call("ada.renewed", { requestState, inputResponses });
  expect(paid).toEqual(["ada"]);
});

it("a task is its principal's only", async () => {
  const { server, listen } = await start();
  server.tool("report", { task: true }, () => "done");
  const url = await listen();
  const as = async (token: string) =>
    closing(await connect({ url, headers: { authorization: `Bearer ${token}` } }));
  const [ada, bob] = [await as("ada"), await as("bob")];
  const { taskId } = (await ada.startTool("report", {})).task!;
  await expect(bob.getTask(taskId)).rejects.toMatchObject({ code: -32602 });
  await expect(bob.cancelTask(taskId)).rejects.toMatchObject({ code: -32602 });
  expect((await ada.awaitTask(taskId)).content).toEqual([{ type: "text", text: "done" }]);
});

it("streams end when their token expires", async () => {
  const url = await (await start()).listen();
  const params = { notifications: { toolsListChanged: true } };
  const streams = [
    await send(url, "ada.brief", "GET", undefined, await sessionOf(url, "ada")),
    await send(url, "ada.brief", "GET"),
    await fetch(url, stateless("subscriptions/listen", params, "Bearer ada.brief")),
  ];
  for (const stream of streams) {
    expect(stream.headers.get("content-type")).toBe("text/event-stream");
    await stream.text();
  }
});

it("what depends on the caller is never marked public", async () => {
  const cache = { ttlMs: 1000, cacheScope: "public" } as const;
  const { server, listen } = await start({ cache });
  const list = ({ principal }) => [{ uri: `notes://of/${principal.id}`, name: "own" }];
  server.resource("notes://of/{owner}", { list }, ({ owner }) => owner);
  server.resource(
    "notes://mine",
    { cache, scopes: ["read"] },
    (_variables, { principal }) => principal!.id,
  );
  server.resource("notes://terms", { cache }, () => "The same for all.");
  const url = await listen();
  const scopeOf = async (method: string, params = {}) =>
    (await (await fetch(url, stateless(method, params, "Bearer ada"))).json()).result.cacheScope;
  expect(await scopeOf("tools/list")).toBe("public");
  expect(await scopeOf("resources/read", { uri: "notes://terms" })).toBe("public");
  expect(await scopeOf("resources/list")).toBe("private");
  expect(await scopeOf("resources/read", { uri: "notes://mine" })).toBe("private");
});
