// Only a call that outlasts its turn of the event loop needs to be watched.
import { setImmediate } from "node:timers/promises";
import { nodeHandler } from "mcp-tenon/node";
import { expect, onTestFinished, test, vi } from "vitest";
import { newServer } from "../core/support.js";
import { listening } from "./test-server.js";
import { callTool, textOf } from "./wire.js";

const keepAliveMs = 12_345;

test.each([
  ["settles in its turn", () => Promise.resolve().then().then(), 0],
  ["outlasts its turn", () => setImmediate(), 1],
])("a call that %s gets a timer and a listener only if it must", async (_, wait, count) => {
  const server = newServer();
  server.use(async (_request, next) => await next());
  server.tool("work", {}, () => wait().then(() => "done"));
  const handler = nodeHandler(server, { keepAliveMs });
  const timers = vi.spyOn(globalThis, "setTimeout");
  onTestFinished(() => timers.mockRestore());
  let listeners = 0;
  const url = await listening((request, response) => {
    response.on("newListener", (event) => event === "close" && listeners++);
    handler(request, response);
  });
  expect(textOf(await (await callTool(url, "work")).json())).toBe("done");
  const waits = timers.mock.calls.filter(([, ms]) => ms === keepAliveMs).length;
  expect({ waits, listeners }).toEqual({ waits: count, listeners: count });
});
