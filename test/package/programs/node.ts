// Calls a server over HTTP, and over stdio in a child that runs this same bundle.
import { Server } from "mcp-tenon";
import { connect, serveHttp, serveStdio } from "mcp-tenon/node";

const server = new Server({ name: "bundled", version: "1" });
server.tool("where", {}, () => process.argv[2] ?? "parent");

async function ask(target: Parameters<typeof connect>[0]) {
  const client = await connect(target);
  const { content } = await client.callTool("where");
  await client.close();
  return content[0].text;
}

async function main() {
  const { url, close } = await serveHttp(server, { port: 0 });
  const child = { command: process.execPath, args: [process.argv[1], "child"] };
  const answers = await Promise.all([ask({ url }), ask(child), ask(child)]);
  await close();
  console.log(JSON.stringify({ answers, hasGlobalRequire: "require" in globalThis }));
}

void (process.argv[2] ? serveStdio(server) : main());
