// 404, 429 and 503 tell a client or a proxy that a request can be sent again.
import { RpcError } from "mcp-tenon";
import { expect, test } from "vitest";
import { callTool, stateless } from "./wire.js";
import { start } from "./test-server.js";

test.each([
  [-32601, 404],
  [-31429, 429],
  [-31503, 503],
])("the error %i has the status %i only while no handler has run", async (code, status) => {
  const { url, server } = await start();
  const fail = () => Promise.reject(new RpcError(code, "No.", { retryAfterMs: 1000 }));
  server.tool("pay", {}, fail);
  server.method("shop/pay", fail);
  server.use(({ params }, next) => {
    if (params.name === "early") return fail();
    return params.name === "echo" ? next().then(fail) : next();
  });
  expect((await callTool(url, "early")).status).toBe(status);
  for (const answer of [
    await callTool(url, "pay"),
    await callTool(url, "echo"),
    await stateless(url, "shop/pay"),
  ]) {
    const { error } = await answer.json();
    expect([answer.status, answer.headers["retry-after"], error.code]).toEqual([
      200,
      undefined,
      code,
    ]);
  }
});
