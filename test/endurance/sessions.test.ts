import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { fetchHandler } from "mcp-tenon";
import { expect, onTestFinished, test } from "vitest";
import { newServer } from "../core/support.js";

setFlagsFromString("--expose-gc");
const collectGarbage = runInNewContext("gc");

test("a session whose client has left keeps nothing of the connection", async () => {
  const handle = fetchHandler(newServer());
  onTestFinished(() => handle.close());
  const url = "http://localhost/mcp";
  const params = {
    protocolVersion: "2025-11-25",
    capabilities: {},
    clientInfo: { name: "test", version: "1" },
  };
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "initialize", params });
  const opened = await handle(
    new Request(url, { method: "POST", headers: { "content-type": "application/json" }, body }),
  );

  async function listenAndLeave(): Promise<WeakRef<Request>> {
    const request = new Request(url, {
      headers: { "mcp-session-id": opened.headers.get("mcp-session-id")! },
    });
    const response = await handle(request);
    expect(response.status).toBe(200);
    await response.body?.cancel();
    return new WeakRef(request);
  }
  const request = await listenAndLeave();
  const isKept = (): boolean => (collectGarbage(), request.deref() !== undefined);
  await expect.poll(isKept, { timeout: 20_000 }).toBe(false);
});
