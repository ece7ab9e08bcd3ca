// Mounts a proxy for a second copy of this program, and calls that copy's tool through it.
import { Client, memoryTransport, Server } from "mcp-tenon";
import { proxy } from "mcp-tenon/gateway";
import { serveStdio } from "mcp-tenon/node";

const server = new Server({ name: "bundled", version: "1" });

function serve() {
  server.tool("greet", {}, () => "Hello.");
  return serveStdio(server);
}

async function main() {
  const child = proxy({ command: process.execPath, args: [process.argv[1], "child"] });
  server.mount(child, { prefix: "child" });
  const client = await Client.connect(memoryTransport(server));
  const { content } = await client.callTool("child__greet");
  await client.close();
  await child.close();
  console.log(JSON.stringify({ answer: content[0].text }));
}

void (process.argv[2] ? serve() : main());
