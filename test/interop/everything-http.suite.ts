// server-everything listens on all interfaces, so this runs only where loopback is the only one:
// unshare -n sh -c 'ip link set lo up; npm run test:peers'
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { networkInterfaces } from "node:os";
import { afterAll, beforeAll, describe, vi } from "vitest";
import { LONG_WAIT } from "./kitchen.js";
import { scriptOf, testEverything } from "./reference.js";

async function freePort() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  return port;
}

describe.each([
  ["streamableHttp", "/mcp"],
  ["sse", "/sse"],
])("server-everything in its %s mode", (mode, path) => {
  let child, url;

  beforeAll(async () => {
    if (
      Object.values(networkInterfaces())
        .flat()
        .some(({ internal }) => !internal)
    ) {
      throw new Error(
        "server-everything would be open to the network. Run: unshare -n sh -c 'ip link set lo up; npm run test:peers'",
      );
    }
    const port = await freePort();
    child = spawn(process.execPath, [scriptOf("everything"), mode], {
      env: { PORT: `${port}` },
      stdio: "ignore",
    });
    url = `http://127.0.0.1:${port}${path}`;
    await vi.waitFor(() => fetch(new URL("/", url)), LONG_WAIT);
  });

  afterAll(() => void child?.kill("SIGKILL"));

  testEverything(() => ({ url }));
});
